// record_everything FOLDER: a short run that uses every kind of chunk, for checks by other programs.
#include <cstdio>
#include <stepwatch/memory_resource.hpp>
#include <stepwatch/run.hpp>
#include <vector>

namespace {

void record_step(stepwatch::Run& run, std::pmr::memory_resource& pool) {
  auto step = run.step();
  step.compute("forward");
  auto layer = run.span("aten::linear");
  layer.device("cuda:0");
  {
    auto op = run.span("matmul(a, b)");
    op.flops(1e6);
    op.output(stepwatch::DataType::float32, {64, 10});
    op.temp_memory(128);
    const std::pmr::vector<char> scratch(1 << 20, &pool);
  }
  run.span("upload", {.async = true}).transfer(stepwatch::Direction::host_to_device, 64);
  step.log("loss", 1.0 / static_cast<double>(step.number()), 64);
  step.log("lr", 0.1F);
  step.log("big", UINT64_MAX);
  step.samples(64);
  step.flops(1e6, stepwatch::Precision::bf16);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  stepwatch::Run run(argv[1], {.total_steps = 40, .devices = {"cuda:0"}, .detail_bytes = 100});
  stepwatch::RecordingResource pool(run, "pool");
  run.hparam("optimizer", "adam");
  run.hparams(R"({"layers": [64, 32]})");
  run.span("compile", stepwatch::Activity::compile).end();
  run.cache_lookup(false);
  for (int e = 0; e < 2; ++e) {
    auto epoch = run.epoch(e);
    for (int i = 0; i < 20; ++i) record_step(run, pool);
    run.flush();  // The first epoch uses up the detail budget.
    run.report("validation", run.current_step(), {{"loss", -e}, {"ok", true}, {"note", "fine"}});
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
