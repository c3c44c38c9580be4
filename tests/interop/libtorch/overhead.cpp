// The time that stepwatch and libtorch's own profiler each add to the example's training steps.
//   overhead RUN_FOLDER
#include <torch/csrc/autograd/profiler_kineto.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <stepwatch/adapters/libtorch.hpp>
#include <string>
#include <vector>

#include "cnn.hpp"

namespace {

namespace profiler = torch::profiler::impl;

constexpr int steps_per_block = 20;

double cpu_microseconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Microseconds of CPU for one step.
struct Cost {
  /// On the training thread, while the step runs.
  double in_step = 0;
  /// Afterwards or on other threads, to make the records readable.
  double deferred = 0;
};

class Workload {
 public:
  Workload(const std::string& folder, int batch_size)
      : run_(folder, {.progress = false}),
        batch_{torch::rand({batch_size, 1, 28, 28}), torch::randint(10, {batch_size}, torch::kLong)} {}

  Cost plain() {
    return measure([] {});
  }

  Cost with_stepwatch() {
    const stepwatch::TorchRecorder recorder(run_);
    return measure([&] { run_.flush(); });
  }

  /// With shapes, memory and FLOPs, as stepwatch records them. Its trace is not written to a file.
  Cost with_profiler() {
    const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO, /*report_input_shapes=*/true,
                                          /*profile_memory=*/true, /*with_stack=*/false, /*with_flops=*/true);
    torch::autograd::profiler::prepareProfiler(config, {profiler::ActivityType::CPU});
    torch::autograd::profiler::enableProfiler(config, {profiler::ActivityType::CPU});
    return measure([] { torch::autograd::profiler::disableProfiler(); });
  }

  void require_complete() {
    if (!run_.flush() || !run_.status().ok()) throw std::runtime_error("records were lost, so the times mean nothing");
  }

 private:
  Cost measure(const auto& collect) {
    const double process_start = cpu_microseconds(CLOCK_PROCESS_CPUTIME_ID);
    std::vector<double> steps(steps_per_block);
    double in_steps = 0;
    for (double& step : steps) {
      const double start = cpu_microseconds(CLOCK_THREAD_CPUTIME_ID);
      example::train_step(run_, model_, optimizer_, batch_);
      in_steps += step = cpu_microseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    collect();
    return {median(steps), (cpu_microseconds(CLOCK_PROCESS_CPUTIME_ID) - process_start - in_steps) / steps_per_block};
  }

  stepwatch::Run run_;
  example::Batch batch_;
  example::Cnn model_;
  // A rate of 0 keeps the weights, and so the work, the same in every step.
  torch::optim::Adam optimizer_{model_.parameters(), 0.0};
};

/// What a tool added to the plain block of the same round.
struct Added {
  void add(Cost with, Cost plain) {
    in_step.push_back(with.in_step - plain.in_step);
    in_all.push_back(in_step.back() + with.deferred - plain.deferred);
  }

  std::vector<double> in_step;
  std::vector<double> in_all;
};

/// The standard error of the median, from the quartiles, so that a few disturbed rounds don't set it.
double error_of(std::vector<double> values) {
  std::ranges::sort(values);
  const double spread = values[values.size() * 3 / 4] - values[values.size() / 4];
  return 0.93 * spread / std::sqrt(static_cast<double>(values.size()));
}

void print_row(const char* what, const std::vector<double>& ours, const std::vector<double>& theirs) {
  const double excess = median(ours) - median(theirs) / 2;
  const bool is_clear = std::abs(excess) > 2 * std::hypot(error_of(ours), error_of(theirs) / 2);
  const char* const verdict = excess <= 0 ? "met" : "MISSED";
  std::printf("  %-22s stepwatch %+5.0f ± %3.0f us, profiler %+5.0f ± %3.0f us, ratio %.2f (target 0.50: %s%s)\n", what,
              median(ours), error_of(ours), median(theirs), error_of(theirs), median(ours) / median(theirs), verdict,
              is_clear ? "" : ", within noise");
}

void compare(const std::string& folder, int batch_size, int rounds) {
  Workload workload(folder + "/batch-" + std::to_string(batch_size), batch_size);
  workload.plain();
  std::vector<double> plain_steps;
  Added ours;
  Added theirs;
  for (int round = 0; round < rounds; ++round) {
    // The two tools swap places around the plain block, so that drift favours neither.
    const bool ours_first = round % 2 == 0;
    const Cost first = ours_first ? workload.with_stepwatch() : workload.with_profiler();
    const Cost plain = workload.plain();
    const Cost second = ours_first ? workload.with_profiler() : workload.with_stepwatch();
    plain_steps.push_back(plain.in_step);
    ours.add(ours_first ? first : second, plain);
    theirs.add(ours_first ? second : first, plain);
  }
  workload.require_complete();
  std::printf("batch %d: a plain step takes %.0f us of CPU\n", batch_size, median(plain_steps));
  print_row("on the training thread", ours.in_step, theirs.in_step);
  print_row("with deferred work", ours.in_all, theirs.in_all);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: overhead RUN_FOLDER");
    at::set_num_threads(1);
    // A step has the same operations at any batch size, so the small one shows their cost with less noise.
    compare(argv[1], 1, 100);
    compare(argv[1], 64, 40);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "overhead: %s\n", error.what());
    return 1;
  }
}
