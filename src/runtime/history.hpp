#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "log/messages.hpp"
#include "stepwatch/checkpoint.hpp"
#include "stepwatch/records/step_stats.hpp"

namespace stepwatch::detail {

/// What the folder held of this rank before the present writer.
struct History {
  int attempt = 1;
  /// The highest step that an earlier attempt reached.
  std::optional<std::int64_t> last_step;
  /// What earlier attempts used of the detail budget.
  std::uint64_t detail_bytes = 0;
  /// Checkpoints that an attempt was killed too soon to measure.
  std::vector<Checkpoint> unmeasured;
};

/// Reads this rank's earlier logs whole, so call it off the training thread. An unreadable folder has no history.
History read_history(const std::string& folder, const pb::Header& own);

/// See `Run::latest_checkpoint`.
std::optional<Checkpoint> read_checkpoint(const std::string& folder, int rank, bool best);

/// One step from the writer's own log; empty if it was thinned or can't be read.
StepStats read_own_step(const std::string& folder, const pb::Header& own, std::int64_t step);

}  // namespace stepwatch::detail
