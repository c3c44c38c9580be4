#include <ATen/autocast_mode.h>

#include "cnn.hpp"
#include "recording.hpp"

namespace checks {

TEST_CASE("the example's step has the FLOPs of a hand calculation") {
  constexpr std::int64_t batch_size = 64;
  // Multiply-adds for one image: outputs times the inputs of each.
  constexpr int conv1 = (16 * 24 * 24) * (1 * 5 * 5);
  constexpr int conv2 = (32 * 8 * 8) * (16 * 5 * 5);
  constexpr int linear = 128 * 512 + 10 * 128;
  // Forward, the weight's gradient and the input's gradient, which the images don't need.
  constexpr std::int64_t by_hand = batch_size * 2 * (2 * conv1 + 3 * conv2 + 3 * linear);

  const bool onednn = GENERATE(true, false);
  at::globalContext().setUserEnabledMkldnn(onednn);
  example::Cnn model;
  torch::optim::Adam optimizer(model.parameters());
  const example::Batch batch{at::rand({batch_size, 1, 28, 28}), at::randint(10, {batch_size}, at::kLong)};
  Recording recording;
  for (int step = 0; step < 3; ++step) example::train_step(recording.run, model, optimizer, batch);
  at::globalContext().setUserEnabledMkldnn(true);
  CHECK(recording.run.tpu_stats().total_flops == 3 * by_hand);
}

TEST_CASE("matrix products count once, however they are reached") {
  const at::Tensor a = at::rand({3, 5});
  const at::Tensor b = at::rand({5, 7});
  const at::Tensor v = at::rand({5});
  const at::Tensor as = at::rand({4, 3, 5});
  const at::Tensor bs = at::rand({4, 5, 7});
  constexpr int one = 2 * 3 * 5 * 7;
  CHECK(flops_of([&] { a.mm(b); }) == one);
  CHECK(flops_of([&] { at::linear(a, b.t(), at::rand({7})); }) == one);
  CHECK(flops_of([&] { at::zeros({3, 7}).addmm_(a, b); }) == one);
  CHECK(flops_of([&] { as.matmul(b); }) == 4 * one);
  CHECK(flops_of([&] { at::einsum("bij,bjk->bik", {as, bs}); }) == 4 * one);
  CHECK(flops_of([&] { at::zeros({3, 7}).addbmm(as, bs); }) == 4 * one);
  CHECK(flops_of([&] { at::zeros({4, 3, 7}).baddbmm(as, bs); }) == 4 * one);
  CHECK(flops_of([&] { a.mv(v); }) == 2 * 3 * 5);
  CHECK(flops_of([&] { v.dot(v); }) == 2 * 5);
  CHECK(flops_of([&] { a.to(at::kComplexFloat).mm(b.to(at::kComplexFloat)); }) == 4 * one);
  CHECK(flops_of([&] { at::_int_mm(a.to(at::kChar), b.to(at::kChar)); }) == one);
  CHECK(flops_of([&] { parameter({3, 5}).mm(parameter({5, 7})).sum().backward(); }) == 3 * one);
  CHECK(flops_of([&] { at::rand({3, 0}).mm(at::rand({0, 7})); }) == 0);
}

TEST_CASE("autocast's second dispatch is not counted again") {
  const at::Tensor a = at::rand({3, 5});
  const Recording recording;
  at::autocast::set_autocast_enabled(at::kCPU, true);
  const at::Tensor result = a.mm(a.t());
  at::autocast::set_autocast_enabled(at::kCPU, false);
  CHECK(result.scalar_type() == at::kBFloat16);
  CHECK(recording.nodes("aten::mm").size() == 2);
  CHECK(recording.run.tpu_stats().total_flops == 2 * 3 * 5 * 3);
}

TEST_CASE("work that was not done, or whose size is not known, has no FLOPs") {
  const at::Tensor a = at::rand({4, 4});
  CHECK(flops_of([&] { CHECK_THROWS(a.mm(at::rand({5, 4}))); }) == 0);
  CHECK(flops_of([&] { CHECK_THROWS(at::conv2d(at::rand({1, 3, 8, 8}), at::rand({2, 4, 3, 3}))); }) == 0);
  CHECK(flops_of([&] { a.to(at::kMeta).mm(a.to(at::kMeta)); }) == 0);
  CHECK(flops_of([&] { at::eye(4).to_sparse().mm(a); }) == 0);
  CHECK(flops_of([&] {
          CHECK_THROWS(a.mm(at::rand({5, 4})));
          a.mm(a);
        }) == 2 * 4 * 4 * 4);
}

TEST_CASE("convolutions follow groups, strides, transposition and the gradients asked for") {
  const bool input_learns = GENERATE(false, true);
  const bool weight_learns = GENERATE(false, true);
  const int passes = 1 + (input_learns ? 1 : 0) + (weight_learns ? 1 : 0);
  const at::Tensor input = at::rand({2, 6, 9, 9}).requires_grad_(input_learns);
  const auto weight = [&](at::IntArrayRef shape) { return at::rand(shape).requires_grad_(weight_learns); };

  // 2 x 4 x 4 x 4 outputs, each from 3 channels of 3 x 3.
  CHECK(flops_of([&] { at::conv2d(input, weight({4, 3, 3, 3}), parameter({4}), 2, "valid", 1, 2).sum().backward(); }) ==
        passes * 2 * (2 * 4 * 4 * 4) * (3 * 3 * 3));
  // 2 x 6 x 9 x 9 inputs, each spread over 5 channels of 3 x 3.
  CHECK(flops_of([&] {
          at::conv_transpose2d(input, weight({6, 5, 3, 3}), parameter({10}), 2, 0, 0, 2).sum().backward();
        }) == passes * 2 * (2 * 6 * 9 * 9) * (5 * 3 * 3));
  // One dimension, dilated: 2 x 4 x 77 outputs, each from 6 channels of 3.
  CHECK(flops_of([&] {
          at::conv1d(input.flatten(2), weight({4, 6, 3}), parameter({4}), 1, "valid", 2).sum().backward();
        }) == passes * 2 * (2 * 4 * 77) * (6 * 3));
}

TEST_CASE("fused attention has the FLOPs of the matrix products that it replaces") {
  const bool causal = GENERATE(false, true);
  const int key_heads = GENERATE(4, 2);
  const bool fused = GENERATE(true, false);
  const at::Tensor query = parameter({2, 4, 6, 8});
  const at::Tensor key = parameter({2, key_heads, 10, 8});
  const at::Tensor value = parameter({2, key_heads, 10, 8});
  constexpr std::uint64_t forward = std::uint64_t{2} * (2 * 4 * 6 * 10) * (8 + 8);

  const Recording recording;
  at::globalContext().setSDPUseFlash(fused);
  const at::Tensor result = at::scaled_dot_product_attention(query, key, value, {}, 0, causal, {}, key_heads != 4);
  at::globalContext().setSDPUseFlash(true);
  CHECK(recording.nodes("aten::_scaled_dot_product_flash_attention_for_cpu").size() == (fused ? 1U : 0U));
  CHECK(recording.run.tpu_stats().total_flops == forward);
  result.sum().backward();
  CHECK(recording.run.tpu_stats().total_flops == 3 * forward);
}

TEST_CASE("an LSTM has the same FLOPs fused and unfused") {
  const bool onednn = GENERATE(true, false);
  at::globalContext().setUserEnabledMkldnn(onednn);
  const std::int64_t flops = flops_of([] {
    const std::vector state{parameter({1, 3, 8}), parameter({1, 3, 8})};
    const std::vector weights{parameter({32, 5}), parameter({32, 8}), parameter({32}), parameter({32})};
    std::get<0>(at::lstm(parameter({7, 3, 5}), state, weights, true, 1, 0, true, false, false)).sum().backward();
  });
  at::globalContext().setUserEnabledMkldnn(true);
  CHECK(flops == 3 * 2 * (7 * 3) * (32 * 5 + 32 * 8));
}

TEST_CASE("a product that is shared among pool threads counts once") {
  const at::Tensor a = at::rand({4, 4});
  const auto in_pool = [&] {
    at::parallel_for(0, 2, 1, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; ++begin) a.mm(a);
    });
  };
  const at::Tensor batch = at::rand({2, 4, 4});
  at::set_num_threads(2);
  CHECK(flops_of([&] { pretend_operation("aten::bmm", {batch, batch}, {batch}, in_pool); }) == 2 * 2 * 4 * 4 * 4);
  CHECK(flops_of(in_pool) == 2 * 2 * 4 * 4 * 4);
  at::set_num_threads(1);
}

}  // namespace checks
