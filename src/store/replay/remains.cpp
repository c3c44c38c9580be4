#include "store/replay/remains.hpp"

#include <algorithm>

#include "os/clock.hpp"
#include "os/paths.hpp"
#include "stepwatch/codec/wire.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

namespace {

/// A writer on another host that has been silent for this long has died.
constexpr std::int64_t heartbeat_timeout_ns = 60'000'000'000;

/// Whether this commit is further past the log than failed appends account for.
bool is_ahead(const LogIndex& log, std::uint64_t commit, const pb::State& state) {
  const pb::State& logged = log.logged.state;
  const std::uint64_t ahead = commit - std::min(log.newest_commit, commit);
  return state.failed_commits ? ahead > *state.failed_commits - logged.failed_commits.value_or(0)
                              : ahead != 0 && encode_message(state.timeline) != encode_message(logged.timeline) &&
                                    state.discarded.total() == logged.discarded.total();
}

RingMismatch mismatch_of(bool is_older, bool is_newer) noexcept {
  return is_older ? RingMismatch::older : is_newer ? RingMismatch::newer : RingMismatch::none;
}

}  // namespace

Remains Remains::read(const LogIndex& log) {
  // In this order, because another run may be turning one into the next.
  const std::string places[] = {os::shared_memory_folder, log.folder};
  for (const std::string& place : places) {
    if (auto ring = DeadRing::read(log.name.ring_path(place))) return {.ring = std::move(ring)};
  }
  for (const std::string& place : places) {
    if (auto tail = Tail::read(log.name.last_tail_path(place))) return {.last_tail = std::move(tail)};
  }
  return {};
}

Liveness judge_liveness(const pb::Header& header, const pb::State& latest, const Remains& remains) {
  const auto& [ring, last_tail] = remains;
  // A process outlives its run, and a run that closed has removed its ring or marked it.
  if (last_tail || (ring ? ring->ring().ending().has_value() : header.ring_place == RingPlace::folder)) return {};
  const auto by_process = os::is_alive(header.process);
  const auto by_lock = ring && os::is_of_this_boot(header.process) ? ring->is_in_use() : std::nullopt;
  if (by_process || by_lock) return {by_process.value_or(true) && by_lock.value_or(true), true};
  return {!latest.signal &&
          os::unix_ns() - std::max(latest.clock.unix_ns, header.start_unix_ns) < heartbeat_timeout_ns};
}

Recovery recover(const LogIndex& log, Remains remains) {
  const CommittedState& logged = log.logged;
  std::optional<Tail> written = Tail::read(log.name.tail_path(log.folder));
  std::optional<Tail> tail = std::move(remains.last_tail);
  RingMismatch mismatch = RingMismatch::none;
  if (const auto& ring = remains.ring) {
    CommittedState base = logged;
    if (auto stored = ring->state(logged.commit); stored && stored->commit >= base.commit) base = std::move(*stored);
    mismatch = mismatch_of(ring->is_older_than(logged), is_ahead(log, base.commit, base.state));
    if (mismatch == RingMismatch::none) tail = ring->recover(std::move(base), written);
  } else if (tail) {
    tail->complete_from(written);
    mismatch = mismatch_of(tail->commit + 1 < logged.commit || is_behind(tail->state, logged.state),
                           is_ahead(log, tail->commit, tail->state));
  }
  if (!tail || mismatch != RingMismatch::none) {
    tail = std::move(written);
    if (tail && (tail->commit < logged.commit || is_ahead(log, tail->commit, tail->state))) tail.reset();
  }
  // Only the one commit that was under way can be made again.
  if (tail && log.newest_commit > tail->commit + 1) tail.reset();
  return {std::move(tail), mismatch};
}

void adopt_unfinished_commit(const LogIndex& log, pb::State& state) {
  if (log.newest_commit <= log.logged.commit || log.has_skipped) return;
  pb::TimelineState& open = state.timeline;
  const auto pass = [&](const Events& events) {
    if (!events.epochs.empty()) open.epoch.reset();
    for (const StepRow& step : events.steps) {
      open.first_step = open.first_step.value_or(step.number);
      open.last_step = step.number;
      open.step.reset();
      open.late.reset();
      open.phase.reset();
      open.activities.clear();
      open.paused = open.dropping_steps = false;
      state.lanes.clear();
    }
    if (events.slices.empty()) return;
    open.phase.reset();
    open.activities.clear();
    state.time = open.sliced_until = std::min(std::max(state.time, events.slices.back().end()), max_time);
  };
  Bookmark from_start;
  log.replay({log.logged.commit + 1, UINT64_MAX}, {.timeline = true}, pass, from_start);
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
