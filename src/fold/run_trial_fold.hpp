#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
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
  /// Deleted checkpoints, and the list of every checkpoint's files, are only worth their memory to an export.
  enum class Keeps : bool { what_a_trial_shows, everything };

  /// A checkpoint that has not been deleted.
  struct Saved {
    std::uint64_t key;
    bool measured = false;
    /// Who recorded it, and when.
    std::uint64_t writer_id = 0;
    std::int64_t time = 0;
  };

  RunTrialFold() = default;
  explicit RunTrialFold(Keeps keeps) : keeps_(keeps) {}

  void set_searcher(const pb::Header& header);
  /// What the next writer's file of notes holds. These fill in for any that its events lack.
  void expect_notes(std::vector<pb::CheckpointNote> notes) { writer_.filed_notes = std::move(notes); }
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

  /// By their paths as stored.
  [[nodiscard]] const std::map<std::string, Saved>& saved() const noexcept { return saved_; }
  /// The highest steps that have had a checkpoint, deleted or not, without archived ones.
  [[nodiscard]] const std::set<std::int64_t>& saving_steps() const noexcept { return saving_steps_; }

 private:
  void add_note(const std::string& kind, const std::string& text, const ValueRow& value, const Source& source);
  void add_filed_notes(std::int64_t until, const Source& source);
  void add_checkpoint_note(const pb::CheckpointNote& note, const Source& source);
  void delete_checkpoint(const std::string& path);
  void set_size(const CheckpointWorkload& measured);
  void forget_a_file_list();
  void flush_validation(const Source& source);
  [[nodiscard]] State state_of(const pb::State& state, RunState status) const noexcept;

  Keeps keeps_ = Keeps::what_a_trial_shows;
  Trial trial_{.hparams = Json::object()};
  TrialFold ranking_;
  /// Checkpoints that have not been deleted, by path, and those paths by uuid.
  std::map<std::string, Saved> saved_;
  std::map<std::string, std::string> paths_;
  std::set<std::int64_t> saving_steps_;
  /// The keys of the checkpoints that list their files.
  std::vector<std::uint64_t> listing_files_;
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
    std::vector<pb::CheckpointNote> filed_notes;
    std::size_t filed_notes_taken = 0;
    bool canceled = false;
    std::int64_t paused_ns = 0;
  } writer_;
};

}  // namespace stepwatch::detail
