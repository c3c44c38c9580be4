// Trains a convolutional network on Fashion-MNIST with libtorch, and records every operation.
//   cnn [RUN_FOLDER [EPOCHS [DATA_FOLDER]]]
#include <cstdio>
#include <stepwatch/adapters/libtorch.hpp>
#include <string>

#include "../common/fashion_mnist.hpp"
#include "cnn.hpp"

namespace {

constexpr int batch_size = 64;
constexpr double learning_rate = 1e-3;

example::Batch make_batch(fashion_mnist::Images& set, const torch::Tensor& indices) {
  const torch::Tensor images = torch::from_blob(set.bytes.data(), {set.size(), 1, 28, 28}, torch::kByte);
  const torch::Tensor labels = torch::from_blob(set.labels.data(), {set.size()}, torch::kByte);
  return {images.index_select(0, indices).to(torch::kFloat) / 255, labels.index_select(0, indices).to(torch::kLong)};
}

double validate(stepwatch::Run& run, example::Cnn& model, fashion_mnist::Images& set) {
  auto validating = run.span("validate", stepwatch::Activity::eval);
  const torch::NoGradGuard no_grad;
  double correct = 0;
  for (const torch::Tensor& indices : torch::arange(set.size()).split(batch_size)) {
    const example::Batch batch = make_batch(set, indices);
    correct += model.forward(batch.images).argmax(1).eq(batch.labels).sum().item<double>();
  }
  const double accuracy = correct / set.size();
  run.report("validation", run.current_step(), {{"accuracy", accuracy}});
  return accuracy;
}

void train(const std::string& folder, int epochs, const std::string& data) {
  auto images = fashion_mnist::load_training(data);
  auto test_images = fashion_mnist::load_test(data);
  const int steps_per_epoch = (images.size() + batch_size - 1) / batch_size;

  stepwatch::Run run(folder, {.total_steps = epochs * steps_per_epoch});
  const stepwatch::TorchRecorder recorder(run);
  run.hparam("lr", learning_rate);
  run.hparam("batch_size", batch_size);

  torch::manual_seed(1);
  example::Cnn model;
  torch::optim::Adam optimizer(model.parameters(), learning_rate);
  double accuracy = 0;
  for (int e = 0; e < epochs; ++e) {
    auto epoch = run.epoch(e);
    for (const torch::Tensor& indices : torch::randperm(images.size()).split(batch_size))
      example::train_step(run, model, optimizer, make_batch(images, indices));
    accuracy = validate(run, model, test_images);
  }
  run.close();
  std::printf("test accuracy %.4f\n", accuracy);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    train(argc > 1 ? argv[1] : "runs/cnn", argc > 2 ? std::stoi(argv[2]) : 3,
          argc > 3 ? argv[3] : fashion_mnist::default_folder);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cnn: %s\n", error.what());
    return 1;
  }
}
