// `runs`. Its JSON has these keys:
// - runs: each one's path, status, diverged, hparams, hparam_changes, metrics, findings, steps, seconds, start_time,
//   rates, provenance and warnings. A metric has best, last, min, max, points and non_finite; best is null without a
//   direction.
// - groups: with --group-by, each one's keys, runs, how many diverged, and the mean, stddev and runs of each metric's
//   best and last. A run with no finite value is left out of that figure.
// - warnings: a sentence for each run that could not be read.
#include <fmt/ranges.h>

#include <set>

#include "program/commands.hpp"
#include "program/sweep/sweep_text.hpp"
#include "program/symbols.hpp"

namespace stepwatch::cli {
namespace {

struct RunsArguments {
  std::vector<std::string> folders, group_by, where, symbols;
  std::string sort;
  bool largest = false, smallest = false, json = false;
};

Json dict_of(const auto& value) { return detail::write_json(value, detail::JsonStyle::dict); }

/// Every metric's, each looked up once.
class AllGoals {
 public:
  AllGoals(std::span<const ListedRun> runs, const std::vector<Goal>& shown) : runs_(runs) {
    for (const Goal& goal : shown) known_.emplace(goal.metric, goal);
  }

  const Goal& of(const MetricTotal& metric) {
    std::string name = detail::curve_name(metric.group, metric.name);
    if (!known_.contains(name)) known_.emplace(name, goal_for(runs_, name));
    return known_.at(name);
  }

 private:
  std::span<const ListedRun> runs_;
  std::map<std::string, Goal> known_;
};

Json json_of(const ListedRun& run, AllGoals& goals) {
  const Summary& summary = run.summary;
  Json::object_t metrics;
  for (const MetricTotal& metric : run.metrics) {
    const Goal& goal = goals.of(metric);
    metrics.emplace_back(detail::valid_utf8(goal.metric), Json{{"best", dict_of(goal.best(run))},
                                                               {"last", metric.last},
                                                               {"min", dict_of(metric.min)},
                                                               {"max", dict_of(metric.max)},
                                                               {"points", metric.points},
                                                               {"non_finite", metric.non_finite}});
  }
  return {{"path", detail::valid_utf8(run.folder)},
          {"status", to_string(summary.status)},
          {"diverged", run.has_diverged()},
          {"hparams", summary.trial.hparams},
          {"hparam_changes", dict_of(summary.hparam_changes)},
          {"metrics", std::move(metrics)},
          {"findings", dict_of(static_cast<const std::vector<Finding>&>(run.findings))},
          {"steps", summary.work.steps - summary.goodput.lost_steps},
          {"seconds", summary.work.seconds},
          {"start_time", dict_of(summary.workers.front().start_time)},
          {"rates", dict_of(detail::whole_rates(run.summary))},
          {"provenance", dict_of(summary.provenance)},
          {"warnings", dict_of(summary.warnings)}};
}

Json json_of(const RunGroup& group, const std::vector<std::string>& keys, AllGoals& goals) {
  Json json{
      {"keys", Json::object()}, {"runs", Json::array()}, {"diverged", group.diverged()}, {"metrics", Json::object()}};
  for (std::size_t at = 0; at < keys.size(); ++at) json["keys"][detail::valid_utf8(keys[at])] = group.values[at];
  const auto spread = [&](const auto& figure) {
    const auto [count, mean, deviation] = group.over(figure);
    return Json{{"mean", dict_of(mean)}, {"stddev", dict_of(deviation)}, {"runs", count}};
  };
  std::set<const Goal*> seen;
  for (const ListedRun* const run : group.runs) {
    json["runs"].push_back(detail::valid_utf8(run->folder));
    for (const MetricTotal& metric : run->metrics) {
      if (const Goal& goal = goals.of(metric); seen.insert(&goal).second) {
        json["metrics"][detail::valid_utf8(goal.metric)] = {{"best", spread(std::bind_front(&Goal::best, goal))},
                                                            {"last", spread(std::bind_front(&Goal::last, goal))}};
      }
    }
  }
  return json;
}

/// The one to sort by comes first.
std::vector<Goal> choose_goals(std::span<const ListedRun> runs, const RunsArguments& arguments) {
  std::vector<Goal> goals = usual_goals(runs);
  if (arguments.sort.empty()) return goals;
  std::set<std::string> numeric;
  for (const ListedRun& run : runs) {
    for (const MetricTotal& metric : run.metrics) {
      if (metric.min || metric.non_finite != 0) numeric.insert(detail::curve_name(metric.group, metric.name));
    }
  }
  if (!numeric.contains(arguments.sort)) {
    const auto end = std::next(numeric.begin(), std::min<std::ptrdiff_t>(std::ssize(numeric), 30));
    throw Error(fmt::format("--sort: no run has numbers for the metric \"{}\"; they have {}{}", arguments.sort,
                            fmt::join(numeric.begin(), end, ", "),
                            numeric.empty()        ? "none"
                            : end != numeric.end() ? " and more"
                                                   : ""));
  }
  std::erase_if(goals, [&](const Goal& goal) { return goal.metric == arguments.sort; });
  Goal goal = goal_for(runs, arguments.sort);
  if (arguments.largest || arguments.smallest) goal.better = arguments.largest ? Better::larger : Better::smaller;
  if (!goal.better)
    throw Error(
        fmt::format("--sort: it is not clear which way {} is better. Add --largest or --smallest", goal.metric));
  goals.insert(goals.begin(), std::move(goal));
  return goals;
}

void list_runs(const RunsArguments& arguments) {
  auto [folders, warnings] = find_runs_in(arguments.folders);
  std::vector<ListedRun> runs = read_runs(folders, make_symbol_lookup(arguments.symbols), warnings);
  if (runs.empty()) throw Error(warnings.back());
  keep_where(runs, arguments.where);
  const std::vector<Goal> goals = choose_goals(runs, arguments);
  const auto is_better = [&](std::optional<double> one, std::optional<double> other) {
    return !arguments.sort.empty() && goals.front().prefers(one, other);
  };
  const auto best = [&](const ListedRun& run) { return goals.empty() ? std::nullopt : goals.front().best(run); };
  std::ranges::stable_sort(runs, is_better, best);
  std::vector<RunGroup> groups =
      arguments.group_by.empty() ? std::vector<RunGroup>{} : group_runs(runs, arguments.group_by);
  std::ranges::stable_sort(groups, is_better, [&](const RunGroup& group) { return group.over(best).mean; });
  // A mean of the survivors would flatter a setting whose other runs diverged.
  const auto has_every_result = [&](const RunGroup& group) {
    return std::ranges::none_of(group.runs, [&](const ListedRun* run) { return run->has_diverged() && !best(*run); });
  };
  if (!arguments.sort.empty()) std::stable_partition(groups.begin(), groups.end(), has_every_result);

  std::string output;
  if (arguments.json) {
    AllGoals all_goals(runs, goals);
    Json json{{"runs", Json::array()}};
    for (const ListedRun& run : runs) json["runs"].push_back(json_of(run, all_goals));
    for (const RunGroup& group : groups) json["groups"].push_back(json_of(group, arguments.group_by, all_goals));
    json["warnings"] = dict_of(warnings);
    output = json.dump(2) + '\n';
  } else {
    output = sweep_headline(runs) + "\n\n" +
             (groups.empty() ? runs_table(runs, goals) : groups_table(groups, arguments.group_by, goals));
  }
  write_output("", [&](std::ostream& out) { out << output; });
  print_warnings(warnings);
}

}  // namespace

void add_where_option(CLI::App& command, std::vector<std::string>& conditions) {
  command
      .add_option("--where", conditions, "Only the runs with this hyperparameter, status, tag or commit; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_runs(CLI::App& app) {
  const auto arguments = std::make_shared<RunsArguments>();
  CLI::App& command = *app.add_subcommand("runs", "List and rank the runs under some folders");
  command.add_option("DIR", arguments->folders, "A folder with runs in it, at any depth")->required();
  CLI::Option* const sort =
      command.add_option("--sort", arguments->sort, "Put the best first, as in validation/loss")->type_name("METRIC");
  CLI::Option* const largest =
      command.add_flag("--largest", arguments->largest, "The largest is the best, whatever the runs say")->needs(sort);
  command.add_flag("--smallest", arguments->smallest, "The smallest is the best")->needs(sort)->excludes(largest);
  command.add_option("--group-by", arguments->group_by, "Give means and spreads of the runs that share these")
      ->type_name("KEY,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_where_option(command, arguments->where);
  command.add_flag("--json", arguments->json, "Print every metric and finding as JSON");
  add_symbols_option(command, arguments->symbols);
  command.callback([arguments] { list_runs(*arguments); });
}

}  // namespace stepwatch::cli
