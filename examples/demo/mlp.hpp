// A perceptron with one hidden layer, trained by Adam. It knows nothing of stepwatch.
#pragma once

#include <Eigen/Dense>
#include <array>
#include <cmath>
#include <fstream>
#include <random>
#include <span>
#include <vector>

#include "../common/fashion_mnist.hpp"

namespace demo {

using Matrix = Eigen::MatrixXf;

/// One column an image.
struct Batch {
  Matrix images;
  std::vector<int> labels;
};

inline Batch make_batch(const fashion_mnist::Images& set, std::span<const int> indices) {
  using Bytes = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<const Bytes> all(set.bytes.data(), fashion_mnist::pixels, set.size());
  Batch batch{Matrix(fashion_mnist::pixels, indices.size()), {}};
  for (const int index : indices) {
    batch.images.col(std::ssize(batch.labels)) = all.col(index).cast<float>().array() / 255.0F - 0.286F;
    batch.labels.push_back(set.labels[static_cast<std::size_t>(index)]);
  }
  return batch;
}

class Mlp {
 public:
  static constexpr int hidden = 128;
  /// Each weight takes part in three products, but the first layer needs no gradient of its input.
  static constexpr double flops_per_sample =
      4.0 * fashion_mnist::pixels * hidden + 6.0 * hidden * fashion_mnist::classes;

  Mlp() {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (Parameter* weights : {&w1_, &w2_}) {
      const float scale = std::sqrt(2.0F / static_cast<float>(weights->value.cols()));
      for (float& weight : weights->value.reshaped()) weight = scale * normal(random);
    }
  }

  void forward_hidden(const Batch& batch) {
    hidden_ = ((w1_.value * batch.images).colwise() + b1_.value.col(0)).cwiseMax(0.0F);
  }

  /// Returns the mean cross-entropy.
  float forward_output(const Batch& batch) {
    output_ = (w2_.value * hidden_).colwise() + b2_.value.col(0);
    output_ = (output_.rowwise() - output_.colwise().maxCoeff()).array().exp().eval();
    output_ = (output_.array().rowwise() / output_.colwise().sum().array()).eval();
    float loss = 0;
    for (Eigen::Index column = 0; const int label : batch.labels)
      loss -= std::log(std::max(output_(label, column++), 1e-30F));
    return loss / static_cast<float>(batch.labels.size());
  }

  void backward(const Batch& batch) {
    Matrix error = output_;
    for (Eigen::Index column = 0; const int label : batch.labels) error(label, column++) -= 1;
    error /= static_cast<float>(batch.labels.size());
    const Matrix hidden_error = (hidden_.array() > 0).select(w2_.value.transpose() * error, 0.0F);
    w2_.gradient.noalias() = error * hidden_.transpose();
    b2_.gradient = error.rowwise().sum();
    w1_.gradient.noalias() = hidden_error * batch.images.transpose();
    b1_.gradient = hidden_error.rowwise().sum();
  }

  /// `step` counts from 1.
  void update(float learning_rate, std::int64_t step) {
    const auto unbiased = [&](double decay) {
      return static_cast<float>(1 - std::pow(decay, static_cast<double>(step)));
    };
    const float rate = learning_rate * std::sqrt(unbiased(0.999)) / unbiased(0.9);
    for (Parameter* p : parameters()) {
      // The tiny terms keep a dead unit's moments from decaying into denormals, which are slow.
      p->mean = 0.9F * p->mean.array() + 0.1F * p->gradient.array() + 1e-20F;
      p->square = 0.999F * p->square.array() + 0.001F * p->gradient.array().square() + 1e-20F;
      p->value.array() -= rate * p->mean.array() / (p->square.array().sqrt() + 1e-8F);
    }
  }

  /// Of the last forward pass.
  [[nodiscard]] double accuracy(const Batch& batch) const {
    double right = 0;
    for (Eigen::Index column = 0, best = 0; const int label : batch.labels) {
      output_.col(column++).maxCoeff(&best);
      right += best == label ? 1 : 0;
    }
    return right / static_cast<double>(batch.labels.size());
  }

  /// The weights and the optimiser's state.
  void save(const std::string& path) {
    std::ofstream file(path, std::ios::binary);
    for_each_block([&](char* bytes, std::streamsize size) { file.write(bytes, size); });
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
  }

  void load(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    for_each_block([&](char* bytes, std::streamsize size) { file.read(bytes, size); });
    if (!file) throw std::runtime_error("cannot read " + path);
  }

 private:
  struct Parameter {
    Matrix value, gradient, mean, square;

    Parameter(int rows, int columns)
        : value(Matrix::Zero(rows, columns)), gradient(value), mean(value), square(value) {}
  };

  std::array<Parameter*, 4> parameters() { return {&w1_, &b1_, &w2_, &b2_}; }

  template <class Visit>
  void for_each_block(const Visit& visit) {
    for (Parameter* p : parameters()) {
      for (Matrix* block : {&p->value, &p->mean, &p->square})
        visit(reinterpret_cast<char*>(block->data()), block->size() * std::streamsize{sizeof(float)});
    }
  }

  Parameter w1_{hidden, fashion_mnist::pixels}, b1_{hidden, 1};
  Parameter w2_{fashion_mnist::classes, hidden}, b2_{fashion_mnist::classes, 1};
  Matrix hidden_, output_;
};

}  // namespace demo
