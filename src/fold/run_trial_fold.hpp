#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fold/report_joiner.hpp"
#include "stepwatch/checkpoint.hpp"
#include "stepwatch/detail/trial_fold.hpp"
#include "stepwatch/records/summary.hpp"

namespace stepwatch::detail {

/// Folds a rank's attempts, in order, into its `Trial`, all but `summary_metrics`.
class RunTrialFold {
 public:
  /// Deleted checkpoints are only worth their memory to an export.
  RunTrialFold() = default;
  explicit RunTrialFold(bool keeps_deleted) : keeps_deleted_(keeps_deleted) {}

  void set_searcher(const pb::Header& header);
  void add(const Source& source, const Events& events);
  /// Ends the writer. `trial` needs this; a live run does it on a copy.
  void finish(const Source& source, const pb::State& state, int attempt, RunState status);

  [[nodiscard]] Trial trial() const;
  [[nodiscard]] const TrialFold& ranking() const noexcept { return ranking_; }
  [[nodiscard]] const std::vector<TrialSourceInfo>& sources() const noexcept { return sources_; }
  /// Of the latest attempt.
  [[nodiscard]] std::optional<TrialEarlyExit> early_exit() const noexcept { return early_exit_; }
  /// Checkpoints whose size has yet to be read, with their paths as stored.
  [[nodiscard]] std::vector<Checkpoint> unmeasured() const;

  /// For a rank that saves shards and leaves validation to another: scores them as that rank's are scored.
  void borrow_scores(const RunTrialFold& other);
  /// Looks at the disk, and passes over checkpoints whose files are gone.
  std::optional<Checkpoint> find_checkpoint(bool best, const std::string& folder);

 private:
  struct Saved {
    std::uint64_t key;
    bool measured = false;
  };

  void add_note(const std::string& kind, const std::string& text, const ValueRow& value, const Source& source);
  void add_checkpoint(const std::string& path, const ValueRow& value, const Source& source);
  void delete_checkpoint(const std::string& path);
  void set_size(const CheckpointWorkload& measured);
  void flush_validation(const Source& source);
  [[nodiscard]] State state_of(const pb::State& state, RunState status) const noexcept;

  bool keeps_deleted_ = false;
  Trial trial_{.hparams = Json::object()};
  TrialFold ranking_;
  /// Checkpoints that have not been deleted, by path, and those paths by uuid.
  std::map<std::string, Saved> saved_;
  std::map<std::string, std::string> paths_;
  std::vector<TrialSourceInfo> sources_;
  std::optional<TrialEarlyExit> early_exit_;
  std::int64_t highest_step_ = 0;

  /// What starts afresh with each writer.
  struct PerWriter {
    NameSearch validation_group;
    NameSearch searcher_metric;
    ReportJoiner validation;
    ReportJoiner latest_validation;
    ReportJoiner best_validation;
    std::optional<TrialEarlyExit> early_exit;
    bool canceled = false;
    std::int64_t paused_ns = 0;
  } writer_;
};

}  // namespace stepwatch::detail
