#include "fold/checkpoint_lookup.hpp"

#include <filesystem>

#include "fold/rank_fold.hpp"
#include "log/chunks.hpp"
#include "log/notes.hpp"
#include "text/units.hpp"

namespace stepwatch::detail {
namespace {

bool is_there(const std::string& path) { return note::is_url(path) || os::may_exist(path); }

struct Candidate {
  Checkpoint checkpoint;
  std::optional<double> score;
  const PlacedWriter* writer = nullptr;
  /// Of its note, on the clock of `PlacedWriter::start_ns`.
  std::int64_t time = 0;
  /// The other ranks' shards of its step that this host can see.
  std::vector<std::string> shards{};
  /// A rank whose shard of its step is missing.
  std::optional<int> lacks{};
};

/// One rank's checkpoints that are neither deleted nor archived.
class Saver {
 public:
  /// In the order recorded.
  std::vector<Candidate> candidates;

  Saver(Writers writers, const std::string& folder, bool with_scores) : writers_(writers) {
    const RunTrialFold fold = fold_checkpoints(writers, with_scores);
    std::map<std::uint64_t, Candidate> by_key;
    for (const auto& [path, saved] : fold.saved()) {
      const TrialFold::Checkpoint& found = fold.ranking().checkpoints().at(saved.key);
      if (!found.is_usable()) continue;
      const auto id_of = [](const PlacedWriter& writer) { return writer.log->header().writer_id; };
      const PlacedWriter& writer = *std::ranges::find(writers, saved.writer_id, id_of);
      by_key[saved.key] = {{note::resolved_path(path, folder), found.step, found.workload.uuid},
                           found.score,
                           &writer,
                           writer.start_ns + saved.time};
      is_visible_ = is_visible_ || !path.starts_with('/') || is_there(path);
    }
    for (auto& [key, candidate] : by_key) candidates.push_back(std::move(candidate));
    saving_steps_ = fold.saving_steps();
    ranking_.set_searcher(fold.ranking().searcher());
    for (const PlacedWriter& writer : writers) {
      if (writer.log->state().timeline.last_step) last_trainer_ = writer.log;
    }
  }

  [[nodiscard]] int rank() const { return writers_.front().rank(); }
  [[nodiscard]] bool has_saved() const { return !saving_steps_.empty(); }
  /// False if its files may be on a disk that only its own host sees.
  [[nodiscard]] bool is_visible() const { return is_visible_; }

  /// Whether its checkpoints are shards of the leader's, and not a model of its own or a habit that it has given up.
  [[nodiscard]] bool saves_with(const Saver& leader) const {
    const auto shared =
        std::ranges::count_if(saving_steps_, [&](auto step) { return leader.saving_steps_.contains(step); });
    const auto missed = std::ranges::count_if(
        leader.saving_steps_, [&](auto step) { return step > *saving_steps_.rbegin() && step <= last_step(); });
    const bool still_saves = last_trainer_ != nullptr && last_trainer_->state().checkpoint_notes > 0U;
    return shared != 0 && (missed < 2 || still_saves);
  }

  /// Whether this rank had a part to save in one of the leader's checkpoints.
  [[nodiscard]] bool owes_shard(const Candidate& leaders, Lookup lookup) const {
    const std::int64_t step = leaders.checkpoint.step;
    if (saving_steps_.contains(step)) return true;
    // The leader may save the best model alone, between the shards.
    if (lookup == Lookup::best && step < last_step()) return false;
    const bool was_done =
        last_trainer_ != nullptr && status_of(*last_trainer_) == RunState::completed && step > last_step();
    const PlacedWriter& by = *leaders.writer;
    const auto ran_with_it = [&](const PlacedWriter& own) {
      return own.attempt == by.attempt ||
             (own.start_ns <= leaders.time && own.start_ns + own.log->state().time > by.start_ns);
    };
    return !was_done && rank() < by.log->header().world_size.value_or(INT32_MAX) &&
           std::ranges::any_of(writers_, ran_with_it);
  }

  /// Those that a look-up may give, the first choice first. `TrialFold` has the same order for a trial's best.
  [[nodiscard]] std::vector<Candidate> by_preference(Lookup lookup) const {
    std::vector<Candidate> list = candidates;
    if (lookup == Lookup::latest) {
      std::ranges::stable_sort(list, {}, [](const Candidate& of) { return of.checkpoint.step; });
      std::ranges::reverse(list);
    } else {
      std::erase_if(list, [](const Candidate& of) { return !of.score; });
      std::ranges::stable_sort(list,
                               [&](const auto& a, const auto& b) { return ranking_.is_better(*a.score, b.score); });
    }
    return list;
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> last_step() const {
    return last_trainer_ != nullptr ? last_trainer_->state().timeline.last_step : std::nullopt;
  }

  Writers writers_;
  const WriterLog* last_trainer_ = nullptr;
  std::set<std::int64_t> saving_steps_;
  TrialFold ranking_;
  bool is_visible_ = false;
};

/// Removes those whose path another writer has since deleted, or written another step to.
void remove_overwritten(const RunFolder& run, std::vector<Candidate>& candidates) {
  struct LastNote {
    const Candidate* candidate;
    std::int64_t time;
    bool voids = false;
  };
  std::map<std::string, LastNote> by_path;
  for (const Candidate& of : candidates) by_path[note::stored_path(of.checkpoint.path, run.path())] = {&of, of.time};
  std::set<std::string> voided;
  for (const PlacedWriter& writer : run.writers()) {
    for (const pb::CheckpointNote& note : writer.log->checkpoint_notes()) {
      const auto last = by_path.find(note.path);
      if (last == by_path.end() || writer.start_ns + note.time <= last->second.time) continue;
      // Ranks that share a file make the same calls at one step, in any order.
      const Candidate& candidate = *last->second.candidate;
      last->second = {
          &candidate, writer.start_ns + note.time,
          note.step != candidate.checkpoint.step || (note.deleted && writer.rank() == candidate.writer->rank())};
    }
  }
  for (const auto& [path, last] : by_path) {
    if (last.voids) voided.insert(last.candidate->checkpoint.path);
  }
  std::erase_if(candidates, [&](const Candidate& of) { return voided.contains(of.checkpoint.path); });
}

void require_shards(Saver& leader, const Saver& other, Lookup lookup) {
  std::map<std::int64_t, const Candidate*> by_step;
  for (const Candidate& shard : other.candidates) by_step[shard.checkpoint.step] = &shard;
  for (Candidate& candidate : leader.candidates) {
    if (const auto shard = by_step.find(candidate.checkpoint.step); shard != by_step.end()) {
      if (other.is_visible()) candidate.shards.push_back(shard->second->checkpoint.path);
    } else if (other.owes_shard(candidate, lookup)) {
      candidate.lacks = other.rank();
    }
  }
}

std::optional<Checkpoint> first_that_is_there(const std::vector<Candidate>& list,
                                              std::optional<std::int64_t> step = {}) {
  for (const Candidate& candidate : list) {
    const Checkpoint& found = candidate.checkpoint;
    if (found.step == step.value_or(found.step) && is_there(found.path)) return found;
  }
  return std::nullopt;
}

/// The first choice among the steps that have all their shards. `own` is null for a rank that has none.
FoundCheckpoint find_whole(const Saver& leader, const Saver* own, Lookup lookup) {
  const auto own_shards = own != nullptr ? own->by_preference(Lookup::latest) : std::vector<Candidate>{};
  FoundCheckpoint found;
  for (const Candidate& candidate : leader.by_preference(lookup)) {
    const std::int64_t step = candidate.checkpoint.step;
    const bool has_shard = std::ranges::any_of(own_shards, [&](const auto& of) { return of.checkpoint.step == step; });
    if ((!has_shard || leader.is_visible()) && !is_there(candidate.checkpoint.path)) continue;
    const auto missing = std::ranges::find_if_not(candidate.shards, is_there);
    if (!candidate.lacks && missing == candidate.shards.end()) {
      found.checkpoint = has_shard ? first_that_is_there(own_shards, step) : candidate.checkpoint;
      if (found.checkpoint) break;
    } else if (found.warning.empty()) {
      found.warning = "the checkpoint of step " + text::step(step) + " lacks " +
                      (candidate.lacks ? "the shard of rank " + std::to_string(*candidate.lacks) : *missing);
    }
  }
  return found;
}

/// Without a file of notes, only this rank and the lowest are looked at: finding out would take a scan of each log.
std::map<int, Depth> ranks_to_read(const std::string& folder, int rank, Lookup lookup) {
  const Depth depth = lookup == Lookup::best ? Depth::whole : Depth::checkpoints;
  std::map<int, Depth> depths;
  for (const int saver : ranks_with_notes(folder)) depths[saver] = depths.empty() ? depth : Depth::checkpoints;
  if (const auto writers = list_writers(folder); !writers.empty()) depths[writers.begin()->first.rank] = depth;
  depths[rank] = depth;
  return depths;
}

FoundCheckpoint look_up(const std::string& folder, int rank, Lookup lookup) {
  const std::map<int, Depth> depths = ranks_to_read(folder, rank, lookup);
  RunFolder run(folder, depths);
  run.refresh();
  // The leader is the lowest rank that saves.
  std::optional<Saver> leader;
  std::optional<Saver> own;
  for (const Writers writers : run.ranks()) {
    const auto depth = depths.find(writers.front().rank());
    Saver saver(writers, folder, depth != depths.end() && depth->second == Depth::whole);
    if (!saver.has_saved()) continue;
    if (!leader || saver.rank() == rank) remove_overwritten(run, saver.candidates);
    if (!leader) {
      leader = std::move(saver);
      continue;
    }
    if (saver.saves_with(*leader)) require_shards(*leader, saver, lookup);
    if (saver.rank() == rank) own = std::move(saver);
  }
  if (!leader) return {};
  FoundCheckpoint found = find_whole(*leader, own ? &*own : nullptr, lookup);
  if (found.checkpoint && (!own || own->saves_with(*leader))) {
    if (!found.warning.empty()) found.warning += ", so every rank gets step " + text::step(found.checkpoint->step);
    return found;
  }
  const auto alone = first_that_is_there((own ? *own : *leader).by_preference(lookup));
  const bool differs = alone && (found.checkpoint ? found.checkpoint->step != alone->step : !found.warning.empty());
  return {alone, differs ? "the ranks have no checkpoint of one step in common, so each gets its own" : ""};
}

}  // namespace

FoundCheckpoint find_checkpoint(const std::string& folder, int rank, Lookup lookup) {
  return reading(folder, [&] {
    std::error_code error;
    const auto type = std::filesystem::status(folder, error).type();
    const bool is_no_folder = type != std::filesystem::file_type::directory && type != std::filesystem::file_type::none;
    return is_no_folder ? FoundCheckpoint{} : look_up(folder, rank, lookup);
  });
}

}  // namespace stepwatch::detail
