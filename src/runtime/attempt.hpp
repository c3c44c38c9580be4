#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "runtime/history.hpp"
#include "runtime/ring_recorder.hpp"
#include "stepwatch/status.hpp"

namespace stepwatch::detail {

/// All the state of one `Run`, and its three background threads: the writer, the sampler, whose probes may
/// hang, and the keeper, whose syncs may. Each thread holds a reference, so `close` can leave one behind.
///
/// What a `Run` calls is virtual, so that it reaches the library copy that made this object.
class Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(std::string folder, Options options);
  virtual ~Attempt() = default;

  void start();
  [[nodiscard]] Recorder& recorder() noexcept { return recorder_; }

  virtual bool flush() noexcept;
  virtual void close(Outcome outcome, std::string_view reason) noexcept;
  /// The `Run` is going away: closes, and frees this object once no guard refers to it.
  virtual void release() noexcept;
  [[nodiscard]] virtual Status status();
  /// Null in a forked child, where another thread may have held its lock.
  [[nodiscard]] virtual LiveView* view() noexcept;
  [[nodiscard]] virtual StepStats step_stats(std::int64_t step);

  /// In a forked child: the rings, files and threads are the parent's.
  void become_inert() noexcept;
  [[nodiscard]] bool can_be_freed() const noexcept { return released_ && !forked_ && !recorder_.has_guards(); }

 private:
  void run_sampler();
  void run_keeper();
  void warn_of_starting_over(const History& history);

  const std::string folder_;
  const Options options_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  RunClock clock_;
  pb::Header header_;
  Warnings warnings_;
  LogFile log_;
  RingFile ring_;
  LiveView view_;
  Thinner thinner_;
  Writer writer_;
  os::Signal wake_sampler_;
  os::Signal wake_keeper_;
  RingRecorder recorder_;

  std::atomic<bool> history_is_read_{false};
  std::atomic<bool> closing_{false};
  std::atomic<bool> closed_{false};
  std::atomic<bool> released_{false};
  bool forked_ = false;
  os::BackgroundThread writer_thread_;
  os::BackgroundThread sampler_thread_;
  os::BackgroundThread keeper_thread_;
};

}  // namespace stepwatch::detail
