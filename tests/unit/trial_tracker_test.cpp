#include <numeric>
#include <set>

#include "../support/support.hpp"

namespace {

struct TrialRig {
  double now = 1000;
  TrialTracker tracker{{}, {.id = 7}, [this] { return now; }};

  void report(const std::string& group, int step, const Json& values, const std::vector<Json>& batches = {}) {
    tracker.report(group, {7, tracker.run_id(), step, {}, Metrics{values, batches}});
  }

  [[nodiscard]] std::vector<int> steps(const std::string& group) const {
    std::vector<int> found;
    for (const MetricsReport& row : tracker.reports(group)) found.push_back(row.total_batches);
    return found;
  }

  [[nodiscard]] Json entry(const char* name) const { return tracker.trial().summary_metrics["avg_metrics"][name]; }
};

/// Determined's rules, worked out from the whole history at each question.
struct PlainTrial {
  struct Sent {
    std::string group;
    int run, step;
    std::map<std::string, double> values;
  };
  std::vector<Sent> sent;

  [[nodiscard]] std::vector<Sent> live() const {
    std::vector<Sent> rows;
    for (const Sent& report : sent) {
      const auto supersedes = [&](const Sent& later) {
        return later.run > report.run &&
               (later.step < report.step || (later.step == report.step && later.group == report.group));
      };
      if (std::ranges::any_of(sent, supersedes)) continue;
      const auto same = std::ranges::find_if(
          rows, [&](const Sent& row) { return row.group == report.group && row.step == report.step; });
      same != rows.end() ? same->values.insert(report.values.begin(), report.values.end()) : rows.push_back(report);
    }
    return rows;
  }

  [[nodiscard]] Json summary_metrics() const {
    const std::vector<Sent> rows = live();
    std::map<std::pair<std::string, std::string>, std::vector<double>> series;
    std::map<std::string, Sent> latest;
    for (const Sent& row : rows) {
      latest.insert_or_assign(row.group, row);
      for (const auto& [name, value] : row.values) series[{row.group, name}].push_back(value);
    }
    Json summary = Json::object();
    for (const auto& [key, values] : series) {
      const double sum = std::accumulate(values.begin(), values.end(), 0.0);
      const bool has_nan = std::ranges::any_of(values, [](double value) { return std::isnan(value); });
      const auto& last = latest.at(key.first).values;
      summary[key.first == "training"     ? "avg_metrics"
              : key.first == "validation" ? "validation_metrics"
                                          : key.first][key.second] = {
          {"type", "number"},
          {"count", values.size()},
          {"sum", sum},
          {"mean", sum / static_cast<double>(values.size())},
          {"min", has_nan ? NAN : std::ranges::min(values)},
          {"max", has_nan ? NAN : std::ranges::max(values)},
          {"last", last.contains(key.second) ? Json(last.at(key.second)) : Json()}};
    }
    return summary;
  }

  /// The steps of the validations that have a loss, best first.
  [[nodiscard]] std::vector<std::pair<int, double>> ranked(double sign) const {
    std::vector<std::pair<int, double>> scores;
    for (const Sent& row : live()) {
      if (row.group == "validation" && row.values.contains("loss"))
        scores.emplace_back(row.step, row.values.at("loss"));
    }
    std::ranges::stable_sort(scores, {}, [&](const auto& score) {
      return std::pair(std::isnan(score.second), std::isnan(score.second) ? 0 : sign * score.second);
    });
    return scores;
  }
};

}  // namespace

TEST_CASE("The tracker allows just the moves of Determined's table") {
  using enum State;
  const std::map<State, std::set<State>> table{
      {active, {paused, stopping_completed, stopping_canceled, stopping_killed, stopping_error, error, completed}},
      {paused, {active, stopping_completed, stopping_canceled, stopping_killed, stopping_error, error}},
      {stopping_completed, {stopping_canceled, stopping_killed, stopping_error, completed, error}},
      {stopping_canceled, {stopping_killed, stopping_error, canceled, error}},
      {stopping_killed, {stopping_error, canceled, error}},
      {stopping_error, {active, error}},
      {canceled, {active}},
      {completed, {active}},
      {error, {active}}};
  for (const auto& [from, allowed] : table) {
    for (const auto& [to, unused] : table) {
      TrialTracker tracker;
      if (from == canceled) tracker.set_state(stopping_killed);
      tracker.set_state(from);
      if (from == to || allowed.contains(to)) {
        tracker.set_state(to);
        CHECK(tracker.trial().state == to);
      } else {
        CHECK_THROWS_WITH(tracker.set_state(to),
                          contains(fmt::format("from {} to {}", to_string(from), to_string(to))));
        CHECK(tracker.trial().state == from);
      }
    }
  }
}

TEST_CASE_METHOD(TrialRig, "Wall-clock time leaves out pauses and the time between runs") {
  for (const State state : {State::running, State::paused, State::active, State::error}) {
    now += 10;
    tracker.set_state(state);
  }
  CHECK(tracker.trial().end_time == Timestamp{1040});
  now += 100;
  CHECK(tracker.restart() == 2);
  now += 5;
  const Trial trial = tracker.trial();
  CHECK(trial.wall_clock_time == 35);
  CHECK(trial.start_time == Timestamp{1000});
  CHECK(!trial.end_time);
  CHECK(trial.restarts == 1);
  CHECK(trial.id == 7);
}

TEST_CASE_METHOD(TrialRig, "A report of a new run rolls back, and the best is found again among what is left") {
  for (const int step : {100, 200, 300}) report("training", step, {{"loss", step}});
  for (const int step : {100, 200, 300}) report("validation", step, {{"loss", step == 200 ? 900 : 400 - step}});
  for (const char* const group : {"a", "b"}) report(group, 200, {{"x", 1}});
  tracker.restart();
  CHECK(steps("training").size() == 3);
  report("training", 200, {{"loss", 1}});
  report("a", 200, {{"x", 2}});
  CHECK(steps("training") == std::vector{100, 200});
  CHECK(steps("validation") == std::vector{100, 200});
  CHECK(steps("b") == std::vector{200});
  CHECK(tracker.reports("training", true).size() == 4);
  CHECK(tracker.reports("validation")[0].metrics == Json{{"validation_metrics", {{"loss", 300}}}});
  const Trial trial = tracker.trial();
  CHECK(trial.total_batches_processed == 200);
  CHECK(trial.best_validation->total_batches == 100);
  CHECK(trial.latest_validation->total_batches == 200);
  CHECK(trial.searcher_metric_value == 300);
}

TEST_CASE_METHOD(TrialRig, "Reports of one step merge, and a refused report changes nothing") {
  report("training", 1, {{"loss", 2}});
  report("training", 1, {{"loss", 2.0}, {"lr", 3}}, {{{"loss", 1}}});
  report("training", 1, {{"loss", 2.0}, {"lr", 3}}, {{{"loss", 1}}});
  report("gpu", 1, {{"gpu_util", 90}});
  report("avg_metrics", 1, {{"loss", 50}});
  CHECK(entry("loss")["sum"] == 2);
  CHECK(tracker.reports("training").at(0).metrics.dump() ==
        R"({"avg_metrics":{"loss":2.0,"lr":3},"batch_metrics":[{"loss":1}]})");
  CHECK(tracker.trial().summary_metrics.size() == 2);

  const Trial before = tracker.trial();
  CHECK_THROWS_WITH(report("training", 1, {{"new", 1}, {"loss", 9}}), contains("different value of \"loss\""));
  CHECK_THROWS_WITH(report("training", 1, {}, {{{"loss", 9}}}), contains("batch_metrics"));
  CHECK_THROWS_WITH(report("a.b", 2, {}), contains("dot"));
  CHECK_THROWS_WITH(report("training", 2, {{"epoch", NAN}}), contains("epoch"));
  CHECK_THROWS_WITH(tracker.report("training", {7, 2, 2}), contains("run 2"));
  CHECK_THROWS_WITH(tracker.report("training", {7, 1}), contains("steps_completed"));
  CHECK(tracker.trial() == before);
}

TEST_CASE_METHOD(TrialRig, "summary_metrics has Determined's types and non-finite rules") {
  report("training", 1,
         {{"n", 1},
          {"nan", INFINITY},
          {"both", INFINITY},
          {"mixed", 1},
          {"gone", 4},
          {"when", "2026-01-01T00:00:00"},
          {"flag", true}});
  report("training", 2,
         {{"n", 2},
          {"nan", "NaN"},
          {"both", "-Infinity"},
          {"mixed", nullptr},
          {"list", {1, 2}},
          {"when", "2026-01-01T00:00:00.5+01:00"}});
  report("training", 3, {{"n", 6}, {"mixed", 3}});
  CHECK(entry("n").dump() == R"({"type":"number","count":3,"sum":9.0,"min":1.0,"max":6.0,"mean":3.0,"last":6})");
  CHECK(entry("nan").dump() ==
        R"({"type":"number","count":2,"sum":"NaN","min":"NaN","max":"NaN","mean":"NaN","last":null})");
  CHECK(entry("both").dump() ==
        R"({"type":"number","count":2,"sum":"NaN","min":"-Infinity","max":"Infinity","mean":"NaN","last":null})");
  CHECK(entry("mixed").dump() == R"({"type":"string","last":3})");
  CHECK(entry("gone")["last"].is_null());
  CHECK(entry("when")["type"] == "date");
  CHECK(entry("flag")["type"] == "boolean");
  CHECK(entry("list")["type"] == "array");
}

TEST_CASE_METHOD(TrialRig, "Checkpoints count until they are deleted, and the best needs a validation at its step") {
  for (const int step : {1, 2, 3})
    tracker.report(
        CheckpointWorkload{.uuid = std::to_string(step), .resources = {{"a", 10}, {"b", step}}, .total_batches = step});
  tracker.report(CheckpointWorkload{.uuid = "saving", .state = CheckpointState::active, .total_batches = 4});
  CHECK(!tracker.trial().best_checkpoint);
  for (const int step : {1, 2, 4}) report("validation", step, {{"loss", 10 - step}});
  CHECK(tracker.trial().best_checkpoint->uuid == "2");
  tracker.delete_checkpoint("2");
  CHECK(tracker.trial().best_checkpoint->uuid == "1");
  CHECK(tracker.trial().checkpoint_count == 3);
  CHECK(tracker.trial().total_checkpoint_size == 24);
  CHECK(tracker.latest_checkpoint()->uuid == "3");
  CHECK_THROWS_WITH(tracker.delete_checkpoint("saving"), contains("STATE_ACTIVE to STATE_DELETED"));
}

TEST_CASE("Over random histories, the tracker agrees with a plain recomputation") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const double sign = seed % 2 == 0 ? 1 : -1;
    TrialTracker tracker({"loss", sign > 0});
    PlainTrial plain;
    std::set<int> checkpoints;
    for (int action = 0, step = 0; action < 50; ++action) {
      if (random() % 10 == 0) {
        tracker.restart();
        step = static_cast<int>(random() % static_cast<unsigned>(step + 1));
      }
      step = std::max(step + static_cast<int>(random() % 4) - 1, 0);
      if (random() % 5 == 0 && checkpoints.insert(step).second)
        tracker.report(CheckpointWorkload{.uuid = std::to_string(step), .total_batches = step});
      PlainTrial::Sent& sent = plain.sent.emplace_back(PlainTrial::Sent{
          std::array{"training", "validation", "validation", "x", "y"}[random() % 5], tracker.run_id(), step, {}});
      for (const std::string name : {"loss", "accuracy"}) {
        // A value follows from its place, so that reports of one step never conflict.
        const std::size_t draw =
            std::hash<std::string>()(fmt::format("{} {} {} {} {}", seed, sent.group, sent.run, step, name)) % 60;
        if (random() % 3 != 0)
          sent.values[name] = draw == 0   ? NAN
                              : draw == 1 ? HUGE_VAL
                              : draw == 2 ? -HUGE_VAL
                                          : static_cast<double>(draw % 20) / 4;
      }
      tracker.report(sent.group, {0, sent.run, step, {}, Metrics{Json(sent.values)}});
      if (random() % 3 != 0) continue;

      const Trial trial = tracker.trial();
      REQUIRE(Trial{.summary_metrics = trial.summary_metrics} == Trial{.summary_metrics = plain.summary_metrics()});
      REQUIRE(trial.total_batches_processed == std::ranges::max(plain.live(), {}, &PlainTrial::Sent::step).step);
      REQUIRE(trial.restarts == sent.run - 1);
      const auto ranked = plain.ranked(sign);
      REQUIRE((trial.best_validation ? trial.best_validation->total_batches : -1) ==
              (ranked.empty() ? -1 : ranked[0].first));
      const auto best_saved =
          std::ranges::find_if(ranked, [&](const auto& score) { return checkpoints.contains(score.first); });
      REQUIRE(trial.best_checkpoint.has_value() == (best_saved != ranked.end()));
      if (!trial.best_checkpoint) continue;
      const auto chosen =
          std::ranges::find(ranked, trial.best_checkpoint->total_batches, &std::pair<int, double>::first);
      REQUIRE(fmt::format("{}", chosen->second) == fmt::format("{}", best_saved->second));
    }
  }
}
