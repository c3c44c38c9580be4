#include "log/run_folder.hpp"

#include <algorithm>
#include <span>

namespace stepwatch::detail {
namespace {

struct Lifetime {
  PlacedWriter writer;
  std::int64_t start = 0;
  std::int64_t end = 0;

  [[nodiscard]] const pb::Header& header() const { return writer.log->header(); }
};

/// By start. Writers of one boot are ordered by its own clock, so a step of the wall clock can't swap them.
std::vector<Lifetime> lifetimes(const std::map<WriterName, WriterLog>& logs) {
  std::map<std::string, std::int64_t> boot_times;
  std::vector<Lifetime> all;
  for (const auto& [name, log] : logs) {
    const pb::Header& header = log.header();
    std::int64_t start = header.start_unix_ns;
    if (!header.process.boot_id.empty()) {
      start = boot_times.try_emplace(header.process.boot_id, start - header.start_boot_ns).first->second +
              header.start_boot_ns;
    }
    // A writer elsewhere that has missed its heartbeats has made way for one that starts now.
    const std::int64_t grace = log.is_running() ? 2'000'000'000 : 0;
    all.push_back({{.log = &log}, start, log.is_known_to_run() ? INT64_MAX : start + log.state().time + grace});
  }
  std::ranges::stable_sort(all, {}, &Lifetime::start);
  return all;
}

/// The writers of one attempt, as they are added by start.
class AttemptMembers {
 public:
  /// A rank starts again after its last writer ended, or another launch begins after all of this one has.
  [[nodiscard]] bool is_ended_by(const Lifetime& next) const {
    const auto same_rank = end_by_rank_.find(next.header().rank);
    if (same_rank != end_by_rank_.end()) return next.start >= same_rank->second;
    return !launch_.empty() && !next.header().launch.empty() && launch_ != next.header().launch &&
           has_ended_at(next.start);
  }

  [[nodiscard]] bool has_ended_at(std::int64_t time) const noexcept { return time >= end_; }

  void add(Lifetime& next, int attempt) {
    if (end_by_rank_.empty()) launch_ = next.header().launch;
    const auto [rank_end, is_new] = end_by_rank_.try_emplace(next.header().rank, next.end);
    rank_end->second = std::max(rank_end->second, next.end);
    end_ = std::max(end_, next.end);
    next.writer.overlaps = !is_new;
    next.writer.attempt = attempt;
  }

 private:
  std::map<int, std::int64_t> end_by_rank_;
  std::int64_t end_ = INT64_MIN;
  std::string launch_;
};

void number_attempts(std::span<Lifetime> writers) {
  int attempt = 1;
  AttemptMembers members;
  // Where the attempt's writers begin, and where those begin that started after all before them had ended.
  std::size_t first = 0;
  std::size_t late = 0;
  for (std::size_t index = 0; index < writers.size(); ++index) {
    const Lifetime& next = writers[index];
    if (members.is_ended_by(next)) {
      // Ranks that are new to the job may have started just ahead of this one, and belong with it.
      const auto is_same_rank = [&](const Lifetime& other) { return other.header().rank == next.header().rank; };
      const bool joins_late = late > first && !members.has_ended_at(next.start) &&
                              std::ranges::none_of(writers.subspan(late, index - late), is_same_rank);
      ++attempt;
      first = late = index = joins_late ? late : index;
      members = {};
    } else if (members.has_ended_at(next.start)) {
      late = index;
    }
    members.add(writers[index], attempt);
  }
}

/// An attempt's first step N archives what earlier attempts recorded at N or later. Ranks may number
/// their steps differently, so a rank follows its own later writers if it has any.
void mark_archived(std::span<Lifetime> writers) {
  std::map<int, std::int64_t> by_rank;
  std::optional<std::int64_t> any_rank;
  while (!writers.empty()) {
    const int attempt = writers.back().writer.attempt;
    const auto members =
        std::span(std::ranges::lower_bound(writers, attempt, {}, [](const Lifetime& of) { return of.writer.attempt; }),
                  writers.end());
    for (Lifetime& member : members) {
      const auto own = by_rank.find(member.header().rank);
      member.writer.archived_from = own != by_rank.end() ? own->second : any_rank;
    }
    for (const Lifetime& member : members) {
      const auto first_step = member.writer.log->state().timeline.first_step;
      if (!first_step) continue;
      std::int64_t& own = by_rank.try_emplace(member.header().rank, *first_step).first->second;
      own = std::min(own, *first_step);
      any_rank = std::min(any_rank.value_or(own), own);
    }
    writers = writers.first(writers.size() - members.size());
  }
}

}  // namespace

bool RunFolder::refresh() {
  bool changed = false;
  const auto listed = list_writers(path_);
  for (const auto& [name, segments] : listed) {
    const bool is_wanted = !rank_ || name.rank == *rank_ || (with_lowest_ && name.rank == listed.begin()->first.rank);
    if (!is_wanted) continue;
    if (segments.empty()) {  // A writer that is just starting has a ring, and nothing in it yet.
      const auto ring = DeadRing::read(name.ring_path(path_));
      if (!ring || !ring->header()) continue;
    }
    const auto [entry, is_new] = logs_.try_emplace(name, path_, name);
    changed = entry->second.refresh(segments) || is_new || changed;
  }
  std::vector<Lifetime> writers = lifetimes(logs_);
  number_attempts(writers);
  mark_archived(writers);
  std::ranges::stable_sort(writers, {}, [](const Lifetime& of) { return of.header().rank; });
  placed_.clear();
  const Lifetime* previous = nullptr;
  for (Lifetime& of : writers) {
    if (!of.writer.overlaps) {
      const bool follows =
          previous != nullptr && previous->header().rank == of.header().rank && previous->header().start_unix_ns != 0;
      of.writer.downtime_ns = follows && of.start > previous->end ? of.start - previous->end : 0;
      previous = &of;
    }
    placed_.push_back(of.writer);
  }
  return changed;
}

}  // namespace stepwatch::detail
