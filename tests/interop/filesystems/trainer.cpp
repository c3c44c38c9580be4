// trainer FOLDER LAST_STEP [kill]: resumes, takes steps of a millisecond with a checkpoint at each 500th, and keeps
// only the newest. Prints the step that it resumed from, the constructor's time and the longest step's, in ms.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <stepwatch/run.hpp>
#include <thread>

int main(int argc, char** argv) try {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  if (argc < 3) return 2;
  const bool saves = argc > 3;
  const auto opening = Clock::now();
  stepwatch::Run run(argv[1], {.deadline = 1s});
  const auto opened = Clock::now();
  std::string older;
  if (const auto checkpoint = run.latest_checkpoint()) {
    run.resume_from(checkpoint->step);
    older = checkpoint->path;
  }
  const std::int64_t resumed = run.current_step();
  Clock::duration longest{};
  while (run.current_step() < std::stol(argv[2])) {
    const auto start = Clock::now();
    {
      auto step = run.step();
      std::this_thread::sleep_for(1ms);
      step.log("loss", 1);
    }
    longest = std::max(longest, Clock::now() - start);
    if (!saves || run.current_step() % 500 != 0) continue;
    const std::string newer = argv[1] + ('/' + std::to_string(run.current_step()));
    std::ofstream(newer) << "weights";
    run.checkpoint(newer);
    std::remove(std::exchange(older, newer).c_str());
  }
  std::printf("%ld %ld %ld\n", resumed, (opened - opening) / 1ms, longest / 1ms);
  std::fflush(stdout);
  if (saves) std::raise(SIGKILL);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
