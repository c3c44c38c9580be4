// A run as Determined's messages.
#include <ostream>

#include "fold/rank_fold.hpp"
#include "reader/reader_state.hpp"
#include "stepwatch/export.hpp"
#include "stepwatch/proto.hpp"

namespace stepwatch {
namespace detail {
namespace {

template <ProtoMessage T>
void write_message(std::ostream& out, const T& message) {
  Json line{{"@type", fmt::format("type.googleapis.com/determined.trial.v1.{}", T::stepwatch_record)}};
  line.update(to_proto_json(message));
  out << line.dump() << '\n';
}

/// Gathers points into batches by series. A series' labels come before its first batch.
class ProfilerSeries {
 public:
  ProfilerSeries(std::ostream& out, const pb::Header& header) : out_(out), header_(header) {}

  void add(const std::string& name, ProfilerMetricType type, std::int64_t step, Timestamp time, double value) {
    TrialProfilerMetricsBatch& batch = batches_[{name, type}];
    if (!batch.labels)
      write_message(out_, batch.labels.emplace(
                              TrialProfilerMetricLabels{header_.trial_id, name, header_.process.host, "", type}));
    batch.values.push_back(static_cast<float>(value));
    batch.batches.push_back(as_batches(step));
    batch.timestamps.push_back(time);
    if (batch.values.size() == 1000) flush(batch);
  }

  void finish() {
    for (auto& [key, batch] : batches_) flush(batch);
  }

 private:
  void flush(TrialProfilerMetricsBatch& batch) {
    if (!batch.values.empty()) write_message(out_, batch);
    batch = {.labels = batch.labels};
  }

  std::ostream& out_;
  const pb::Header& header_;
  std::map<std::pair<std::string, ProfilerMetricType>, TrialProfilerMetricsBatch> batches_;
};

void write_reports(std::ostream& out, const PlacedWriter& writer, const StepFilter& filter, std::int32_t& last_id) {
  const Source source = writer.source();
  // A few steps of each group stay open, for values that arrive late.
  std::map<NameId, std::map<std::int64_t, ReportJoiner>> groups;
  const auto flush = [&](NameId group_id, const ReportJoiner& joiner) {
    const bool archived = source.is_archived(joiner.step());
    const std::string group = source.names[group_id];
    const MetricsWorkload report = joiner.report(source);
    write_message(out, MetricsReport{source.header.trial_id, report.end_time, stored_metrics(group, *report.metrics),
                                     report.total_batches, archived, last_id = as_batches(std::int64_t{last_id} + 1),
                                     writer.attempt, group});
    // These two have no flag for it, so archived ones are left out.
    if (!archived && group == "validation") write_message(out, report);
    if (!archived && group == "training") {
      write_message(out, TrialMetrics{source.header.trial_id, writer.attempt, report.total_batches, report.end_time,
                                      report.metrics});
    }
  };
  writer.log->replay(filter.narrow({.values = true}), [&](const Events& events) {
    for (const ValueRow& value : events.values) {
      if (value.role != ValueRole::metric || !filter.takes(value.step)) continue;
      auto& open = groups[value.group];
      if (open.size() >= 8 && !open.contains(value.step)) flush(value.group, open.extract(open.begin()).mapped());
      open[value.step].add(value, events);
    }
  });
  for (auto& [group, open] : groups) {
    for (auto& [step, joiner] : open) flush(group, joiner);
  }
}

void write_profile(std::ostream& out, const PlacedWriter& writer, const StepFilter& filter) {
  const pb::Header& header = writer.log->header();
  ProfilerSeries series(out, header);
  give_steps(writer, filter, [&](const StepRecord& step) {
    std::map<std::string, double> by_name;
    for (const PhaseTotal& phase : step.phases)
      by_name[phase.count == 0 ? std::string(to_string(phase.activity)) : phase.name] += phase.seconds;
    const Timestamp time = Timestamp::from_unix_ns(std::llround(step.time * 1e6) * 1000);
    for (const auto& [name, seconds] : by_name) series.add(name, ProfilerMetricType::timing, step.step, time, seconds);
  });
  std::optional<ProcessRow> previous;
  writer.log->replay({.process = true}, [&](const Events& events) {
    for (const ProcessRow& row : events.process) {
      // Over a shorter time, the share of a core would be mostly noise.
      const bool has_share = previous && row.time - previous->time >= 100'000'000;
      const Timestamp time = Timestamp::from_unix_ns(header.start_unix_ns + row.time);
      if (filter.takes(row.step))
        series.add("memory_resident", ProfilerMetricType::system, row.step, time, static_cast<double>(row.resident));
      if (filter.takes(row.step) && has_share) {
        series.add("cpu_util_process", ProfilerMetricType::system, row.step, time,
                   100 * (seconds(row.cpu_ns) - seconds(previous->cpu_ns)) / seconds(row.time - previous->time));
      }
      if (has_share || !previous) previous = row;
    }
  });
  series.finish();
}

}  // namespace
}  // namespace detail

void export_determined(const Reader& run, std::ostream& out, const Selection& selection) {
  using detail::write_message;
  const detail::RunFolder& folder = detail::ReaderState::folder_of(run);
  const Selection one_rank = detail::with_one_rank(selection, folder);
  detail::RankFold fold{.trial = detail::RunTrialFold(true)};
  detail::reading(folder.path(), [&] { fold_rank(folder, *one_rank.rank, fold); });

  const Trial trial = fold.make_trial();
  write_message(out, trial);
  if (!trial.runner_state.empty()) write_message(out, TrialRunnerMetadata{trial.runner_state});
  if (const auto early_exit = fold.trial.early_exit()) write_message(out, *early_exit);
  for (const TrialSourceInfo& source : fold.trial.sources()) write_message(out, source);
  for (const auto& [key, checkpoint] : fold.trial.ranking().checkpoints()) write_message(out, checkpoint.workload);

  std::int32_t last_id = 0;
  for_each_writer(folder, one_rank, [&](const detail::PlacedWriter& writer, const detail::StepFilter& filter) {
    write_message(out, writer.log->header().rendezvous);
    detail::write_reports(out, writer, filter, last_id);
    detail::write_profile(out, writer, filter);
  });
}

}  // namespace stepwatch
