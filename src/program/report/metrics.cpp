// Which metrics the page shows, and their curves.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/logged_point.hpp"
#include "model/names.hpp"
#include "model/recent_entries.hpp"
#include "os/terminal.hpp"
#include "os/units.hpp"
#include "program/report/parts.hpp"
#include "stepwatch/detail/name_hash.hpp"

namespace stepwatch::cli {
namespace {

constexpr std::size_t most_curves = 120;
constexpr std::size_t most_lone_values = 60;
/// A point takes about 45 bytes.
constexpr std::size_t points_of_all_curves = 60'000;
constexpr std::size_t most_curve_points = 8192;
constexpr std::size_t fewest_curve_points = 32;
/// Of all runs and ranks together.
constexpr std::size_t most_spare_curves = 5000;
constexpr std::size_t points_of_spare_curves = 20'000;
constexpr std::size_t most_checkpoint_marks = 256;
constexpr std::size_t axis_points = 1024;

using MetricKey = std::pair<std::string_view, std::string_view>;

enum class Interest : std::uint8_t { loss, searched, in_finding, reported, non_finite, ordinary };

struct Candidate {
  ChosenMetric metric;
  Interest interest = Interest::ordinary;
  bool has_curve = false;
};

std::string loss_name(const ListedRun& run) {
  const RankMetric* const loss = run.loss();
  return loss != nullptr ? detail::curve_name(loss->group, loss->name) : run.summary.loss_metric;
}

Interest interest_of(const MetricTotal& metric, const std::string& title, const ReportedRank& rank,
                     const std::string& loss) {
  if (title == loss) return Interest::loss;
  if (metric.group == "validation" && metric.name == rank.summary.searcher_metric) return Interest::searched;
  if (std::ranges::count(rank.run.findings, title, &Finding::name) != 0) return Interest::in_finding;
  if (metric.group == "validation") return Interest::reported;
  return metric.non_finite != 0 ? Interest::non_finite : Interest::ordinary;
}

std::vector<Candidate> candidates_of(const std::vector<ReportedRank>& ranks) {
  std::vector<Candidate> candidates;
  std::map<MetricKey, std::size_t> places;
  for (const ReportedRank& rank : ranks) {
    const std::string loss = loss_name(rank.run);
    for (const MetricTotal& metric : rank.summary.metrics) {
      const std::string title = detail::curve_name(metric.group, metric.name);
      const auto [place, is_new] = places.try_emplace({metric.group, metric.name}, candidates.size());
      if (is_new) candidates.push_back({{metric.group, metric.name, title}});
      Candidate& candidate = candidates[place->second];
      candidate.interest = std::min(candidate.interest, interest_of(metric, title, rank, loss));
      candidate.has_curve = candidate.has_curve || (metric.points > 1 && (metric.min || metric.non_finite != 0));
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::interest);
  return candidates;
}

void keep_matching(std::vector<Candidate>& candidates, const std::vector<std::string>& patterns) {
  const auto matches = [](const std::string& pattern, const Candidate& candidate) {
    return pattern == candidate.metric.title || detail::os::matches_pattern(pattern, candidate.metric.title);
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(candidates, [&](const Candidate& candidate) { return matches(pattern, candidate); }))
      throw Error(fmt::format("no metric matches --metric \"{}\"; stepwatch summary lists them", pattern));
  }
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return std::ranges::none_of(patterns, [&](const std::string& pattern) { return matches(pattern, candidate); });
  });
}

/// Returns the knots of each axis other than the steps.
Json fill_curves(const ReportedRank& rank, const std::map<MetricKey, Series*>& curves) {
  std::map<std::string, Series, std::less<>> axes;
  detail::RecentEntries<const std::pair<const MetricKey, Series*>> recent;
  const auto add_point = [&](const LoggedValue& point) {
    const MetricKey key{point.group, point.name};
    const auto search = [&] {
      const auto found = curves.find(key);
      return found != curves.end() ? &*found : nullptr;
    };
    const auto* const curve = recent.find(detail::hash_words(point.name), key, search);
    const auto number = detail::curve_number(point);
    if (!number || curve == nullptr) return;
    curve->second->add(point.step, *number);
    if (!point.recorded_step) return;
    Series& axis =
        axes.try_emplace(point.axis, std::max(axis_points / rank.sharers, fewest_curve_points)).first->second;
    axis.add(*point.recorded_step, static_cast<double>(point.step));
  };
  rank.reader.for_each_point(add_point, rank.selection);
  Json::array_t stored_axes;
  for (const auto& [name, axis] : axes) {
    Json::array_t knots;
    for (const Series::Bucket& bucket : axis.buckets()) knots.push_back({bucket.max.step, rounded(bucket.max.value)});
    stored_axes.push_back({{"name", label(name)}, {"knots", std::move(knots)}});
  }
  return stored_axes;
}

}  // namespace

MetricChoice choose_metrics(const std::vector<ReportedRank>& ranks, const std::vector<std::string>& patterns) {
  std::vector<Candidate> candidates = candidates_of(ranks);
  if (!patterns.empty()) keep_matching(candidates, patterns);
  const auto curves = static_cast<std::size_t>(std::ranges::count(candidates, true, &Candidate::has_curve));
  double shares = 0;
  for (const ReportedRank& rank : ranks) shares += 1 / static_cast<double>(rank.sharers);
  const auto room = static_cast<std::size_t>(static_cast<double>(points_of_all_curves) / shares);
  const std::size_t most = std::clamp<std::size_t>(room / ranks.front().sharers / fewest_curve_points, 4, most_curves);
  const std::size_t points = room / std::clamp<std::size_t>(curves, 1, most);

  const std::size_t most_spare = most_spare_curves / ranks.size();
  const std::size_t spare_points = points_of_spare_curves / ranks.size() /
                                   std::clamp<std::size_t>(curves - std::min(curves, most), 1, most_spare + 1);

  MetricChoice choice;
  UniqueLabels unique;
  std::size_t curves_seen = 0;
  std::size_t values_seen = 0;
  std::size_t spare_seen = 0;
  for (auto& [metric, interest, has_curve] : candidates) {
    metric.is_spare = has_curve ? ++curves_seen > most : ++values_seen > std::min(most_lone_values, 2 * most);
    if (metric.is_spare && ++spare_seen > most_spare) {
      choice.left_out.push_back(std::move(metric.title));
      continue;
    }
    metric.title = unique(metric.title);
    metric.points = !has_curve        ? 0
                    : metric.is_spare ? std::clamp<std::size_t>(
                                            spare_points, 2, std::max<std::size_t>(points / ranks.front().sharers, 2))
                    : interest == Interest::loss ? std::max(points, most_curve_points)
                                                 : points;
    choice.chosen.push_back(std::move(metric));
  }
  return choice;
}

std::future<Json> add_metrics(const ReportedRank& rank, const std::vector<ChosenMetric>& metrics, SeriesList& series,
                              Json& data) {
  std::map<MetricKey, const MetricTotal*> totals;
  for (const MetricTotal& total : rank.summary.metrics) totals[{total.group, total.name}] = &total;
  const std::string loss = loss_name(rank.run);
  std::map<MetricKey, Series*> curves;
  Json::array_t rows;
  for (const ChosenMetric& metric : metrics) {
    const MetricTotal* const total = totals[{metric.group, metric.name}];
    if (total == nullptr) continue;
    Json index;
    if (metric.points != 0) {
      index = series.add(Series(std::min(metric.points / (metric.is_spare ? 1 : rank.sharers), most_curve_points)));
      curves[{metric.group, metric.name}] = &series[index];
    }
    const auto if_any = [](const std::optional<double>& number) { return number ? rounded(*number, 7) : Json(); };
    rows.push_back({{"name", metric.title},
                    {"is_loss", detail::curve_name(metric.group, metric.name) == loss},
                    {"is_spare", metric.is_spare},
                    {"last", label(detail::text::value(total->last))},
                    {"last_number", total->last.is_number() ? rounded(total->last, 7) : Json()},
                    {"min", if_any(total->min)},
                    {"max", if_any(total->max)},
                    {"axis", total->axis ? Json(label(*total->axis)) : Json()},
                    {"series", index}});
  }
  data["metrics"] = std::move(rows);

  Series checkpoints(std::max<std::size_t>(most_checkpoint_marks / rank.sharers, 8));
  rank.reader.for_each_checkpoint([&](const LoggedCheckpoint& saved) { checkpoints.add(saved.step, 1); },
                                  rank.selection);
  Json& marks = data["checkpoints"] = Json::array();
  for (const Series::Bucket& bucket : checkpoints.buckets()) marks.push_back(bucket.finite.last);
  return std::async([&rank, curves] { return fill_curves(rank, curves); });
}

}  // namespace stepwatch::cli
