#include "cli/watch/follower.hpp"

#include <algorithm>

#include "fold/rank_fold.hpp"
#include "reader/reader_state.hpp"

namespace stepwatch::cli {
namespace {

/// A writer that has made its files, but written nothing yet, would look dead.
bool holds_no_run_yet(const std::string& folder) {
  const auto has_written = [&](const auto& writer) {
    return !writer.second.empty() &&
           detail::os::File::open_to_read(writer.first.segment_path(folder, writer.second.back())).size() != 0;
  };
  try {
    return !detail::os::may_exist(folder) || std::ranges::none_of(detail::list_writers(folder), has_written);
  } catch (const std::system_error&) {
    return false;  // Opening it gives the better message.
  }
}

}  // namespace

void Follower::read_places(const detail::RunFolder& folder) {
  sight_.ranks.clear();
  sight_.attempt = std::ranges::max(folder.writers(), {}, &detail::PlacedWriter::attempt).attempt;
  sight_.has_ended = true;
  for (const detail::PlacedWriter& writer : folder.writers()) {
    const detail::WriterLog& log = *writer.log;
    sight_.has_ended = sight_.has_ended && !log.is_running();
    if (!writer.is_current) continue;
    const detail::pb::TimelineState& open = log.state().timeline;
    if (sight_.ranks.empty()) sight_.seconds = detail::seconds(log.state().time);
    sight_.ranks.push_back({log.header().rank, status_of(log), open.last_step,
                            open.paused                ? "(paused)"
                            : !open.activities.empty() ? log.names()[open.activities.back().name]
                            : open.phase               ? log.names()[open.phase->name]
                                                       : ""});
  }
}

void Follower::read_loss_and_memory(const detail::RunFolder& folder) {
  const Selection lowest = with_one_rank({}, folder);
  // A restart takes back steps that are already in the curve, and a lower rank that starts late replaces it.
  const bool is_outdated = std::ranges::any_of(folder.writers(), [&](const detail::PlacedWriter& writer) {
    const auto reading = losses_.find(writer.log);
    return reading != losses_.end() &&
           (reading->second.archive_version != writer.archive.version() || writer.log->header().rank != lowest.rank);
  });
  if (is_outdated) {
    losses_.clear();
    sight_.loss = Sight{}.loss;
    sight_.last_loss.reset();
  }
  for_each_writer(folder, lowest, [&](const detail::PlacedWriter& writer, const detail::StepFilter& filter) {
    const detail::WriterLog& log = *writer.log;
    LossReading& reading =
        losses_.try_emplace(&log, LossReading{{}, {}, MetricFeed(sight_.loss), writer.archive.version()}).first->second;
    const std::optional<detail::NameId> name = reading.name.find(log.names(), log.header().loss_metric);
    const auto read = [&](const detail::Events& events) {
      for (const detail::ValueRow& value : events.values) {
        if (value.name != name || value.group != detail::training_group || value.role != detail::ValueRole::metric ||
            !filter.takes(value))
          continue;
        reading.feed.add(value, events);
        sight_.last_loss = reading.feed.open_number();
      }
      for (const detail::SampleRow& sample : events.samples) {
        if (sample.sensor == Sensor::process_memory && sample.value > 0 && sample.value < 1e18)
          sight_.memory[sample.device] = static_cast<std::uint64_t>(sample.value);
      }
    };
    log.replay({.values = true, .samples = true}, read, reading.bookmark);
    if (log.is_running()) return;
    reading.feed.flush();
    sight_.memory.clear();
  });
}

void Follower::refresh() {
  if (reader_) {
    reader_->refresh();
  } else if (waits_ && holds_no_run_yet(folder_)) {
    return;
  } else {
    reader_ = open(folder_);
  }
  sight_.status = reader_->status();
  read_places(detail::ReaderState::folder_of(*reader_));
  read_loss_and_memory(detail::ReaderState::folder_of(*reader_));
}

Sight Follower::look() {
  // The first refresh reads the whole run, which says nothing of what later ones cost.
  if (reader_) {
    refreshing_.run([&] { refresh(); });
  } else {
    refresh();
    refreshing_.run([] {});
  }
  if (!reader_) return sight_;
  if (sight_.has_ended || summarising_.is_due())
    summarising_.run([&] { sight_.summary = std::make_shared<Summary>(reader_->summary()); });
  if (sight_.has_ended || explaining_.is_due()) explaining_.run([&] { sight_.findings = explain(*reader_); });
  return sight_;
}

}  // namespace stepwatch::cli
