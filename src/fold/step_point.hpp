#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "log/events.hpp"
#include "stepwatch/codec/json_scalars.hpp"

namespace stepwatch::detail {

/// Calls `visit` with the value as a double, an int64, a uint64, a bool or a string.
template <class Visit>
auto visit_value(ValueType type, std::uint64_t bits, const std::string* text, const Visit& visit) {
  switch (type) {
    case ValueType::float64: return visit(std::bit_cast<double>(bits));
    case ValueType::float32: return visit(static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits))));
    case ValueType::int64: return visit(static_cast<std::int64_t>(bits));
    case ValueType::uint64: return visit(bits);
    case ValueType::boolean: return visit(bits != 0);
    default: return visit(*text);
  }
}

template <class Result>
Result value_as(const ValueRow& value, const Events& events) {
  const std::string* const text = value.type == ValueType::text ? &events.texts[value.bits] : nullptr;
  return visit_value(value.type, value.bits, text, [](const auto& held) { return Result(held); });
}

/// The point that one step's values of one name give: a lone value as it is, several numbers as their
/// weighted mean, and otherwise the last.
class StepPoint {
 public:
  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }
  /// Whether the value starts another point, so that this one is complete.
  [[nodiscard]] bool ends_at(const ValueRow& value) const noexcept { return count_ != 0 && value.step != last_.step; }
  [[nodiscard]] const ValueRow& last() const noexcept { return last_; }
  void clear() noexcept { count_ = 0; }

  [[gnu::always_inline]] void add(const ValueRow& value, const Events& events) {
    if (count_ != 0 && (!is_number(value) || !is_number(last_))) count_ = 0;
    if (count_ == 1) {
      weighted_sum_ = weights_ = 0;
      accumulate(last_);
    }
    if (count_++ != 0) accumulate(value);
    last_ = value;
    if (value.type == ValueType::text) text_ = events.texts[value.bits];
  }

  /// Absent for a bool or a string. NaN if a weight is negative or not finite, or all are zero.
  [[nodiscard, gnu::always_inline]] std::optional<double> number() const {
    if (count_ > 1) return static_cast<double>(weighted_sum_ / weights_);
    return is_number(last_) ? std::optional(as_number(last_)) : std::nullopt;
  }

  [[nodiscard]] Json value() const {
    if (count_ > 1) return *number();
    return visit_value(last_.type, last_.bits, &text_, [](const auto& held) { return Json(held); });
  }

 private:
  static bool is_number(const ValueRow& value) noexcept { return value.type < ValueType::boolean; }

  static double as_number(const ValueRow& value) {
    if (value.type == ValueType::float64) return std::bit_cast<double>(value.bits);
    const std::string no_text;
    return visit_value(value.type, value.bits, &no_text, []<class T>(const T& held) {
      if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(held);
      return not_a_number;
    });
  }

  void accumulate(const ValueRow& value) {
    if (value.weight == 0) return;
    weighted_sum_ += static_cast<long double>(value.weight) * as_number(value);
    weights_ += is_amount(value.weight) ? value.weight : not_a_number;
  }

  ValueRow last_;
  std::string text_;
  std::uint64_t count_ = 0;
  long double weighted_sum_ = 0;
  long double weights_ = 0;
};

}  // namespace stepwatch::detail
