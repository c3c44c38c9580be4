#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "os/thread.hpp"
#include "ring/ring_file.hpp"
#include "runtime/live_view.hpp"
#include "runtime/log_file.hpp"
#include "runtime/thinner.hpp"

namespace stepwatch::detail {

/// Moves the rings into the log, a commit at a time:
///   1. store the state that the commit will reach in the ring file,
///   2. append the commit, which ends with that state,
///   3. mark the commit as over, and only then free its room in the rings.
/// A kill at any point leaves a state that matches the log, with every later record still in the rings.
class Writer {
 public:
  /// The positions up to which a lane's rings are free.
  struct Tails {
    std::atomic<std::uint64_t> main{0};
    std::atomic<std::uint64_t> detail{0};
  };

  Writer(const pb::Header& header, RingFile& ring, LiveView& view, LogFile& log, Thinner& thinner, Warnings& warnings);

  /// The writer thread's work. Returns after the commit that ends a closed run.
  void run();

  void wake() noexcept { wake_.raise(); }
  [[nodiscard]] const Tails& tails(std::size_t lane) const noexcept { return tails_[lane]; }
  /// Whether it has tried to make the log's first file.
  [[nodiscard]] bool has_started() const noexcept { return has_started_; }
  void await_first_commit(const os::Deadline& deadline) const {
    os::poll_until(deadline, [&] { return commits_over_ != 0; });
  }
  /// True once the log holds what the rings and the inbox hold now. False at once on the writer's own thread.
  bool flush(const os::Deadline& deadline);
  /// Whether the log has the checkpoint note of this number.
  [[nodiscard]] bool has_stored(std::uint64_t note) const noexcept {
    return note <= last_note_over_ && note > last_failed_note_;
  }
  /// Reports a fault, and returns true, if an append has been under way for this long.
  bool check_for_stall(std::chrono::nanoseconds limit);

 private:
  void commit();
  void warn_of_misuse();
  Commit encode(std::uint64_t number);
  [[nodiscard]] Commit preamble(std::uint64_t number) const;

  const pb::Header& first_header_;
  /// The same, with this thread's id.
  pb::Header header_;
  RingFile& ring_;
  LiveView& view_;
  LogFile& log_;
  Thinner& thinner_;
  Warnings& warnings_;
  os::Signal wake_;
  LiveView::Batch batch_;
  std::array<Tails, max_lanes> tails_;
  std::atomic<std::uint64_t> commits_begun_{0};
  std::atomic<std::uint64_t> commits_over_{0};
  std::atomic<std::uint64_t> last_failed_commit_{0};
  std::atomic<std::uint64_t> last_note_over_{0};
  std::atomic<std::uint64_t> last_failed_note_{0};
  std::atomic<std::uintptr_t> own_thread_{0};
  std::atomic<bool> has_started_{false};
  /// Until the rings are drained again.
  std::atomic<bool> has_stalled_{false};
  /// On the monotonic clock; 0 between appends.
  std::atomic<std::int64_t> appending_since_{0};
};

}  // namespace stepwatch::detail
