#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "stepwatch/codec/fields.hpp"
#include "stepwatch/device/device.hpp"
#include "stepwatch/enums.hpp"

namespace stepwatch {

/// What a probe told of its device.
struct DeviceInfo {
  STEPWATCH_RECORD(DeviceInfo);
  STEPWATCH_FIELD(1, device, Device);
  STEPWATCH_FIELD(2, name, std::optional<std::string>);
  STEPWATCH_FIELD(3, memory_capacity, std::optional<std::uint64_t>);
  STEPWATCH_FIELD(4, peak_memory, std::optional<std::uint64_t>);
  STEPWATCH_FIELD(5, peak_flops, std::map<Precision, double>);
  /// The reason for each field above that is absent or empty, by its name.
  STEPWATCH_FIELD(6, absent, std::map<std::string, std::string>);
};

}  // namespace stepwatch
