#include "program/summary_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "model/divergence_fold.hpp"
#include "model/metric_direction.hpp"
#include "model/names.hpp"
#include "model/speed.hpp"
#include "os/units.hpp"
#include "program/table.hpp"
#include "stepwatch/detail/metric_stats.hpp"

namespace stepwatch::cli {
namespace {

namespace text = detail::text;
using Cells = std::vector<std::string>;

/// Joins the parts that are not empty.
std::string listed(const Cells& parts, std::string_view separator = ", ") {
  std::string joined;
  for (const std::string& part : parts) {
    if (!part.empty()) joined.append(joined.empty() ? "" : separator).append(part);
  }
  return joined;
}

template <class Row, class ToCells>
std::string section(std::string_view alignment, const Cells& heading, const std::vector<Row>& rows, std::size_t most,
                    const ToCells& to_cells) {
  if (rows.empty()) return "";
  Table table(alignment);
  table.add(heading);
  for (std::size_t index = 0; index < std::min(rows.size(), most); ++index) table.add(to_cells(rows[index]));
  return '\n' + table.render() +
         (rows.size() > most ? fmt::format("  and {} more; --json has them all\n", text::count(rows.size() - most))
                             : "");
}

double share(double part, double whole) { return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0; }
std::string percent(double part, double whole) { return text::percent(share(part, whole)); }
std::string bar(double part, double whole) {
  return std::string(static_cast<std::size_t>(std::lround(share(part, whole) * 20)), '#');
}

std::string place_of(const Worker& worker) {
  std::string place = worker.last_step ? "step " + text::step(*worker.last_step) : "no step yet";
  if (worker.end_is_lost && worker.last_step && worker.open.empty()) return place + " or later";
  Cells open = worker.open;
  if (open.size() > 6) {
    open.erase(open.begin() + 3, open.end() - 3);
    open.insert(open.begin() + 3, "...");
  }
  return open.empty() ? place : place + " in " + listed(open, " > ");
}

std::string headline(const std::string& folder, const Summary& summary) {
  // The latest worker that has the run's status tells its story.
  const Worker* worker = nullptr;
  const auto lateness = [](const Worker& of) { return std::pair(of.current, of.attempt); };
  for (const Worker& other : summary.workers) {
    if (other.status == summary.status && (worker == nullptr || lateness(other) > lateness(*worker))) worker = &other;
  }
  std::string story(to_string(summary.status));
  const bool several_ranks = summary.workers.front().rank != summary.workers.back().rank;
  if (worker != nullptr && summary.status != RunState::completed) {
    const std::string who = several_ranks ? fmt::format(" rank {}", worker->rank) : "";
    story += summary.status == RunState::died
                 ? fmt::format(",{} ended without closing, {}at {}", who,
                               worker->end_is_lost && worker->open.empty() ? "" : "last seen ", place_of(*worker))
                 : fmt::format("{}{} at {}", several_ranks ? "," : "", who, place_of(*worker));
  }
  if (worker != nullptr && !worker->reason.empty()) story += " (" + worker->reason + ')';
  if (const std::string spoilage = spoilage_text(summary); !spoilage.empty()) story += ", but " + spoilage;
  return text::printable(folder + ": " + story) + '\n';
}

std::string device_text(const Summary& summary, const Device& device) {
  const auto info = std::ranges::find(summary.devices, device, &DeviceInfo::device);
  if (info == summary.devices.end()) return to_string(device);
  const std::string about =
      listed({info->name.value_or(""), info->utilization ? text::percent(*info->utilization) + " busy" : ""});
  return about.empty() ? to_string(device) : fmt::format("{} ({})", to_string(device), about);
}

/// Wrapped by hand, so that a long list stays in its column.
void add_hparams(Table& table, const Summary& summary) {
  std::string label = "hparams";
  std::string line;
  for (const auto& [name, value] : summary.trial.hparams.items()) {
    const std::string item = name + '=' + text::value(value).substr(0, 60);
    if (!line.empty() && line.size() + item.size() > 66) table.add({std::exchange(label, ""), std::exchange(line, "")});
    line += (line.empty() ? "" : "  ") + item;
  }
  if (!line.empty()) table.add({label, line});
  label = "changed";
  for (const HparamChange& change : summary.hparam_changes) {
    table.add({std::exchange(label, ""),
               fmt::format("{} from {:.60} to {:.60} at step {}", change.name, text::value(change.from),
                           text::value(change.to), text::step(change.step))});
  }
}

void add_device_work(Table& table, const TPUStats& tpu) {
  const auto time = [](double milliseconds) { return text::duration(milliseconds / 1000); };
  if (tpu.total_execution_time > 0) {
    const double flops = tpu.get_performance_metrics().at("flops_per_second");
    table.add({"ops", listed({text::count(tpu.total_operations) + " in " + time(tpu.total_execution_time),
                              flops > 0 ? text::prefixed(flops) + "FLOP/s" : "",
                              tpu.peak_flops_utilization > 0
                                  ? fmt::format("{:.1f}% of the peak", tpu.peak_flops_utilization * 100)
                                  : ""})});
  }
  if (tpu.h2d_transfers + tpu.d2h_transfers != 0) {
    table.add({"copies", fmt::format("{} to the device, {} from it, in {}", text::count(tpu.h2d_transfers),
                                     text::count(tpu.d2h_transfers), time(tpu.total_transfer_time))});
  }
  const std::size_t lookups = tpu.xla_cache_hits + tpu.xla_cache_misses;
  const std::string compiling = listed(
      {tpu.total_compilation_time > 0 ? time(tpu.total_compilation_time) : "",
       lookups != 0 ? text::count(tpu.xla_cache_hits, "cache hit") + " in " + text::count(lookups, "look-up") : ""});
  if (!compiling.empty()) table.add({"compile", compiling});
}

void add_trial(Table& table, const Summary& summary) {
  const Trial& trial = summary.trial;
  if (trial.best_validation) {
    table.add({"best", fmt::format("validation/{} {} at step {}", summary.searcher_metric,
                                   text::number(trial.searcher_metric_value),
                                   text::step(trial.best_validation->total_batches))});
  }
  if (trial.checkpoint_count == 0) return;
  const auto& best = trial.best_checkpoint;
  table.add({"saved",
             listed({text::count(static_cast<std::uint64_t>(trial.checkpoint_count), "checkpoint"),
                     summary.missing_checkpoints != 0 ? text::count(summary.missing_checkpoints) + " of them gone" : "",
                     trial.total_checkpoint_size != 0 ? text::bytes(trial.total_checkpoint_size) : "",
                     best ? "the best is " + best->metadata.value("path", best->uuid) : ""})});
}

/// "41.2% = 408 TFLOP/s of 989 TFLOP/s bf16", and below it where the peak and the count come from.
void add_mfu(Table& table, const Mfu& mfu) {
  if (mfu.flops.empty()) return;
  if (!mfu.value) return table.add({"MFU", "unknown: " + mfu.reason});
  Cells peaks;
  for (const auto& [precision, peak] : mfu.peak_flops) {
    peaks.push_back(fmt::format("{}FLOP/s of {}FLOP/s {}", text::prefixed(mfu.flops.at(precision) / mfu.seconds),
                                text::prefixed(peak), to_string(precision)));
  }
  Cells notes{"peak: " + mfu.peak_source, mfu.from_operations ? "FLOPs are the operations'" : ""};
  for (const Attention convention : mfu.attention) notes.push_back(fmt::format("{} attention", to_string(convention)));
  table.add({"MFU", text::percent(*mfu.value) + " = " + listed(peaks, " + ")});
  table.add({"", listed(notes, "; ")});
}

std::string overview(const Summary& summary) {
  Table table("ll");
  const auto add = [&](const char* label, const Cells& parts) {
    if (!listed(parts).empty()) table.add({label, listed(parts)});
  };
  const auto rate = [](const std::optional<double>& value, const char* unit) {
    return value ? text::rate(*value) + unit : "";
  };
  const auto amount = [](std::uint64_t count, const char* noun) { return count != 0 ? text::count(count, noun) : ""; };
  const auto of = [](const std::optional<std::int64_t>& total) { return total ? " of " + text::step(*total) : ""; };
  const Rates& rates = summary.rates;
  const RuntimeMetrics& runtime = summary.runtime;

  add("work",
      {text::count(summary.work.steps - summary.goodput.lost_steps, "step") + of(summary.planned_steps) +
           (summary.step_interval_seconds ? ", one every " + text::duration(*summary.step_interval_seconds) : "") +
           (summary.goodput.lost_steps != 0 ? " and " + text::count(summary.goodput.lost_steps) + " lost" : ""),
       amount(static_cast<std::uint64_t>(runtime.epochs_completed()), "epoch"),
       summary.work.samples != 0 ? text::count(summary.work.samples, "sample") + of(summary.planned_samples) : "",
       summary.work.tokens != 0 ? text::count(summary.work.tokens, "token") + of(summary.planned_tokens) : ""});
  add("time", {text::duration(runtime.elapsed_time()),
               rates.seconds_left ? text::duration(*rates.seconds_left) + " left" : ""});
  const auto speed = [&](const Rates& own, const char* remark) -> Cells {
    return {rate(detail::as_speed(own, summary).steps_per_second, " steps/s"),
            rate(own.samples_per_second, " samples/s"), rate(own.tokens_per_second, " tokens/s"),
            own.flops_per_second ? text::prefixed(*own.flops_per_second) + "FLOP/s" : "", remark};
  };
  add("speed", speed(rates, ""));
  if (summary.training_rates.steps_per_second != rates.steps_per_second && summary.training_rates.steps_per_second)
    add("", speed(summary.training_rates, "without evaluation and saving"));
  add_mfu(table, summary.mfu);
  if (const Job& job = summary.job; job.ranks > 1) {
    add("job",
        {text::count(static_cast<std::uint64_t>(job.ranks), "rank"), rate(job.rates.samples_per_second, " samples/s"),
         rate(job.rates.tokens_per_second, " tokens/s"), job.mfu ? "MFU " + text::percent(*job.mfu) : ""});
  }
  if (!detail::is_nan(summary.train.first_loss) || !detail::is_nan(summary.train.last_loss)) {
    add("loss",
        {fmt::format("{} -> {}{}", text::number(summary.train.first_loss), text::number(summary.train.last_loss),
                     runtime.epoch_start_times.empty() ? "" : " (means of the first and last epoch)")});
  }
  Cells memory;
  if (runtime.peak_cpu_memory != 0) memory.push_back(text::bytes(runtime.peak_cpu_memory) + " peak resident");
  for (const DeviceInfo& info : summary.devices) {
    if (info.device != Device{} && info.peak_memory)
      memory.push_back(text::bytes(*info.peak_memory) + " peak on " + to_string(info.device));
  }
  for (const auto& [allocator, bytes] : runtime.peak_allocator_memory) {
    if (memory.size() < 4) memory.push_back(text::bytes(bytes) + " in allocator " + allocator);
  }
  add("memory", memory);
  Cells lanes;
  for (const Device& device : summary.train.lanes) lanes.push_back(device_text(summary, device));
  add("device", lanes);
  if (const auto joules = summary.job.energy) add("energy", {text::prefixed(*joules / 3600) + "Wh"});
  if (summary.counts.anomalies != 0) add("guards", {text::count(summary.counts.anomalies, "alarm")});
  add_device_work(table, summary.tpu);
  add_trial(table, summary);
  add_hparams(table, summary);
  if (const auto& provenance = summary.provenance) {
    add("command", {listed(provenance->command_line, " ").substr(0, 200)});
    add("commit", {provenance->commit});
    add("tags", provenance->tags);
  }
  return '\n' + table.render();
}

/// "61% without a core". Empty for a phase in which the thread mostly ran.
std::string idleness(const PhaseLedger& ledger) {
  constexpr double much = 0.25;
  if (ledger.running > 1 - much) return "";
  if (!ledger.ready || !ledger.blocked) return fmt::format("{:.0f}%", (1 - ledger.running) * 100);
  Cells parts;
  if (*ledger.ready >= much / 2) parts.push_back(fmt::format("{:.0f}% without a core", *ledger.ready * 100));
  if (*ledger.blocked >= much / 2) parts.push_back(fmt::format("{:.0f}% blocked", *ledger.blocked * 100));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string phases(const char* heading, std::vector<PhaseTotal> rows, double total,
                   const std::vector<PhaseLedger>& ledger = {}) {
  // The few nanoseconds around each step would only be noise here.
  std::erase_if(rows, [&](const PhaseTotal& phase) { return phase.count == 0 && phase.seconds < total * 0.001; });
  std::ranges::stable_sort(rows, std::greater{}, &PhaseTotal::seconds);
  const auto measured = [&](const PhaseTotal& phase) -> std::pair<std::string, std::string> {
    const auto own = std::ranges::find_if(
        ledger, [&](const PhaseLedger& row) { return row.name == phase.name && row.activity == phase.activity; });
    if (own == ledger.end() || own->measured_seconds < 0.05) return {};
    return {own->cores_busy ? fmt::format("{:.1f}", *own->cores_busy) : "", idleness(*own)};
  };
  const bool has_cores =
      std::ranges::any_of(rows, [&](const PhaseTotal& phase) { return !measured(phase).first.empty(); });
  const bool has_idleness =
      std::ranges::any_of(rows, [&](const PhaseTotal& phase) { return !measured(phase).second.empty(); });
  return section(
      "llrrrlrl",
      {heading, "activity", "total", "mean", "share", "", has_cores ? "cores" : "", has_idleness ? "not running" : ""},
      rows, 20, [&](const PhaseTotal& phase) -> Cells {
        return {phase.name,
                std::string(to_string(phase.activity)),
                text::duration(phase.seconds),
                phase.count != 0 ? text::duration(phase.seconds / static_cast<double>(phase.count)) : "",
                percent(phase.seconds, total),
                bar(phase.seconds, total),
                measured(phase).first,
                measured(phase).second};
      });
}

/// The workers' get no table of their own where they make up the steps.
std::string host_phases(const Summary& summary) {
  double total = 0;
  bool are_shown = true;
  for (const PhaseTotal& own : summary.thread_phases) {
    total += own.seconds;
    are_shown = are_shown && (own.count == 0 || std::ranges::count(summary.phases, own.name, &PhaseTotal::name) != 0);
  }
  std::vector<PhaseLedger> ledger = summary.ledger;
  if (are_shown) ledger.insert(ledger.end(), summary.thread_ledger.begin(), summary.thread_ledger.end());
  return phases("phase", summary.phases, summary.train.wall_s, ledger) +
         (are_shown ? "" : phases("in worker threads", summary.thread_phases, total, summary.thread_ledger));
}

std::string queues(const Summary& summary) {
  return section("lrrrr", {"queue", "work", "exposed comm", "hidden comm", "idle"}, summary.queues, 16,
                 [wall = summary.train.wall_s](const QueueTotal& queue) -> Cells {
                   return {queue.name, percent(queue.work_seconds, wall), percent(queue.exposed_comm_seconds, wall),
                           percent(queue.hidden_comm_seconds, wall), percent(queue.idle_seconds, wall)};
                 });
}

/// Left out where the table of phases says as much.
std::string goodput(const Summary& summary) {
  const Goodput& time = summary.goodput;
  const bool is_plain = time.downtime_s + time.eval_s + time.checkpoint_s + time.compile_s == 0 &&
                        time.unfinished_s <= 0.05 * time.lifetime_s;
  if (summary.trial.restarts == 0 && is_plain) return "";
  std::vector<std::pair<std::string, double>> rows{
      {"productive steps", time.productive_s},
      {"input", time.input_s},
      {"evaluation", time.eval_s},
      {"checkpointing", time.checkpoint_s},
      {"compilation", time.compile_s},
      {"start-up", time.startup_s},
      {"lost work (" + text::count(time.lost_steps, "step") + ')', time.lost_s},
      {"hung or unfinished", time.unfinished_s},
      {"downtime", time.downtime_s}};
  std::erase_if(rows, [](const auto& row) { return row.second == 0; });
  return section("lrrl", {"goodput", text::duration(time.lifetime_s), "share", ""}, rows, rows.size(),
                 [&](const auto& row) -> Cells {
                   return {row.first, text::duration(row.second), percent(row.second, time.lifetime_s),
                           bar(row.second, time.lifetime_s)};
                 });
}

std::string metrics(const Summary& summary) {
  const auto number = [](const std::optional<double>& value) { return value ? text::number(*value) : ""; };
  return section("lrrrrrl", {"metric", "first", "last", "min", "max", "points", ""}, summary.metrics, 30,
                 [&](const MetricTotal& metric) -> Cells {
                   return {
                       detail::curve_name(metric.group, metric.name),
                       text::value(metric.first),
                       text::value(metric.last),
                       number(metric.min),
                       number(metric.max),
                       text::count(metric.points),
                       listed({metric.axis ? fmt::format("to {} {}", text::step(metric.last_step), *metric.axis) : "",
                               metric.non_finite != 0 ? text::count(metric.non_finite) + " not finite" : ""})};
                 });
}

std::string spans(const Summary& summary) {
  return section("lrrrr", {"span", "self", "total", "mean", "count"}, summary.spans, 10,
                 [](const SpanTotal& span) -> Cells {
                   return {span.name, text::duration(span.self_seconds), text::duration(span.seconds),
                           text::duration(span.seconds / static_cast<double>(std::max<std::uint64_t>(span.count, 1))),
                           text::count(span.count)};
                 });
}

std::string spread(const Job& job) {
  if (job.ranks < 2) return "";
  std::vector<std::pair<std::string, Spread>> rows;
  for (const char* const name : {"step", "compute", "comm", "other"}) {
    if (job.spread.contains(name) && job.spread.at(name).max > 0) rows.emplace_back(name, job.spread.at(name));
  }
  return section("lrrrrr", {"per step, over ranks", "least", "rank", "median", "most", "rank"}, rows, rows.size(),
                 [](const auto& row) -> Cells {
                   const Spread& of = row.second;
                   return {row.first,
                           text::duration(of.min),
                           std::to_string(of.min_rank),
                           text::duration(of.median),
                           text::duration(of.max),
                           std::to_string(of.max_rank)};
                 });
}

std::string workers(const Summary& summary) {
  if (summary.workers.size() == 1) return "";
  std::vector<Worker> rows = summary.workers;
  constexpr std::size_t most = 16;
  if (rows.size() > most) {
    std::ranges::stable_sort(rows, std::greater{}, [](const Worker& worker) {
      return std::tuple(worker.current, worker.status, worker.attempt);
    });
  }
  return section("rrlrrrrrrl",
                 {"rank", "attempt", "status", "steps", "lost", "time", "compute", "comm", "loss", "last seen at"},
                 rows, most, [](const Worker& worker) -> Cells {
                   return {std::to_string(worker.rank),
                           std::to_string(worker.attempt),
                           std::string(to_string(worker.status)),
                           text::count(worker.work.steps),
                           worker.lost_steps != 0 ? text::count(worker.lost_steps) : "",
                           text::duration(worker.seconds),
                           percent(worker.train.compute_s, worker.train.wall_s),
                           percent(worker.train.comm_s, worker.train.wall_s),
                           detail::is_nan(worker.train.last_loss) ? "" : text::number(worker.train.last_loss),
                           place_of(worker)};
                 });
}

}  // namespace

std::string status_text(RunState status, bool has_diverged) {
  const std::string own(to_string(status));
  return !has_diverged ? own : status == RunState::completed ? "DIVERGED" : own + ", DIVERGED";
}

std::string spoilage_text(const Summary& summary) {
  if (const auto& divergence = summary.divergence) {
    return fmt::format("DIVERGED: {}{}", detail::divergence_text(*divergence, summary.loss_metric),
                       summary.job.ranks > 1 ? fmt::format(" on rank {}", divergence->rank) : "");
  }
  for (const MetricTotal& metric : summary.metrics) {
    const std::string name = detail::curve_name(metric.group, metric.name);
    const auto last = detail::metric_number(metric.last);
    if (last && !detail::is_finite(*last) && detail::direction_of(name, std::array{&summary}))
      return fmt::format("its last `{}` is {}", name, text::value(metric.last));
  }
  return "";
}

std::string summary_text(const std::string& folder, const Summary& summary) {
  std::string page = headline(folder, summary) + overview(summary) + host_phases(summary) +
                     phases("on the device", summary.device_phases, summary.train.wall_s) + queues(summary) +
                     goodput(summary) + metrics(summary) + spans(summary) + spread(summary.job) + workers(summary);
  if (!summary.warnings.empty()) page += '\n';
  for (const std::string& warning : summary.warnings) page += "warning: " + text::printable(warning) + '\n';
  return page;
}

}  // namespace stepwatch::cli
