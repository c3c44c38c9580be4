// A small convolutional network for 28 by 28 images, and its training step.
#pragma once

#include <torch/nn/module.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include <stepwatch/run.hpp>

namespace example {

struct Cnn : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& images) {
    torch::Tensor x = torch::max_pool2d(conv1(images).relu(), 2);  // 16 x 12 x 12
    x = torch::max_pool2d(conv2(x).relu(), 2);                     // 32 x 4 x 4
    return output(hidden(x.flatten(1)).relu());
  }

  torch::nn::Conv2d conv1 = register_module("conv1", torch::nn::Conv2d(1, 16, 5));
  torch::nn::Conv2d conv2 = register_module("conv2", torch::nn::Conv2d(16, 32, 5));
  torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(512, 128));
  torch::nn::Linear output = register_module("output", torch::nn::Linear(128, 10));
};

struct Batch {
  torch::Tensor images;
  torch::Tensor labels;
};

inline void train_step(stepwatch::Run& run, Cnn& model, torch::optim::Optimizer& optimizer, const Batch& batch) {
  auto step = run.step();
  step.compute("forward");
  const torch::Tensor loss = torch::cross_entropy_loss(model.forward(batch.images), batch.labels);
  step.compute("backward");
  optimizer.zero_grad();
  loss.backward();
  step.compute("optimizer");
  optimizer.step();
  step.log("loss", loss.item<float>());
  step.samples(batch.labels.size(0));
}

}  // namespace example
