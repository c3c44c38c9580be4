#include "fold/rank_fold.hpp"

namespace stepwatch::detail {
namespace {

/// The latest attempt's choice applies to the whole run.
void choose_searcher(Writers writers, RunTrialFold& fold) {
  for (const PlacedWriter& writer : writers) {
    if (writer.log->header().start_unix_ns != 0 && !writer.is_visit) fold.set_searcher(writer.log->header());
  }
}

}  // namespace

void RankFold::add(const Source& source, const Events& events) {
  work.add(source, events);
  tables.add(source, events);
  trial.add(source, events);
  if (!source.overlaps) goodput.add(source, events);
}

void RankFold::finish(const Source& source, const pb::State& state, const std::vector<DeviceInfo>& devices, int attempt,
                      RunState status) {
  work.finish(source, state, devices);
  tables.finish(source, state);
  trial.finish(source, state, attempt, status);
  if (!source.overlaps) goodput.finish(source, state, source.downtime_ns);
}

Trial RankFold::make_trial() const {
  Trial whole = trial.trial();
  whole.summary_metrics = tables.summary_metrics();
  return whole;
}

RunState status_of(const pb::State& state, RunState unended) {
  if (!state.ending) return unended;
  const Outcome outcome = state.ending->outcome;
  return outcome == Outcome::completed ? RunState::completed
         : outcome == Outcome::stopped ? RunState::stopped
                                       : RunState::failed;
}

RunState status_of(const WriterLog& log) {
  return status_of(log.state(), log.is_running() ? RunState::running : RunState::died);
}

RunState status_of(const RunFolder& folder) {
  RunState worst = RunState::off;
  for (const PlacedWriter& writer : folder.writers()) {
    if (writer.decides_status) worst = std::max(worst, status_of(*writer.log));
  }
  return worst;
}

void fold_rank(const RunFolder& folder, int rank, RankFold& fold,
               const std::function<void(const PlacedWriter&, const Events&)>& also) {
  choose_searcher(folder.writers_of(rank), fold.trial);
  for (const PlacedWriter& writer : folder.writers_of(rank)) {
    const Source source = writer.source();
    fold.trial.expect_notes(writer.log->checkpoint_notes());
    writer.log->replay(RankFold::wanted, [&](const Events& events) {
      fold.add(source, events);
      if (also) also(writer, events);
    });
    fold.finish(source, writer.log->state(), writer.log->devices(), writer.attempt, status_of(*writer.log));
  }
}

RunTrialFold fold_checkpoints(Writers writers, bool with_values) {
  RunTrialFold fold;
  choose_searcher(writers, fold);
  for (const PlacedWriter& writer : writers) {
    const WriterLog& log = *writer.log;
    const Source source = writer.source();
    fold.expect_notes(log.checkpoint_notes());
    if (with_values || !log.has_all_checkpoint_notes())
      log.replay({.values = true}, [&](const Events& events) { fold.add(source, events); });
    fold.finish(source, log.state(), writer.attempt, status_of(log));
  }
  return fold;
}

}  // namespace stepwatch::detail
