#pragma once

#include <optional>
#include <string>

namespace stepwatch::detail::os {

struct CpuTopology {
  std::string model;
  /// Physical cores that the process may run on.
  unsigned usable_cores = 0;
};

/// Absent in a build without hwloc, or if hwloc fails.
std::optional<CpuTopology> load_cpu_topology();

/// The highest clock that the kernel reports; in a virtual machine that is usually the base clock.
std::optional<double> cpu_hertz();

/// fp32 operations that one core can finish in a cycle, if this kind of core is known.
std::optional<double> fp32_flops_per_cycle();

}  // namespace stepwatch::detail::os
