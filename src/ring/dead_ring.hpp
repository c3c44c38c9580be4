#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "log/events.hpp"
#include "os/file.hpp"
#include "ring/layout.hpp"

namespace stepwatch::detail {

/// A state and the commit that it ends.
struct CommittedState {
  std::uint64_t commit = 0;
  pb::State state;
};

/// A private copy of a ring file, which may be damaged in any way.
class DeadRing {
 public:
  /// Absent if there is no such file, or it is not a ring. Throws `NewerFormat`.
  static std::optional<DeadRing> read(const std::string& path);

  [[nodiscard]] const RingHeader& ring() const noexcept { return *reinterpret_cast<const RingHeader*>(image_.data()); }
  [[nodiscard]] std::optional<pb::Header> header() const;
  /// The newest stored state whose commit is known to be over. `in_log` is the log's last whole commit.
  [[nodiscard]] std::optional<CommittedState> state(std::uint64_t in_log) const;

  /// Decodes all that came after `state`, and brings it up to date. False if part of that is lost.
  bool recover(pb::State& state, NameList& names, Events& out) const;

 private:
  explicit DeadRing(os::File file);

  os::File file_;
  os::Mapping image_;
};

/// Moves this user's rings of ended processes from shared memory into their runs' folders.
void save_dead_rings();

}  // namespace stepwatch::detail
