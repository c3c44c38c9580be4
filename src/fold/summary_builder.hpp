#pragma once

#include <vector>

#include "fold/rank_fold.hpp"

namespace stepwatch::detail {

std::string mfu_warning(double mfu);

/// Puts a `Summary` together from finished folds, for the live run and the reader alike.
class SummaryBuilder {
 public:
  /// Workers come by rank, and a rank's by attempt.
  Worker& add_worker(const Source& source, const pb::State& state, const std::vector<DeviceInfo>& devices, int attempt,
                     RunState status, const WorkFold& fold);
  void warn(std::string sentence) { summary_.warnings.push_back(std::move(sentence)); }

  /// The other arguments are of the lowest rank: its latest writer's, and the folds of all its attempts.
  Summary finish(RunState status, const pb::Header& header, const std::vector<DeviceInfo>& devices,
                 const RankFold& lifetime);

 private:
  void set_rates();

  Summary summary_;
  /// For each worker.
  std::vector<Work> rated_;
  /// The lowest rank's worker whose rates are the run's.
  std::size_t leading_ = 0;
  /// By attempt, host and device, so that ranks which share one count it once.
  std::map<std::string, double> joules_;
};

}  // namespace stepwatch::detail
