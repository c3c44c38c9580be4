#include "runtime/registry.hpp"

#include <cstdlib>
#include <mutex>
#include <vector>

#include "runtime/attempt.hpp"
#include "stepwatch/device/probe.hpp"

namespace stepwatch::detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<std::shared_ptr<Attempt>> attempts;
};

/// Never destroyed: threads may still record while the process exits.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

void close_all() {
  std::unique_lock lock(registry().mutex);
  const auto attempts = registry().attempts;
  lock.unlock();
  for (const auto& attempt : attempts) attempt->close(Outcome::stopped, "the process exited with the run open");
}

/// Held across a fork, so that the child finds them free and can open runs of its own.
void lock_registries() {
  registry().mutex.lock();
  probe_registry().mutex.lock();
}

void unlock_registries() {
  probe_registry().mutex.unlock();
  registry().mutex.unlock();
}

void make_all_inert() {
  for (const auto& attempt : registry().attempts) attempt->become_inert();
  unlock_registries();
}

}  // namespace

void register_attempt(std::shared_ptr<Attempt> attempt) {
  [[maybe_unused]] static const bool hooked = [] {
    os::at_fork(lock_registries, unlock_registries, make_all_inert);
    return std::atexit(close_all) == 0;
  }();
  const std::lock_guard lock(registry().mutex);
  registry().attempts.push_back(std::move(attempt));
}

void free_released_attempts() noexcept {
  // One at a time and outside the lock, because freeing one destroys the user's warning handler.
  for (;;) {
    std::shared_ptr<Attempt> freed;
    const std::lock_guard lock(registry().mutex);
    auto& attempts = registry().attempts;
    const auto found = std::ranges::find_if(attempts, &Attempt::can_be_freed);
    if (found == attempts.end()) return;
    freed = std::move(*found);
    attempts.erase(found);
  }
}

}  // namespace stepwatch::detail
