// The checks that this run gave no means for, so that silence does not pass for health.
#include "reader/analysis/sample_trust.hpp"
#include "reader/explain/job_scan.hpp"
#include "reader/explain/queues.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail::explaining {
namespace {

std::string why_no_functions(const WriterLog& log) {
  if (!log.header().signals) return "run it with STEPWATCH_SIGNALS=on";
  SampleTotals totals;
  log.replay({.stacks = true}, [&](const Events& events) {
    for (const pb::Stacks& batch : events.stacks) totals.add(batch);
  });
  const std::string reason = totals.obstacle.empty() ? why_withheld(log, totals, true) : totals.obstacle;
  return !reason.empty()               ? "stack samples are missing: " + reason
         : totals.sampled_seconds == 0 ? "no stack sample is stored yet"
                                       : "";
}

}  // namespace

std::vector<std::string> list_unchecked(const JobScan& job) {
  std::vector<std::string> all;
  const auto unless = [&](bool is_checked, std::string_view what, std::string_view remedy) {
    if (!is_checked) all.push_back(fmt::format("{}: {}.", what, remedy));
  };
  const RankScan& rank = job.ranks.front();
  const pb::Header& header = rank.latest().header();
  const bool is_timed = job.typical_step >= least::step_seconds || job.steady.empty();
  unless(job.steady.size() >= 12, "Slowdowns", "they need 14 steps or more");
  unless(is_timed, "Speed", "steps of under 20 us are too short to judge");
  unless(!rank.has_timer_steps() || rank.drought.longest || rank.latest().state().timeline.has_empty_count,
         "A fall in the work", "count samples or tokens, since a timer's steps all take as long");
  unless(rank.ledger.measured_steps >= least::measured_steps, "Waits for cores, locks and disks",
         "they need Linux, an Options::sample_interval above 0, and a few steps of 50 us or more");
  unless(header.has_census || rank.ledger.measured_steps < least::measured_steps, "Threads and children that ended",
         "the stepwatch that recorded this run did not note them");
  const std::string no_functions = why_no_functions(rank.latest());
  const auto has_functions = [](const RankScan& of) { return why_no_functions(of.latest()).empty(); };
  unless(no_functions.empty() || std::any_of(job.ranks.begin() + 1, job.ranks.end(), has_functions),
         "Which function takes the time", no_functions);
  unless(job.table.has([](const Label& label) { return label.activity == Activity::input; }) ||
             rank.ledger.loaders_seconds > 0,
         "Whether input holds it up", "mark an input phase");
  unless(!rank.ledger.has_accelerator || has_main_queue(job.table),
         "The accelerator's time, and what collectives cost it", "put a DeviceTimer on its main queue");
  unless(job.ranks.size() < 2 || job.has_collectives(), "Stragglers and slow collectives",
         "mark the collectives as comm");
  unless(std::ranges::any_of(job.ranks, [](const RankScan& of) { return !of.loss.is_empty(); }), "The loss",
         fmt::format("log `{}`, or name it in Options::loss_metric", header.loss_metric));
  const auto plateau = rank.loss.plateau();
  unless(!plateau || plateau->has_fallen || !rank.loss.qualities.improved_since(INT64_MIN).empty() ||
             std::ranges::count(job.found, FindingKind::not_learning, &Finding::kind) != 0,
         "Whether it learns, since the loss never fell", "report a validation");
  const auto memory = rank.devices.find(Device{});
  unless(memory != rank.devices.end() && memory->second.memory.points().size() >= 7, "Leaks",
         "they need a longer run, with readings of its memory");
  unless(rank.latest().is_running() || header.total_steps || header.total_samples || header.total_tokens,
         "An early end", "give Options::total_steps, total_samples or total_tokens");
  return all;
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail::explaining
