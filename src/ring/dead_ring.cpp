#include "ring/dead_ring.hpp"

#include <bit>
#include <cstring>

#include "log/chunks.hpp"
#include "log/file_names.hpp"
#include "log/frame.hpp"
#include "ring/cursor.hpp"
#include "ring/drain.hpp"

namespace stepwatch::detail {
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
  file_.read(0, image_.data(), offsetof(RingHeader, names));
  file_.read(offsetof(RingHeader, names), image_.data() + offsetof(RingHeader, names),
             std::min<std::size_t>(ring().control.name_bytes, sizeof ring().names));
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

bool DeadRing::recover(pb::State& state, NameList& names, Events& out) const {
  NameList own_names;
  ring().read_names(0, own_names);
  if (names.names.size() < own_names.names.size()) names.names.resize(own_names.names.size());
  std::move(own_names.names.begin(), own_names.names.end(), names.names.begin());

  std::vector<os::Mapping> copies;
  LaneTable lanes{};
  bool whole = ring().control.heap_lanes == 0;
  const std::uint64_t size = file_.size();
  for (std::uint64_t offset = sizeof(RingHeader); offset < size;) {
    LaneHeader lane{};
    file_.read(offset, reinterpret_cast<char*>(&lane), sizeof lane);
    if (!is_sound(lane, size - offset) || lanes[lane.index] != nullptr) {
      whole = whole && lane.bytes == 0;  // A lane that was still being set up holds nothing.
      break;
    }
    const os::Mapping& copy = copies.emplace_back(os::Mapping::anonymous(lane.bytes));
    file_.read(offset, copy.data(), copy.size());
    std::memcpy(copy.data(), reinterpret_cast<const char*>(&lane), sizeof lane);  // The header that was checked.
    lanes[lane.index] = reinterpret_cast<LaneHeader*>(copy.data());
    offset += lane.bytes;
  }
  whole = whole && copies.size() >= state.lanes.size() && !copies.empty();

  if (ring().refused().total() > state.refused.total()) state.refused = ring().refused();
  const auto heads = read_heads(lanes);
  DrainResult result{.more = true};
  while (result.more) result = drain(heads, max_time / 2, state, out);
  state.ending = ring().ending();
  if (state.ending) state.time = std::max(state.time, time_of(state.clock, ring().control.close_ticks, max_time / 2));
  return whole && !result.stopped;
}

void save_dead_rings() {
  if (!os::may_exist(shared_memory_folder)) return;
  for (const auto& [name, segments] : list_writers(shared_memory_folder)) {
    const std::string path = name.ring_path(shared_memory_folder);
    try {
      const auto dead = os::is_own_file(path) ? DeadRing::read(path) : std::nullopt;
      const auto header = dead ? dead->header() : std::nullopt;
      // A run whose own folder is /dev/shm keeps its ring there.
      if (!header || header->ring_place != RingPlace::shared_memory || os::is_alive(header->process) != false) continue;
      const std::string folder(dead->ring().folder, strnlen(dead->ring().folder, sizeof dead->ring().folder));
      // A folder of that name without the log is some other run's by now.
      os::may_exist(folder) && list_writers(folder).contains(name) ? os::move_file(path, name.ring_path(folder))
                                                                   : os::remove_file(path);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it stays, where readers look too
    }
  }
}

}  // namespace stepwatch::detail
