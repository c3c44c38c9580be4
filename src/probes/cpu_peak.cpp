#include "probes/cpu_peak.hpp"

#include <fmt/format.h>

#include <cmath>

#include "os/file.hpp"
#include "os/kernel_files.hpp"
#include "os/process.hpp"
#include "text/units.hpp"

namespace stepwatch::detail {

std::optional<double> machines_timed_hertz(const std::string& folder) try {
  const std::string path = fmt::format("{}/stepwatch-clock-{}", folder, os::user_id());
  if (!os::may_exist(path)) {
    std::optional<double> fastest;
    for (int round = 0; round < 8; ++round) fastest = std::max(fastest, os::timed_hertz());
    os::create_once(path, fmt::format("{:.0f}\n", fastest.value_or(0)));
  }
  const std::uint64_t hertz = os::own_file(path) ? os::read_number(path).value_or(0) : 0;
  return hertz != 0 ? std::optional(static_cast<double>(hertz)) : std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;
}

Reading<CpuPeak> cpu_peak(const os::CoreModel& core, unsigned cores, std::optional<double> quota,
                          std::optional<double> reported_hertz, std::optional<double> timed_hertz) {
  if (core.units == 0) return Absent{"the vector units of this kind of core are unknown"};
  // A virtual machine's cores run well above the clock that it reports. Rounding up errs to a higher peak.
  const bool is_timed = timed_hertz && *timed_hertz > reported_hertz.value_or(0) * 1.005;
  if (!is_timed && reported_hertz.value_or(0) <= 0) return Absent{"the clock of this CPU is unknown"};
  const double hertz = is_timed ? std::ceil(*timed_hertz * 0.998 / 1e8) * 1e8 : *reported_hertz;

  const bool is_cut = quota && *quota < cores;
  const unsigned per_cycle = core.units * core.bits / 32 * 2;
  return CpuPeak{(is_cut ? *quota : cores) * hertz * per_cycle,
                 fmt::format("{} x {:.3g} GHz{} x {} fp32 FLOPs a cycle ({} FMA units of {} bits)",
                             is_cut ? fmt::format("{:g} of {} (CPU quota)", *quota, text::count(cores, "core"))
                                    : text::count(cores, "core"),
                             hertz / 1e9, is_timed ? " (timed)" : "", per_cycle, core.units, core.bits)};
}

}  // namespace stepwatch::detail
