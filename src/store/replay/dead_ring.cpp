#include "store/replay/dead_ring.hpp"

#include <bit>
#include <bitset>
#include <cstring>

#include "store/format/chunks.hpp"
#include "store/ring/cursor.hpp"
#include "store/ring/drain.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {
namespace {

template <std::size_t Size, class Decode>
auto decode_slot(const char (&slot)[Size], const Decode& decode) -> std::optional<decltype(decode(pb::Chunk{}))> {
  const auto payload = first_frame({slot, Size});
  if (!payload) return std::nullopt;
  try {
    return decode(decode_chunk(*payload));
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_sound(const LaneHeader& lane, std::uint64_t bytes_left) {
  return lane.index < max_lanes && lane.bytes <= bytes_left && lane.bytes <= 2 * max_ring_bytes &&
         std::has_single_bit(lane.detail_capacity) && lane.detail_capacity <= max_ring_bytes / sizeof(Record) &&
         lane.main_capacity != 0 && lane.main_capacity == lane.detail_capacity / 2 &&
         lane.bytes >= sizeof lane + (lane.main_capacity + lane.detail_capacity) * sizeof(Record);
}

}  // namespace

DeadRing::DeadRing(os::File file) : file_(std::move(file)), image_(os::Mapping::anonymous(sizeof(RingHeader))) {
  const auto read_part = [&](std::uint64_t offset, std::uint64_t size) {
    file_.read(offset, image_.data() + offset, size);
  };
  const auto read_frame = [&](std::uint64_t offset, std::uint64_t room) {
    std::uint64_t payload = 0;
    file_.read(offset, reinterpret_cast<char*>(&payload), sizeof payload);
    read_part(offset, std::min(payload, room - frame_overhead_bytes) + frame_overhead_bytes);
  };
  read_part(0, offsetof(RingHeader, header_chunk));
  read_frame(offsetof(RingHeader, header_chunk), sizeof ring().header_chunk);
  if (ring().control.has_signal != 0) read_part(offsetof(RingHeader, signal), sizeof ring().signal);
  for (const std::uint64_t slot : {0U, 1U})
    read_frame(offsetof(RingHeader, states) + slot * sizeof ring().states[0], sizeof ring().states[0]);
  read_part(offsetof(RingHeader, names), std::min<std::size_t>(ring().control.name_bytes, sizeof ring().names));
}

std::optional<DeadRing> DeadRing::read(const std::string& path) {
  try {
    DeadRing dead(os::File::open_to_read(path));
    const RingHeader::Control& control = dead.ring().control;
    if (std::string_view(control.magic, sizeof control.magic) != ring_magic) return std::nullopt;
    check_format_version(control.format_version);
    return dead;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

std::optional<pb::Header> DeadRing::header() const { return decode_slot(ring().header_chunk, decode_header); }

std::optional<CommittedState> DeadRing::state(std::uint64_t in_log) const {
  const std::uint64_t over = std::max(ring().control.committed.load(), in_log);
  std::optional<CommittedState> newest;
  for (const auto& slot : ring().states) {
    auto stored =
        decode_slot(slot, [](const pb::Chunk& chunk) { return CommittedState{chunk.commit, decode_state(chunk)}; });
    if (stored && stored->commit <= over && (!newest || stored->commit > newest->commit)) newest = std::move(stored);
  }
  return newest;
}

std::optional<bool> DeadRing::is_in_use() const noexcept {
  return ring().control.is_locked != 0 ? file_.is_locked() : std::nullopt;
}

std::vector<DeadRing::Lane> DeadRing::lanes(bool& whole) const {
  std::vector<Lane> found;
  std::bitset<max_lanes> seen;
  const std::uint64_t size = file_.size();
  for (std::uint64_t offset = sizeof(RingHeader); offset < size;) {
    LaneHeader lane{};
    file_.read(offset, reinterpret_cast<char*>(&lane), sizeof lane);
    if (!is_sound(lane, size - offset) || seen[lane.index]) {
      whole = whole && lane.bytes == 0;  // A lane that was still being set up holds nothing.
      break;
    }
    seen[lane.index] = true;
    found.push_back({offset, os::Mapping::anonymous(lane.bytes)});
    std::memcpy(found.back().image.data(), reinterpret_cast<const char*>(&lane), sizeof lane);
    offset += lane.bytes;
  }
  return found;
}

void DeadRing::read_records(const Lane& lane, const pb::State& state) const {
  const auto read_ring = [&](std::uint64_t start, std::uint64_t capacity, std::uint64_t position, std::uint64_t head) {
    const std::uint64_t first = position % capacity;
    const std::uint64_t end = first + std::min(head - std::min(position, head), capacity);
    for (const auto& [from, to] : {ByteRange{0, end - std::min(end, capacity)}, {first, std::min(end, capacity)}}) {
      const std::uint64_t offset = start + from * sizeof(Record);
      file_.read(lane.offset + offset, lane.image.data() + offset, (to - from) * sizeof(Record));
    }
  };
  const LaneHeader& header = lane.header();
  const pb::LaneState logged = header.index < state.lanes.size() ? state.lanes[header.index] : pb::LaneState{};
  read_ring(sizeof header, header.main_capacity, logged.main_position, header.main_head);
  read_ring(sizeof header + header.main_capacity * sizeof(Record), header.detail_capacity, logged.detail_position,
            header.detail_head);
}

bool DeadRing::is_older_than(const CommittedState& logged) const {
  bool whole = true;
  const std::vector<pb::LaneState>& positions = logged.state.lanes;
  return logged.commit - std::min<std::uint64_t>(logged.commit, 1) > ring().control.committed ||
         std::ranges::any_of(lanes(whole), [&](const Lane& lane) {
           const LaneHeader& header = lane.header();
           return header.index < positions.size() && (header.main_head < positions[header.index].main_position ||
                                                      header.detail_head < positions[header.index].detail_position);
         });
}

std::optional<Tail> DeadRing::recover(CommittedState base, const std::optional<Tail>& written) const {
  if (base.state.clock.ns_per_tick == 0) return std::nullopt;
  Tail tail = written && written->commit == base.commit ? *written : Tail{base.commit, std::move(base.state)};
  bool whole = ring().control.heap_lanes == 0 && !is_older_than({tail.commit, tail.state});
  tail.header = header();
  tail.names = {};
  ring().read_names(0, tail.names);

  pb::State& state = tail.state;
  const std::vector<Lane> copies = lanes(whole);
  whole = whole && copies.size() >= state.lanes.size() && !copies.empty();
  LaneTable table{};
  for (const Lane& lane : copies) {
    read_records(lane, state);
    table[lane.header().index] = &lane.header();
  }

  if (ring().refused().total() > state.refused.total()) state.refused = ring().refused();
  const auto heads = read_heads(table);
  for (DrainResult result{.more = true}; result.more; whole = whole && result.damaged == 0)
    result = drain(heads, max_time / 2, state, tail.events);
  state.ending = ring().ending();
  if (!state.signal) state.signal = ring().fatal_signal();
  if (state.ending) state.time = std::max(state.time, time_of(state.clock, ring().control.close_ticks, max_time / 2));
  state.is_whole = whole;
  return tail;
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
