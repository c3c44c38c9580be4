#include "os/cpu.hpp"

#include <cstdlib>
#include <fstream>
#include <memory>

#include "os/file.hpp"

#if STEPWATCH_HAVE_HWLOC
#include <hwloc.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace stepwatch::detail::os {

#if STEPWATCH_HAVE_HWLOC
std::optional<CpuTopology> load_cpu_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return std::nullopt;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  // The x86 component would move this thread to every core in turn, including those of other jobs.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(topology) != 0) return std::nullopt;

  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> usable(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!usable || hwloc_get_cpubind(topology, usable.get(), HWLOC_CPUBIND_PROCESS) != 0) return std::nullopt;
  CpuTopology cpu;
  for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core)) != nullptr;) {
    if (hwloc_bitmap_intersects(core->cpuset, usable.get()) != 0) ++cpu.usable_cores;
  }
  hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
  if (const char* const model = package != nullptr ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr)
    cpu.model = model;
  return cpu;
}
#else
std::optional<CpuTopology> load_cpu_topology() { return std::nullopt; }
#endif

std::optional<double> cpu_hertz() {
  const double kilohertz =
      std::strtod(first_line("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").c_str(), nullptr);
  if (kilohertz > 0) return kilohertz * 1e3;
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const double megahertz = line.starts_with("cpu MHz") ? std::strtod(line.c_str() + line.find(':') + 1, nullptr) : 0;
    if (megahertz > 0) return megahertz * 1e6;
  }
  return std::nullopt;
}

std::optional<double> fp32_flops_per_cycle() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("fma")) return std::nullopt;
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  const unsigned family = (signature >> 8U & 0xFU) + (signature >> 20U & 0xFFU);
  const unsigned model = (signature >> 4U & 0xFU) | (signature >> 12U & 0xF0U);
  // Two multiply-add units of this many lanes. Zen 4 runs 512-bit instructions on 256-bit units, and
  // the first Zen runs 256-bit ones on 128-bit units.
  unsigned lanes = __builtin_cpu_supports("avx512f") ? 16 : 8;
  if (__builtin_cpu_is("amd") && family < 0x1A) lanes = family < 0x17 || (family == 0x17 && model < 0x30) ? 4 : 8;
  return 2.0 * 2.0 * lanes;
#else
  return std::nullopt;
#endif
}

}  // namespace stepwatch::detail::os
