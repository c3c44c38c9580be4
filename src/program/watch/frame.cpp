// The live view's heading, and how its panels share the rows.
#include "program/watch/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/speed.hpp"
#include "os/units.hpp"
#include "program/summary_text.hpp"
#include "program/watch/panels.hpp"
#include "store/measure/recent_pace.hpp"

namespace stepwatch::cli {
namespace {

namespace text = detail::text;

Line headed(std::string_view name, const std::vector<std::string>& parts = {}) {
  Line line;
  line.add(fitted(name, heading_columns), Ink::bold);
  for (const std::string& part : parts) {
    if (!part.empty()) line.add(line.columns() > heading_columns ? ", " : "").add(part);
  }
  return line;
}

Line title_line(const std::string& folder, const Sight& sight, const FrameStyle& style) {
  const bool has_diverged = sight.summary && sight.summary->divergence;
  const std::string status =
      sight.summary ? status_text(sight.status, has_diverged) : "waiting for a run to start here";
  std::string age = sight.summary ? fmt::format("  {}", text::duration(sight.seconds)) : "";
  if (sight.attempt > 1) age += fmt::format(" in attempt {}", sight.attempt);
  const std::string hint = style.is_live ? "  q quits" : "";
  const int room = style.size.columns - 2 - columns_of(status + age + hint);
  const int name_columns = std::min(columns_of(folder), std::max(room, 8));
  Line line;
  line.add(fitted(folder, name_columns), Ink::bold).add("  ");
  const Ink ink = has_diverged ? Ink::red : sight.status == RunState::running ? Ink::cyan : ink_of(sight.status);
  line.add(status, ink).add(age, Ink::faint);
  return line.add(fitted("", room - name_columns)).add(hint, Ink::faint);
}

Line progress_line(const Sight& sight, int columns) {
  const RankPlace& place = sight.ranks.front();
  const Summary& summary = *sight.summary;
  Line line = headed("step").add(place.step ? text::step(*place.step) : "none");
  std::optional<double> share = summary.share_done;
  if (place.step && summary.planned_steps > 0) {
    line.add(fmt::format(" of {}", text::step(*summary.planned_steps)));
    // On a long run the summary is older than the step.
    share = std::max(share.value_or(0), static_cast<double>(*place.step) / static_cast<double>(*summary.planned_steps));
  }
  if (share) {
    add_bar(line.add("  "), *share, std::min(columns / 5, 30), Ink::cyan);
    line.add(fmt::format(" {:.0f}%", std::floor(*share * 100)));
  }
  if (sight.rates.seconds_left) line.add(fmt::format(", {} left", text::duration(*sight.rates.seconds_left)));
  if (sight.ranks.size() == 1 && !place.phase.empty()) line.add(fmt::format("  in {}", place.phase), Ink::faint);
  return line;
}

/// The present speed, or once the run has ended, its mean.
Line speed_line(const Sight& sight) {
  const Summary& summary = *sight.summary;
  const Rates& mean = detail::whole_rates(summary);
  const RecentRates rates = sight.has_ended ? RecentRates{mean.steps_per_second, mean.samples_per_second,
                                                          mean.tokens_per_second, mean.flops_per_second}
                                            : sight.rates;
  const auto mfu = detail::recent_mfu(rates, detail::whole_mfu(summary), mean);
  const auto rate = [](const std::optional<double>& value, const char* unit) {
    return value ? text::rate(*value) + unit : "";
  };
  return headed("speed", {rate(detail::as_speed(rates, summary).steps_per_second, " steps/s"),
                          rates.tokens_per_second ? rate(rates.tokens_per_second, " tokens/s")
                                                  : rate(rates.samples_per_second, " samples/s"),
                          mfu ? fmt::format("MFU {:.1f}%", *mfu * 100) : ""});
}

/// What is held now, or once the run has ended, the peaks. Accelerators come first.
Line memory_line(const Sight& sight) {
  std::vector<std::string> parts;
  const auto held = [&](Device device, std::uint64_t peak) {
    const auto now = static_cast<std::uint64_t>(sight.reading(Sensor::process_memory, device).value_or(0));
    return now != 0 ? text::bytes(now) : peak != 0 ? text::bytes(peak) + " peak" : "";
  };
  for (const DeviceInfo& info : sight.summary->devices) {
    const std::string amount = held(info.device, info.peak_memory.value_or(0));
    if (info.device == Device{} || amount.empty()) continue;
    const std::string capacity = info.memory_capacity ? fmt::format(" of {}", text::bytes(*info.memory_capacity)) : "";
    parts.push_back(fmt::format("{}{} on {}", amount, capacity, to_string(info.device)));
  }
  const std::string resident = held({}, sight.summary->runtime.peak_cpu_memory);
  if (!resident.empty()) parts.push_back(resident + " resident");
  for (const auto& [sensor, words] :
       {std::pair(Sensor::anonymous_memory, " anonymous"), std::pair(Sensor::children_memory, " in children")}) {
    if (const auto bytes = sight.reading(sensor))
      parts.push_back(text::bytes(static_cast<std::uint64_t>(*bytes)) + words);
  }
  return headed("memory", parts);
}

Line process_line(const Sight& sight) {
  const auto part = [&](Sensor sensor, fmt::format_string<double> pattern, double least = 0) {
    const double value = sight.reading(sensor).value_or(-1);
    return value >= least ? fmt::format(pattern, +value) : "";
  };
  const auto of = [](const std::string& amount, const std::string& limit, const char* words) {
    return amount.empty() ? "" : amount + limit + words;
  };
  const auto threads = sight.reading(Sensor::threads);
  return headed(
      "process",
      {of(part(Sensor::process_cpu, "{:.1f}"), part(Sensor::usable_cpus, " of {:.3g}"), " CPUs busy"),
       threads ? text::count(static_cast<std::uint64_t>(*threads), "thread") : "",
       part(Sensor::waiting_threads, "{:.1f} waiting", 0.05), part(Sensor::host_cpu_stolen, "{:.1f} CPUs stolen", 0.05),
       of(part(Sensor::descriptors, "{:.0f}"), part(Sensor::descriptor_limit, " of {:.0f}"), " descriptors")});
}

/// Panels take a row each in turn, until they have all that they can use or none is left.
void add_panels(Lines& lines, const Sight& sight, TerminalSize size) {
  constexpr std::array panels{loss_panel, phases_panel, ranks_panel, findings_panel};
  std::array<int, panels.size()> wanted{}, rows{};
  int left = size.rows - static_cast<int>(lines.size());
  const int gap = size.rows >= 20 ? 1 : 0;
  for (std::size_t index = 0; index < panels.size(); ++index) {
    wanted[index] = static_cast<int>(panels[index](sight, size).size());
    left -= wanted[index] != 0 ? gap : 0;
  }
  for (int round = 0; round < size.rows; ++round) {
    for (std::size_t index = 0; index < panels.size(); ++index) {
      if (left <= 0 || rows[index] == wanted[index]) continue;
      ++rows[index];
      --left;
    }
  }
  for (std::size_t index = 0; index < panels.size(); ++index) {
    if (rows[index] == 0) continue;
    if (gap != 0) lines.emplace_back();
    for (Line& line : panels[index](sight, {size.columns, rows[index]})) lines.push_back(std::move(line));
  }
}

}  // namespace

std::string watch_frame(const std::string& folder, const Sight& sight, const FrameStyle& full_style) {
  // Terminals differ in what erasing does after a character in the last column.
  FrameStyle style = full_style;
  style.size.columns = std::min(style.size.columns - 1, 200);
  Lines lines{title_line(folder, sight, style)};
  if (sight.summary) {
    for (Line& line :
         Lines{progress_line(sight, style.size.columns), speed_line(sight), memory_line(sight), process_line(sight)}) {
      if (line.columns() > heading_columns && std::ssize(lines) < style.size.rows) lines.push_back(std::move(line));
    }
    add_panels(lines, sight, style.size);
  }
  std::string frame;
  for (const Line& line : lines) frame += line.render(style.size.columns, style.with_ink) + '\n';
  frame.pop_back();
  return frame;
}

}  // namespace stepwatch::cli
