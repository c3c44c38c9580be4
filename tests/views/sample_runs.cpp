// Writes the runs that the tests of the report and of the live view look at.
//   sample_runs KIND FOLDER, with a kind that `write_sample` knows
//   sample_runs many FOLDER RUNS STEPS
//   sample_runs large FOLDER RANKS STEPS METRICS
#include <fmt/format.h>

#include <cfloat>
#include <cmath>
#include <cstdio>
#include <random>
#include <stepwatch/flops.hpp>
#include <stepwatch/run.hpp>
#include <thread>

#include "../support/simulated_sweep.hpp"

namespace {

using stepwatch::Activity;
using stepwatch::Sensor;
using support::SimulatedWriter;

constexpr const char* markup = "</script><img src=x onerror=alert(1)>";

/// Rank 5 slows down from step 1,200 on.
void write_job_attempt(const std::string& folder, int rank, int first, int last, double start) {
  const stepwatch::Device gpu("cuda:0");
  SimulatedWriter writer(folder, {.rank = rank, .world_size = 8, .at = start, .lanes = {gpu}});
  std::mt19937 random(static_cast<unsigned>(rank + first));
  const auto noisy = [&](double value, double spread) {
    return value * std::exp(std::normal_distribution<double>(0, spread)(random));
  };
  for (int step = first; step <= last; ++step) {
    const double delay = step >= 1200 ? 0.06 : 0;
    writer.step(step);
    writer.measured_phase("data", Activity::input, noisy(0.008, 0.2), 0.002, step > 1500 ? 0.003 : 0);
    writer.stack({step < 300 ? 0x30U : 0x20U, 0x10}, 0.002, step < 300 ? "/lib/<b>early.so" : "/bin/train");
    writer.phase("forward", Activity::compute, 0.002);
    for (const char* name : {"attention", "mlp", "attention", "mlp"}) writer.span(name, noisy(0.011, 0.03));
    writer.phase("backward", Activity::compute, noisy(0.09, 0.02) + (rank == 5 ? delay : 0));
    writer.phase("allreduce", Activity::comm, noisy(0.015, 0.1) + (rank == 5 ? 0 : delay));
    writer.phase("optimizer", Activity::compute, 0.01);
    writer.log("loss", noisy(2 + 90.0 / (step + 10), 0.03));
    writer.log("grad_norm", noisy(0.8, 0.15));
    writer.log("lr", 3e-4 * std::min(step / 100.0, 0.55 + 0.45 * std::cos(step / 640.0)));
    writer.end_step();
    if (step % 10 != 0) continue;
    writer.sample(gpu, Sensor::process_memory, 6.1e10);
    writer.sample(gpu, Sensor::utilization, noisy(delay > 0 ? 0.66 : 0.9, 0.02));
    writer.sample(gpu, Sensor::power, noisy(delay > 0 ? 480 : 620, 0.02));
  }
  last == 2000 ? writer.close() : writer.die();
}

void write_job(const std::string& folder) {
  for (int rank = 0; rank < 8; ++rank) {
    write_job_attempt(folder, rank, 1, 560, 0);
    write_job_attempt(folder, rank, 501, 2000, 130);
  }
}

/// Flat, but for step 1,564 and one NaN.
void write_spike(const std::string& folder) {
  SimulatedWriter writer(folder);
  for (int step = 1; step <= 50'000; ++step) {
    writer.step(step);
    writer.phase("data", Activity::input, step == 1564 ? 1.155 : 0.0001);
    writer.phase("update", Activity::compute, 0.001);
    writer.log("loss", step == 30'000 ? NAN : 0.5);
    writer.log("wait", step == 1564 ? 1.155 : 0.001);
  }
  writer.end_step();
  writer.close();
}

void write_names(const std::string& folder) {
  stepwatch::Run run(folder, {.progress = false, .loss_metric = markup});
  run.hparam(markup, markup);
  run.hparam("lr", 1e-3F);
  run.hparams(R"({"model": {"layers": 12}})");
  for (int number = 1; number <= 20; ++number) {
    auto step = run.step();
    step.compute(markup);
    const auto span = run.span(markup);
    step.log(markup, number == 15 ? NAN : 1.0 / number);
    step.log("<!-- \xFF {{data}}", number % 2 != 0 ? DBL_MAX : -DBL_MAX);
    step.log("tiny", 5e-324 * number);
    step.log("never finite", INFINITY);
    step.log("stage", markup);
  }
  run.checkpoint(folder);
}

void write_attention(const std::string& folder, stepwatch::Attention attention) {
  stepwatch::Run run(folder, {.progress = false, .peak_flops = 1e20});
  run.hparam("attention", std::string(to_string(attention)));
  for (int number = 1; number <= 20; ++number) {
    auto step = run.step();
    step.log("loss", 1.0 / number + static_cast<int>(attention));
    step.flops(stepwatch::flops::transformer({124e6, 12, 768, 16384, attention}, 1));
  }
}

/// Takes 50 steps, waits in the next one for a line of input, and takes 50 more.
void write_live(const std::string& folder) {
  stepwatch::Run run(folder, {.total_steps = 101, .progress = false});
  for (int number = 1; number <= 101; ++number) {
    auto step = run.step();
    step.compute("前向き\x1b[2J\x1b]0;title\a計算の段階の名前がとても長い");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    step.input();
    if (number == 51) std::getchar();
    step.log("loss", 1.0 / number);
    step.samples(8);
  }
}

/// 21 runs. One of the largest rate's seeds ends in NaN, and another has a spike of one step.
void write_sweep(const std::string& folder) {
  for (const double rate : {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1}) {
    for (const int seed : {1, 2, 3}) {
      stepwatch::Run run(fmt::format("{}/gpt2-small_fineweb_lr{}_seed{}_bs32", folder, rate, seed),
                         {.progress = false});
      run.hparams(fmt::format(R"({{"lr": {}, "seed": {}, "batch": 32}})", rate, seed));
      std::mt19937 random(static_cast<unsigned>(seed + rate * 1e5));
      std::normal_distribution<double> noise(0, 0.03);
      const double least = 3 + std::abs(std::log10(rate / 3e-3)) / 10 + seed / 200.0;
      for (int number = 1; number <= 600; ++number) {
        const bool is_lost = rate == 0.1 && seed == 1 && number > 400;
        const double loss = is_lost ? NAN : least + 2.5 * std::exp((1 - number) / 15.0);
        auto step = run.step();
        step.tokens(1024);
        step.log("loss", rate == 0.1 && seed == 2 && number == 300 ? 900 : loss - 0.2 + noise(random));
        if (number % 100 == 0 || number == 1) run.report("validation", number, {{"loss", loss + 0.01 / number}});
      }
    }
  }
}

/// Of unlike lengths. Only `long` has epochs, and `short` counts no tokens.
void write_unlike(const std::string& folder) {
  for (const auto& [name, steps] : {std::pair("short", 150), {"medium", 800}, {"long", 3000}}) {
    stepwatch::Run run(folder + '/' + name, {.when_full = stepwatch::WhenFull::wait, .progress = false});
    steps == 150 ? run.hparam("dropout", 0) : run.hparam("dropout", 0.0);
    stepwatch::Epoch epoch;
    for (int number = 1; number <= steps; ++number) {
      if (steps == 3000 && number % 1000 == 1) epoch = {}, epoch = run.epoch(number / 1000);
      auto step = run.step();
      step.samples(4);
      if (steps != 150) step.tokens(4000);
      step.log("loss", 4000.0 - number);
    }
  }
}

void write_validated(const std::string& folder) {
  SimulatedWriter writer(folder);
  for (int step = 1; step <= 200; ++step) {
    writer.step(step);
    writer.phase("train", Activity::compute, 0.0012);
    writer.log("loss", 2.476 + (200 - step) / 100.0);
    writer.end_step();
  }
  writer.activity("validate", Activity::eval, 0.6);
  writer.close();
}

void write_layers(const std::string& folder) {
  stepwatch::Run run(folder, {.progress = false});
  for (int number = 1; number <= 5; ++number) {
    auto step = run.step();
    for (int layer = 0; layer < 130; ++layer)
      step.log(fmt::format("model.transformer.encoder.layers.{}.self_attention.query.grad_norm", layer), number);
  }
}

/// Rank 2 is slow. Only rank 1 has a NaN, and `tokens_dropped`.
void write_ranks(const std::string& folder) {
  for (int rank = 0; rank < 6; ++rank) {
    SimulatedWriter writer(folder, {.rank = rank, .world_size = 6});
    for (int step = 1; step <= 400; ++step) {
      writer.step(step);
      writer.phase("forward", Activity::compute, rank == 2 ? 0.05 : 0.02);
      writer.phase("allreduce", Activity::comm, rank == 2 ? 0.001 : 0.031);
      writer.log("loss", rank + 1.0 / step);
      writer.log("`odd` name", rank == 1 && step == 250 ? NAN : 1);
      if (rank == 1) writer.log("tokens_dropped", step);
      writer.end_step();
    }
    writer.close();
  }
}

void write_death(const std::string& folder) {
  SimulatedWriter writer(folder);
  for (int step = 1; step <= 231; ++step) {
    writer.step(step);
    writer.phase("forward", Activity::compute, 0.01);
    if (step < 231) writer.log("loss", 1.0 / step);
  }
  writer.die();
}

void write_episodes(const std::string& folder) {
  stepwatch::Run run(folder, {.progress = false});
  run.axis("episode", "env_steps");
  for (int number = 1; number <= 100; ++number) {
    auto step = run.step();
    step.log("loss", 1.0 / number);
    run.report("episode", std::int64_t{256} * number, {{"return", number}});
  }
}

/// 20 settings with six seeds each, and an id and a name that tell all apart. Five seeds of one setting end in NaN.
void write_groups(const std::string& folder) {
  int id = 0;
  for (const double rate : {0.001, 0.003, 0.01, 0.1, 0.5}) {
    for (const int batch : {16, 24, 32, 64}) {
      for (int seed = 1; seed <= 6; ++seed) {
        SimulatedWriter writer(fmt::format("{}/run{}", folder, ++id));
        for (const auto& [name, value] :
             {std::pair("run_id", 1.0 * id), {"lr", rate}, {"batch", batch}, {"seed", seed}})
          writer.hparam(name, value);
        for (int step = 1; step <= 60; ++step) {
          const bool is_lost = rate == 0.5 && batch == 64 && seed != 6 && step > 30 + seed;
          const double loss =
              is_lost ? NAN : 2 + std::abs(std::log10(rate / 0.01)) / 4 + seed / 100.0 + 40 / std::sqrt(step * batch);
          writer.step(step, static_cast<std::uint64_t>(batch));
          writer.phase("update", Activity::compute, 0.01);
          writer.log("loss", loss);
          if (step % 10 == 0) writer.validate("loss", loss + 0.1);
          writer.end_step();
        }
        writer.close();
      }
    }
  }
}

/// Two seeds of two runs that are too long for the page to keep each step, and that name their losses differently.
void write_long(const std::string& folder) {
  for (const int width : {1, 2}) {
    for (const int seed : {1, 2}) {
      SimulatedWriter writer(fmt::format("{}/w{}s{}", folder, width, seed));
      writer.hparam("width", width);
      writer.hparam("seed", seed);
      for (int step = 1; step <= 200'000; ++step) {
        const bool is_spike = step == 123'457 && width == 1 && seed == 1;
        writer.step(step);
        writer.log(width == 1 ? "loss" : "train/loss",
                   is_spike ? 9 : width + seed / 10.0 - step / 1e6 + step % 3 / 100.0);
        writer.pass(0.001);
      }
      writer.end_step();
      writer.close();
    }
  }
}

/// The host runs ahead of a device whose queue waits for an all-reduce. Its input comes in a phase and between steps.
void write_queues(const std::string& folder) {
  SimulatedWriter writer(folder, {.lanes = {"cuda:0"}});
  writer.epoch(0);
  for (int step = 1; step <= 300; ++step) {
    writer.pass(0.005);
    writer.step(step, step <= 200 ? 64 : 32);
    writer.phase("input", Activity::input, 0.005);
    writer.phase("backward", Activity::compute, 0.09);
    writer.device_time("backward@cuda:0", Activity::compute, 0.08);
    writer.device_wait("backward@cuda:0", 0.03);
    writer.device_time("allreduce@cuda:0", Activity::comm, 0.04, "cuda:0 queue 2");
    writer.log("loss", 1.0 / step);
    writer.end_step();
  }
  writer.close();
}

/// Rank 1 leaves early, and rank 3 hangs before it is killed. The others wait for it.
void write_endings(const std::string& folder) {
  for (int rank = 0; rank < 4; ++rank) {
    SimulatedWriter writer(folder, {.rank = rank, .world_size = 4});
    for (int step = 1; step <= (rank == 1 ? 80 : 200); ++step) {
      writer.step(step);
      writer.phase("forward", Activity::compute, 0.01);
      if (step < 200 || rank != 3) writer.phase("allreduce", Activity::comm, 0.002);
    }
    if (rank != 1) writer.pass(60);
    rank == 1 ? writer.close() : writer.die();
  }
}

/// Real worker threads, whose steps come from a timer.
void write_workers(const std::string& folder) {
  using namespace std::chrono_literals;
  stepwatch::Run run(folder, {.progress = false, .step_interval = 50ms});
  const auto work = [&] {
    for (int batch = 0; batch < 600; ++batch) {
      run.input("read");
      std::this_thread::sleep_for(1ms);
      run.compute("update");
      for (const auto end = std::chrono::steady_clock::now() + 1ms; std::chrono::steady_clock::now() < end;) {
      }
      run.tokens(100);
      run.log("loss", 1.0 / (batch + 1));
    }
  };
  std::thread other(work);
  work();
  other.join();
}

/// A real crash, with a stack that has a long name.
void write_crash(const std::string& folder) {
  stepwatch::Run run(folder, {.progress = false});
  for (int number = 1; number <= 30; ++number) {
    auto step = run.step();
    step.log("loss", 1.0 / number);
    for (int layer = 0; layer < 12; ++layer)
      step.log(fmt::format("layer{}", layer), layer == 11 && number == 20 ? NAN : 1);
  }
  std::map<std::string, std::vector<std::map<std::string, std::string>>> nested{{"", {}}};
  std::ranges::for_each(nested, [](const auto& /*entry*/) { std::abort(); });
}

void write_large(const std::string& folder, int ranks, int steps, int metrics) {
  std::vector<std::string> names{"loss"};
  for (int index = 1; index < metrics; ++index) names.push_back("layer" + std::to_string(index) + "/grad_norm");
  std::mt19937 random(1);
  std::uniform_real_distribution<double> noise(0.9, 1.1);
  for (int rank = 0; rank < ranks; ++rank) {
    SimulatedWriter writer(folder, {.rank = rank, .world_size = ranks});
    for (int step = 1; step <= steps; ++step) {
      writer.step(step);
      writer.phase("forward", Activity::compute, noise(random) * (rank == 77 ? 0.02 : 0.01));
      writer.phase("allreduce", Activity::comm, noise(random) * (rank == 77 ? 0.002 : 0.012));
      for (const std::string& name : names) writer.log(name, noise(random) * (1 + 9 / std::sqrt(step)));
    }
    writer.end_step();
    writer.close();
  }
}

void write_sample(const std::vector<std::string>& arguments) {
  const std::string& kind = arguments.at(1);
  const std::string& folder = arguments.at(2);
  const std::map<std::string, void (*)(const std::string&)> writers{
      {"job", write_job},     {"spike", write_spike},   {"names", write_names},         {"live", write_live},
      {"sweep", write_sweep}, {"unlike", write_unlike}, {"validated", write_validated}, {"layers", write_layers},
      {"ranks", write_ranks}, {"death", write_death},   {"episodes", write_episodes},   {"groups", write_groups},
      {"long", write_long},   {"queues", write_queues}, {"endings", write_endings},     {"workers", write_workers},
      {"crash", write_crash}};
  if (writers.contains(kind)) return writers.at(kind)(folder);
  if (kind == "causal") return write_attention(folder, stepwatch::Attention::causal);
  if (kind == "full") return write_attention(folder, stepwatch::Attention::full);
  if (kind == "empty") return stepwatch::Run(folder).close();
  if (kind == "many")
    return support::write_simulated_sweep(folder, std::stoi(arguments.at(3)), std::stoi(arguments.at(4)));
  write_large(folder, std::stoi(arguments.at(3)), std::stoi(arguments.at(4)), std::stoi(arguments.at(5)));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    write_sample({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sample_runs: %s\n", error.what());
    return 1;
  }
}
