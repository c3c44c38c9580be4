#include "store/resume/left_rings.hpp"

#include <algorithm>
#include <cstring>

#include "os/clock.hpp"
#include "store/format/file_names.hpp"
#include "store/replay/dead_ring.hpp"
#include "store/resume/shared_memory.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {
namespace {

constexpr std::size_t max_homeless_files = 512;
constexpr std::uint64_t max_homeless_bytes = std::uint64_t{64} << 20U;

std::map<WriterName, std::vector<unsigned>> writers_in(const std::string& folder) try {
  return list_writers(folder);
} catch (const std::system_error&) {
  return {};
}

/// A folder of the same name without the log is some other run's by now.
bool has_log(const std::string& folder, WriterName name) { return !writers_in(folder)[name].empty(); }

/// The lock is free only once nothing can write to the ring, which an exec brings about too.
bool has_ended(const DeadRing& ring, const pb::Header& header) {
  const auto is_in_use = ring.is_in_use();
  return is_in_use ? !*is_in_use : os::is_alive(header.process) == false;
}

/// For a file whose maker may have been killed before it was whole.
void remove_if_abandoned(const std::string& path) {
  const auto file = os::own_file(path);
  const bool is_old = file && os::unix_ns() / 1'000'000'000 - file->changed_unix_s > 60;
  if (is_old && os::File::open_to_read(path).is_locked() == false) os::remove_file(path);
}

/// Absent if the ring lacks the state of its last commit. Only the log can make up for that.
std::optional<Tail> tail_of(const DeadRing& ring, const std::string& tail_path) {
  auto base = ring.state(0);
  return base && base->commit == ring.ring().control.committed ? ring.recover(std::move(*base), Tail::read(tail_path))
                                                               : std::nullopt;
}

/// False if a folder does not take it.
bool store_in(const std::vector<std::string>& homes, WriterName name, Tail tail) try {
  for (const std::string& home : homes) tail.complete_from(Tail::read(name.tail_path(home)));
  const Commit bytes = tail.encode();
  for (const std::string& home : homes) {
    os::replace_file(name.last_tail_path(home), [&](const os::File& file) {
      file.append(bytes.bytes());
      file.sync();
    });
    os::remove_file(name.tail_path(home));
  }
  return !homes.empty();
} catch (const std::system_error&) {
  return false;
}

void store_in_shared_memory(WriterName name, const Tail& tail) {
  const Commit bytes = tail.encode();
  const auto write = [&](const os::File& file) {
    claim_shared_memory(file, bytes.bytes().size(), SharedFile::last_tail);
    file.append(bytes.bytes());
  };
  os::replace_file(name.last_tail_path(os::shared_memory_folder), write, os::File::Mode::only_owner);
}

/// `homes` has the run's own folder, if that has the ring's log. False if the ring has ended and is still there.
bool save_shared_ring(WriterName name, std::vector<std::string> homes) try {
  const std::string path = name.ring_path(os::shared_memory_folder);
  auto ring = os::own_file(path) ? DeadRing::read(path) : std::nullopt;
  const auto header = ring ? ring->header() : std::nullopt;
  if (!header) return remove_if_abandoned(path), true;
  // A run whose own folder is /dev/shm keeps its ring there.
  if (header->ring_place != RingPlace::shared_memory || !has_ended(*ring, *header)) return true;
  ring = DeadRing::read(path);  // It may have written more since we looked.
  if (!ring) return true;
  const std::string first_folder(ring->ring().folder, strnlen(ring->ring().folder, sizeof ring->ring().folder));
  if (std::ranges::count(homes, first_folder) == 0 && has_log(first_folder, name)) homes.push_back(first_folder);
  const auto tail = tail_of(*ring, name.tail_path(homes.empty() ? first_folder : homes.front()));
  if (!tail) return false;
  if (!store_in(homes, name, *tail)) store_in_shared_memory(name, *tail);
  os::remove_file(path);
  return true;
} catch (const NewerFormat&) {
  return true;
} catch (const std::system_error&) {
  return false;
}

void save_ring_in_folder(WriterName name, const std::string& folder) {
  auto ring = DeadRing::read(name.ring_path(folder));
  const auto header = ring ? ring->header() : std::nullopt;
  // A network file system may not show another host's lock.
  if (!header || header->process.host != os::this_process().host || !has_ended(*ring, *header)) return;
  ring = DeadRing::read(name.ring_path(folder));
  const auto tail = ring ? tail_of(*ring, name.tail_path(folder)) : std::nullopt;
  ring.reset();
  if (tail && store_in({folder}, name, *tail)) os::remove_file(name.ring_path(folder));
}

void make_room(const std::vector<std::string>& homeless) {
  std::multimap<std::int64_t, std::pair<std::string, std::uint64_t>, std::greater<>> newest_first;
  for (const std::string& path : homeless) {
    if (const auto file = os::own_file(path)) newest_first.emplace(file->changed_unix_s, std::pair(path, file->bytes));
  }
  const std::uint64_t room = std::min(max_homeless_bytes, shared_memory_allowance() / 2);
  std::uint64_t used = 0;
  for (std::size_t kept = 0; const auto& [time, file] : newest_first) {
    used += file.second;
    kept >= max_homeless_files || (kept != 0 && used > room) ? os::remove_file(file.first) : void(++kept);
  }
}

void tidy_shared_memory(const std::string& own_folder) {
  const auto own_writers = writers_in(own_folder);
  std::vector<std::string> homeless;
  for (const auto& [name, segments] : list_writers(os::shared_memory_folder)) {
    const auto homes = own_writers.contains(name) ? std::vector{own_folder} : std::vector<std::string>{};
    const bool is_saved = save_shared_ring(name, homes);
    if (!segments.empty()) continue;
    const std::string path = name.last_tail_path(os::shared_memory_folder);
    if (const auto tail = homes.empty() ? std::nullopt : Tail::read(path); tail && store_in(homes, name, *tail))
      os::remove_file(path);
    homeless.push_back(is_saved ? path : name.ring_path(os::shared_memory_folder));
  }
  make_room(homeless);
  for (const std::string& file : os::list_folder(os::shared_memory_folder)) {
    if (file.ends_with(os::partial_suffix)) remove_if_abandoned(os::shared_memory_folder + ('/' + file));
  }
}

}  // namespace

void save_left_rings(const std::string& own_folder) try {
  if (*os::shared_memory_folder != '\0' && os::may_exist(os::shared_memory_folder)) tidy_shared_memory(own_folder);
  const auto own_writers = writers_in(own_folder);
  for (const WriterName name : writers_with(own_folder, &WriterName::ring_path)) {
    if (own_writers.contains(name) && !own_writers.at(name).empty()) save_ring_in_folder(name, own_folder);
  }
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): they stay, where readers look too
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
