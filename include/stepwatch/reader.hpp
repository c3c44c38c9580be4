// Reads a run back, finished, dead or live. Link stepwatch::reader.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stepwatch/checkpoint.hpp"
#include "stepwatch/detail/path_argument.hpp"
#include "stepwatch/records.hpp"

namespace stepwatch {

namespace detail {
struct ReaderState;
}  // namespace detail

/// Which records to give. The default is all that no restart has archived.
struct Selection {
  /// Both ends are included.
  std::optional<std::int64_t> first_step{};
  std::optional<std::int64_t> last_step{};
  std::optional<int> rank{};
  bool archived = false;
};

/// One value given to `log` or `report`, exactly. A float comes back as the double that equals it.
struct LoggedValue {
  int rank = 0;
  int attempt = 0;
  std::string group{};
  std::int64_t step = 0;
  /// Seconds since 1970: the start of its step, or the moment of its report.
  double time = 0;
  std::string name{};
  std::variant<double, std::int64_t, std::uint64_t, bool, std::string> value{};
  double weight = 1;
  bool archived = false;
};

struct CurvePoint {
  STEPWATCH_RECORD(CurvePoint);
  STEPWATCH_FIELD(1, step, std::int64_t);
  STEPWATCH_FIELD(2, value, double);
};

struct StepRecord {
  STEPWATCH_RECORD(StepRecord);
  STEPWATCH_FIELD(1, rank, int);
  STEPWATCH_FIELD(2, attempt, int);
  STEPWATCH_FIELD(3, step, std::int64_t);
  STEPWATCH_FIELD(4, epoch, std::optional<std::int64_t>);
  /// Its start, in seconds since 1970, and its length from then.
  STEPWATCH_FIELD(5, time, double);
  STEPWATCH_FIELD(6, seconds, double);
  STEPWATCH_FIELD(7, samples, std::uint64_t);
  STEPWATCH_FIELD(8, tokens, std::uint64_t);
  STEPWATCH_FIELD(9, flops, double);
  /// All the time since the step before it ended, so including its input.
  STEPWATCH_FIELD(10, phases, std::vector<PhaseTotal>);
  /// False for a step that was still open when its writer was last seen.
  STEPWATCH_FIELD(11, ended, bool);
  STEPWATCH_FIELD(12, archived, bool);
};

struct SpanRecord {
  STEPWATCH_RECORD(SpanRecord);
  STEPWATCH_FIELD(1, rank, int);
  STEPWATCH_FIELD(2, attempt, int);
  /// Between steps, the number after the last one.
  STEPWATCH_FIELD(3, step, std::int64_t);
  STEPWATCH_FIELD(4, name, std::string);
  /// The kernel's id of the thread that began it.
  STEPWATCH_FIELD(5, thread, std::uint32_t);
  /// Since 1970.
  STEPWATCH_FIELD(6, start_ns, std::int64_t);
  STEPWATCH_FIELD(7, duration_ns, std::int64_t);
  /// Without the spans inside it.
  STEPWATCH_FIELD(8, self_ns, std::int64_t);
  STEPWATCH_FIELD(9, archived, bool);
};

/// A run as of `open` or the last `refresh`. It streams from the files and never writes to them.
/// Records come by rank, then by attempt, then in the order recorded. For one thread at a time.
/// A call about one rank takes the lowest by default, and throws an `Error` for one that the run lacks.
class Reader {
 public:
  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  /// Takes in what a live run has written since. True if anything changed.
  bool refresh();

  /// Its `warnings` tell of any damage.
  [[nodiscard]] Summary summary() const;
  /// The same warnings as far as they are known, without reading the run again.
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] RunState status() const;

  /// A numeric metric's weighted mean at each step, by rising step, without archived steps.
  [[nodiscard]] std::vector<CurvePoint> curve(std::string_view name, std::string_view group = "training",
                                              std::optional<int> rank = {}) const;

  /// The operations of a step, from the attempt that ran it. Throws an `Error` if there is no such step,
  /// or if it is archived or its detail was thinned.
  [[nodiscard]] StepStats step_stats(std::int64_t step, std::optional<int> rank = {}) const;
  /// Over the rank's lifetime.
  [[nodiscard]] TPUStats tpu_stats(std::optional<int> rank = {}) const;

  /// The lowest rank's, as in the summary.
  [[nodiscard]] Trial trial() const;
  /// As `Run`'s, for a program that only uses the run's result.
  [[nodiscard]] std::optional<Checkpoint> latest_checkpoint(std::optional<int> rank = {}) const;
  [[nodiscard]] std::optional<Checkpoint> best_checkpoint(std::optional<int> rank = {}) const;

  void for_each_value(const std::function<void(const LoggedValue&)>& visit, const Selection& selection = {}) const;
  void for_each_step(const std::function<void(const StepRecord&)>& visit, const Selection& selection = {}) const;
  void for_each_span(const std::function<void(const SpanRecord&)>& visit, const Selection& selection = {}) const;

  /// Follows a live run: refreshes, then gives each value that no earlier call has given.
  /// Returns false once the run has ended.
  bool follow(const std::function<void(const LoggedValue&)>& visit);

 private:
  friend Reader open(detail::PathArgument folder);
  friend struct detail::ReaderState;

  explicit Reader(std::unique_ptr<detail::ReaderState> state) noexcept;

  std::unique_ptr<detail::ReaderState> state_;
};

/// Throws an `Error` that names the cause if the folder is not a run, can't be read, or has a newer format.
Reader open(detail::PathArgument folder);

}  // namespace stepwatch
