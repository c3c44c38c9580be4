// The figures by which people are told how fast a run goes.
#pragma once

#include "stepwatch/records/summary.hpp"
#include "store/measure/work_fold.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

template <class SomeRates>
SomeRates as_speed(const SomeRates& rates, const Summary& of) noexcept {
  return as_speed(rates, of.step_interval_seconds.has_value());
}

/// These three are of all its ranks.
inline const Rates& whole_rates(const Summary& run) noexcept { return run.job.ranks > 1 ? run.job.rates : run.rates; }
inline Rates whole_speed(const Summary& run) noexcept { return as_speed(whole_rates(run), run); }
inline std::optional<double> whole_mfu(const Summary& run) noexcept {
  return run.job.ranks > 1 ? run.job.mfu : run.mfu.value;
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
