#include <stepwatch/reader.hpp>

int main() try {
  const stepwatch::Reader run = stepwatch::open("runs/quick-start");
  const auto loss = run.curve("loss");
  return run.status() == stepwatch::RunState::completed && loss.size() == 500 && loss.back().value < 1e-6 ? 0 : 1;
} catch (const std::exception&) {
  return 2;
}
