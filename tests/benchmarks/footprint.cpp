// The CPU and memory of an open run.
#include <stepwatch/detail/process_memory.hpp>
#include <stepwatch/run.hpp>
#include <thread>

#include "bench.hpp"

namespace bench {

void footprint() {
  const auto resident_mib = [] {
    return static_cast<double>(stepwatch::detail::ProcessMemoryProbe().memory_in_use().value.value_or(0)) / (1 << 20);
  };
  const Scratch folder;
  const double before = resident_mib();
  stepwatch::Run run(folder.path(), {.when_full = stepwatch::WhenFull::wait, .progress = false});
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const double cpu_before = background_cpu_seconds();
  const double seconds = seconds_of([] { std::this_thread::sleep_for(std::chrono::seconds(15)); });
  const double percent = (background_cpu_seconds() - cpu_before) / seconds * 100;
  const double idle = resident_mib() - before;
  row("idle run, CPU", fmt::format("{:.3f}% of a core", percent), "0.1%", percent < 0.1);
  row("idle run, memory", fmt::format("{:.1f} MiB more", idle), "16 MiB", idle < 16);

  const auto record = [&](int events) {
    for (int done = 0; done < events; done += 100) {
      auto step = run.step();
      for (int i = 0; i < 4; ++i) step.compute("forward");
      for (int i = 0; i < 15; ++i) step.log("loss", done * 0.5);
      for (int i = 0; i < 80; ++i) {
        auto op = run.span("matmul");
      }
    }
    return resident_mib() - before;
  };
  const double early = record(10'000'000);
  const double late = record(90'000'000);
  row("memory after 10 and 100 million events", fmt::format("{:.1f} and {:.1f} MiB more", early, late), "16 MiB, flat",
      late < 16 && late < early + 1);
}

}  // namespace bench
