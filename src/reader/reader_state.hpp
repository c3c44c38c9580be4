#pragma once

#include <map>

#include "fold/row_feeder.hpp"
#include "log/chunks.hpp"
#include "log/run_folder.hpp"
#include "stepwatch/reader.hpp"

namespace stepwatch::detail {

struct ReaderState {
  RunFolder folder;
  std::map<const WriterLog*, RowFeeder> followed;

  /// For exports that need more than the public calls give.
  static const RunFolder& folder_of(const Reader& reader) { return reader.state_->folder; }
};

inline StepFilter filter_of(const Selection& selection, const PlacedWriter& writer) noexcept {
  return {{selection.first_step.value_or(INT64_MIN), selection.last_step.value_or(INT64_MAX)},
          selection.archived ? Archive{} : writer.archive};
}

/// The selection with its rank, or else the lowest. Throws an `Error` if the run has no such rank.
inline Selection with_one_rank(Selection selection, const RunFolder& folder) {
  const int rank = selection.rank.emplace(selection.rank.value_or(folder.writers().front().log->header().rank));
  if (folder.writers_of(rank).empty()) throw Error(folder.path() + " has no rank " + std::to_string(rank));
  return selection;
}

/// False if the selection's steps lie wholly before or after all that it could take.
bool has_selected_steps(const Reader& run, const Selection& selection);
/// Throws an `Error` for a rank or steps that lie outside the run.
void check_selection(const Reader& run, const Selection& selection);

void give_steps(const PlacedWriter& writer, const StepFilter& filter,
                const std::function<void(const StepRecord&)>& visit);

/// Calls `visit` with each writer that the selection takes, and its filter.
template <class Visit>
void for_each_writer(const RunFolder& folder, const Selection& selection, const Visit& visit) {
  reading(folder.path(), [&] {
    for (const PlacedWriter& writer : folder.writers()) {
      if (!selection.rank || writer.log->header().rank == *selection.rank) visit(writer, filter_of(selection, writer));
    }
  });
}

}  // namespace stepwatch::detail
