// What a writer recorded after its last commit, in the log's own chunks. It stands in for a ring that is gone, and it
// lets a slow run commit seldom, since readers of a live run take it too.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "store/format/chunks.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

struct Tail {
  /// The commit that it follows.
  std::uint64_t commit = 0;
  /// After its events.
  pb::State state{};
  /// The log may have these too.
  std::optional<pb::Header> header{};
  NameList names{};
  Events events{};
  /// How much of its file it has taken. A file has parts, each with further events and then a state.
  std::uint64_t bytes = 0;

  /// Absent if the file is missing or has no whole part. It takes the parts that follow the same commit as the first,
  /// so a file can be written again from its start. Throws `NewerFormat`.
  static std::optional<Tail> read(const std::string& path);
  /// Takes the further parts that follow `commit`, or if that is 0, any one commit. True if there were any.
  bool read_on(const std::string& path);
  /// For one that was made from a ring: takes from the writer's own tail what that ring lacked. A ring has no
  /// samples, and after a power loss it can be older.
  void complete_from(const std::optional<Tail>& written);
  [[nodiscard]] Commit encode() const;
};

/// Whether it has read less of some ring.
bool is_behind(const pb::State& state, const pb::State& other) noexcept;

/// One part. `commit` is numbered as the one that it follows.
void encode_tail(const pb::Names& names, const Events& events, const pb::State& state, Commit& commit);

/// How many rows of each kind a follower has had from a tail. The commit after that tail begins with the same rows.
class TailRows {
 public:
  TailRows() = default;
  explicit TailRows(const Events& events) noexcept;

  /// Leaves out as many as it has, and counts those off. Spans and allocations are never among them, since a commit may
  /// thin them.
  void skip(Events& events) noexcept;

 private:
  std::array<std::size_t, 9> counts_{};
};

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
