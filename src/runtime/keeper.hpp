#pragma once

#include <atomic>

#include "runtime/history.hpp"
#include "runtime/ring_recorder.hpp"

namespace stepwatch::detail {

/// An attempt's work on files other than its own: earlier attempts', checkpoints, and rings that were left behind.
class Keeper {
 public:
  Keeper(const pb::Header& header, const Options& options, const LogFile& log, LiveView& view, Thinner& thinner,
         Writer& writer, Warnings& warnings)
      : header_(header),
        options_(options),
        log_(log),
        view_(view),
        thinner_(thinner),
        writer_(writer),
        warnings_(warnings) {}

  /// Learns the attempt's number, measures its checkpoints and watches the writer, until `stop`.
  void run(const RingRecorder& recorder);
  /// Saves left rings and measures earlier attempts' checkpoints. That may take long, so it needs its own thread.
  void tidy_up();
  [[nodiscard]] bool has_saved_rings() const noexcept { return has_saved_rings_; }

  [[nodiscard]] os::Signal& wake() noexcept { return wake_; }
  void ask_for_round() noexcept;
  /// Gives `run` a moment to learn the attempt's number and the latest checkpoints' sizes.
  void await() noexcept;
  /// Asks for the last round.
  void stop() noexcept;

 private:
  History find_place();
  void warn_of_starting_over(const History& history);
  void measure(const std::vector<Checkpoint>& checkpoints);

  const pb::Header& header_;
  const Options& options_;
  const LogFile& log_;
  LiveView& view_;
  Thinner& thinner_;
  Writer& writer_;
  Warnings& warnings_;
  os::Signal wake_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> has_saved_rings_{false};
  std::atomic<bool> is_provisional_{false};
  std::atomic<int> queries_{0};
  /// Its jobs, of which finding the attempt's place is the first: asked for, done, and given up on.
  std::atomic<std::uint64_t> jobs_{1};
  std::atomic<std::uint64_t> jobs_done_{0};
  std::atomic<std::uint64_t> jobs_awaited_{0};
};

}  // namespace stepwatch::detail
