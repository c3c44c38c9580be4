#include "runtime/history.hpp"

#include <algorithm>

#include "fold/rank_fold.hpp"
#include "fold/step_stats_fold.hpp"
#include "log/chunks.hpp"

namespace stepwatch::detail {

namespace {

/// With every rank reading every other's logs, a large job's start would swamp its file system.
constexpr std::size_t max_ranks_read = 64;

/// Restarts decide the attempts' numbers, so the ranks that have had the most count first.
std::map<int, Depth> ranks_that_number_attempts(const std::string& folder, int own_rank) {
  std::map<int, int> starts;
  for (const auto& [name, segments] : list_writers(folder)) ++starts[name.rank];
  std::vector<std::pair<int, int>> ranks(starts.begin(), starts.end());
  std::ranges::stable_sort(ranks, std::greater{}, &std::pair<int, int>::second);
  ranks.resize(std::min(ranks.size(), max_ranks_read));
  std::map<int, Depth> depths{{own_rank, Depth::ends}};
  for (const auto& [rank, count] : ranks) depths[rank] = Depth::ends;
  return depths;
}

Writers writers_before(const pb::Header& own, const RunFolder& run) {
  const Writers writers = run.writers_of(own.rank);
  const auto is_own = [&](const PlacedWriter& writer) { return writer.log->header().writer_id == own.writer_id; };
  return {writers.begin(), std::ranges::find_if(writers, is_own)};
}

}  // namespace

History read_history(const std::string& folder, const pb::Header& own) try {
  RunFolder run(folder, ranks_that_number_attempts(folder, own.rank));
  run.refresh();
  const Writers earlier = writers_before(own, run);
  if (earlier.size() == run.writers_of(own.rank).size())
    return {.attempt = earlier.empty() ? 1 : earlier.back().attempt + 1, .is_provisional = true};
  const PlacedWriter& placed = run.writers_of(own.rank)[earlier.size()];
  History history{.attempt = placed.attempt, .is_provisional = placed.is_provisional};
  for (const PlacedWriter& writer : earlier) {
    if (writer.attempt >= history.attempt) continue;
    if (!history.first_step) history.first_step = writer.log->state().timeline.first_step;
    history.last_step = std::max(history.last_step, writer.log->state().timeline.last_step);
    history.detail_bytes += writer.log->state().thinning.detail_bytes;
  }
  return history;
} catch (const std::runtime_error&) {
  return {};
}

std::vector<Checkpoint> read_unmeasured(const std::string& folder, const pb::Header& own) {
  const auto read = [&](Depth depth) {
    RunFolder run(folder, {{own.rank, depth}});
    run.refresh();
    return fold_checkpoints(writers_before(own, run), depth == Depth::whole).unmeasured();
  };
  // Only the log has the sizes.
  return read(Depth::checkpoints).empty() ? std::vector<Checkpoint>{} : read(Depth::whole);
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
