#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "log/messages.hpp"

namespace stepwatch::detail {

/// What the folder held of this rank before the present writer.
struct History {
  int attempt = 1;
  /// The highest step that an earlier attempt reached.
  std::optional<std::int64_t> last_step;
};

/// Reads this rank's earlier logs whole, so call it off the training thread. An unreadable folder has no history.
History read_history(const std::string& folder, const pb::Header& own);

}  // namespace stepwatch::detail
