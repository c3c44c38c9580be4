#include "runtime/ring_recorder.hpp"

namespace stepwatch::detail {
namespace {

/// The main ring's headroom holds the ends of this many.
constexpr std::uint32_t max_open_activities = 16;

/// `SpanHandle::activity_parts`.
enum Part : std::uint32_t { in_main = 1, in_detail = 2 };

constexpr std::uint64_t activity_id(const ThreadLane& lane, std::uint32_t span_id) noexcept {
  return std::uint64_t{lane.index} << 32U | span_id;
}

}  // namespace

SpanHandle RingRecorder::push_span(ThreadLane* lane, std::optional<NameId> name, std::int64_t step) noexcept {
  const bool new_context = lane != nullptr && (lane->needs_context || lane->span_step != step);
  if (lane == nullptr || !name || !pool_.reserve_detail(*lane, new_context ? 4 : 2)) {
    if (new_context) lane->detail.limit = 0;  // The inline path must not get ahead of the context.
    refuse(CallKind::span);
    return {};
  }
  std::uint64_t position = lane->detail.next();
  if (new_context) {
    lane->detail.write(position++, make_tag(RecordKind::span_context, lane->thread_name),
                       static_cast<std::uint64_t>(step));
    lane->detail.write(position++, make_tag(RecordKind::operand), lane->thread);
    lane->span_step = step;
    lane->needs_context = false;
  }
  lane->detail.push(position, make_tag(RecordKind::span_begin, *name), clock_.ticks());
  return {lane, static_cast<std::uint32_t>(position) & span_id_mask};
}

SpanHandle RingRecorder::begin_span(std::string_view name) noexcept {
  return begin_span(name, std::nullopt, std::nullopt);
}

SpanHandle RingRecorder::begin_span(std::string_view name, std::optional<Activity> activity,
                                    std::optional<std::int64_t> step) noexcept {
  if (!is_open()) return {};
  ThreadLane* const lane = pool_.mine();
  const bool takes_time = activity && lane != nullptr && lane == training_lane_;
  const auto name_id = name_table_.id(name, takes_time ? NameTable::Use::main : NameTable::Use::detail);
  const SpanHandle span = push_span(lane, name_id, step.value_or(span_step.load(std::memory_order_relaxed)));
  if (!takes_time || !name_id) return span;

  // Its time goes through the main ring, where a flood of spans can't push it out.
  const std::uint32_t id = span.lane != nullptr ? span.id : static_cast<std::uint32_t>(++serials_) | ~span_id_mask;
  if (++open_activities_ > max_open_activities ||
      !push_timed(make_tag(RecordKind::activity_begin, *name_id, static_cast<std::uint32_t>(*activity)),
                  {activity_id(*lane, id)})) {
    --open_activities_;
    refuse(CallKind::phase);
    return span;
  }
  ++guards_;
  return {lane, id, span.lane != nullptr ? in_main | in_detail : in_main};
}

void RingRecorder::end_detail(ThreadLane& lane, std::uint32_t id) noexcept {
  if (lane.belongs_to_caller())
    return lane.detail.push(lane.detail.next(), make_tag(RecordKind::span_end, id), clock_.ticks());
  if (!push_timed(make_tag(RecordKind::foreign_span_end, id), {lane.index})) refuse(CallKind::span);
  ++lane.ended_elsewhere;
}

void RingRecorder::end_span(SpanHandle span) noexcept {
  auto& lane = static_cast<ThreadLane&>(*span.lane);
  if (span.activity_parts == 0) return end_detail(lane, span.id);
  if (!push_timed(make_tag(RecordKind::activity_end), {activity_id(lane, span.id)}, Headroom::end))
    refuse(CallKind::other);
  if ((span.activity_parts & in_detail) != 0) end_detail(lane, span.id);
  --open_activities_;
  --guards_;
}

}  // namespace stepwatch::detail
