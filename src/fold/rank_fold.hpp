#pragma once

#include <functional>
#include <vector>

#include "fold/goodput_fold.hpp"
#include "fold/run_trial_fold.hpp"
#include "fold/tables_fold.hpp"
#include "fold/work_fold.hpp"
#include "log/run_folder.hpp"

namespace stepwatch::detail {

/// All the folds of one rank's lifetime, for the live run and the reader alike.
struct RankFold {
  static constexpr Wanted wanted{.timeline = true, .values = true, .span_sums = true};

  WorkFold work{};
  TablesFold tables{};
  RunTrialFold trial{};
  GoodputFold goodput{};

  void add(const Source& source, const Events& events);
  void finish(const Source& source, const pb::State& state, const std::vector<DeviceInfo>& devices, int attempt,
              RunState status);
  [[nodiscard]] Trial make_trial() const;
};

/// How a writer ended, or else `unended`.
RunState status_of(const pb::State& state, RunState unended);
RunState status_of(const WriterLog& log);
/// The worst of any rank.
RunState status_of(const RunFolder& folder);

/// Reads a rank's writers into `fold`. `also` sees each writer's events too.
void fold_rank(const RunFolder& folder, int rank, RankFold& fold,
               const std::function<void(const PlacedWriter&, const Events&)>& also = {});

/// Only their checkpoints, for which `Depth::checkpoints` is enough. Scores and sizes need `with_values`.
RunTrialFold fold_checkpoints(Writers writers, bool with_values);

}  // namespace stepwatch::detail
