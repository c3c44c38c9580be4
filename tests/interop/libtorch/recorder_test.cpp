#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "recording.hpp"

namespace checks {

using stepwatch::DataType;

TEST_CASE("operations have their outputs' types and shapes, forward and backward") {
  const at::Tensor weight = parameter({4, 3, 3, 3});
  const at::Tensor images = at::rand({2, 3, 8, 8});
  const Recording recording;
  at::conv2d(images, weight).sum().backward();
  images.to(at::kHalf).split(2, 1);

  const auto forward = recording.nodes("aten::conv2d").at(0).output;
  CHECK(forward.at(0).tensor_description->dtype == DataType::float32);
  CHECK(shape_of(forward.at(0)) == Shape{2, 4, 6, 6});
  CHECK(recording.nodes("ConvolutionBackward0").size() == 1);
  const auto gradients = recording.nodes("aten::convolution_backward").at(0).output;
  CHECK(gradients.at(0).tensor_description->dtype == DataType::invalid);
  CHECK(shape_of(gradients.at(1)) == Shape{4, 3, 3, 3});
  const auto pieces = recording.nodes("aten::split").at(0).output;
  CHECK(pieces.at(1).tensor_description->dtype == DataType::float16);
  CHECK(shape_of(pieces.at(1)) == Shape{2, 1, 8, 8});
}

TEST_CASE("only the outermost of nested operations is an operation of TPUStats") {
  const at::Tensor a = at::rand({4, 4});
  const Recording recording;
  {
    RECORD_USER_SCOPE("layer");
    at::linear(a, a).relu();
  }
  CHECK(recording.nodes("layer").size() == 1);
  CHECK(recording.nodes("aten::mm").size() == 1);
  CHECK(recording.run.tpu_stats().total_operations == 2);
}

TEST_CASE("unusual tensors are described as far as they can be") {
  const at::Tensor sparse = at::eye(3).to_sparse();
  const at::Tensor nested = at::_nested_tensor_from_tensor_list({at::rand({2, 4}), at::rand({3, 4})});
  const at::Tensor meta = at::empty({5, 6}, at::kMeta);
  const at::Tensor deep = at::ones(Shape(40, 1));
  const at::Tensor many = at::ones({1000});
  const Recording recording;
  meta.transpose(0, 1);
  CHECK(recording.run.tpu_stats().total_operations == 0);
  sparse.neg();
  nested.relu();
  deep.abs();
  many.unbind();

  CHECK(shape_of(recording.nodes("aten::transpose").at(0).output.at(0)) == Shape{6, 5});
  CHECK(shape_of(recording.nodes("aten::neg").at(0).output.at(0)) == Shape{3, 3});
  CHECK(shape_of(recording.nodes("aten::relu").at(0).output.at(0)) == Shape{-1, -1, -1});
  CHECK(recording.nodes("aten::abs").at(0).output.at(0).tensor_description->dtype == DataType::invalid);
  CHECK(recording.nodes("aten::unbind").at(0).output.size() == 64);
  CHECK(recording.run.status().ok());
}

TEST_CASE("a symbolic tensor has unknown sizes and no FLOPs") {
  const at::Tensor symbolic = at::empty({2, 2});
  const std::array<c10::SymInt, 2> sizes{2, 2};
  const std::array<c10::SymInt, 2> strides{2, 1};
  // A number this low doesn't fit beside SymInt's tag, so libtorch holds it as a symbol.
  symbolic.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, c10::SymInt(INT64_MIN));
  REQUIRE(symbolic.unsafeGetTensorImpl()->has_symbolic_sizes_strides());
  const Recording recording;
  pretend_operation("aten::mm", {symbolic, symbolic}, {symbolic}, [] {});
  CHECK(shape_of(recording.nodes("aten::mm").at(0).output.at(0)) == Shape{-1, -1});
  CHECK(recording.run.tpu_stats().total_flops == 0);
}

TEST_CASE("a boxed call is told from the rest of the interpreter's stack") {
  torch::jit::Stack stack{at::rand({9, 9}), at::rand({2, 3}), at::rand({3, 4})};
  const Recording recording;
  c10::Dispatcher::singleton().findSchemaOrThrow("aten::mm", "").callBoxed(stack);
  CHECK(recording.run.tpu_stats().total_flops == 2 * 2 * 3 * 4);
  const auto outputs = recording.nodes("aten::mm").at(0).output;
  REQUIRE(outputs.size() == 1);
  CHECK(shape_of(outputs[0]) == Shape{2, 4});
}

TEST_CASE("an operator of the program's own is an operation too") {
  auto library = MAKE_TORCH_LIBRARY(checks);
  library.def("gram", [](const at::Tensor& a) { return a.mm(a.t()); });
  torch::jit::Stack stack{at::rand({2, 3})};
  const Recording recording;
  c10::Dispatcher::singleton().findSchemaOrThrow("checks::gram", "").callBoxed(stack);
  CHECK(shape_of(recording.nodes("checks::gram").at(0).output.at(0)) == Shape{2, 2});
  CHECK(recording.run.tpu_stats().total_operations == 1);
  CHECK(recording.run.tpu_stats().total_flops == 2 * 2 * 3 * 2);
}

TEST_CASE("an accelerator's operations have its device, and copies to and from it are transfers") {
  const at::Tensor there = pretend_cuda_tensor({4, 4});
  const at::Tensor here = at::rand({4, 4});
  const Recording recording;
  pretend_operation("aten::mm", {there, there}, {there}, [] {});
  pretend_operation("aten::empty", {c10::Device("cuda")}, {there}, [] {});
  pretend_operation("aten::copy_", {there, here}, {there}, [] {});
  pretend_operation("aten::copy_", {there, here}, {there}, [] {});
  pretend_operation("aten::copy_", {here, there}, {here}, [] {});
  pretend_operation("aten::copy_", {there, there}, {there}, [] {});
  CHECK(recording.nodes("aten::mm", "GPU:1").size() == 1);
  CHECK(recording.nodes("aten::empty", "GPU:1").size() == 1);
  const stepwatch::TPUStats totals = recording.run.tpu_stats();
  CHECK(totals.total_flops == 2 * 4 * 4 * 4);
  CHECK(totals.h2d_transfers == 2);
  CHECK(totals.d2h_transfers == 1);
}

TEST_CASE("a backward pass on another thread is recorded") {
  const at::Tensor loss = parameter({3, 3}).mm(parameter({3, 3})).sum();
  CHECK(flops_of([&] { std::thread([&] { loss.backward(); }).join(); }) == 2 * 2 * 3 * 3 * 3);
}

TEST_CASE("a scope may end on another thread") {
  const Recording recording;
  auto scope = std::make_unique<at::RecordFunction>(at::RecordScope::USER_SCOPE);
  scope->before("handed over");
  std::thread([&] { scope->end(); }).join();
  CHECK(recording.nodes("handed over").size() == 1);
}

TEST_CASE("the recorder and its run may end inside an operation") {
  const at::Tensor a = at::rand({2, 2});
  std::optional<Recording> recording(std::in_place);
  pretend_operation("aten::mm", {a, a}, {a}, [&] { recording.reset(); });
  CHECK_FALSE(at::hasGlobalCallbacks());
  CHECK(flops_of([&] { a.mm(a); }) == 2 * 2 * 2 * 2);
}

TEST_CASE("recorders and runs come and go while other threads compute") {
  std::atomic<int> products = 0;
  std::atomic<int> wrong = 0;
  const auto compute = [&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++products) {
      if (at::ones({4, 4}).mm(at::ones({4, 4})).sum().item<int>() != 64) ++wrong;
    }
  };
  const std::array threads{std::jthread(compute), std::jthread(compute)};
  for (int round = 0; round < 30; ++round) {
    const Recording recording;
    for (const int enough = products + 10; products < enough;) std::this_thread::yield();
    CHECK(recording.run.tpu_stats().total_flops > 0);
  }
  CHECK(wrong == 0);
}

TEST_CASE("a second recorder is refused, and the first goes on") {
  Recording recording;
  CHECK_THROWS_WITH(stepwatch::TorchRecorder(recording.run), contains("another TorchRecorder"));
  at::ones({2}).dot(at::ones({2}));
  CHECK(recording.run.tpu_stats().total_flops == 4);
}

TEST_CASE("STEPWATCH=off leaves libtorch untouched") {
  setenv("STEPWATCH", "off", 1);
  const Recording recording;
  unsetenv("STEPWATCH");
  CHECK_FALSE(at::hasGlobalCallbacks());
  CHECK(c10::GetCPUAllocator() == c10::GetDefaultCPUAllocator());
}

}  // namespace checks
