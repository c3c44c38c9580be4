#include "runtime/warnings.hpp"

#include "os/process.hpp"
#include "os/thread.hpp"
#include "text/units.hpp"

namespace stepwatch::detail {

void Warnings::warn(Topic topic, std::string_view message) noexcept {
  const unsigned bit = 1U << static_cast<unsigned>(topic);
  if ((topics_used_.fetch_or(bit) & bit) != 0) return;
  try {
    const std::lock_guard lock(handler_mutex_);
    if (silenced_) return;
    handler_ ? handler_(message) : os::write_stderr("stepwatch: " + text::printable(message) + '\n');
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
  }
}

void Warnings::fault(Topic topic, const std::string& message) {
  {
    const std::lock_guard lock(fault_mutex_);
    if (first_fault_.empty()) first_fault_ = message;
  }
  warn(topic, message + "; training goes on");
}

std::string Warnings::first_fault() const {
  const std::lock_guard lock(fault_mutex_);
  return first_fault_;
}

void Warnings::silence(const os::Deadline& deadline) noexcept {
  const bool locked = os::poll_until(deadline, [&] { return handler_mutex_.try_lock(); });
  silenced_ = true;
  if (locked) handler_mutex_.unlock();
}

}  // namespace stepwatch::detail
