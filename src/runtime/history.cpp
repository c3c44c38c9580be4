#include "runtime/history.hpp"

#include <algorithm>

#include "fold/rank_fold.hpp"
#include "fold/step_stats_fold.hpp"
#include "log/chunks.hpp"

namespace stepwatch::detail {

History read_history(const std::string& folder, const pb::Header& own) try {
  History history;
  RunFolder run(folder, own.rank);
  run.refresh();
  for (const PlacedWriter& writer : run.writers()) {
    if (writer.log->header().writer_id == own.writer_id) history.attempt = writer.attempt;
  }
  RunTrialFold trial;
  for (const PlacedWriter& writer : run.writers()) {
    if (writer.attempt >= history.attempt) continue;
    const WriterLog& log = *writer.log;
    history.last_step = std::max(history.last_step, log.state().timeline.last_step);
    history.detail_bytes += log.state().thinning.detail_bytes;
    log.replay({.values = true}, [&](const Events& events) { trial.add(writer.source(), events); });
    trial.finish(writer.source(), log.state(), writer.attempt, status_of(log));
  }
  history.unmeasured = trial.unmeasured();
  return history;
} catch (const std::runtime_error&) {
  return {};
}

std::optional<Checkpoint> read_checkpoint(const std::string& folder, int rank, bool best) try {
  RunFolder run(folder, rank, true);
  run.refresh();
  return find_checkpoint(run, rank, best);
} catch (const std::system_error& error) {
  if (error.code() == std::errc::no_such_file_or_directory || error.code() == std::errc::not_a_directory)
    return std::nullopt;
  throw Error(error.what());
} catch (const NewerFormat& error) {
  throw Error("cannot read " + folder + ": " + error.what());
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
