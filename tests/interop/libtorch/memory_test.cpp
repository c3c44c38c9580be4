#include <torch/csrc/autograd/profiler_kineto.h>

#include <thread>

#include "recording.hpp"

namespace checks {

constexpr std::int64_t megabyte = 1 << 20;

inline at::Tensor block(std::int64_t bytes = megabyte) { return at::empty({bytes}, at::kByte); }

TEST_CASE("the allocator's live bytes reach RuntimeMetrics, and the operation that allocated them") {
  at::Tensor earlier = block();
  const Recording recording;
  const at::Tensor kept = block();
  earlier.reset();
  block(2 * megabyte);
  block();
  CHECK(recording.peak("cpu") == 3 * megabyte);
  CHECK(recording.run.runtime_metrics().peak_gpu_memory.empty());
  const auto memory = recording.nodes("aten::empty").at(1).memory.at(0);
  CHECK(memory.allocator_name == "cpu");
  CHECK(memory.total_bytes == 2 * megabyte);
  CHECK(memory.allocator_bytes_in_use == 3 * megabyte);
}

TEST_CASE("a block may be freed on another thread") {
  const Recording recording;
  for (int round = 0; round < 5; ++round) {
    at::Tensor given = block();
    std::thread([&] { given.reset(); }).join();
    std::thread([&] { given = block(); }).join();
  }
  CHECK(recording.peak("cpu") == megabyte);
}

TEST_CASE("every free is matched among many live blocks") {
  constexpr std::size_t count = 50'000;
  const Recording recording;
  for (int round = 0; round < 2; ++round) {
    std::vector<c10::DataPtr> blocks(count);
    for (c10::DataPtr& held : blocks) held = c10::GetCPUAllocator()->allocate(8);
  }
  CHECK(recording.peak("cpu") == 8 * count);
}

TEST_CASE("blocks may cross the start and the end of a recorder") {
  void* const raw_before = c10::GetCPUAllocator()->raw_allocate(100);
  Recording recording;
  c10::GetCPUAllocator()->raw_deallocate(raw_before);
  at::Tensor survivor = block();
  void* const raw_during = c10::GetCPUAllocator()->raw_allocate(100);
  recording.recorder.reset();
  CHECK(c10::GetCPUAllocator() == c10::GetDefaultCPUAllocator());
  c10::GetCPUAllocator()->raw_deallocate(raw_during);
  survivor.resize_({4 * megabyte});
  survivor.reset();

  recording.recorder.emplace(recording.run);
  block();
  CHECK(recording.peak("cpu") == megabyte + 100);
}

TEST_CASE("no tensor or graph is kept alive") {
  const Recording recording;
  const at::Tensor weight = parameter({256, 256});
  const auto train = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      at::Tensor loss = weight.mul(weight).sum();
      recording.step.log("loss", loss.item<float>());
      loss.add_(1);
      REQUIRE(loss.use_count() == 1);
    }
    return recording.peak("cpu");
  };
  const std::uint64_t after_one = train(1);
  CHECK(after_one >= 2 * weight.nbytes());
  CHECK(train(1000) == after_one);
  CHECK(weight.use_count() == 1);
}

TEST_CASE("an accelerator's peak is its allocator's own, though some events go unseen") {
  const at::Tensor tensor = pretend_cuda_tensor({2, 3});
  const Recording recording;
  std::array<char, 2> addresses{};
  const auto allocate = [&](void* address, std::int64_t bytes, std::size_t total) {
    pretend_operation("aten::relu", {tensor}, {tensor}, [&] {
      CHECK_FALSE(torch::profiler::impl::profilerEnabled());
      c10::reportMemoryUsageToProfiler(address, bytes, total, total, tensor.device());
    });
  };
  allocate(&addresses[0], 500, 1500);  // 1000 bytes are older than the recorder.
  CHECK(recording.peak("cuda:1") == 1500);
  allocate(&addresses[1], 700, 1700);  // The 500 were freed between operations.
  CHECK(recording.peak("cuda:1") == 1700);
  CHECK(recording.run.runtime_metrics().peak_gpu_memory.at(1) == 1700);
  CHECK(recording.nodes("aten::relu").at(0).memory.at(0).total_bytes == 500);
  CHECK(c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PROFILER_STATE) == nullptr);
}

TEST_CASE("libtorch's profiler works beside the recorder, whichever starts first") {
  namespace profiler = torch::profiler::impl;
  const bool profiler_first = GENERATE(false, true);
  const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO, true, true);
  const at::Tensor a = at::rand({8, 8});
  std::optional<Recording> recording;
  if (!profiler_first) recording.emplace();
  torch::autograd::profiler::prepareProfiler(config, {profiler::ActivityType::CPU});
  torch::autograd::profiler::enableProfiler(config, {profiler::ActivityType::CPU});
  if (profiler_first) recording.emplace();
  a.mm(a);
  const auto result = torch::autograd::profiler::disableProfiler();
  a.mm(a);

  const auto& events = result->events();
  CHECK(std::ranges::count_if(events, [](const auto& event) { return event.name() == "aten::mm"; }) == 1);
  CHECK(std::ranges::count_if(events, [](const auto& event) { return event.name() == "[memory]"; }) == 2);
  CHECK(recording->run.tpu_stats().total_flops == 2 * 2 * 8 * 8 * 8);
  CHECK(recording->peak("cpu") == a.nbytes());
}

}  // namespace checks
