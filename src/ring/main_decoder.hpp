#pragma once

#include "ring/drain.hpp"

namespace stepwatch::detail {

/// Decodes up to `budget` entries, merging the rings by time, because steps, phases and epochs may come
/// from any thread. `behind` tells which detail rings have records left for another call.
void decode_main_rings(const std::vector<LaneHeads>& heads, const std::vector<bool>& behind, std::uint64_t budget,
                       std::int64_t latest, pb::State& state, Events& out, DrainResult& result);

}  // namespace stepwatch::detail
