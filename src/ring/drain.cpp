#include "ring/drain.hpp"

#include <algorithm>

#include "ring/cursor.hpp"
#include "ring/main_decoder.hpp"
#include "ring/span_decoder.hpp"

namespace stepwatch::detail {
namespace {

/// For the detail rings together, and again for the main rings. It bounds the writer's memory.
constexpr std::uint64_t records_per_call = 16384;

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
  DrainResult result;
  std::vector<bool> behind(heads.size());
  std::uint64_t busy_lanes = 0;
  for (std::size_t index = 0; index < heads.size(); ++index)
    busy_lanes += state.lanes[index].detail_position < heads[index].detail ? 1U : 0U;
  const std::size_t first_span = out.spans.size();
  for (std::size_t index = 0; index < heads.size(); ++index) {
    LaneHeader* const lane = heads[index].lane;
    std::uint64_t& position = state.lanes[index].detail_position;
    if (position >= heads[index].detail) continue;
    Cursor cursor(lane->detail_records(), lane->detail_capacity, position, heads[index].detail);
    SpanDecoder(state, index, latest, out).decode(cursor, std::max<std::uint64_t>(records_per_call / busy_lanes, 1024));
    position = cursor.position();
    behind[index] = cursor.peek() != nullptr;
    result = {result.more || behind[index], result.stopped || cursor.stopped()};
  }
  decode_main_rings(heads, behind, records_per_call, latest, state, out, result);

  for (const SpanSum& sum : sum_spans(std::span(out.spans).subspan(first_span))) out.span_sums.push_back(sum);
  state.time = std::max(state.time, state.timeline.sliced_until);
  for (const pb::LaneState& lane : state.lanes) state.time = std::max(state.time, lane.span_time);
  if (!out.values.empty()) state.time = std::max(state.time, out.values.back().time);
  return result;
}

}  // namespace stepwatch::detail
