#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "store/format/events.hpp"
#include "store/measure/mfu.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

/// What one writer did, and how fast.
struct Pace {
  Work work;
  /// What rates are made of. An open step has counted work that it has yet to do.
  Work rated;
  /// The same without evaluation and checkpoints.
  Work training;
  Mfu mfu;
  /// When training began, and its length without pauses.
  std::int64_t start = 0;
  std::int64_t wall_ns = 0;
  /// The training thread's share of that by activity, and that of phases with `Activity::compile`.
  std::array<std::uint64_t, activity_count> activity_ns{};
  std::uint64_t compile_phase_ns = 0;
  /// The end of the latest step. Once a timer's steps have counted work, only those that do so count.
  std::optional<std::int64_t> last_step_end{};
};

/// Folds one writer's slices and steps into its `Pace`.
class WorkFold {
 public:
  void add(const Events& events);
  /// With what `state` still has open.
  [[nodiscard]] Pace pace(const pb::Header& header, const pb::State& state,
                          const std::vector<DeviceInfo>& devices) const;
  /// `Pace::training` of the steps that have ended.
  [[nodiscard]] Work training() const noexcept;

 private:
  [[nodiscard]] Work work_in(std::int64_t ns) const noexcept;
  /// Without pauses and lost steps.
  [[nodiscard]] std::int64_t rated_ns_until(std::int64_t end) const noexcept;
  [[nodiscard]] Work without_interruptions(const Work& work, double their_seconds) const noexcept;
  void add_slice(const Slice& slice) noexcept;
  void add_interruption(const Slice& slice) noexcept;
  void add_step(const StepRow& step) noexcept;
  void add_amounts(std::uint64_t samples, std::uint64_t tokens, std::span<const double> flops) noexcept;

  Work work_;
  FlopsByPrecision flops_{};
  std::array<std::uint64_t, activity_count> activity_ns_{};
  std::uint64_t compile_phase_ns_ = 0;
  std::optional<std::int64_t> training_start_;
  std::int64_t training_end_ = 0;
  std::int64_t steps_end_ = 0;
  /// Of the latest step that counted samples or tokens.
  std::optional<std::int64_t> work_end_;
  /// Evaluation and checkpoints: their time so far, that of their phases since the last step, and other time since
  /// their last slice.
  std::int64_t interrupted_ns_ = 0;
  std::int64_t interrupting_phases_ns_ = 0;
  std::int64_t uninterrupted_ns_ = 0;
  /// Their seconds until the last step's end, and the work of the steps that did nothing else.
  Work interruptions_;
  std::uint64_t compute_by_steps_end_ = 0;
  std::int64_t sliced_until_ = 0;
  /// Pauses so far, and those of them that lie within training.
  std::int64_t paused_ns_ = 0;
  std::int64_t paused_in_training_ns_ = 0;
  /// Rates leave out pauses, and time with no slice, whose steps were dropped or lost. That time so far, within
  /// training, and before training last went on after some, which was at `went_on_`.
  std::int64_t unrated_ns_ = 0;
  std::int64_t unrated_in_training_ns_ = 0;
  std::int64_t unrated_earlier_ns_ = 0;
  std::int64_t went_on_ = 0;
};

/// Of the planned steps, or else tokens or samples.
std::optional<double> share_done(const Pace& pace, const pb::Header& header, const pb::State& state);

Rates rates_of(const Work& work);
/// The same, with the time left for a writer that is running.
Rates rates_of(const Pace& pace, const pb::Header& header, const pb::State& state, bool is_running);

/// A timer's steps all take as long, so people are shown no speed in steps. The rates are `Rates` or `RecentRates`.
template <class SomeRates>
SomeRates as_speed(SomeRates rates, bool has_timer_steps) noexcept {
  if (has_timer_steps) rates.steps_per_second.reset();
  return rates;
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
