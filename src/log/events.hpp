// A run as rows: what the rings decode to, the log stores and the folds read.
// Times are nanoseconds since the writer started; names are ids in its table.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "log/messages.hpp"
#include "stepwatch/detail/recorder.hpp"

namespace stepwatch::detail {

using NameId = std::uint16_t;
inline constexpr NameId no_name = 0;
inline constexpr NameId training_group = 1;

/// 36 years. Times are checked against it as they are read, so sums of a few never overflow.
inline constexpr std::int64_t max_time = std::int64_t{1} << 60U;

/// A writer's names by id.
struct NameList {
  std::vector<std::optional<std::string>> names;

  /// With a placeholder for a name that damage has lost.
  [[nodiscard]] std::string operator[](NameId id) const {
    return id < names.size() && names[id] ? *names[id] : "(lost name " + std::to_string(id) + ')';
  }
};

/// What covers a slice. A phase or span that an activity span interrupts goes on in a `_resumed` slice.
enum class Cover : std::uint8_t { between_steps, no_phase, phase, phase_resumed, span, span_resumed };

/// Slices divide the training thread's time without overlap.
struct Slice {
  std::int64_t start = 0;
  std::int64_t duration = 0;
  NameId name = no_name;
  Activity activity = Activity::other;
  Cover cover = Cover::between_steps;

  [[nodiscard]] std::int64_t end() const noexcept { return start + duration; }
};

struct StepRow {
  std::int64_t number = 0;
  std::int64_t start = 0;
  std::int64_t duration = 0;
  std::optional<std::int64_t> epoch{};
  std::uint64_t samples = 0;
  std::uint64_t tokens = 0;
  std::array<double, precision_count> flops{};

  [[nodiscard]] std::int64_t end() const noexcept { return start + duration; }
};

struct ValueRow {
  std::int64_t step = 0;
  /// Stored to the microsecond.
  std::int64_t time = 0;
  std::optional<std::int64_t> epoch{};
  /// For text, its index in `Events::texts`.
  std::uint64_t bits = 0;
  double weight = 1;
  NameId group = training_group;
  NameId name = no_name;
  ValueRole role = ValueRole::metric;
  ValueType type = ValueType::float64;
};

struct SpanRow {
  std::int64_t step = 0;
  std::int64_t start = 0;
  std::int64_t duration = 0;
  /// The time of the spans directly inside it.
  std::int64_t children_ns = 0;
  std::uint32_t thread = 0;
  NameId thread_name = no_name;
  NameId name = no_name;

  [[nodiscard]] std::int64_t end() const noexcept { return start + duration; }
};

/// The spans of one name, added up.
struct SpanSum {
  STEPWATCH_RECORD(SpanSum);
  STEPWATCH_FIELD(1, name, NameId);
  STEPWATCH_FIELD(2, count, std::uint64_t);
  STEPWATCH_FIELD(3, total_ns, std::uint64_t);
  STEPWATCH_FIELD(4, self_ns, std::uint64_t);

  SpanSum& operator+=(const SpanSum& more) noexcept {
    count += more.count;
    total_ns += more.total_ns;
    self_ns += more.self_ns;
    return *this;
  }
};

std::vector<SpanSum> sum_spans(std::span<const SpanRow> spans);

/// Slices, steps, epochs and each thread's spans are in the order in which they ended.
struct Events {
  std::vector<Slice> slices;
  std::vector<StepRow> steps;
  std::vector<pb::Epoch> epochs;
  std::vector<ValueRow> values;
  std::vector<std::string> texts;
  std::vector<SpanRow> spans;
  /// Totals of `spans`. A reader can ask for these without the rows.
  std::vector<SpanSum> span_sums;

  /// Keeps the memory.
  void clear() noexcept;
  /// Moves the rows of `later` to the end of these, and leaves it clear.
  void take(Events& later);
  [[nodiscard]] bool empty() const noexcept;
};

}  // namespace stepwatch::detail
