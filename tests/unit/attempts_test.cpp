#include "../support/support.hpp"

TEST_CASE("Replayed steps archive the abandoned ones, a second time too") {
  const Scratch folder;
  WarningLog warnings;
  const auto attempt = [&](int checkpoint, int last, double loss) {
    Run run(folder.path(), {.on_warning = warnings.handler()});
    run.resume_from(checkpoint);
    while (run.current_step() < last) run.step().log("loss", loss);
    run.report("validation", 200, {{"seen", loss}});
  };
  attempt(0, 212, 1);
  attempt(200, 205, 2);
  auto curve = stepwatch::open(folder.path()).curve("loss");
  REQUIRE(curve.size() == 205);
  CHECK(curve[199] == CurvePoint{200, 1});
  CHECK(curve[200] == CurvePoint{201, 2});
  attempt(203, 204, 3);
  curve = stepwatch::open(folder.path()).curve("loss");
  CHECK(curve.back() == CurvePoint{204, 3});
  CHECK(curve.size() == 204);

  const auto all = values_of(folder, {.archived = true});
  CHECK(std::ranges::count(all, true, &LoggedValue::archived) == 12 + 2);
  const Summary summary = summary_of(folder);
  CHECK(summary.counts.steps == 212 + 5 + 1);
  CHECK(summary.train.last_loss == 3);
  CHECK(named(summary.metrics, "loss").points == 204);
  CHECK(summary.workers.back().attempt == 3);
  CHECK(warnings.messages().empty());
}

TEST_CASE("Rates cover the latest attempt, and totals the lifetime") {
  const Scratch folder;
  Run(folder.path()).step().tokens(1e9);
  Run run(folder.path(), {.total_steps = 12});
  {
    auto step = run.step(2);
    step.tokens(1000);
    std::this_thread::sleep_for(10ms);
  }
  run.flush();
  const Summary summary = summary_of(folder);
  const double seconds = summary.workers.at(1).work.seconds;
  CHECK(summary.work.tokens == 1'000'001'000);
  CHECK(summary.rates.tokens_per_second.value_or(0) == Approx(1000 / seconds));
  CHECK(summary.rates.seconds_left.value_or(0) == Approx(10 * seconds));
  CHECK(summary.to_dict()["runtime"]["steps_per_second"].get<double>() == Approx(1 / seconds));
  CHECK(run.summary().work.tokens == 1000);
}

TEST_CASE("Starting again from the first step warns once") {
  const Scratch folder;
  WarningLog warnings;
  for (const int steps : {50, 3}) {
    Run run(folder.path(), {.on_warning = warnings.handler()});
    log_steps(run, 1, steps);
  }
  REQUIRE(warnings.messages().size() == 1);
  CHECK_THAT(warnings.messages()[0], contains("up to step 50") && contains("resume_from"));
  CHECK(values_of(folder).size() == 3);
}

TEST_CASE("Eight writers with one folder, host and pid get eight files, and archive nothing") {
  const Scratch folder;
  WarningLog warnings;
  {
    std::vector<Run> runs;
    for (int i = 0; i < 8; ++i)
      log_steps(runs.emplace_back(folder.path(), Options{.on_warning = warnings.handler()}), 1, 5);
  }
  CHECK(folder.files(".swlog").size() == 8);
  CHECK(values_of(folder).size() == 40);
  const Summary summary = summary_of(folder);
  CHECK(std::ranges::count(summary.workers, 1, &Worker::attempt) == 8);
  CHECK_THAT(joined(summary.warnings), contains("overlap"));
  CHECK(warnings.messages().empty());
}

TEST_CASE("Ranks are grouped into attempts, and the status is the worst of the latest") {
  const Scratch folder;
  const auto attempt = [&](int rank, int first_step, Outcome outcome) {
    Run run(folder.path(), {.rank = rank, .world_size = 2});
    log_steps(run, first_step, first_step + 4);
    run.close(outcome);
  };
  {
    const Variable rank("RANK", "0"), size("WORLD_SIZE", "2"), restarts("TORCHELASTIC_RESTART_COUNT", "0");
    attempt(0, 1, Outcome::failed);
  }
  const Variable rank("RANK", "0"), size("WORLD_SIZE", "2"), restarts("TORCHELASTIC_RESTART_COUNT", "1");
  attempt(1, 4, Outcome::stopped);
  attempt(0, 4, Outcome::completed);
  const Summary summary = summary_of(folder);
  Strings workers;
  for (const Worker& worker : summary.workers) workers.push_back(fmt::format("{}/{}", worker.rank, worker.attempt));
  CHECK(workers == Strings{"0/1", "0/2", "1/2"});
  CHECK(summary.status == RunState::stopped);
  CHECK(stepwatch::open(folder.path()).status() == RunState::stopped);
  CHECK(values_of(folder, {.rank = 0}).size() == 8);
}

TEST_CASE("A rank that is new to a restarted job belongs to the new attempt, even if it starts first") {
  const Scratch folder;
  for (const std::vector<int>& ranks : {std::vector{0, 1}, std::vector{3, 2, 0, 1}}) {
    std::vector<Run> runs;
    const int first = ranks.size() == 2 ? 1 : 4;
    for (const int rank : ranks)
      log_steps(runs.emplace_back(folder.path(), Options{.rank = rank, .world_size = std::ssize(ranks)}), first,
                first + 4);
  }
  const Summary summary = summary_of(folder);
  CHECK(std::ranges::count(summary.workers, 2, &Worker::attempt) == 4);
  CHECK(values_of(folder, {.rank = 3}).size() == 5);
  CHECK(summary.warnings.empty());
  CHECK_THROWS_WITH(stepwatch::open(folder.path()).curve("loss", "training", 7), contains("no rank 7"));
}

TEST_CASE("An archived step has no StepStats") {
  const Scratch folder;
  for (const int first : {1, 2}) {
    Run run(folder.path());
    log_steps(run, first, first == 1 ? 5 : 2);
  }
  CHECK_THROWS_WITH(stepwatch::open(folder.path()).step_stats(4), contains("no step 4"));
}

TEST_CASE("The time left allows for steps that are numbered in tens") {
  const Scratch folder;
  Run run(folder.path(), {.total_steps = 60});
  for (const int number : {10, 20, 30}) run.step(number).end();
  const Summary summary = run.summary();
  CHECK(summary.rates.seconds_left.value_or(0) == Approx(summary.work.seconds));
}
