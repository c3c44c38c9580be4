#pragma once

#include <cstdint>

#include "log/events.hpp"
#include "ring/cursor.hpp"

namespace stepwatch::detail {

/// Pairs the beginnings and ends in one lane's detail ring.
class SpanDecoder {
 public:
  SpanDecoder(pb::State& state, std::size_t lane, std::int64_t latest, Events& out) noexcept
      : state_(state), lane_(state.lanes[lane]), latest_(latest), out_(out) {}

  /// Decodes up to `budget` entries.
  void decode(Cursor& cursor, std::uint64_t budget);
  /// Spans usually end innermost first, but need not.
  void end(std::uint32_t id, std::int64_t time);

 private:
  /// Rises strictly, so that the order of a thread's events survives a coarse clock.
  std::int64_t next_time(const Record& record) noexcept {
    return lane_.span_time = std::max(time_of(state_.clock, record.payload, latest_), lane_.span_time + 1);
  }

  pb::State& state_;
  pb::LaneState& lane_;
  std::int64_t latest_;
  Events& out_;
};

}  // namespace stepwatch::detail
