// Links nothing of stepwatch.
#include <stepwatch/records.hpp>

int main() try {
  stepwatch::RuntimeMetricsTracker tracker;
  tracker.update_step(100);
  fmt::print("{}\n", tracker.metrics());
  return tracker.metrics().peak_cpu_memory > 0 ? 0 : 1;
} catch (const std::exception&) {
  return 2;
}
