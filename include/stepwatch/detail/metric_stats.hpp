#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "stepwatch/codec/json_scalars.hpp"

namespace stepwatch::detail {

/// Running statistics of one curve. The sum is wide, so neither its length nor its values overflow it.
struct MetricStats {
  std::uint64_t points = 0;
  std::uint64_t finite = 0;
  std::uint64_t nans = 0;
  std::uint64_t positive_infinities = 0;
  std::uint64_t negative_infinities = 0;
  /// Of the finite points.
  long double sum = 0;
  double min = 0;
  double max = 0;
  Json first;
  Json last;
  std::int64_t last_step = 0;

  void add(std::int64_t step, Json value) {
    if (value.is_number()) add_number(value.get<double>());
    if (points++ == 0) first = value;
    last = std::move(value);
    last_step = step;
  }

  [[nodiscard]] std::uint64_t non_finite() const noexcept { return nans + positive_infinities + negative_infinities; }

  [[nodiscard]] std::optional<double> mean() const noexcept {
    return finite != 0 ? std::optional(static_cast<double>(sum / static_cast<long double>(finite))) : std::nullopt;
  }

 private:
  void add_number(const double& number) noexcept {
    if (!is_finite(number)) {
      ++(is_nan(number) ? nans : is_negative(number) ? negative_infinities : positive_infinities);
      return;
    }
    min = finite == 0 ? number : std::min(min, number);
    max = finite == 0 ? number : std::max(max, number);
    sum += number;
    ++finite;
  }
};

}  // namespace stepwatch::detail
