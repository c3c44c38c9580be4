#include "recorder/progress_line.hpp"

#include <cmath>

#include "os/units.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {
namespace {

struct ShownValue {
  std::string shown;

  explicit ShownValue(double number) : shown(text::number(number)) {}
  explicit ShownValue(bool flag) : shown(flag ? "true" : "false") {}
  explicit ShownValue(std::integral auto number) : shown(std::to_string(number)) {}
  explicit ShownValue(const std::string& raw) : shown(text::printable(raw).substr(0, 24)) {}
};

std::string non_finite_warning(const Source& source, const ValueRow& loss, const Events& events) {
  const pb::Header& header = source.header;
  return text::cat({"`", header.loss_metric, "` is ", value_as<ShownValue>(loss, events).shown, " at step ",
                    text::step(loss.step), header.world_size > 1 ? " on rank " + std::to_string(header.rank) : "",
                    "; `stepwatch explain` tells what led to it"});
}

}  // namespace

std::string describe_progress(const Progress& progress, bool coloured) {
  if (!progress.step) return "";
  std::string line;
  const auto add = [&](std::string_view before, const std::string& figure, std::string_view after, bool bad = false) {
    const std::string_view bold = bad ? "\x1b[1;31m" : "\x1b[1m";
    line +=
        text::cat({line.empty() ? "" : "  ", before, coloured ? bold : "", figure, coloured ? "\x1b[m" : "", after});
  };
  add("step ", text::step(*progress.step), progress.planned_steps ? '/' + text::step(*progress.planned_steps) : "");
  if (progress.share_done) add("", text::fixed(std::floor(*progress.share_done * 100 + 1e-9), 0), "%");
  if (const StepPoint& loss = progress.loss; !loss.empty())
    add("loss ", loss.as<ShownValue>().shown, "", !is_finite(loss.number().value_or(not_a_number)));
  const RecentRates& rates = progress.rates;
  if (rates.samples_per_second) add("", text::rate(*rates.samples_per_second), " samples/s");
  if (rates.tokens_per_second) add("", text::rate(*rates.tokens_per_second), " tokens/s");
  if (rates.steps_per_second && !rates.samples_per_second && !rates.tokens_per_second)
    add("", text::rate(*rates.steps_per_second), " steps/s");
  if (rates.mfu) add("MFU ", text::percent(*rates.mfu), "", *rates.mfu > 1);
  if (progress.memory != 0) add("", text::bytes(progress.memory), "");
  if (rates.seconds_left) add("", text::duration(*rates.seconds_left), " left");
  if (progress.outcome) add(text::cat({to_string(*progress.outcome), " after "}), text::duration(progress.seconds), "");
  return line;
}

ProgressLine::ProgressLine(Rota& rota, bool is_shown, Drainer& drainer, Warnings& warnings)
    : drainer_(drainer),
      warnings_(warnings),
      is_shown_(is_shown),
      is_terminal_(os::stderr_is_terminal() && os::environment("TERM") != "dumb"),
      is_coloured_(is_terminal_ && os::environment("NO_COLOR").empty()),
      chore_(rota, is_shown ? interval() : Rota::never, [this](bool is_last) { return show(is_last), interval(); }) {
  drainer.add_observer(*this);
}

Rota::Pause ProgressLine::interval() const noexcept { return std::chrono::milliseconds(is_terminal_ ? 500 : 30'000); }

void ProgressLine::observe(const Source& source, const Events& events) {
  pace_.add(events);
  const auto name = loss_name_.find(source.names, source.header.loss_metric);
  for (const ValueRow& value : events.values) {
    if (value.name != name || value.group != training_group || value.role != ValueRole::metric) continue;
    if (std::exchange(loss_step_, value.step) != value.step) loss_.clear();
    loss_.add(value, events);
    // The NaN of an empty batch has no weight.
    if (is_non_finite(value) && value.weight != 0 && !std::exchange(has_warned_, true)) [[unlikely]]
      warnings_.defer({Warnings::Topic::loss}, non_finite_warning(source, value, events));
  }
}

Progress ProgressLine::progress() {
  const Drainer::Look now = drainer_.look();
  const pb::Header& header = now.source.header;
  const Pace pace = pace_.whole().pace(header, now.state, now.devices());
  const RecentRates rates =
      now.state.ending ? rates_between({}, pace.rated, pace) : pace_.rates(pace, header, now.state);
  Progress progress{.step = now.state.timeline.last_step,
                    .planned_steps = header.total_steps,
                    .share_done = share_done(pace, header, now.state),
                    .loss = loss_,
                    .rates = as_speed(rates, header.step_interval_ms != 0),
                    .memory = now.state.peak_memory,
                    .seconds = pace.work.seconds};
  for (const DeviceInfo& info : now.devices()) {
    if (info.device == (header.lanes.empty() ? Device{} : header.lanes.front()))
      progress.memory = info.peak_memory.value_or(progress.memory);
  }
  if (now.state.ending) progress.outcome = now.state.ending->outcome;
  return progress;
}

RecentRates ProgressLine::recent_rates() {
  const Drainer::Look now = drainer_.look(false);
  const Pace pace = pace_.whole().pace(now.source.header, now.state, now.devices());
  if (pace.training.steps <= asked_work_.steps || pace.training.seconds <= asked_work_.seconds) return asked_rates_;
  asked_rates_ = rates_between(std::exchange(asked_work_, pace.training), pace.training, pace);
  asked_rates_.seconds_left = pace_.rates(pace, now.source.header, now.state).seconds_left;
  return asked_rates_;
}

void ProgressLine::show(bool is_last) {
  Messenger& messenger = warnings_.messenger();
  if (!is_shown_ || (!is_last && messenger.is_busy())) return;
  const Progress now = progress();
  const std::string line = describe_progress(now, is_coloured_);
  if (line.empty() || (now.outcome && !is_last) || !os::StandardError::is_ready()) return;
  // With wrapping off, a narrow terminal cuts the line instead of scrolling.
  messenger.post(is_terminal_ && !is_last ? text::cat({"\x1b[?7l", line, " \x1b[?7h"})
                                          : text::cat({"stepwatch: ", line, "\n"}));
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
