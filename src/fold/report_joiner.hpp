#pragma once

#include <cstdint>
#include <vector>

#include "fold/source.hpp"
#include "fold/step_point.hpp"
#include "stepwatch/detail/trial_fold.hpp"

namespace stepwatch::detail {

/// Joins one group's consecutive values of one step into a report, with one point for each name.
class ReportJoiner {
 public:
  [[nodiscard]] bool empty() const noexcept { return points_.empty(); }
  /// Whether the value starts another report, so that this one is complete.
  [[nodiscard]] bool ends_at(const ValueRow& value) const noexcept { return !empty() && value.step != step_; }
  [[nodiscard]] std::int64_t step() const noexcept { return step_; }

  void add(const ValueRow& value, const Events& events) {
    if (value.name >= places_.size()) places_.resize(value.name + std::size_t{1});
    std::uint32_t& place = places_[value.name];
    if (place >= points_.size() || points_[place].last().name != value.name) {
      place = static_cast<std::uint32_t>(points_.size());
      points_.emplace_back();
    }
    points_[place].add(value, events);
    step_ = value.step;
    time_ = value.time;
  }

  void clear() noexcept { points_.clear(); }

  [[nodiscard]] std::optional<double> number(std::optional<NameId> name) const {
    const auto found =
        std::ranges::find(points_, name, [](const StepPoint& point) { return std::optional(point.last().name); });
    return found != points_.end() ? metric_number(found->value()) : std::nullopt;
  }

  [[nodiscard]] MetricsWorkload report(const Source& source) const {
    Json::object_t values;
    values.reserve(points_.size());
    for (const StepPoint& point : points_)
      values.emplace_back(valid_utf8(source.names[point.last().name]), strict_json(point.value()));
    return {.end_time = Timestamp::from_unix_ns(source.header.start_unix_ns + time_ / 1000 * 1000),
            .total_batches = as_batches(step_),
            .metrics = Metrics{std::move(values)}};
  }

 private:
  std::vector<StepPoint> points_;
  /// By name. An entry counts only if the point that it names has that name.
  std::vector<std::uint32_t> places_;
  std::int64_t step_ = 0;
  std::int64_t time_ = 0;
};

}  // namespace stepwatch::detail
