#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fold/device_fold.hpp"
#include "fold/mfu.hpp"
#include "fold/source.hpp"
#include "fold/step_point.hpp"
#include "stepwatch/records/summary.hpp"

namespace stepwatch::detail {

/// The mean step loss of the first and of the last epoch. Outside epochs, each step stands alone.
class LossFold {
 public:
  void add(const ValueRow& value, const Events& events);
  /// Completes the last step's point.
  void flush();
  void fill(TrainMetrics& train) const;

 private:
  struct Mean {
    std::optional<std::int64_t> epoch;
    double sum = 0;
    std::uint64_t steps = 0;
  };

  StepPoint point_;
  std::optional<Mean> first_;
  Mean last_;
};

/// Folds one writer, or a rank's attempts in order, into `RuntimeMetrics`, `TrainMetrics`, `TPUStats` and `Work`.
class WorkFold {
 public:
  void add(const Source& source, const Events& events);
  /// Ends the writer. The results below need this; a live run does it on a copy.
  void finish(const Source& source, const pb::State& state, const std::vector<DeviceInfo>& devices);

  [[nodiscard]] const RuntimeMetrics& runtime() const noexcept { return runtime_; }
  [[nodiscard]] const TrainMetrics& train() const noexcept { return train_; }
  [[nodiscard]] const TPUStats& tpu() const noexcept { return devices_.tpu(); }
  [[nodiscard]] const Work& work() const noexcept { return work_; }
  /// Of a fold of one writer: what rates are made of. An open step has counted work that it has yet to do.
  [[nodiscard]] const Work& rated_work() const noexcept { return rated_work_; }
  /// Of the last writer.
  [[nodiscard]] const Mfu& mfu() const noexcept { return mfu_; }
  [[nodiscard]] const DeviceFold& devices() const noexcept { return devices_; }
  /// Without `dropped`.
  [[nodiscard]] const Counts& counts() const noexcept { return counts_; }

 private:
  void add_slices(const Events& events);
  void add_values(const Source& source, const Events& events);
  void add_amounts(std::uint64_t samples, std::uint64_t tokens, std::span<const double> flops);

  void add_busy_time(std::int64_t wall_ns);

  struct Busy {
    std::uint64_t compute_ns = 0;
    std::uint64_t comm_ns = 0;

    void add(Activity activity, std::uint64_t ns) noexcept {
      compute_ns += activity == Activity::compute ? ns : 0;
      comm_ns += activity == Activity::comm ? ns : 0;
    }
  };

  /// What starts afresh with each writer.
  struct PerWriter {
    std::optional<std::int64_t> training_start;
    std::int64_t training_end = 0;
    /// Pauses so far, and those of them that lie between the two times above.
    std::int64_t paused_ns = 0;
    std::int64_t paused_in_training_ns = 0;
    NameSearch loss_name;
    std::uint64_t compile_phase_ns = 0;
    Busy host;
    std::map<NameId, Busy> queues;
    FlopsByPrecision flops{};
    std::int64_t steps_end = 0;
    std::int64_t sliced_until = 0;
    /// Rates leave out pauses, and time with no slice, whose steps were dropped or lost. That time so far, within
    /// training, and before training last went on after some, which was at `went_on`.
    std::int64_t unrated_ns = 0;
    std::int64_t unrated_in_training_ns = 0;
    std::int64_t unrated_earlier_ns = 0;
    std::int64_t went_on = 0;
  } writer_;

  RuntimeMetrics runtime_;
  TrainMetrics train_;
  Work work_;
  Counts counts_;
  LossFold loss_;
  DeviceFold devices_;
  Busy busy_;
  Mfu mfu_;
  Work rated_work_;
};

}  // namespace stepwatch::detail
