#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "runtime/warnings.hpp"
#include "stepwatch/device/probe.hpp"
#include "stepwatch/records/device_info.hpp"

namespace stepwatch::detail {

/// Reads the CPU's probe and the registered ones. A probe may hang, so this has a thread to itself.
class DeviceSampler {
 public:
  explicit DeviceSampler(Warnings& warnings);

  /// Identity is read when a probe is first seen, and memory every time.
  /// What is known is published before each probe that is new, in case that one hangs, and at the end.
  void sample(const std::function<void(std::vector<DeviceInfo>)>& publish);

 private:
  struct Seen {
    std::weak_ptr<Probe> probe;
    DeviceInfo info;
  };

  template <class Read>
  auto guarded(Device device, const Read& read) -> decltype(read());
  [[nodiscard]] std::vector<DeviceInfo> known() const;
  DeviceInfo identify(Probe& probe, Device device);

  Warnings& warnings_;
  std::shared_ptr<Probe> cpu_;
  std::map<Device, Seen> seen_;
};

}  // namespace stepwatch::detail
