#include "runtime/device_sampler.hpp"

#include "probes/cpu_probe.hpp"

namespace stepwatch::detail {
namespace {

template <class T>
void keep(Reading<T> reading, std::optional<T>& field, const char* name, DeviceInfo& info) {
  field = std::move(reading.value);
  if (!field) info.absent[name] = reading.reason;
}

}  // namespace

DeviceSampler::DeviceSampler(Warnings& warnings) : warnings_(warnings), cpu_(make_cpu_probe()) {}

template <class Read>
auto DeviceSampler::guarded(Device device, const Read& read) -> decltype(read()) {
  return take_reading(read, [&](const std::string& reason) {
    warnings_.fault(Warnings::Topic::probe, "the probe of " + to_string(device) + " failed: " + reason);
  });
}

DeviceInfo DeviceSampler::identify(Probe& probe, Device device) {
  DeviceInfo info{.device = device};
  keep(guarded(device, [&] { return probe.name(); }), info.name, "name", info);
  keep(guarded(device, [&] { return probe.memory_capacity(); }), info.memory_capacity, "memory_capacity", info);
  std::string reason;
  for (std::uint8_t number = 0; number < precision_count; ++number) {
    const Precision precision{number};
    const auto peak = guarded(device, [&] { return probe.peak_flops(precision); });
    if (peak.value && is_amount(*peak.value) && *peak.value > 0) info.peak_flops[precision] = *peak.value;
    if (precision == Precision::fp32) reason = peak.value ? "the probe's figure is not a positive number" : peak.reason;
  }
  if (info.peak_flops.empty()) info.absent["peak_flops"] = reason;
  return info;
}

void DeviceSampler::sample(const std::function<void(std::vector<DeviceInfo>)>& publish) {
  for (const auto& probe : with_registered_probes(cpu_)) {
    const Device device = probe->device();
    Seen& seen = seen_[device];
    if (seen.probe.lock() != probe) {
      seen.info.device = device;
      publish(known());
      const auto earlier_peak = seen.info.peak_memory;
      seen = {probe, identify(*probe, device)};
      seen.info.peak_memory = earlier_peak;
    }
    // Each commit holds the process's own peak, and a copy here would be written again as it grows.
    if (probe == cpu_) continue;
    const auto now = guarded(device, [&] { return probe->memory_in_use(); });
    const auto peak = guarded(device, [&] { return probe->peak_memory(); });
    seen.info.peak_memory = std::max({seen.info.peak_memory, now.value, peak.value});
    seen.info.absent.erase("peak_memory");
    if (!seen.info.peak_memory) seen.info.absent["peak_memory"] = now.reason;
  }
  publish(known());
}

std::vector<DeviceInfo> DeviceSampler::known() const {
  std::vector<DeviceInfo> devices;
  devices.reserve(seen_.size());
  for (const auto& [device, seen] : seen_) devices.push_back(seen.info);
  return devices;
}

}  // namespace stepwatch::detail
