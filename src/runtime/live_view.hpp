#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "fold/rank_fold.hpp"
#include "ring/drain.hpp"
#include "ring/ring_file.hpp"
#include "runtime/note_inbox.hpp"
#include "runtime/recent_detail.hpp"
#include "runtime/run_clock.hpp"
#include "runtime/warnings.hpp"
#include "stepwatch/records/step_stats.hpp"

namespace stepwatch::detail {

/// Drains the rings into the folds, and keeps the events until the writer takes them. It does no I/O
/// under its lock, so the run can be queried while the disk is stalled.
class LiveView {
 public:
  /// What one commit stores.
  struct Batch {
    Events events;
    std::vector<pb::CheckpointNote> checkpoint_notes;
    pb::Names new_names;
    std::optional<pb::Devices> new_devices;
    pb::State state;
    /// The rings hold more.
    bool more = false;
  };

  LiveView(const pb::Header& header, RingFile& ring, RunClock& clock, NoteInbox& inbox, Warnings& warnings);

  /// Fills `batch`, reusing its memory. The state has an ending once a closed run is drained.
  void take_batch(Batch& batch);
  /// Counts a commit that failed, and the calls that it has lost.
  void count_failure(const Dropped& calls);
  /// The log has the rollbacks up to this time, so later states need not repeat them all.
  void forget_rollbacks_until(std::int64_t time);
  void set_devices(std::vector<DeviceInfo> devices);
  void count_thinned(std::uint64_t spans) noexcept { thinned_ = spans; }
  /// Lists a device that no probe reads, with the reason.
  void explain_absence(Device device, const std::string& reason);
  /// Samples pass through no ring. `use` is the device's total so far.
  void add_samples(const std::vector<SampleRow>& rows, Device device, const pb::DeviceUse& use);
  void set_attempt(int number) noexcept { attempt_ = number; }

  /// The folds can't take back what a rollback abandons. Includes every call that has returned.
  [[nodiscard]] bool has_rolled_back();
  [[nodiscard]] bool knows_attempt() const noexcept { return attempt_ != 0; }
  [[nodiscard]] int attempt() const noexcept { return std::max(attempt_.load(), 1); }
  [[nodiscard]] std::int64_t now() const noexcept { return clock_.now(); }
  [[nodiscard]] pb::Names all_names() const;
  [[nodiscard]] pb::Devices devices() const;
  [[nodiscard]] std::uint64_t dropped() const;

  /// These include every call that has returned.
  WorkFold work();
  Summary summary();
  /// Absent if memory no longer holds the whole step.
  std::optional<StepStats> step_stats(std::int64_t step);
  std::vector<Checkpoint> unmeasured_checkpoints();
  /// Adds a `checkpoint_size` note, without going through a ring.
  void add_checkpoint_size(std::string text);
  /// Of the rows drained so far.
  [[nodiscard]] std::optional<Events> recall(std::int64_t step) const;

 private:
  /// With the lock held. True if the rings hold more before `heads`.
  bool drain_once(const std::vector<LaneHeads>& heads, bool closed);
  void drain_all(std::uint64_t peak_memory);
  [[nodiscard]] pb::Names names_from(std::size_t first_id) const;
  [[nodiscard]] Source source() const { return {header_, names_}; }

  const pb::Header& header_;
  RingFile& ring_;
  RunClock& clock_;
  NoteInbox& inbox_;
  Warnings& warnings_;

  os::PeakMemory writers_peak_;
  std::atomic<int> attempt_{0};
  std::atomic<std::uint64_t> thinned_{0};

  mutable std::mutex mutex_;
  pb::State state_{.checkpoint_notes = 0, .failed_commits = 0};
  NameList names_;
  std::size_t name_bytes_read_ = 0;
  std::size_t names_taken_ = 0;
  std::vector<DeviceInfo> devices_;
  std::vector<DeviceInfo> unprobed_;
  bool devices_changed_ = false;
  Events drained_;
  Events pending_;
  std::vector<pb::CheckpointNote> pending_notes_;
  RecentDetail recent_;
  /// The numbers of the latest steps, in order.
  std::deque<std::int64_t> recent_steps_{0};
  RankFold fold_;
};

}  // namespace stepwatch::detail
