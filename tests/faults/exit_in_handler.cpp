// exit_in_handler FOLDER ROUND: takes ten steps, and then calls exit(7) from a handler that interrupts a busy call.
// It is a program of its own, because a test framework's static destructors would hang on malloc's lock.
#include <sys/time.h>

#include <csignal>
#include <stepwatch/stepwatch.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const int round = std::stoi(argv[2]);
  stepwatch::Run run(argv[1], {.deadline = std::chrono::milliseconds(100)});
  for (int step = 0; step < 10; ++step) run.step().log("loss", 1);
  std::signal(SIGALRM, [](int) { std::exit(7); });  // NOLINT(bugprone-signal-handler): as trainers do
  const itimerval timer{{}, {0, 300 + 170 * round}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  for (int name = 0;; ++name) round % 3 == 0 ? void(run.span(std::to_string(name))) : void(run.summary());
} catch (const std::exception&) {
  return 1;
}
