#include "runtime/progress_line.hpp"

#include "os/process.hpp"
#include "text/units.hpp"

namespace stepwatch::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

std::string describe_progress(const Summary& summary, const std::string& loss_metric) {
  if (summary.work.steps == 0) return "";
  const std::int64_t step = summary.runtime.current_step;
  std::string line = "step " + text::step(step);
  if (summary.planned_steps) line += '/' + text::step(*summary.planned_steps);
  for (const MetricTotal& metric : summary.metrics) {
    if (metric.group == "training" && metric.name == loss_metric) line += "  loss " + text::value(metric.last);
  }
  if (summary.rates.samples_per_second) {
    line += "  " + text::rate(*summary.rates.samples_per_second) + " samples/s";
  } else if (summary.rates.steps_per_second) {
    line += "  " + text::rate(*summary.rates.steps_per_second) + " steps/s";
  }
  if (summary.runtime.peak_cpu_memory != 0) line += "  " + text::bytes(summary.runtime.peak_cpu_memory);
  if (summary.rates.seconds_left) line += "  " + text::duration(*summary.rates.seconds_left) + " left";
  return line;
}

ProgressLine::ProgressLine(LiveView& view, std::string loss_metric)
    : view_(view),
      loss_metric_(std::move(loss_metric)),
      terminal_(os::stderr_is_terminal() && os::environment("TERM") != "dumb"),
      due_(terminal_ ? 500ms : 60s) {}

void ProgressLine::update() {
  if (!due_.passed()) return;
  due_ = os::Deadline(terminal_ ? 500ms : 60s);
  const std::string line = describe_progress(view_.summary(), loss_metric_);
  if (line.empty()) return;
  // With wrapping off, a narrow terminal cuts the line instead of scrolling.
  os::write_stderr(terminal_ ? std::string(erase_line) + "\x1b[?7l" + line + " \x1b[?7h" : "stepwatch: " + line + '\n');
  drawn_ = terminal_;
}

void ProgressLine::clear() {
  if (std::exchange(drawn_, false)) os::write_stderr(erase_line);
}

}  // namespace stepwatch::detail
