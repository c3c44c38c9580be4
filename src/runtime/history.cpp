#include "runtime/history.hpp"

#include <algorithm>

#include "fold/step_stats_fold.hpp"
#include "log/run_folder.hpp"

namespace stepwatch::detail {

History read_history(const std::string& folder, const pb::Header& own) {
  History history;
  RunFolder run(folder, own.rank);
  try {
    run.refresh();
  } catch (const std::runtime_error&) {
    return history;
  }
  for (const PlacedWriter& writer : run.writers()) {
    if (writer.log->header().writer_id == own.writer_id) history.attempt = writer.attempt;
  }
  for (const PlacedWriter& writer : run.writers()) {
    if (writer.attempt >= history.attempt) continue;
    history.last_step = std::max(history.last_step, writer.log->state().timeline.last_step);
    history.detail_bytes += writer.log->state().thinning.detail_bytes;
  }
  return history;
}

StepStats read_own_step(const std::string& folder, const pb::Header& own, std::int64_t step) {
  try {
    const WriterName name{own.rank, own.writer_id};
    WriterLog log(folder, name);
    log.refresh(list_writers(folder)[name]);
    const auto rows = read_step_rows(log, step);
    return rows ? make_step_stats({own, log.names()}, *rows) : StepStats{};
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace stepwatch::detail
