#pragma once

#include <vector>

#include "fold/step_filter.hpp"
#include "log/run_folder.hpp"
#include "stepwatch/sink.hpp"

namespace stepwatch::detail {

/// Turns one writer's events into the public rows, a chunk to a batch, and remembers how far it has got.
class RowFeeder {
 public:
  static constexpr Wanted everything{.timeline = true, .values = true, .samples = true};

  /// Gives the rows that no earlier call has given. `wanted` must be the same each time.
  void feed(const PlacedWriter& writer, const StepFilter& filter, const Wanted& wanted,
            const std::function<void(const Batch&)>& visit);

 private:
  struct Phase {
    NameId name;
    Cover cover;
    Activity activity;
    std::uint64_t count = 0;
    std::int64_t ns = 0;
  };

  void add_values(const Source& source, const StepFilter& filter, const Events& events);
  /// Joins each step with the slices since the step before it.
  void add_steps(const Source& source, const StepFilter& filter, const Events& events, bool ended);
  void add_slice(const Slice& slice);

  Bookmark bookmark_;
  Batch batch_;
  std::vector<Phase> phases_;
  /// The time of the latest rollback that a batch has told of.
  std::optional<std::int64_t> told_until_;
  bool training_began_ = false;
  bool gave_unfinished_ = false;
};

}  // namespace stepwatch::detail
