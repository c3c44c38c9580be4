#pragma once

#include <cstdint>
#include <span>

#include "log/events.hpp"
#include "ring/cursor.hpp"

namespace stepwatch::detail {

/// Decodes one lane's detail ring: pairs beginnings and ends, and keeps the state's device totals.
class SpanDecoder {
 public:
  SpanDecoder(pb::State& state, std::size_t lane, std::int64_t latest, Events& out) noexcept
      : state_(state), lane_(state.lanes[lane]), latest_(latest), out_(out) {}

  /// Decodes at least one entry, and stops at position `until` or at a record stamped after `horizon`.
  void decode(Cursor& cursor, std::uint64_t until, std::uint64_t horizon);
  /// Spans usually end innermost first, but need not.
  void end(std::uint32_t id, std::int64_t time);

 private:
  /// Rises strictly, so that the order of a thread's events survives a coarse clock.
  std::int64_t next_time(const Record& record) noexcept {
    return lane_.span_time = std::max(time_of(state_.clock, record.payload, latest_), lane_.span_time + 1);
  }

  [[nodiscard]] pb::OpenSpan* find(std::uint32_t id) const noexcept;
  /// The innermost span that is open below `above` and can have others inside it.
  [[nodiscard]] pb::OpenSpan* enclosing(pb::OpenSpan* above) const noexcept;
  void decode_attribute(const Record& record, Cursor& cursor);
  void decode_allocation(const Record& record, Cursor& cursor);
  void add_to_totals(pb::OpenSpan& span, SpanRow& row, pb::OpenSpan* parent);

  pb::State& state_;
  pb::LaneState& lane_;
  std::int64_t latest_;
  Events& out_;
};

constexpr bool has_ticks(RecordKind kind) noexcept {
  return kind == RecordKind::span_begin || kind == RecordKind::span_end || kind == RecordKind::allocation ||
         kind == RecordKind::free;
}

/// Puts all threads' allocations in order of time, and gives each its allocator's use.
void track_allocators(std::span<AllocationRow> allocations, pb::State& state);

}  // namespace stepwatch::detail
