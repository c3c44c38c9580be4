#include "runtime/attempt.hpp"

#include <algorithm>
#include <cerrno>

#include "log/notes.hpp"
#include "runtime/launcher.hpp"
#include "runtime/progress_line.hpp"
#include "runtime/queue_timer.hpp"
#include "sinks/sinks.hpp"

namespace stepwatch::detail {
namespace {

using namespace std::chrono_literals;

pb::Header make_header(const Options& options) {
  const std::int64_t unix_ns = os::unix_ns();
  const std::int64_t boot_ns = os::boot_ns();
  const Launch launch = find_launch(options);
  const auto slots = launch.world_size == 1 ? 1 : launch.local_size;
  const os::ProcessIdentity process = os::this_process();
  return {.writer_id = os::random_id(),
          .rank = launch.rank,
          .world_size = launch.world_size,
          .start_unix_ns = unix_ns,
          .start_boot_ns = boot_ns,
          .process = process,
          .launch = launch.id,
          .total_steps = options.total_steps,
          .loss_metric = options.loss_metric,
          .lanes = options.devices,
          .searcher_metric = options.searcher.metric,
          .larger_is_better = !options.searcher.smaller_is_better,
          .trial_id = options.trial_id,
          .experiment_id = options.experiment_id,
          .rendezvous = {{launch.address.empty() ? process.host : launch.address},
                         launch.rank,
                         slots ? std::vector{*slots} : std::vector<int>{}},
          .peak_flops = options.peak_flops};
}

}  // namespace

Attempt::Attempt(std::string folder, Options options)
    : folder_(std::move(folder)),
      options_(std::move(options)),
      header_(make_header(options_)),
      warnings_(options_.on_warning),
      log_(folder_, {header_.rank, header_.writer_id}, warnings_),
      ring_(folder_, log_.name(), options_.ring_place, start_deadline_),
      inbox_(clock_),
      view_(header_, ring_, clock_, inbox_, warnings_),
      kept_(log_),
      thinner_(options_.detail_bytes),
      writer_(header_, ring_, view_, log_, thinner_, warnings_),
      keeper_(header_, options_, log_, view_, thinner_, writer_, warnings_),
      recorder_(ring_, writer_, clock_, warnings_, options_, keeper_.wake()),
      sampler_(options_, view_, warnings_) {
  header_.ring_place = ring_.place();
}

void Attempt::start(const std::vector<std::string>& first_warnings) {
  recorder_.open(shared_from_this());
  // The time that set-up took is enough to measure the counter's rate for a kill in the first moments.
  ring_.store_state(0, {.clock = clock_.anchor(), .checkpoint_notes = 0, .failed_commits = 0});
  ring_.store_header(header_);
  for (std::size_t index = 0; index < first_warnings.size(); ++index)
    warnings_.warn({Warnings::Topic::environment, index}, first_warnings[index]);
  try {
    start_threads();
  } catch (const std::system_error& error) {
    warnings_.fault({Warnings::Topic::thread}, std::string("cannot start a thread: ") + error.what());
  }
}

void Attempt::start_threads() {
  const auto self = shared_from_this();
  writer_thread_.start("write", [self] { self->writer_.run(); });
  // The writer makes the files, since a frozen disk blocks every call. A reader that can't reach the ring knows
  // nothing of this attempt before its first commit.
  if (os::poll_until(start_deadline_, [&] { return writer_.has_started(); })) {
    writer_.await_first_commit(os::Deadline(std::min<std::chrono::nanoseconds>(start_deadline_.left(), 250ms)));
  } else {
    writer_.check_for_stall(std::max<std::chrono::milliseconds>(options_.deadline / 2, 100ms));
  }
  sampler_thread_.start("probe", [self] { self->run_sampler(); });
  finder_thread_.start("find", [self] {
    if (self->sampler_.discover()) self->wake_sampler_.raise();
    self->has_searched_ = true;
  });
  keeper_thread_.start("keep", [self] { self->keeper_.run(self->recorder_); });
  tidier_thread_.start("tidy", [self] { self->keeper_.tidy_up(); });
  if (options_.sync_interval > 0ms) syncer_thread_.start("sync", [self] { self->run_syncer(); });
  add_own_sinks();
  steward_thread_.start("close", [self] { self->run_steward(); });
  has_steward_ = true;
  // Until these are done, hwloc and the loader have descriptors open that a closefrom would hand to the program.
  // And a program that keeps dying at once would fill shared memory with its rings.
  os::poll_until(os::Deadline(std::min<std::chrono::nanoseconds>(start_deadline_.left(), 250ms)),
                 [&] { return has_sampled_ && has_searched_ && keeper_.has_saved_rings(); });
}

void Attempt::add_own_sinks() {
  if (options_.progress && header_.rank == 0) {
    const auto line = std::make_shared<ProgressLine>();
    add_sink(line, {"the progress line", line->interval(), false});
  }
  if (!options_.tensorboard.empty()) add_sink(make_tensorboard_sink(options_.tensorboard), {"the TensorBoard output"});
  if (!options_.prometheus.empty())
    add_sink(make_prometheus_sink(options_.prometheus, folder_), {"the Prometheus output"});
}

void Attempt::add_sink(std::shared_ptr<Sink> sink, SinkRunner::Settings settings) {
  if (is_forked()) return;
  const std::lock_guard lock(sinks_mutex_);
  if (closer_ != 0) return;
  if (sinks_.size() >= 16) throw Error("a run takes at most 16 sinks");
  settings.number = sinks_.size();
  sinks_.push_back(std::make_unique<SinkRunner>(std::move(sink), std::move(settings), log_, view_, kept_, warnings_));
  sinks_.back()->start(shared_from_this());
}

std::shared_ptr<QueueRecorder> Attempt::add_timer(std::unique_ptr<DeviceQueue> queue, DeviceTimerOptions options) {
  if (!recorder_.is_open()) return nullptr;
  auto timer = recorder_.timers().add([&](std::uint32_t number) {
    return std::make_shared<QueueTimer>(shared_from_this(), recorder_, warnings_, options_.deadline, std::move(queue),
                                        options.phases, number);
  });
  if (options.phases) recorder_.leave_inline_phases();
  return timer;
}

void Attempt::run_sampler() {
  for (bool last = false; !last;) {
    last = last_sample_due_;
    const os::Deadline next(options_.sample_interval > 0ms ? options_.sample_interval : 24h * 365);
    sampler_.sample(recorder_);
    has_sampled_ = true;
    if (last) break;
    // The first seconds get more readings of memory, so that a short run shows a trend too.
    const auto early_pause = [&] { return std::max<std::chrono::nanoseconds>(125ms, clock_.now() / 8 * 1ns); };
    bool woken = false;
    while (!woken && options_.sample_interval > 0ms && early_pause() < 1s && early_pause() * 3 / 2 < next.left()) {
      woken = wake_sampler_.wait(os::Deadline(early_pause()));
      if (!woken) sampler_.sample_resident_memory(recorder_);
    }
    if (!woken) wake_sampler_.wait(next);
  }
}

void Attempt::run_syncer() {
  for (bool last = false; !last;) {
    wake_syncer_.wait(os::Deadline(options_.sync_interval));
    last = last_sync_due_;
    const std::uint64_t asked = syncs_asked_;
    log_.sync();
    syncs_done_ = asked;
  }
}

void Attempt::add_note(std::string_view kind, std::int64_t step, std::string_view text) {
  recorder_.report(ValueRole::note, "", step, kind, {ValueType::text, 0, text});
}

bool Attempt::add_checkpoint_note(std::int64_t step, std::string_view path, bool deleted) noexcept try {
  if (!recorder_.is_open()) return false;
  if (path.size() > max_text_bytes) {
    recorder_.refuse(CallKind::other, Drop::long_text);
    return false;
  }
  const os::Deadline deadline(options_.deadline);
  // Whatever the path held before is gone all the same.
  const bool is_abandoned = !deleted && !recorder_.admit_checkpoint(step);
  const std::uint64_t number =
      inbox_.add_checkpoint(step, note::stored_path(path, log_.folder()), deleted || is_abandoned);
  if (!deleted) keeper_.ask_for_round();
  // With the steps before it, so that a curve has no hole after a restart on another host.
  await_writer(deadline);
  if (!writer_.has_stored(number)) return false;
  if (options_.sync_interval == 0ms) return true;
  const std::uint64_t sync = ++syncs_asked_;
  wake_syncer_.raise();
  // The caller is about to overwrite the file, and the host may be lost then.
  if (deleted)
    os::poll_until(os::Deadline(std::min<std::chrono::nanoseconds>(deadline.left(), 1s)),
                   [&] { return syncs_done_ >= sync; });
  return true;
} catch (const std::exception&) {
  recorder_.refuse(CallKind::other);
  return false;
}

void Attempt::cancel(std::string_view reason) noexcept {
  if (!recorder_.is_open()) return;
  const int callers_errno = errno;
  inbox_.cancel(recorder_.current_step(), reason);
  writer_.wake();
  errno = callers_errno;
}

std::optional<Checkpoint> Attempt::find_checkpoint(Lookup lookup) {
  // In a forked child, another thread may have held the log's lock.
  if (is_forked()) return detail::find_checkpoint(folder_, header_.rank, lookup).checkpoint;
  flush();
  auto found = detail::find_checkpoint(log_.folder(), header_.rank, lookup);
  if (found.checkpoint) recorder_.found_checkpoint();
  if (!found.warning.empty())
    warnings_.warn({Warnings::Topic::shards, static_cast<std::uint64_t>(lookup)}, found.warning);
  return std::move(found.checkpoint);
}

bool Attempt::await_writer(const os::Deadline& deadline) {
  if (writer_.check_for_stall(std::max<std::chrono::milliseconds>(options_.deadline, 100ms))) return false;
  if (writer_.flush(deadline)) return true;
  writer_.check_for_stall(options_.deadline / 2);
  return false;
}

bool Attempt::flush() noexcept try {
  return !is_forked() && await_writer(os::Deadline(options_.deadline)) && !log_.has_lost_records();
} catch (const std::exception&) {
  return false;
}

Status Attempt::status() {
  if (is_forked()) return {};
  writer_.check_for_stall(std::max<std::chrono::milliseconds>(options_.deadline, 1s));
  return {recorder_.is_open(), warnings_.first_fault(), view_.dropped(), ring_.place()};
}

LiveView* Attempt::view() noexcept { return is_forked() ? nullptr : &view_; }

Summary Attempt::summary() {
  keeper_.await();
  Summary summary = view_.summary();
  if (!view_.has_rolled_back()) return summary;
  const bool is_logged = await_writer(os::Deadline(options_.deadline));
  if (!kept_.correct(summary) || !is_logged)
    summary.warnings.emplace_back(
        "The log is behind, so metrics and the trial may include steps that were rolled back.");
  return summary;
}

StepStats Attempt::step_stats(std::int64_t step) {
  if (is_forked()) return {};
  if (auto recent = view_.step_stats(step)) return std::move(*recent);
  return flush() ? read_own_step(log_.folder(), header_, step) : StepStats{};
}

}  // namespace stepwatch::detail
