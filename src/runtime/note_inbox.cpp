#include "runtime/note_inbox.hpp"

#include "log/notes.hpp"

namespace stepwatch::detail {

std::uint64_t NoteInbox::add_checkpoint(std::int64_t step, std::string path, bool deleted) {
  const std::lock_guard lock(mutex_);
  // The log keeps microseconds, and readers match its notes to those in the file by their times.
  last_time_ = std::max(clock_.now(), last_time_ + 1000);
  checkpoints_.push_back({last_number_ + 1, last_time_, step, std::move(path), deleted});
  return ++last_number_;
}

void NoteInbox::cancel(std::int64_t step, std::string_view reason) noexcept {
  if (Cancel none = Cancel::none; !cancel_.compare_exchange_strong(none, Cancel::being_written)) return;
  cancel_step_ = step;
  cancel_time_ = clock_.now();
  reason_size_ = reason.copy(reason_, sizeof reason_);
  cancel_ = Cancel::written;
}

std::optional<std::string_view> NoteInbox::cancel_reason() const noexcept {
  const Cancel state = cancel_;
  if (state == Cancel::none) return std::nullopt;
  return std::string_view(reason_, state == Cancel::written ? reason_size_ : 0);
}

void NoteInbox::take(Events& events, std::vector<pb::CheckpointNote>& checkpoints) {
  if (cancel_ == Cancel::written && !std::exchange(is_cancel_taken_, true))
    note::add(note::Direct::cancelled, cancel_step_, cancel_time_, std::string(*cancel_reason()), events);
  const std::lock_guard lock(mutex_);
  for (pb::CheckpointNote& taken : std::exchange(checkpoints_, {})) {
    const auto kind = taken.deleted ? note::Direct::deleted : note::Direct::saved;
    note::add(kind, taken.step, taken.time, taken.path, events);
    checkpoints.push_back(std::move(taken));
  }
}

}  // namespace stepwatch::detail
