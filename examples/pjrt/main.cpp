// Trains a small MLP through a PJRT plugin, and records the run. export_hlo.py writes the program.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <stepwatch/adapters/pjrt.hpp>

#include "client.hpp"

namespace {

constexpr std::int64_t steps = 500, batch = 256, inputs = 32, hidden = 128;

std::vector<float> normal(std::mt19937& random, std::size_t count, float deviation) {
  std::normal_distribution<float> draw(0, deviation);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return draw(random); });
  return values;
}

void train(const char* plugin, const char* hlo, const char* folder) {
  stepwatch::Run run(folder, {.total_steps = steps});
  const stepwatch::PjrtRecorder pjrt(run, example::load_plugin(plugin));
  const example::Client client(pjrt.api());

  // A restarted job would read these bytes from its compilation cache instead of compiling.
  const std::string cached = client.serialize(client.compile(example::read_program(hlo)));
  const example::Executable train_step = client.deserialize(cached);

  std::mt19937 random(1);
  example::Buffer w1 = client.upload(normal(random, inputs * hidden, 0.1F), {inputs, hidden});
  example::Buffer w2 = client.upload(normal(random, hidden, 0.1F), {hidden, 1});
  for (std::int64_t i = 0; i < steps; ++i) {
    auto step = run.step();
    step.input();
    const std::vector<float> x = normal(random, batch * inputs, 1);
    std::vector<float> y(batch);
    for (std::size_t row = 0; row < y.size(); ++row) y[row] = std::abs(x[row * inputs]) - x[row * inputs + 1];

    step.phase("upload", stepwatch::Activity::transfer);
    const example::Buffer features = client.upload(x, {batch, inputs});
    const example::Buffer targets = client.upload(y, {batch, 1});

    step.compute("train");
    auto results = client.execute(train_step, {{w1.get(), w2.get(), features.get(), targets.get()}}, 3);
    w1 = std::move(results[0]);
    w2 = std::move(results[1]);
    step.log("loss", client.download(results[2]).front());
    step.samples(batch);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: pjrt_example PLUGIN.so TRAIN_STEP.hlo RUN_FOLDER\n", stderr);
    return 2;
  }
  try {
    train(argv[1], argv[2], argv[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pjrt_example: %s\n", error.what());
    return 1;
  }
}
