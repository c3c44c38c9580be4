#include "ring/drain.hpp"

#include <algorithm>

#include "ring/cursor.hpp"
#include "ring/main_decoder.hpp"
#include "ring/span_decoder.hpp"

namespace stepwatch::detail {
namespace {

/// For the detail rings together, and again for the main rings. It bounds the writer's memory.
constexpr std::uint64_t records_per_call = 16384;

/// Returns which rings have records left for another call.
std::vector<bool> decode_detail_rings(const std::vector<LaneHeads>& heads, std::int64_t latest, pb::State& state,
                                      Events& out, DrainResult& result) {
  std::vector<std::pair<std::size_t, Cursor>> cursors;
  for (std::size_t index = 0; index < heads.size(); ++index) {
    LaneHeader* const lane = heads[index].lane;
    const std::uint64_t position = state.lanes[index].detail_position;
    if (position < heads[index].detail)
      cursors.emplace_back(index, Cursor(lane->detail_records(), lane->detail_capacity, position, heads[index].detail));
  }
  // All rings stop at one moment. Otherwise one thread's allocations could run ahead of another's frees.
  const std::uint64_t share = std::max<std::uint64_t>(records_per_call / std::max<std::size_t>(cursors.size(), 1), 256);
  std::uint64_t horizon = UINT64_MAX;
  for (const auto& [index, cursor] : cursors) {
    std::uint64_t offset = share;
    while (offset < cursor.records_left() && !has_ticks(kind_of(cursor.at(offset)))) ++offset;
    if (offset < cursor.records_left()) horizon = std::min(horizon, cursor.at(offset).payload);
  }
  std::vector<bool> behind(heads.size());
  for (auto& [index, cursor] : cursors) {
    SpanDecoder(state, index, latest, out).decode(cursor, cursor.position() + 2 * share, horizon);
    state.lanes[index].detail_position = cursor.position();
    behind[index] = cursor.peek() != nullptr;
    result = {result.more || behind[index], result.stopped || cursor.stopped()};
  }
  return behind;
}

}  // namespace

std::vector<LaneHeads> read_heads(const LaneTable& lanes) {
  std::vector<LaneHeads> heads;
  // A span's foreign end is in a main ring, so the detail heads come last: they then include its beginning.
  for (const auto field : {&LaneHeads::main_due, &LaneHeads::main, &LaneHeads::detail}) {
    for (std::size_t index = 0; index < lanes.size(); ++index) {
      LaneHeader* const lane = lanes[index].load(std::memory_order_acquire);
      if (lane == nullptr) continue;
      if (heads.size() <= index) heads.resize(index + 1);
      heads[index].lane = lane;
      heads[index].*field =
          (field == &LaneHeads::detail ? lane->detail_head : lane->main_head).load(std::memory_order_acquire);
    }
  }
  return heads;
}

DrainResult drain(const std::vector<LaneHeads>& heads, std::int64_t latest, pb::State& state, Events& out) {
  if (state.lanes.size() < heads.size()) state.lanes.resize(heads.size());
  const std::size_t first_span = out.spans.size();
  const std::size_t first_allocation = out.allocations.size();
  DrainResult result;
  const std::vector<bool> behind = decode_detail_rings(heads, latest, state, out, result);
  decode_main_rings(heads, behind, records_per_call, latest, state, out, result);

  track_allocators(std::span(out.allocations).subspan(first_allocation), state);
  for (const SpanSum& sum : sum_spans(std::span(out.spans).subspan(first_span))) out.span_sums.push_back(sum);
  state.time = std::max(state.time, state.timeline.sliced_until);
  for (const pb::LaneState& lane : state.lanes) state.time = std::max(state.time, lane.span_time);
  if (!out.values.empty()) state.time = std::max(state.time, out.values.back().time);
  return result;
}

}  // namespace stepwatch::detail
