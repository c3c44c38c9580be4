#include "ring/ring_file.hpp"

#include <cstring>

#include "log/chunks.hpp"

namespace stepwatch::detail {
namespace {

/// A message that does not fit is cut, fails its checksum, and leaves recovery to the log's copy.
template <std::size_t Size, class Message>
void store(char (&slot)[Size], std::uint64_t commit, const Message& message) {
  Commit framed(commit);
  framed.add(message);
  framed.bytes().copy(slot, Size);
}

}  // namespace

RingFile::RingFile(const std::string& folder, WriterName name, RingPlace wanted) {
  const bool in_file =
      (wanted <= RingPlace::folder && try_file(folder, name, RingPlace::folder)) ||
      (wanted <= RingPlace::shared_memory && try_file(shared_memory_folder, name, RingPlace::shared_memory));
  if (!in_file) mappings_.push_back(os::Mapping::anonymous(sizeof(RingHeader)));
  header_ = reinterpret_cast<RingHeader*>(mappings_.front().data());
  header_->control.format_version = pb::format_version;
  ring_magic.copy(header_->control.magic, sizeof header_->control.magic);
  folder.copy(header_->folder, sizeof header_->folder - 1);
}

bool RingFile::try_file(const std::string& folder, WriterName name, RingPlace place) {
  if (!os::is_safe_to_map(folder)) return false;
  try {
    file_ = os::File::create(name.ring_path(folder));
    mappings_.push_back(file_->allocate_and_map(0, sizeof(RingHeader)));
    place_ = place;
    return true;
  } catch (const std::system_error&) {
    remove();
    file_.reset();
    return false;
  }
}

LaneHeader& RingFile::add_lane(std::size_t index, std::size_t detail_bytes) {
  const std::size_t page = os::page_size();
  const std::size_t bytes = (sizeof(LaneHeader) + detail_bytes / 2 + detail_bytes + page - 1) / page * page;
  std::optional<os::Mapping> mapping;
  if (file_) {
    try {
      mapping = file_->allocate_and_map(file_size_, bytes);
      file_size_ += bytes;
    } catch (const std::system_error&) {
      ++header_->control.heap_lanes;
    }
  }
  char* const data = mappings_.emplace_back(mapping ? std::move(*mapping) : os::Mapping::anonymous(bytes)).data();
  std::memset(data, 0, bytes);
  auto* const lane = reinterpret_cast<LaneHeader*>(data);
  lane->index = index;
  lane->detail_capacity = detail_bytes / sizeof(Record);
  lane->main_capacity = lane->detail_capacity / 2;
  lane->bytes = bytes;
  lanes_[index].store(lane, std::memory_order_release);
  return *lane;
}

void RingFile::store_header(const pb::Header& header) const { store(header_->header_chunk, 0, header); }

void RingFile::store_state(std::uint64_t commit, const pb::State& state) const {
  store(header_->states[commit % 2], commit, state);
}

void RingFile::remove() const noexcept {
  if (file_) os::remove_file(file_->path());
}

}  // namespace stepwatch::detail
