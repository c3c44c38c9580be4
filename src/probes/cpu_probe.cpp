#include "probes/cpu_probe.hpp"

#include "os/cpu.hpp"
#include "stepwatch/detail/process_memory.hpp"

namespace stepwatch::detail {
namespace {

class CpuProbe final : public ProcessMemoryProbe {
 public:
  Reading<std::string> name() override {
    if (!topology()) return no_topology();
    if (topology()->model.empty()) return Absent{"the kernel does not name this CPU"};
    return topology()->model;
  }

  Reading<std::uint64_t> memory_capacity() override { return proc_kilobytes("/proc/meminfo", "MemTotal:"); }

  Reading<double> peak_flops(Precision precision) override {
    if (precision != Precision::fp32 && precision != Precision::fp64)
      return Absent{"only fp32 and fp64 are known for a CPU"};
    if (!topology() || topology()->usable_cores == 0) return no_topology();
    const auto per_cycle = os::fp32_flops_per_cycle();
    const auto hertz = os::cpu_hertz();
    if (!per_cycle) return Absent{"the vector width of this CPU is not known"};
    if (!hertz) return Absent{"the kernel does not report this CPU's clock"};
    return topology()->usable_cores * *hertz * *per_cycle / (precision == Precision::fp64 ? 2 : 1);
  }

 private:
  static Absent no_topology() {
    return {STEPWATCH_HAVE_HWLOC ? "hwloc could not read the topology" : "stepwatch was built without hwloc"};
  }

  const std::optional<os::CpuTopology>& topology() {
    if (!std::exchange(loaded_, true)) topology_ = os::load_cpu_topology();
    return topology_;
  }

  bool loaded_ = false;
  std::optional<os::CpuTopology> topology_;
};

}  // namespace

std::shared_ptr<Probe> make_cpu_probe() { return std::make_shared<CpuProbe>(); }

}  // namespace stepwatch::detail
