// The adapter over XLA's CPU plugin, unchanged.
#include "workload.hpp"

TEST_CASE_METHOD(Recording, "A training loop fills all twelve fields") {
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable program = client.deserialize(client.serialize(client.compile(train_step_hlo())));
  Model model(client);
  for (int i = 0; i < 10; ++i) run.step().log("loss", model.train(client, program));

  settled(run, 10, 4, 10);
  run.close();
  const Summary summary = summary_of(folder);
  const TPUStats& stats = summary.tpu;
  CHECK(stats.total_flops == 10 * analysed_flops(client, program));
  // The two large products, forward and for w1's gradient, are most of the work.
  CHECK(static_cast<double>(stats.total_flops) == Approx(10 * 2 * 2.0 * batch * inputs * hidden).epsilon(0.15));
  CHECK(stats.total_execution_time > 0);
  CHECK(stats.avg_operation_time == Approx(stats.total_execution_time / 10));
  CHECK(stats.total_transfer_time > 0);
  CHECK(stats.total_compilation_time == Approx(1000 * (named(summary.spans, "compile train_step").seconds +
                                                       named(summary.spans, "load executable").seconds)));
  CHECK(stats.xla_cache_hits == 1);
  CHECK(stats.xla_cache_misses == 1);
  // The weights are donated, so they count once.
  CHECK(stats.peak_memory_usage == weight_bytes + data_bytes + sizeof(float));
  CHECK(named(summary.spans, "train_step").count == 10);
  CHECK(summary.counts.dropped == 0);

  REQUIRE(summary.devices.size() == 1);
  const auto& peaks = summary.devices[0].peak_flops;
  const double rate = stats.get_performance_metrics().at("flops_per_second");
  CHECK(stats.peak_flops_utilization == Approx(peaks.empty() ? 0 : rate / peaks.at(Precision::fp32)));
}

TEST_CASE_METHOD(Recording, "An execution lists its outputs") {
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable program = client.compile(train_step_hlo());
  Model model(client);
  run.step().log("loss", model.train(client, program));
  settled(run, 1, 4, 1);

  std::vector<std::vector<std::int64_t>> shapes;
  for (const auto& device : run.step_stats(1).dev_stats) {
    for (const auto& node : device.node_stats) {
      for (const auto& output : node.output) {
        CHECK(node.node_name == "train_step");
        CHECK(output.tensor_description->dtype == DataType::float32);
        shapes.emplace_back();
        for (const auto& dimension : output.tensor_description->shape->dim) shapes.back().push_back(dimension.size);
      }
    }
  }
  CHECK(shapes == std::vector<std::vector<std::int64_t>>{{inputs, hidden}, {hidden, 1}, {}});
}

TEST_CASE_METHOD(Recording, "The caller gets the same results, events and errors") {
  const auto observe = [](const PJRT_Api* api) {
    const Client client(api);
    const Executable program = client.compile(train_step_hlo());
    Model model(client);
    PJRT_Event* done = nullptr;
    const Buffer loss = model.start(client, program, &done);
    client.await(done);
    Strings seen{fmt::to_string(client.download(loss).front())};
    const auto refusal = [&](const auto& call) {
      try {
        call();
      } catch (const std::runtime_error& error) {
        seen.emplace_back(error.what());
      }
    };
    char byte = 0;
    refusal([&] { return client.compile("not a module"); });
    refusal([&] { return client.deserialize("not an executable"); });
    refusal([&] { return client.execute(program, {{model.x.get()}}, 3); });
    refusal([&] { return client.execute(program, {model.arguments(), model.arguments()}, 3); });
    refusal([&] { client.call(api->PJRT_Buffer_ToHostBuffer, model.x.get(), nullptr, &byte, 1U); });
    const auto copy_raw = [&] {
      client.await(client.call(api->PJRT_Buffer_CopyRawToHost, model.x.get(), &byte, 0, 1).event);
    };
    copy_raw();
    client.call(api->PJRT_Buffer_Delete, model.x.get());
    refusal(copy_raw);  // The plugin accepts this call, and fails its event.
    return seen;
  };
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Strings plain = observe(cpu_plugin());
  CHECK(plain.size() == 7);
  CHECK(observe(pjrt.api()) == plain);

  const TPUStats stats = settled(run, 1, 4, 2);
  CHECK(stats.xla_cache_hits == 0);
  CHECK(stats.xla_cache_misses == 1);
}

TEST_CASE_METHOD(Recording, "Each replica is an operation") {
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable program = client.compile(train_step_hlo(), 2);
  const Model first(client, 0), second(client, 1);
  const auto results = client.execute(program, {first.arguments(), second.arguments()}, 3);
  CHECK(client.download(results[2]) == client.download(results[5]));
  CHECK(settled(run, 2, 8, 2).total_flops == 2 * analysed_flops(client, program));
}

TEST_CASE_METHOD(Recording, "An execution lasts until it completes, and a download does not include that wait") {
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable program = client.compile(train_step_hlo());
  Model model(client);
  const LateTargets targets(client, model);
  const auto results = client.execute(program, {model.arguments()}, 3);
  float value = 0;
  PJRT_Event* const copied =
      client.call(client.api.PJRT_Buffer_ToHostBuffer, results[2].get(), nullptr, &value, sizeof value).event;
  settled(run, 0, 4, 0);

  targets.send();
  client.await(copied);
  CHECK(value > 0);
  settled(run, 1, 5, 1);
  run.close();
  const auto spans = spans_of(folder);
  const auto sent = std::ranges::max(
      spans, {}, [](const SpanRecord& span) { return span.name == "host to device" ? span.start_ns : 0; });
  const SpanRecord execution = named(spans, "train_step");
  CHECK(execution.start_ns < sent.start_ns);
  CHECK(execution.start_ns + execution.duration_ns > sent.start_ns);
  CHECK(named(spans, "device to host").start_ns > sent.start_ns);
}

TEST_CASE_METHOD(Recording, "Memory follows copies and deletions") {
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const PJRT_Api& api = client.api;
  const Buffer source = client.upload(ramp(1000), {1000});
  const Buffer copy = client.own(client.call(api.PJRT_Buffer_CopyToDevice, source.get(), client.devices[1]).dst_buffer,
                                 api.PJRT_Buffer_Destroy);
  CHECK(run.tpu_stats().peak_memory_usage == 8000);
  client.call(api.PJRT_Buffer_Delete, source.get());
  const Buffer larger = client.upload(ramp(1500), {1500});
  CHECK(run.tpu_stats().peak_memory_usage == 10000);
}

TEST_CASE_METHOD(Recording, "set_cost replaces the analysis, for that program only") {
  PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable stated = client.compile(train_step_hlo()), analysed = client.compile(train_step_hlo());
  CHECK_THROWS_AS(pjrt.set_cost(nullptr, Precision::fp32), Error);
  CHECK_THROWS_AS(pjrt.set_cost(stated.get(), Precision::fp32, -1), Error);
  CHECK_THROWS_AS(pjrt.set_cost(stated.get(), Precision::fp32, NAN), Error);
  pjrt.set_cost(stated.get(), Precision::fp32, 123);
  Model model(client);
  model.train(client, stated);
  model.train(client, analysed);
  CHECK(settled(run, 2, 4, 2).total_flops == 123 + analysed_flops(client, analysed));
}

TEST_CASE_METHOD(Recording, "Threads share a recorder") {
  const PjrtRecorder pjrt(run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable program = client.compile(train_step_hlo());
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      Model model(client);
      for (int i = 0; i < 50; ++i) model.train(client, program);
    });
  }
  threads.clear();
  CHECK(settled(run, 200, 16, 200).total_flops == 200 * analysed_flops(client, program));
}

TEST_CASE("The table and work under way outlive the recorder and the run, and serve the next ones") {
  auto first = std::make_unique<Recording>();
  auto pjrt = std::make_unique<PjrtRecorder>(first->run, cpu_plugin());
  CHECK_THROWS_WITH(PjrtRecorder(first->run, cpu_plugin()), contains("already"));
  CHECK_THROWS_WITH(PjrtRecorder(first->run, pjrt->api()), contains("already"));
  const Client client(pjrt->api());
  const Executable program = client.compile(train_step_hlo());
  Model model(client);
  const LateTargets targets(client, model);
  auto results = client.execute(program, {model.arguments()}, 3);
  pjrt.reset();
  first.reset();

  targets.send();
  const float before = client.download(results[2]).front();
  model.w1 = std::move(results[0]);
  model.w2 = std::move(results[1]);
  CHECK(model.train(client, program) < before);

  Recording second;
  const PjrtRecorder next(second.run, cpu_plugin());
  CHECK(next.api() == &client.api);
  model.train(client, program);
  CHECK(settled(second.run, 1, 0, 1).total_flops == analysed_flops(client, program));
}

TEST_CASE("Under STEPWATCH=off the table only forwards") {
  const Variable off("STEPWATCH", "off");
  Recording recording;
  PjrtRecorder pjrt(recording.run, cpu_plugin());
  const Client client(pjrt.api());
  const Executable program = client.compile(train_step_hlo());
  pjrt.set_cost(program.get(), Precision::bf16);
  CHECK(Model(client).train(client, program) > 0);
  CHECK(recording.run.tpu_stats() == TPUStats{});
}

TEST_CASE("The example learns, and its run is complete") {
  const Scratch folder;
  const Output output =
      run_command(fmt::format("'{}' '{}' '{}' '{}'", PJRT_EXAMPLE, PJRT_PLUGIN, TRAIN_STEP_HLO, folder.path()));
  INFO(output.err);
  REQUIRE(output.exit_code == 0);
  const auto curve = stepwatch::open(folder.path()).curve("loss");
  REQUIRE(curve.size() == 500);
  CHECK(curve.back().value < curve.front().value / 10);
  const TPUStats stats = summary_of(folder).tpu;
  CHECK(stats.total_operations == 500);
  CHECK(stats.h2d_transfers == 2 + 2 * 500);
  CHECK(stats.d2h_transfers == 500);

  // Some executions end on the plugin's threads and some on the caller's, and all of their time must count.
  auto spans = spans_of(folder);
  std::ranges::sort(spans, {}, &SpanRecord::start_ns);
  std::int64_t busy_ns = 0, busy_until = 0;
  for (const SpanRecord& span : spans) {
    const std::int64_t end = span.start_ns + span.duration_ns;
    if (span.name != "train_step" || end <= busy_until) continue;
    busy_ns += end - std::max(span.start_ns, busy_until);
    busy_until = end;
  }
  CHECK(stats.total_execution_time == Approx(static_cast<double>(busy_ns) / 1e6).epsilon(0.05));
}
