// Built twice, as shared libraries that each hold their own copy of stepwatch.
#include <stepwatch/run.hpp>

extern "C" {

[[gnu::visibility("default")]] stepwatch::Run* plugin_open(const char* folder) { return new stepwatch::Run(folder); }

[[gnu::visibility("default")]] void plugin_step(stepwatch::Run& run) {
  auto step = run.step();
  step.compute("forward");
  auto op = run.span("matmul");
  step.log("loss", 1);
}

[[gnu::visibility("default")]] void plugin_close(stepwatch::Run* run) { delete run; }
}
