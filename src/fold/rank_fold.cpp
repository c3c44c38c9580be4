#include "fold/rank_fold.hpp"

namespace stepwatch::detail {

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

void fold_rank(const RunFolder& folder, int rank, RankFold& fold,
               const std::function<void(const PlacedWriter&, const Events&)>& also) {
  const auto writers = std::ranges::equal_range(folder.writers(), rank, {},
                                                [](const PlacedWriter& writer) { return writer.log->header().rank; });
  // The latest attempt's choice of searcher applies to the whole run.
  for (const PlacedWriter& writer : writers) {
    if (writer.log->header().start_unix_ns != 0) fold.trial.set_searcher(writer.log->header());
  }
  for (const PlacedWriter& writer : writers) {
    const Source source = writer.source();
    writer.log->replay({.timeline = true, .values = true, .span_sums = true}, [&](const Events& events) {
      fold.add(source, events);
      if (also) also(writer, events);
    });
    fold.finish(source, writer.log->state(), writer.log->devices(), writer.attempt, status_of(*writer.log));
  }
}

std::optional<Checkpoint> find_checkpoint(const RunFolder& folder, int rank, bool best) {
  RankFold fold;
  fold_rank(folder, rank, fold);
  const int lowest = folder.writers().empty() ? rank : folder.writers().front().log->header().rank;
  if (lowest != rank && fold.trial.ranking().checkpoints().empty()) return find_checkpoint(folder, lowest, best);
  if (lowest != rank && best) {
    RankFold leader;
    fold_rank(folder, lowest, leader);
    if (leader.trial.ranking().best_checkpoint() != nullptr) fold.trial.borrow_scores(leader.trial);
  }
  return fold.trial.find_checkpoint(best, folder.path());
}

}  // namespace stepwatch::detail
