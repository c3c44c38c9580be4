#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "store/format/events.hpp"
#include "store/format/frame.hpp"
#include "store/replay/tail.hpp"
#include "store/ring/layout.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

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

  /// Whether a process still has it mapped, in whatever container. Absent if the ring does not tell.
  [[nodiscard]] std::optional<bool> is_in_use() const noexcept;
  /// Whether it is from before this state of the log, as in a copy of a live run or after a power loss.
  [[nodiscard]] bool is_older_than(const CommittedState& logged) const;

  /// All that came after `base`. The writer's own tail, `written`, adds what passed through no ring in this file.
  /// Absent if the state has no clock to go by.
  [[nodiscard]] std::optional<Tail> recover(CommittedState base, const std::optional<Tail>& written) const;

 private:
  struct Lane {
    std::uint64_t offset;
    /// As large as the lane, with only its header filled in.
    os::Mapping image;

    [[nodiscard]] LaneHeader& header() const noexcept { return *reinterpret_cast<LaneHeader*>(image.data()); }
  };

  explicit DeadRing(os::File file);

  /// Clears `whole` if some are damaged.
  [[nodiscard]] std::vector<Lane> lanes(bool& whole) const;
  /// Reads the records that come after `state`.
  void read_records(const Lane& lane, const pb::State& state) const;

  os::File file_;
  os::Mapping image_;
};

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
