#include "runtime/progress_line.hpp"

#include "text/units.hpp"

namespace stepwatch::detail {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

/// The primary device's peak, else the process's.
std::uint64_t shown_memory(const Summary& summary) {
  const auto primary = std::ranges::find(summary.devices, summary.train.device, &DeviceInfo::device);
  return primary != summary.devices.end() && primary->peak_memory ? *primary->peak_memory
                                                                  : summary.runtime.peak_cpu_memory;
}

}  // namespace

std::string describe_progress(const Summary& summary, bool coloured) {
  if (summary.work.steps == 0) return "";
  std::string line;
  const auto add = [&](std::string_view before, const std::string& figure, std::string_view after, bool bad = false) {
    line.append(line.empty() ? "" : "  ").append(before).append(!coloured ? "" : bad ? "\x1b[1;31m" : "\x1b[1m");
    line.append(figure).append(coloured ? "\x1b[m" : "").append(after);
  };
  add("step ", text::step(summary.runtime.current_step), "");
  if (summary.planned_steps) line.append("/").append(text::step(*summary.planned_steps));
  for (const MetricTotal& metric : summary.metrics) {
    if (metric.group == "training" && metric.name == summary.loss_metric)
      add("loss ", text::value(metric.last).substr(0, 24), "", !metric.last.is_number());
  }
  const Rates& rates = summary.rates;
  if (rates.samples_per_second) add("", text::rate(*rates.samples_per_second), " samples/s");
  if (rates.tokens_per_second) add("", text::rate(*rates.tokens_per_second), " tokens/s");
  if (rates.steps_per_second && !rates.samples_per_second && !rates.tokens_per_second)
    add("", text::rate(*rates.steps_per_second), " steps/s");
  if (summary.mfu.value) add("MFU ", text::percent(*summary.mfu.value), "", *summary.mfu.value > 1);
  if (const std::uint64_t bytes = shown_memory(summary); bytes != 0) add("", text::bytes(bytes), "");
  if (rates.seconds_left) add("", text::duration(*rates.seconds_left), " left");
  return line;
}

ProgressLine::ProgressLine()
    : terminal_(os::stderr_is_terminal() && os::environment("TERM") != "dumb"),
      coloured_(terminal_ && os::environment("NO_COLOR").empty()) {}

std::chrono::milliseconds ProgressLine::interval() const noexcept {
  return std::chrono::milliseconds(terminal_ ? 500 : 30'000);
}

void ProgressLine::update(const Summary& summary) {
  const bool running = summary.status == RunState::running;
  std::string line = running || drawn_ ? describe_progress(summary, coloured_) : "";
  if (line.empty() || !os::StandardError::is_ready()) return;
  drawn_ = true;
  if (!terminal_) {
    line.append(running ? "" : "  ").append(running ? "" : to_string(summary.status));
    return error_.write(std::string("stepwatch: ").append(line).append("\n"));
  }
  // With wrapping off, a narrow terminal cuts the line instead of scrolling.
  std::string drawing(erase_line);
  if (running) drawing.append("\x1b[?7l").append(line).append(" \x1b[?7h");
  error_.write(drawing);
}

}  // namespace stepwatch::detail
