#pragma once

#include <cstddef>
#include <cstdint>

#include "stepwatch/records/runtime_metrics.hpp"

namespace stepwatch::detail {

inline constexpr std::size_t max_epoch_stamps = 10'000;

/// Starting an epoch's number again forgets its old end. The oldest epochs are kept as a sum only.
inline void stamp_epoch_start(RuntimeMetrics& metrics, std::int64_t epoch, double time) {
  if (metrics.epoch_start_times.size() >= max_epoch_stamps && !metrics.epoch_start_times.contains(epoch)) {
    const std::int64_t oldest = metrics.epoch_start_times.begin()->first;
    if (const auto seconds = metrics.epoch_time(oldest)) {
      ++metrics.earlier_epochs;
      metrics.earlier_epochs_time += *seconds;
    }
    metrics.epoch_start_times.erase(oldest);
    metrics.epoch_end_times.erase(oldest);
  }
  metrics.current_epoch = epoch;
  metrics.epoch_start_times[epoch] = time;
  metrics.epoch_end_times.erase(epoch);
}

}  // namespace stepwatch::detail
