// The page's data about a run as a whole.
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "model/names.hpp"
#include "model/speed.hpp"
#include "os/units.hpp"
#include "program/report/parts.hpp"
#include "stepwatch/operations.hpp"

namespace stepwatch::cli {
namespace {

constexpr std::size_t most_findings = 20;
constexpr std::size_t most_frames = 64;
constexpr std::size_t most_warnings = 10;
constexpr std::size_t most_operations = 12;
constexpr std::size_t most_queues = 16;
constexpr std::size_t most_restart_marks = 256;
constexpr std::size_t sentence_characters = 1000;

template <class Row>
std::span<const Row> first_few(const std::vector<Row>& rows, std::size_t most) {
  return std::span(rows).first(std::min(rows.size(), most));
}

Json loss_figure(const ReportedRank& rank) {
  const Summary& summary = rank.summary;
  const RankMetric* const loss = rank.run.loss();
  const auto metric = std::ranges::find_if(summary.metrics, [&](const MetricTotal& own) {
    return loss != nullptr && own.name == loss->name && own.group == loss->group;
  });
  if (metric == summary.metrics.end() || (!metric->min && metric->non_finite == 0)) return nullptr;
  const auto number = [](const Json& value) {
    return value.is_number() ? value : Json(label(detail::text::value(value)));
  };
  const bool has_epochs = summary.runtime.epoch_start_times.size() > 1 && loss == rank.run.metric(summary.loss_metric);
  return {{"name", label(metric->name)},
          {"first", number(metric->first)},
          {"last", number(metric->last)},
          {"last_epoch", has_epochs ? detail::json_number(summary.train.last_loss) : Json()}};
}

Json best_figure(const Summary& summary) {
  if (!summary.trial.best_validation ||
      !detail::direction_of("validation/" + summary.searcher_metric, std::array{&summary}))
    return nullptr;
  return {{"name", label(summary.searcher_metric)},
          {"value", detail::json_number(summary.trial.searcher_metric_value)},
          {"step", summary.trial.best_validation->total_batches}};
}

/// The primary device's, else the process's.
Json memory_figure(const Summary& summary) {
  const auto info = std::ranges::find(summary.devices, summary.train.device, &DeviceInfo::device);
  if (info != summary.devices.end() && info->peak_memory)
    return {{"device", to_string(info->device)}, {"bytes", *info->peak_memory}};
  if (summary.runtime.peak_cpu_memory == 0) return nullptr;
  return {{"device", "cpu"}, {"bytes", summary.runtime.peak_cpu_memory}};
}

Json if_known(const auto& value) { return detail::write_json(value, detail::JsonStyle::dict); }

Json figures_of(const ReportedRank& rank) {
  const Summary& summary = rank.summary;
  return {{"steps", summary.work.steps - summary.goodput.lost_steps},
          {"planned_steps", if_known(summary.planned_steps)},
          {"restarts", summary.trial.restarts},
          {"lifetime", summary.goodput.lifetime_s},
          {"loss", loss_figure(rank)},
          {"best", best_figure(summary)},
          {"rates", to_dict(detail::as_speed(summary.rates, summary))},
          {"mfu", if_known(summary.mfu.value)},
          {"attention", attention_of(summary)},
          {"memory", memory_figure(summary)}};
}

Json queues_of(const Summary& summary) {
  Json::array_t rows;
  for (QueueTotal queue : first_few(summary.queues, most_queues)) {
    queue.name = label(queue.name);
    rows.push_back(to_dict(queue));
  }
  return rows;
}

/// The longest first.
Json worker_phases_of(const Summary& summary) {
  std::vector<PhaseTotal> phases = summary.thread_phases;
  double all = 0;
  for (const PhaseTotal& phase : phases) all += phase.seconds;
  std::ranges::stable_sort(phases, std::greater{}, &PhaseTotal::seconds);
  Json::array_t rows;
  for (const PhaseTotal& phase : first_few(phases, most_operations)) {
    if (phase.seconds <= all * 0.001) break;
    const auto ledger = std::ranges::find_if(summary.thread_ledger, [&](const PhaseLedger& own) {
      return own.name == phase.name && own.activity == phase.activity;
    });
    const auto share = [&](auto part) {
      return ledger != summary.thread_ledger.end() ? if_known(*ledger.*part) : Json();
    };
    rows.push_back({{"name", label(phase.name)},
                    {"seconds", rounded(phase.seconds)},
                    {"share", rounded(phase.seconds / all)},
                    {"running", share(&PhaseLedger::running)},
                    {"ready", share(&PhaseLedger::ready)},
                    {"blocked", share(&PhaseLedger::blocked)}});
  }
  return rows;
}

void add_findings(const ListedRun& run, std::size_t runs, Json& data) {
  const bool is_crowded = runs > most_sharers_with_detail;
  Json::array_t rows;
  for (Finding finding : first_few(run.findings, is_crowded ? 3 : most_findings)) {
    finding.name = label(finding.name);
    finding.evidence = label(finding.evidence, sentence_characters);
    finding.advice = label(finding.advice, sentence_characters);
    finding.threads.clear();
    const std::vector<StackFrame> stack = std::exchange(finding.stack, {});
    Json& frames = rows.emplace_back(to_dict(finding))["stack"];
    for (const StackFrame& frame : first_few(stack, is_crowded ? 4 : most_frames))
      frames.push_back(label(frame.text(), sentence_characters / 4));
  }
  data["findings_left_out"] = run.findings.size() - rows.size();
  data["findings"] = std::move(rows);
  const Bottleneck& limit = run.findings.bottleneck;
  data["bottleneck"] = {{"phase", limit.phase ? Json(label(*limit.phase)) : Json()},
                        {"resource", if_known(limit.resource)},
                        {"evidence", label(limit.evidence, sentence_characters)}};
  Json& not_checked = data["not_checked"] = Json::array();
  for (const std::string& sentence : run.findings.not_checked)
    not_checked.push_back(label(sentence, sentence_characters));

  const std::vector<std::string>& warnings = run.summary.warnings;
  Json& shown = data["warnings"] = Json::array();
  for (const std::string& warning : first_few(warnings, most_warnings))
    shown.push_back(label(warning, sentence_characters));
  if (warnings.size() > most_warnings)
    shown.push_back(fmt::format("stepwatch summary lists {} more.", warnings.size() - most_warnings));
}

Json top_operations(const ReportedRank& rank) {
  const std::vector<OperationTotal> all = operations(rank.reader, rank.selection);
  double seconds = 0;
  for (const OperationTotal& total : all) seconds += total.self_seconds;
  Json::array_t rows;
  for (const OperationTotal& total : first_few(all, rank.sharers > most_sharers_with_detail ? 4 : most_operations)) {
    rows.push_back({{"name", label(total.name)},
                    {"count", total.count},
                    {"self_seconds", rounded(total.self_seconds)},
                    {"median_seconds", rounded(total.median_seconds)},
                    {"p99_seconds", rounded(total.p99_seconds)},
                    {"flops_per_second", total.flops_per_second ? rounded(*total.flops_per_second) : Json()}});
  }
  return {{"rows", std::move(rows)}, {"count", all.size()}, {"seconds", seconds}};
}

}  // namespace

std::string attention_of(const Summary& summary) {
  std::string names;
  for (const Attention attention : summary.mfu.attention)
    names.append(names.empty() ? "" : " and ").append(to_string(attention));
  return names;
}

std::string_view bad_end_of(const ListedRun& run, const Worker& worker) {
  const auto is_its_hang = [&](const Finding& finding) {
    const bool is_hang = finding.kind == FindingKind::stalled || (finding.kind == FindingKind::died && finding.seconds);
    return is_hang && finding.rank.value_or(worker.rank) == worker.rank && finding.last_step >= worker.last_step;
  };
  if (worker.status != RunState::completed && std::ranges::any_of(run.findings, is_its_hang)) return "hung";
  return worker.status < RunState::failed ? "" : worker.end_is_lost ? "last seen" : to_string(worker.status);
}

void add_rank_totals(const ReportedRank& rank, Json& data) {
  data["figures"] = figures_of(rank);
  data["queues"] = queues_of(rank.summary);
  data["worker_phases"] = worker_phases_of(rank.summary);
  data["rank"] = *rank.selection.rank;
  data["goodput"] = to_dict(rank.summary.goodput);
  data["operations"] = top_operations(rank);
  Series restarts(most_restart_marks);
  const Worker* latest = nullptr;
  for (const Worker& worker : rank.summary.workers) {
    if (worker.rank != rank.selection.rank) continue;
    if (latest != nullptr && worker.attempt > rank.summary.workers.front().attempt && worker.first_step)
      restarts.add(*worker.first_step, 1);
    if (latest == nullptr || worker.current) latest = &worker;
  }
  Json& marks = data["restarts"] = Json::array();
  for (const Series::Bucket& bucket : restarts.buckets()) marks.push_back(bucket.finite.first);
  const std::string_view end = bad_end_of(rank.run, *latest);
  const bool has_died = !end.empty() && latest->last_step && rank.selection.first_step <= latest->last_step &&
                        *latest->last_step <= rank.selection.last_step.value_or(INT64_MAX);
  data["death"] = has_died ? Json{{"step", *latest->last_step}, {"status", end}} : Json();
}

void add_run_totals(const ListedRun& run, std::size_t runs, Json& data) {
  const Summary& summary = run.summary;
  const auto info = std::ranges::find(summary.devices, summary.train.device, &DeviceInfo::device);
  data["status"] = to_string(summary.status);
  data["diverged"] = run.has_diverged();
  data["device"] = info != summary.devices.end() && info->name ? label(*info->name) : to_string(summary.train.device);
  data["rates"] = to_dict(detail::whole_speed(summary));
  data["mfu"] = if_known(detail::whole_mfu(summary));
  data["has_timer"] = summary.step_interval_seconds.has_value();
  std::set<int> ranks;
  for (const Worker& worker : summary.workers) ranks.insert(worker.rank);
  data["ranks"] = ranks.size();
  data["start_time"] = summary.workers.front().start_time ? Json(*summary.workers.front().start_time) : Json();
  Json& provenance = data["provenance"] = Json::array();
  const auto add = [&](const char* name, const std::string& text) {
    if (!text.empty()) provenance.push_back(Json::array({name, label(text, sentence_characters)}));
  };
  if (const auto& own = summary.provenance) {
    add("command", fmt::to_string(fmt::join(own->command_line, " ")));
    add("commit", own->commit);
    add("tags", fmt::to_string(fmt::join(own->tags, ", ")));
  }
  add_findings(run, runs, data);
}

}  // namespace stepwatch::cli
