// The parts of a trial that `TrialTracker`, the live run and the reader all work out the same way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "stepwatch/detail/metric_stats.hpp"
#include "stepwatch/records/trial.hpp"
#include "stepwatch/searcher.hpp"

namespace stepwatch::detail {

/// Determined counts steps in 32 bits. A step past that gives the nearest number that fits.
constexpr std::int32_t as_batches(std::int64_t step) noexcept {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(step, INT32_MIN, INT32_MAX));
}

/// A group's key in `summary_metrics`. A group named like one of the two special keys is kept apart.
inline std::string summary_key(const std::string& group) {
  if (group == "avg_metrics" || group == "validation_metrics") return group + " (custom)";
  return group == "training" ? "avg_metrics" : group == "validation" ? "validation_metrics" : valid_utf8(group);
}

/// The form of `MetricsReport::metrics`.
inline Struct stored_metrics(std::string_view group, const Metrics& metrics) {
  if (group == "validation") return {{"validation_metrics", metrics.avg_metrics}};
  return {{"avg_metrics", metrics.avg_metrics},
          {"batch_metrics", metrics.batch_metrics.empty() ? Json() : Json(metrics.batch_metrics)}};
}

/// Ranks validations and checkpoints. Give it only what is not archived.
class TrialFold {
 public:
  struct Checkpoint {
    CheckpointWorkload workload;
    std::int64_t step = 0;
    /// False once its step was replayed: it still takes room, but is neither latest nor best.
    bool on_lineage = true;
    /// The searcher metric of the validation at its step.
    std::optional<double> score{};

    [[nodiscard]] bool is_usable() const noexcept { return on_lineage && workload.state == CheckpointState::completed; }
  };

  void set_searcher(Searcher searcher) { searcher_ = std::move(searcher); }
  [[nodiscard]] const Searcher& searcher() const noexcept { return searcher_; }

  /// NaN is the worst, and of two equal values the earlier stays best.
  [[nodiscard]] bool is_better(const double& value, const std::optional<double>& than) const noexcept {
    if (!than) return true;
    if (is_nan(value) || is_nan(*than)) return !is_nan(value);
    return searcher_.smaller_is_better ? value < *than : value > *than;
  }

  /// The latest validation, whose searcher metric is `score`. True if it is the best so far.
  /// The caller keeps those two reports, since making each one would cost far more than ranking it.
  bool add_validation(std::int64_t step, const double& score) {
    recent_scores_.insert_or_assign(recent_scores_.end(), step, score);
    if (recent_scores_.size() > max_recent_scores) recent_scores_.erase(recent_scores_.begin());
    for (auto [entry, end] = by_step_.equal_range(step); entry != end; ++entry) {
      if (const auto checkpoint = checkpoints_.find(entry->second); checkpoint != checkpoints_.end())
        checkpoint->second.score = score;
    }
    if (!is_better(score, best_score_)) return false;
    best_score_ = score;
    return true;
  }

  /// Returns its key in `checkpoints()`.
  std::uint64_t add_checkpoint(Checkpoint checkpoint) {
    if (const auto score = recent_scores_.find(checkpoint.step); score != recent_scores_.end())
      checkpoint.score = score->second;
    by_step_.emplace(checkpoint.step, next_key_);
    checkpoints_.emplace(next_key_, std::move(checkpoint));
    return next_key_++;
  }

  void forget_checkpoint(std::uint64_t key) {
    const auto [first, last] = by_step_.equal_range(checkpoints_.at(key).step);
    by_step_.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == key; }));
    checkpoints_.erase(key);
  }

  /// In the order added.
  [[nodiscard]] std::map<std::uint64_t, Checkpoint>& checkpoints() noexcept { return checkpoints_; }
  [[nodiscard]] const std::map<std::uint64_t, Checkpoint>& checkpoints() const noexcept { return checkpoints_; }

  [[nodiscard]] const Checkpoint* best_checkpoint() const noexcept {
    const Checkpoint* best = nullptr;
    for (const auto& [key, checkpoint] : checkpoints_) {
      if (checkpoint.is_usable() && checkpoint.score && (best == nullptr || is_better(*checkpoint.score, best->score)))
        best = &checkpoint;
    }
    return best;
  }

  /// The one of the highest step.
  [[nodiscard]] const Checkpoint* latest_checkpoint() const noexcept {
    const Checkpoint* latest = nullptr;
    for (const auto& [key, checkpoint] : checkpoints_) {
      if (checkpoint.is_usable() && (latest == nullptr || checkpoint.step >= latest->step)) latest = &checkpoint;
    }
    return latest;
  }

  void fill(Trial& trial) const {
    trial.searcher_metric_value = best_score_.value_or(0);
    if (const Checkpoint* const best = best_checkpoint()) trial.best_checkpoint = best->workload;
    for (const auto& [key, checkpoint] : checkpoints_) {
      if (checkpoint.workload.state == CheckpointState::deleted) continue;
      ++trial.checkpoint_count;
      for (const auto& [file, bytes] : checkpoint.workload.resources)
        trial.total_checkpoint_size += static_cast<std::uint64_t>(std::max<std::int64_t>(bytes, 0));
    }
  }

 private:
  /// A checkpoint finds a validation that came before it among this many.
  static constexpr std::size_t max_recent_scores = 4096;

  Searcher searcher_;
  std::optional<double> best_score_;
  std::map<std::int64_t, double> recent_scores_;
  std::map<std::uint64_t, Checkpoint> checkpoints_;
  std::multimap<std::int64_t, std::uint64_t> by_step_;
  std::uint64_t next_key_ = 0;
};

}  // namespace stepwatch::detail
