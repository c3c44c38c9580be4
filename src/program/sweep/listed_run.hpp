// Several runs, each with what a list shows of it.
#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "model/names.hpp"
#include "model/speed.hpp"
#include "stepwatch/explain.hpp"

namespace stepwatch::cli {

using detail::Json;

/// To 15 digits, so that 3 * 1e-4 is 0.0003.
double without_rounding_error(double value);

struct RankMetric : MetricTotal {
  int rank = 0;
};

struct ListedRun {
  std::string folder;
  Summary summary{};
  Explanation findings{};
  /// Without rounding errors.
  detail::FlatHparams hparams{};
  /// Each of the lowest rank that has it, since in a pipeline only the last has the loss.
  std::vector<RankMetric> metrics{};

  /// By a name such as "validation/loss". Null if it has none.
  [[nodiscard]] const RankMetric* metric(std::string_view name) const;
  /// The one that it names as its loss, or else one with a name such as "train/loss". Null if it has neither.
  [[nodiscard]] const RankMetric* loss() const;
  /// Null if it has none.
  [[nodiscard]] Json hparam(std::string_view key) const;
  /// A hyperparameter, or else "status" or "commit".
  [[nodiscard]] Json value(std::string_view key) const;
  [[nodiscard]] bool has_diverged() const noexcept { return summary.divergence.has_value(); }
  [[nodiscard]] std::optional<double> speed(std::optional<double> Rates::* rate) const {
    return detail::whole_speed(summary).*rate;
  }
};

/// Throws an `Error` if nothing of the run can be read. `explaining` says whether a second thread looks for findings.
ListedRun read_run(const std::string& folder, const Reader& reader, const SymbolLookup& symbols,
                   FileNames file_names = FileNames::kept, std::launch explaining = std::launch::deferred);

/// For whatever waits for a run. A writer that has made its files, but written nothing yet, would look dead.
bool holds_no_run_yet(const std::string& folder);
/// Whether the folder holds no run itself, but some inside it.
bool holds_runs(const std::string& folder);

/// The runs in and under these folders, each once. Throws an `Error` if there are none.
FoundRuns find_runs_in(const std::vector<std::string>& folders);

/// Reads them on all cores, and keeps their order. One that can't be read is left out, with a sentence in `warnings`.
std::vector<ListedRun> read_runs(const std::vector<std::string>& folders, const SymbolLookup& symbols,
                                 std::vector<std::string>& warnings, FileNames file_names = FileNames::kept);

/// Without the folders that they all lie in.
std::vector<std::string> run_names(std::vector<std::string> folders);
/// Long names lose the words that they all start or end with, so that what differs stays in sight.
/// A lone run loses its parent folders.
std::vector<std::string> brief_names(std::vector<std::string> names);

}  // namespace stepwatch::cli
