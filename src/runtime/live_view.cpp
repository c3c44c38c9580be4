#include "runtime/live_view.hpp"

#include "fold/step_stats_fold.hpp"
#include "fold/summary_builder.hpp"
#include "log/notes.hpp"
#include "ring/cursor.hpp"

namespace stepwatch::detail {
namespace {

/// A state holds each thread's innermost open spans up to this many.
constexpr std::size_t max_stored_depth = 1024;

constexpr std::size_t max_recent_steps = 1024;

/// While the disk is stalled.
constexpr std::size_t max_pending_samples = 32768;

constexpr std::size_t repeated_rollbacks = 16;

}  // namespace

LiveView::LiveView(const pb::Header& header, RingFile& ring, RunClock& clock, NoteInbox& inbox, Warnings& warnings)
    : header_(header), ring_(ring), clock_(clock), inbox_(inbox), warnings_(warnings) {
  fold_.trial.set_searcher(header);
}

bool LiveView::drain_once(const std::vector<LaneHeads>& heads, bool closed) {
  if (state_.ending) return false;
  const RingHeader& ring = ring_.header();
  name_bytes_read_ = ring.read_names(name_bytes_read_, names_);
  state_.clock = clock_.anchor();
  state_.refused = ring.refused();
  const std::uint64_t discarded_spans = state_.discarded.spans;
  const auto [more, damaged] = drain(heads, state_.clock.time, state_, drained_);
  state_.discarded.other += damaged;
  if (damaged != 0) warnings_.note(Drop::garbled_ring);
  if (damaged == 0 && state_.discarded.spans != discarded_spans) warnings_.note(Drop::too_many_open_spans);
  inbox_.take(drained_, pending_notes_);
  if (!pending_notes_.empty()) state_.checkpoint_notes = pending_notes_.back().number;
  fold_.add(source(), drained_);
  recent_.add(drained_);
  for (const StepRow& step : drained_.steps) recent_steps_.push_back(step.number);
  while (recent_steps_.size() > max_recent_steps) recent_steps_.pop_front();
  pending_.take(drained_);
  if (more) return true;
  state_.time = std::max(
      state_.time, closed ? time_of(state_.clock, ring.control.close_ticks, state_.clock.time) : state_.clock.time);
  if (closed) state_.ending = ring.ending();
  return false;
}

void LiveView::drain_all(std::uint64_t peak_memory) {
  if (!state_.ending) state_.peak_memory = std::max(state_.peak_memory, peak_memory);
  const bool closed = ring_.header().ending().has_value();
  const auto heads = read_heads(ring_.lanes());
  while (drain_once(heads, closed)) {
  }
}

void LiveView::take_batch(Batch& batch) {
  // Reading it costs more than a batch of a flood can spare, and a high-water mark can wait.
  const bool closed = ring_.header().ending().has_value();
  const std::uint64_t peak = batch.more && !closed ? 0 : writers_peak_.read();
  batch.events.clear();
  const std::lock_guard lock(mutex_);
  if (!state_.ending) state_.peak_memory = std::max(state_.peak_memory, peak);
  std::swap(drained_, batch.events);  // One set of buffers goes round, which keeps a flood's memory small.
  batch.more = drain_once(read_heads(ring_.lanes()), closed);
  batch.events.take(pending_);
  batch.checkpoint_notes = std::exchange(pending_notes_, {});
  batch.new_names = names_from(std::exchange(names_taken_, names_.names.size()));
  batch.new_devices = std::exchange(devices_changed_, false) ? std::optional(pb::Devices{devices_}) : std::nullopt;
  batch.state = state_;
  for (pb::LaneState& lane : batch.state.lanes) {
    if (lane.spans.size() > max_stored_depth) lane.spans.erase(lane.spans.begin(), lane.spans.end() - max_stored_depth);
  }
}

void LiveView::count_failure(const Dropped& calls) {
  const std::lock_guard lock(mutex_);
  state_.discarded += calls;
  ++*state_.failed_commits;
}

void LiveView::forget_rollbacks_until(std::int64_t time) {
  const std::lock_guard lock(mutex_);
  auto& rollbacks = state_.timeline.rollbacks;
  if (rollbacks.size() <= repeated_rollbacks) return;
  const auto kept =
      std::ranges::upper_bound(rollbacks.begin(), rollbacks.end() - repeated_rollbacks, time, {}, &pb::Rollback::time);
  rollbacks.erase(rollbacks.begin(), kept);
  state_.timeline.has_more_rollbacks = true;
}

bool LiveView::has_rolled_back() {
  const std::lock_guard lock(mutex_);
  drain_all(0);
  return !state_.timeline.rollbacks.empty();
}

void LiveView::set_devices(std::vector<DeviceInfo> devices) {
  const std::lock_guard lock(mutex_);
  for (const DeviceInfo& info : unprobed_) {
    if (std::ranges::count(devices, info.device, &DeviceInfo::device) == 0) devices.push_back(info);
  }
  devices_changed_ = devices_changed_ || devices != devices_;
  devices_ = std::move(devices);
}

void LiveView::explain_absence(Device device, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  unprobed_.push_back({.device = device, .absent = {{"probe", reason}, {"peak_flops", reason}}});
}

void LiveView::add_samples(const std::vector<SampleRow>& rows, Device device, const pb::DeviceUse& use) {
  const std::lock_guard lock(mutex_);
  if (!is_default(use)) state_.use[pb::device_code(device)] = use;
  if (pending_.samples.size() < max_pending_samples)
    pending_.samples.insert(pending_.samples.end(), rows.begin(), rows.end());
}

pb::Names LiveView::names_from(std::size_t first_id) const {
  pb::Names names{.first_id = static_cast<std::uint32_t>(first_id)};
  for (std::size_t id = first_id; id < names_.names.size(); ++id)
    names.names.push_back(names_[static_cast<NameId>(id)]);
  return names;
}

pb::Names LiveView::all_names() const {
  const std::lock_guard lock(mutex_);
  return names_from(0);
}

pb::Devices LiveView::devices() const {
  const std::lock_guard lock(mutex_);
  return {devices_};
}

std::uint64_t LiveView::dropped() const {
  const std::lock_guard lock(mutex_);
  return ring_.header().refused().total() + state_.discarded.total();
}

WorkFold LiveView::work() {
  const std::uint64_t peak = os::peak_memory();
  const std::lock_guard lock(mutex_);
  drain_all(peak);
  WorkFold work = fold_.work;
  work.finish(source(), state_, devices_);
  return work;
}

Summary LiveView::summary() {
  const std::uint64_t peak = os::peak_memory();
  const std::lock_guard lock(mutex_);
  drain_all(peak);
  RankFold fold = fold_;
  const RunState status = status_of(state_, RunState::running);
  fold.finish(source(), state_, devices_, attempt(), status);
  SummaryBuilder builder;
  builder.add_worker(source(), state_, devices_, attempt(), status, fold.work);
  if (const auto& back = state_.timeline.step_back) builder.warn(step_back_warning(*back));
  Summary summary = builder.finish(status, header_, devices_, fold);
  summary.counts.thinned = thinned_;
  return summary;
}

std::optional<StepStats> LiveView::step_stats(std::int64_t step) {
  const std::lock_guard lock(mutex_);
  drain_all(0);
  // A step that is not among the ended ones is open, yet to come, or too old.
  const auto found = std::find(recent_steps_.rbegin(), recent_steps_.rend() - 1, step);
  const bool has_ended = found != recent_steps_.rend() - 1;
  if (!has_ended && step <= recent_steps_.front()) return std::nullopt;
  const bool is_open = state_.timeline.step && state_.timeline.step->number == step;
  auto rows = recent_.rows(steps_meaning(step, is_open ? recent_steps_.back() : has_ended ? *std::next(found) : step));
  if (rows) Archive{.rollbacks = state_.timeline.rollbacks}.remove_from(*rows);
  return rows ? std::optional(make_step_stats(source(), *rows)) : std::nullopt;
}

std::vector<Checkpoint> LiveView::unmeasured_checkpoints() {
  const std::lock_guard lock(mutex_);
  drain_all(0);
  return fold_.trial.unmeasured();
}

void LiveView::add_checkpoint_size(std::string text) {
  const std::lock_guard lock(mutex_);
  Events events;
  note::add(note::Direct::measured, 0, state_.time, std::move(text), events);
  fold_.trial.add(source(), events);
  pending_.take(events);
}

std::optional<Events> LiveView::recall(std::int64_t step) const {
  const std::lock_guard lock(mutex_);
  auto rows = recent_.rows({step, step});
  if (rows) Archive{.rollbacks = state_.timeline.rollbacks}.remove_from(*rows);
  return rows;
}

}  // namespace stepwatch::detail
