#include "stepwatch/compare.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <future>
#include <map>
#include <set>

#include "model/divergence_fold.hpp"
#include "model/hparam_changes.hpp"
#include "model/speed.hpp"
#include "os/units.hpp"
#include "reader/analysis/compare_steps.hpp"
#include "reader/analysis/profile.hpp"
#include "stepwatch/operations.hpp"
#include "store/measure/mfu.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT {
namespace detail::comparing {
namespace {

constexpr std::uint64_t fewest_steps = 2 * batch_count;

struct Unit {
  const char* name;
  std::uint64_t Work::* amount;
};

constexpr Unit per_step{"step", &Work::steps}, per_sample{"sample", &Work::samples}, per_token{"token", &Work::tokens};

template <class Value>
using Named = std::vector<std::pair<std::string, Value>>;

using SecondsByName = std::map<std::string, double>;

struct Side {
  const char* label;
  const Reader& run;
  Summary summary;
  SteadySteps steady;
  /// Empty for a run with no evaluation, whose summary has all that is needed.
  std::vector<OperationTotal> split_operations;

  Side(const char* its_label, const Reader& its_run)
      : label(its_label),
        run(its_run),
        summary(run.summary()),
        steady(steady_steps(run, summary.workers.front().rank)) {
    if (!summary.spans.empty() && std::ranges::count(summary.phases, Activity::eval, &PhaseTotal::activity) != 0)
      split_operations = operations(run, {.rank = summary.workers.front().rank}, {.evaluation_apart = true});
  }

  /// Over the run's lifetime, with that work.
  [[nodiscard]] std::pair<SecondsByName, Work> operation_times(bool in_evaluation) const {
    SecondsByName times;
    for (const OperationTotal& row : split_operations) {
      if (row.in_evaluation == in_evaluation) times[row.name] = row.self_seconds;
    }
    if (!split_operations.empty() || in_evaluation) return {times, summary.work};
    for (const SpanTotal& row : summary.spans) times[row.name] += row.self_seconds;
    return {times, summary.work};
  }

  /// How many units the whole job did while its lowest rank did `work`.
  [[nodiscard]] double units(const Work& work, Unit unit) const {
    const auto amount = static_cast<double>(work.*unit.amount);
    if (unit.amount == per_step.amount || summary.work.*unit.amount == 0) return amount;
    double all_ranks = 0;
    for (const Worker& worker : summary.workers) all_ranks += static_cast<double>(worker.work.*unit.amount);
    return amount * (all_ranks / static_cast<double>(summary.work.*unit.amount));
  }

  [[nodiscard]] bool counts(Unit unit) const {
    const auto has_some = [&](const Work& batch) { return batch.steps == 0 || batch.*unit.amount != 0; };
    // A timer's step may pass without any work.
    return steady.total.*unit.amount != 0 &&
           (summary.step_interval_seconds || std::ranges::all_of(steady.batches, has_some));
  }

  [[nodiscard]] double batch_size(Unit unit) const { return units(steady.total, unit) / units(steady.total, per_step); }

  [[nodiscard]] std::optional<double> mean_time(Unit unit) const {
    return steady.total.steps != 0 ? std::optional(steady.total.seconds / units(steady.total, unit)) : std::nullopt;
  }

  [[nodiscard]] std::optional<BatchMeans> batch_means(Unit unit) const {
    if (steady.total.steps < fewest_steps) return std::nullopt;
    BatchMeans means{};
    std::ranges::transform(steady.batches, means.begin(),
                           [&](const Work& batch) { return batch.seconds / units(batch, unit); });
    return std::ranges::min(means) > 0 && is_finite(std::ranges::max(means)) ? std::optional(means) : std::nullopt;
  }
};

std::optional<double> change_of(const std::optional<double>& a, const std::optional<double>& b) {
  return a && b && *a != 0 ? std::optional(*b / *a - 1) : std::nullopt;
}

/// A row for each name that either run has, in A's order and then B's.
template <class Row, class Figures>
std::vector<Row> side_by_side(const Side& a, const Side& b, const Figures& figures_of) {
  std::vector<Row> rows;
  std::map<std::string, std::size_t> places;
  for (const Side* const side : {&a, &b}) {
    for (const auto& [name, figure] : figures_of(*side)) {
      const auto [place, is_new] = places.try_emplace(name, rows.size());
      if (is_new) rows.push_back({.name = name});
      (side == &a ? rows[place->second].a : rows[place->second].b) = figure;
    }
  }
  if constexpr (std::same_as<Row, Difference>) {
    for (Difference& row : rows) row.change = change_of(row.a, row.b);
  }
  return rows;
}

void sort_by_difference(std::vector<Difference>& rows) {
  std::ranges::stable_sort(rows, std::greater{},
                           [](const Difference& row) { return std::abs(row.b.value_or(0) - row.a.value_or(0)); });
}

/// `times_of` gives a side's seconds, and the work that they were spent on.
std::vector<Difference> seconds_per_unit(const Side& a, const Side& b, Unit unit,
                                         const std::function<std::pair<SecondsByName, Work>(const Side&)>& times_of) {
  auto rows = side_by_side<Difference>(a, b, [&](const Side& side) {
    auto [times, work] = times_of(side);
    const double units = side.units(work, unit);
    if (units == 0) times.clear();
    for (auto& [name, time] : times) time /= units;
    return times;
  });
  sort_by_difference(rows);
  return rows;
}

std::pair<SecondsByName, Work> device_times(const Side& side) {
  SecondsByName times;
  for (const PhaseTotal& row : side.summary.device_phases) times[row.name] += row.seconds;
  return {times, side.summary.work};
}

Named<Json> hparams_of(const Side& side) { return flat_hparams(hparams_with_changes(side.summary)); }

Named<Json> metrics_of(const Side& side) {
  Named<Json> last;
  for (const MetricTotal& metric : side.summary.metrics)
    last.emplace_back(curve_name(metric.group, metric.name), metric.last);
  return last;
}

Named<double> throughput_of(const Side& side) {
  const Rates rates = whole_speed(side.summary);
  Named<double> figures;
  for_each_field<Rates>([&](const auto& field) {
    if (rates.*field.member && field.member != &Rates::seconds_left)
      figures.emplace_back(field.name, *(rates.*field.member));
  });
  if (const auto mfu = whole_mfu(side.summary)) figures.emplace_back("mfu", *mfu);
  return figures;
}

Named<double> memory_of(const Side& side) {
  Named<double> peaks;
  for (const DeviceInfo& info : side.summary.devices) {
    if (info.peak_memory) peaks.emplace_back(to_string(info.device), static_cast<double>(*info.peak_memory));
  }
  for (const auto& [allocator, bytes] : side.summary.runtime.peak_allocator_memory)
    peaks.emplace_back(fmt::format("allocator {}", allocator), static_cast<double>(bytes));
  return peaks;
}

Unit choose_unit(const Side& a, const Side& b, std::vector<std::string>& warnings) {
  const bool is_timed = a.summary.step_interval_seconds || b.summary.step_interval_seconds;
  for (const Unit unit : {per_token, per_sample}) {
    if (a.counts(unit) && b.counts(unit))
      return is_timed || std::abs(b.batch_size(unit) / a.batch_size(unit) - 1) > 0.005 ? unit : per_step;
  }
  if (is_timed) throw Error("steps that come from a timer can be compared only if both runs count samples, or tokens");
  const auto counts_work = [](const Side& side) { return side.steady.total.samples + side.steady.total.tokens != 0; };
  if (a.counts(per_step) && b.counts(per_step) && (counts_work(a) || counts_work(b)))
    warnings.emplace_back(
        "The runs don't both count samples, or tokens, throughout, so their steps may differ in size.");
  return per_step;
}

void compare_step_time(const Side& a, const Side& b, Unit unit, Comparison& result) {
  const auto means_a = a.batch_means(unit), means_b = b.batch_means(unit);
  StepTimeDifference& time = result.step_time;
  time = {
      .a = a.mean_time(unit), .b = b.mean_time(unit), .steps_a = a.steady.total.steps, .steps_b = b.steady.total.steps};
  if (means_a && means_b) {
    const auto trim = [&](const Side& side, const BatchMeans& means, double& mean) {
      const double whole = std::exchange(mean, trimmed_mean(means));
      if (whole < 1.05 * mean) return;
      result.warnings.push_back(
          fmt::format("{} has a slow stretch that its step time leaves out. With it, a {} takes {}.", side.label,
                      unit.name, text::duration(whole)));
    };
    trim(a, *means_a, *time.a);
    trim(b, *means_b, *time.b);
    const ChangeInterval interval = change_interval(*means_a, *means_b);
    time.change_low = interval.low;
    time.change_high = interval.high;
  } else {
    result.warnings.push_back(fmt::format(
        "There are too few steps to tell which run is faster: after the warm-up A has {} and B {}, and each needs {}.",
        text::count(time.steps_a), text::count(time.steps_b), fewest_steps));
  }
  time.change = change_of(time.a, time.b);
}

void compare_core_waits(const Side& a, const Side& b, Comparison& result) {
  constexpr double notable_share = 0.1;
  StepTimeDifference& time = result.step_time;
  time.core_wait_a = core_wait(a.run, a.steady.range);
  time.core_wait_b = core_wait(b.run, b.steady.range);
  if (!time.a_lacked_a_core() && !time.b_lacked_a_core() && !(time.core_wait_a >= notable_share)) return;
  const auto share = [](std::optional<double> wait) { return wait ? text::percent(*wait) : "an unknown share"; };
  result.warnings.push_back(
      fmt::format("A waited for a core for {} of its steps' time, and B for {}. Give each run cores of its own.",
                  share(time.core_wait_a), share(time.core_wait_b)));
}

void compare_whole_time(const Side& a, const Side& b, Unit unit, Comparison& result) {
  const auto row = [&](const char* name, double (*seconds_of)(const Goodput&)) {
    const auto per_unit = [&](const Side& side) {
      const double units = side.units(side.steady.kept, unit);
      return units > 0 ? std::optional(seconds_of(side.summary.goodput) / units) : std::nullopt;
    };
    return Difference{name, per_unit(a), per_unit(b), change_of(per_unit(a), per_unit(b))};
  };
  result.interruptions = row("evaluation and saving", [](const Goodput& of) { return of.eval_s + of.checkpoint_s; });
  result.startup = row("start-up", [](const Goodput& of) { return of.startup_s; });
  result.whole_time = row("whole run", [](const Goodput& of) { return of.lifetime_s - of.downtime_s - of.lost_s; });
}

std::string flop_convention(const Mfu& mfu) {
  std::string convention;
  for (const Attention attention : std::set(mfu.attention.begin(), mfu.attention.end()))
    convention += fmt::format("{} {} attention", convention.empty() ? "with" : " and", to_string(attention));
  if (!convention.empty()) return convention;
  return mfu.from_operations ? "from its operations" : "with no convention for attention";
}

/// Takes the change out of these rows, or with no names out of all. False if none had one.
bool withhold(std::vector<Difference>& rows, std::initializer_list<std::string_view> names = {}) {
  bool withheld = false;
  for (Difference& row : rows) {
    if (names.size() == 0 || std::ranges::count(names, row.name) != 0)
      withheld |= std::exchange(row.change, {}).has_value();
  }
  return withheld;
}

void withhold_unlike_flops(const Side& a, const Side& b, Comparison& result) {
  const Mfu &of_a = a.summary.mfu, &of_b = b.summary.mfu;
  if (flop_convention(of_a) != flop_convention(of_b) && withhold(result.throughput, {"flops_per_second", "mfu"})) {
    result.warnings.push_back(fmt::format("A counts FLOPs {} and B {}, so their FLOP/s and MFU can't be compared.",
                                          flop_convention(of_a), flop_convention(of_b)));
  }
  if (!have_same_peaks(of_a, of_b) && withhold(result.throughput, {"mfu"})) {
    result.warnings.push_back(
        fmt::format("A is rated against a peak of {} and B of {}, so their MFU can't be compared.", peaks_text(of_a),
                    peaks_text(of_b)));
  }
}

/// These times are totals divided by the steps, so both must be whole.
void withhold_incomplete_totals(const Side& a, const Side& b, Comparison& result) {
  for (const Side* const side : {&a, &b}) {
    const auto has_lost_any = [&](const Worker& worker) {
      return worker.rank == side->summary.workers.front().rank && worker.dropped.steps + worker.dropped.spans != 0;
    };
    if (std::ranges::none_of(side->summary.workers, has_lost_any)) continue;
    withhold(result.evaluation_operations);
    const bool had_operations = withhold(result.operations);
    if (withhold(result.device_phases) || had_operations) {
      result.warnings.push_back(
          fmt::format("{} dropped steps or spans, so the times of its operations can't be compared.", side->label));
    }
  }
}

void compare_functions(const Side& a, const Side& b, Unit unit, const SymbolLookup& symbols, Comparison& result) {
  if (a.steady.total.steps == 0 || b.steady.total.steps == 0) return;
  const auto [of_a, coverage_a] = read_profile(a.run, a.steady.range, {.symbols = symbols});
  const auto [of_b, coverage_b] = read_profile(b.run, b.steady.range, {.symbols = symbols});
  if (of_a.samples == 0 || of_b.samples == 0 || of_a.steps < 1 || of_b.steps < 1) return;
  // Addresses mean the same only in the same file.
  if (coverage_a.nameless != coverage_b.nameless) {
    const bool lacks_a = !std::ranges::includes(coverage_b.nameless, coverage_a.nameless);
    result.warnings.push_back(
        fmt::format("The functions can't be compared, since those of {}'s {} have no names. Keep the binaries that "
                    "ran, and pass their folder with --symbols.",
                    lacks_a ? "A" : "B", (lacks_a ? coverage_a : coverage_b).nameless.begin()->second));
    return;
  }
  const auto per_unit = [&](Profile profile, const Side& side) {
    profile.steps *= side.batch_size(unit);
    return profile;
  };
  const auto is_unmatched = [](const std::string& name, const SampleCoverage& own, const SampleCoverage& other) {
    return own.builds_of_unnamed.contains(name) && !other.builds.contains(own.builds_of_unnamed.at(name));
  };
  for (const FunctionChange& row : function_changes(per_unit(of_a, a), per_unit(of_b, b))) {
    if (!row.is_significant || is_unmatched(row.name, coverage_a, coverage_b) ||
        is_unmatched(row.name, coverage_b, coverage_a))
      continue;
    result.functions.push_back({row.name, row.self_seconds_before, row.self_seconds_after,
                                change_of(row.self_seconds_before, row.self_seconds_after)});
  }
  sort_by_difference(result.functions);
  if (result.functions.empty()) return;
  for (const std::string& warning : of_a.warnings) result.warnings.push_back("A: " + warning);
  for (const std::string& warning : of_b.warnings) result.warnings.push_back("B: " + warning);
}

std::string hardware_of(const Side& side) {
  std::string listed;
  for (const Device& device : side.summary.train.lanes) {
    const auto info = std::ranges::find(side.summary.devices, device, &DeviceInfo::device);
    listed += listed.empty() ? "" : ", ";
    listed += info != side.summary.devices.end() && info->name ? *info->name : std::string(to_string(device.backend));
  }
  return side.summary.job.ranks > 1 ? fmt::format("{} ranks of {}", side.summary.job.ranks, listed) : listed;
}

void warn_of_circumstances(const Side& a, const Side& b, std::vector<std::string>& warnings) {
  if (hardware_of(a) != hardware_of(b))
    warnings.push_back(fmt::format("A ran on {} and B on {}.", hardware_of(a), hardware_of(b)));
  for (const Side* const side : {&a, &b}) {
    if (side->summary.status != RunState::completed)
      warnings.push_back(fmt::format("{} has not completed: {}.", side->label, to_string(side->summary.status)));
    if (const auto& divergence = side->summary.divergence) {
      warnings.push_back(
          fmt::format("{} has diverged: {}.", side->label, divergence_text(*divergence, side->summary.loss_metric)));
    }
    if (!side->split_operations.empty() && side->summary.counts.thinned != 0)
      warnings.push_back(fmt::format("{}'s thinned spans count as training, even those of evaluation.", side->label));
    for (const std::string& warning : side->summary.warnings)
      warnings.push_back(fmt::format("{}: {}", side->label, warning));
  }
}

Comparison compare_sides(const Side& a, const Side& b, const SymbolLookup& symbols) {
  Comparison result;
  const Unit unit = choose_unit(a, b, result.warnings);
  result.unit = unit.name;
  compare_step_time(a, b, unit, result);
  compare_core_waits(a, b, result);
  compare_whole_time(a, b, unit, result);
  result.hparams = side_by_side<ValueDifference>(a, b, hparams_of);
  std::erase_if(result.hparams, [](const ValueDifference& row) { return same(row.a, row.b); });
  result.throughput = side_by_side<Difference>(a, b, throughput_of);
  withhold_unlike_flops(a, b, result);
  result.phases =
      seconds_per_unit(a, b, unit, [](const Side& side) { return std::pair(side.steady.phases, side.steady.total); });
  result.device_phases = seconds_per_unit(a, b, unit, device_times);
  result.operations = seconds_per_unit(a, b, unit, [](const Side& side) { return side.operation_times(false); });
  result.evaluation_operations =
      seconds_per_unit(a, b, unit, [](const Side& side) { return side.operation_times(true); });
  withhold_incomplete_totals(a, b, result);
  compare_functions(a, b, unit, symbols, result);
  result.memory = side_by_side<Difference>(a, b, memory_of);
  result.metrics = side_by_side<ValueDifference>(a, b, metrics_of);
  warn_of_circumstances(a, b, result.warnings);
  return result;
}

}  // namespace
}  // namespace detail::comparing

Comparison compare(const Reader& a, const Reader& b, const SymbolLookup& symbols) {
  using detail::comparing::Side;
  auto reading_b = std::async([&] { return Side("B", b); });
  const Side side_a("A", a);
  return compare_sides(side_a, reading_b.get(), symbols);
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT
