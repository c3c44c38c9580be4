// Closing an attempt. The caller may be a signal handler that has interrupted malloc or one of our locks, so it only
// stops the recording and waits, up to a deadline. The steward's thread does the rest.
#include <cstdlib>

#include "fold/summary_builder.hpp"
#include "runtime/attempt.hpp"
#include "runtime/registry.hpp"

namespace stepwatch::detail {
namespace {

using namespace std::chrono_literals;

/// How often a thread looks whether the program's own have all ended.
constexpr auto watch_interval = 1s;

/// The last commit should hold the probes' last readings and the checkpoints' sizes, but those get only part of the
/// time.
std::chrono::nanoseconds part_of(std::chrono::milliseconds deadline) {
  return std::min<std::chrono::nanoseconds>(deadline / 2, 1s);
}

/// The longest that the steward takes, with a margin for a busy machine.
std::chrono::nanoseconds patience_for(std::chrono::milliseconds deadline) {
  return deadline + part_of(deadline) / 2 + 200ms;
}

/// As the program's last thread would have, if ours had not kept the process alive.
void end_process() {
  static constinit std::atomic<bool> is_ending{false};
  if (!is_ending.exchange(true)) std::exit(0);
}

/// A thread that was left behind may never end.
void watch_for_programs_end() {
  static constinit std::atomic<bool> is_watching{false};
  if (is_watching.exchange(true)) return;
  os::BackgroundThread().start("watch", [] {
    while (!os::only_own_threads_are_left()) std::this_thread::sleep_for(watch_interval);
    end_process();
  });
}

}  // namespace

bool Attempt::claim_close(Outcome outcome, std::string_view reason) noexcept {
  if (std::uintptr_t nobody = 0; !closer_.compare_exchange_strong(nobody, thread_key())) return false;
  const auto cancelled = inbox_.cancel_reason();
  outcome_ = cancelled && outcome != Outcome::failed ? Outcome::stopped : outcome;
  auto& stored = ring_.header().control.reason;
  (reason.empty() ? cancelled.value_or("") : reason).copy(stored, sizeof stored - 1);
  return true;
}

void Attempt::await_other_close() noexcept {
  // A sink or a handler may be closing, and the process must not exit before that is stored.
  const bool is_interrupted = closer_ == thread_key() && !is_handed_over_;
  if (is_interrupted || os::OwnWork::is_under_way() || has_given_up_) return;
  has_given_up_ = !os::poll_until(os::Deadline(options_.deadline + patience_for(options_.deadline)),
                                  [&] { return is_wound_down_.load(); });
}

void Attempt::stop_recording() noexcept {
  recorder_.timers().finish(os::Deadline(options_.deadline));
  recorder_.close();
  close_ticks_ = clock_.ticks();
}

void Attempt::mark_ring_closed() noexcept {
  if (is_marked_closed_.exchange(true)) return;
  recorder_.close();
  RingHeader::Control& control = ring_.header().control;
  control.close_ticks = close_ticks_ != 0 ? close_ticks_.load() : clock_.ticks();
  control.closed.store(1 + static_cast<std::uint32_t>(outcome_), std::memory_order_release);
  writer_.wake();
}

void Attempt::hand_over_close(std::chrono::nanoseconds patience) noexcept {
  const os::Deadline deadline(patience);
  is_handed_over_ = true;
  wake_steward_.raise();
  if (!has_steward_) {
    wind_down();
  } else if (!writer_thread_.is(thread_key())) {  // Else its last commit is yet to come.
    has_given_up_ = !os::poll_until(deadline, [&] { return is_wound_down_.load(); });
  }
  mark_ring_closed();
  warnings_.silence(deadline);
}

void Attempt::close(Outcome outcome, std::string_view reason) noexcept {
  if (is_forked()) return;
  if (!claim_close(outcome, reason)) return await_other_close();
  stop_recording();  // A device's driver may expect the program's thread.
  hand_over_close(patience_for(options_.deadline));
  if (is_wound_down_) steward_thread_.finish(os::Deadline(100ms));
}

void Attempt::close_at_exit() noexcept {
  if (is_forked()) return;
  const auto reason = inbox_.cancel_reason().value_or("");
  if (!claim_close(Outcome::stopped, reason.empty() ? "the process exited with the run open" : reason))
    return await_other_close();
  const bool has_timers = recorder_.timers().has_had_any();
  hand_over_close(patience_for(options_.deadline) + (has_timers ? options_.deadline : 0ms));
}

void Attempt::release() noexcept {
  const bool unwinding = std::uncaught_exceptions() > exceptions_at_start_;
  close(unwinding ? Outcome::failed : Outcome::completed, unwinding ? "an exception left the run's scope" : "");
  released_ = true;
  free_released_attempts();
}

void Attempt::run_steward() {
  bool is_alone = false;
  while (!is_handed_over_ && !is_alone)
    is_alone = !wake_steward_.wait(os::Deadline(watch_interval)) && os::only_own_threads_are_left();
  if (is_alone) claim_close(Outcome::stopped, "the program's threads all ended with the run open");
  wind_down();
  if (is_alone) end_process();
}

void Attempt::wind_down() noexcept {
  if (recorder_.is_open()) stop_recording();
  try {
    if (!finish_threads()) watch_for_programs_end();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): out of memory or threads
  }
  mark_ring_closed();
  is_wound_down_ = true;
}

bool Attempt::finish_threads() {
  const os::Deadline deadline(options_.deadline);
  const std::chrono::nanoseconds part = part_of(options_.deadline);
  const os::Deadline soon(part);
  bool has_finished_all = true;
  const auto finish = [&](os::BackgroundThread& thread, const os::Deadline& by) {
    const bool is_waiting_for_this = thread.is(closer_) && &thread != &writer_thread_;
    const bool finished = is_waiting_for_this || thread.finish(by);
    has_finished_all = has_finished_all && finished;
    return finished;
  };
  keeper_.stop();
  const bool found = finish(finder_thread_, os::Deadline(part / 2));
  last_sample_due_ = true;
  wake_sampler_.raise();
  const bool sampled = finish(sampler_thread_, soon);
  finish(keeper_thread_, soon);
  finish(tidier_thread_, soon);
  mark_ring_closed();
  const bool written = finish(writer_thread_, deadline);
  last_sync_due_ = true;
  wake_syncer_.raise();
  if (!written)
    warnings_.fault({Warnings::Topic::stall}, "a write to the log stalled, and close gave up waiting for it");
  warnings_.warn_of_drops(!written);
  if (!found) warnings_.fault({Warnings::Topic::late_probe, 0}, "the search for accelerators did not end in time");
  if (!sampled) warnings_.fault({Warnings::Topic::late_probe, 1}, "a probe did not answer in time");
  if (const auto mfu = view_.work().mfu().value; mfu > 1) warnings_.warn({Warnings::Topic::mfu}, mfu_warning(*mfu));

  {
    const std::lock_guard lock(sinks_mutex_);  // No sink is added after this.
    for (const auto& sink : sinks_) sink->stop();
  }
  const os::Deadline for_sinks(std::max(deadline.left(), part / 2));
  for (const auto& sink : sinks_) has_finished_all &= sink->thread().is(closer_) || sink->finish(for_sinks);
  finish(syncer_thread_, deadline);
  return warnings_.messenger().await(os::Deadline(100ms)) && has_finished_all;
}

}  // namespace stepwatch::detail
