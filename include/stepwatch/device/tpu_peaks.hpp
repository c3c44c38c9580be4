// Published dense peaks of TPUs.
#pragma once

#include <string>
#include <string_view>

#include "stepwatch/device/probe.hpp"

namespace stepwatch::detail {

/// One chip, in 1e12 operations a second; 0 where no figure is published.
struct TpuChip {
  std::string_view kinds[2];
  int devices;
  double bf16;
  double int8;
  double fp8;
};

// Kinds are from JAX's jax/_src/tpu_info.py, and devices per chip from tpu-info's device.py.
inline constexpr TpuChip tpu_chips[] = {
    {{"TPU v2"}, 2, 46, 0, 0},                        // tpu_info.py
    {{"TPU v3"}, 2, 123, 0, 0},                       // cloud.google.com/tpu/docs/v3
    {{"TPU v4"}, 1, 275, 275, 0},                     // cloud.google.com/tpu/docs/v4
    {{"TPU v5 lite", "TPU v5e"}, 1, 197, 393, 0},     // cloud.google.com/tpu/docs/v5e
    {{"TPU v5", "TPU v5p"}, 1, 459, 918, 459},        // cloud.google.com/tpu/docs/tpu7x; int8: tpu_info.py
    {{"TPU v6 lite", "TPU v6e"}, 1, 918, 1836, 918},  // the same page; int8: stas00/ml-engineering
    {{"TPU7x", "TPU7"}, 2, 2307, 0, 4614},            // the same page
};

/// The FLOP/s of one PJRT device, which may be half a chip. The kind must match exactly, because "TPU v5" and
/// "TPU v5 lite" are different chips.
inline Reading<double> tpu_peak_flops(std::string_view kind, Precision precision) {
  for (const TpuChip& chip : tpu_chips) {
    if (kind.empty() || (kind != chip.kinds[0] && kind != chip.kinds[1])) continue;
    const double peak = precision == Precision::bf16   ? chip.bf16
                        : precision == Precision::int8 ? chip.int8
                        : precision == Precision::fp8  ? chip.fp8
                                                       : 0;
    if (peak > 0) return peak * 1e12 / chip.devices;
    return Absent{"no " + std::string(to_string(precision)) + " peak is published for " + std::string(kind)};
  }
  return Absent{"no peak is known for the device kind \"" + std::string(kind) + '"'};
}

}  // namespace stepwatch::detail
