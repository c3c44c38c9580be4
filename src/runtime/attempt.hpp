#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "fold/checkpoint_lookup.hpp"
#include "runtime/device_sampler.hpp"
#include "runtime/keeper.hpp"
#include "runtime/ring_recorder.hpp"
#include "runtime/sink_runner.hpp"
#include "stepwatch/device_timer.hpp"
#include "stepwatch/status.hpp"

namespace stepwatch::detail {

/// All the state of one `Run`, and its background threads, one for each thing that can hang: the writer, the
/// syncer, the finder and the sampler of probes, the keeper's two, each sink, and the steward, which closes.
/// Each thread holds a reference, so `close` can leave one behind.
///
/// What a `Run` calls is virtual, so that it reaches the library copy that made this object.
class Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(std::string folder, Options options);
  virtual ~Attempt() = default;

  void start(const std::vector<std::string>& first_warnings);
  [[nodiscard]] RingRecorder& recorder() noexcept { return recorder_; }

  virtual bool flush() noexcept;
  virtual void close(Outcome outcome, std::string_view reason) noexcept;
  /// The `Run` is going away: closes, and frees this object once no guard refers to it.
  virtual void release() noexcept;
  virtual void cancel(std::string_view reason) noexcept;
  [[nodiscard]] virtual Status status();
  /// Null in a forked child, where another thread may have held its lock.
  [[nodiscard]] virtual LiveView* view() noexcept;
  [[nodiscard]] virtual Summary summary();
  [[nodiscard]] virtual StepStats step_stats(std::int64_t step);
  virtual void add_note(std::string_view kind, std::int64_t step, std::string_view text);
  /// True once it is stored.
  virtual bool add_checkpoint_note(std::int64_t step, std::string_view path, bool deleted) noexcept;
  [[nodiscard]] virtual std::optional<Checkpoint> find_checkpoint(Lookup lookup);
  virtual void add_sink(std::shared_ptr<Sink> sink, SinkRunner::Settings settings);
  /// Null once the run is closed.
  [[nodiscard]] virtual std::shared_ptr<QueueRecorder> add_timer(std::unique_ptr<DeviceQueue> queue,
                                                                 DeviceTimerOptions options);

  /// Takes no lock and no memory, because `exit` may have been called in a signal handler.
  void close_at_exit() noexcept;
  void become_inert() noexcept { recorder_.become_inert(); }
  [[nodiscard]] bool can_be_freed() const noexcept { return released_ && !is_forked() && !recorder_.has_guards(); }

 private:
  [[nodiscard]] bool is_forked() const noexcept { return recorder_.is_forked(); }
  void start_threads();
  void add_own_sinks();
  void run_sampler();
  void run_syncer();
  /// Gives up at once if the disk has already stalled for that long.
  bool await_writer(const os::Deadline& deadline);

  // Closing, in attempt_close.cpp.

  /// False unless this is the first close.
  bool claim_close(Outcome outcome, std::string_view reason) noexcept;
  void await_other_close() noexcept;
  void stop_recording() noexcept;
  void hand_over_close(std::chrono::nanoseconds patience) noexcept;
  void mark_ring_closed() noexcept;
  void run_steward();
  void wind_down() noexcept;
  /// False if it left one behind.
  bool finish_threads();

  const std::string folder_;
  const Options options_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  const os::Deadline start_deadline_{options_.deadline};
  RunClock clock_;
  pb::Header header_;
  Warnings warnings_;
  LogFile log_;
  RingFile ring_;
  NoteInbox inbox_;
  LiveView view_;
  KeptFigures kept_;
  Thinner thinner_;
  Writer writer_;
  Keeper keeper_;
  RingRecorder recorder_;
  DeviceSampler sampler_;

  os::Signal wake_sampler_;
  os::Signal wake_syncer_;
  os::Signal wake_steward_;
  std::atomic<std::uint64_t> syncs_asked_{0};
  std::atomic<std::uint64_t> syncs_done_{0};
  std::atomic<bool> has_sampled_{false};
  std::atomic<bool> has_searched_{false};
  std::atomic<bool> last_sample_due_{false};
  std::atomic<bool> last_sync_due_{false};

  /// The `thread_key` of the first to close, which sets the outcome and the ring's reason.
  std::atomic<std::uintptr_t> closer_{0};
  Outcome outcome_ = Outcome::completed;
  std::atomic<std::uint64_t> close_ticks_{0};
  std::atomic<bool> is_handed_over_{false};
  std::atomic<bool> is_marked_closed_{false};
  std::atomic<bool> is_wound_down_{false};
  std::atomic<bool> has_given_up_{false};
  std::atomic<bool> released_{false};
  bool has_steward_ = false;

  std::mutex sinks_mutex_;
  std::vector<std::unique_ptr<SinkRunner>> sinks_;
  os::BackgroundThread steward_thread_;
  os::BackgroundThread writer_thread_;
  os::BackgroundThread finder_thread_;
  os::BackgroundThread sampler_thread_;
  os::BackgroundThread syncer_thread_;
  os::BackgroundThread keeper_thread_;
  os::BackgroundThread tidier_thread_;
};

}  // namespace stepwatch::detail
