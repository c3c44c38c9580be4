// Logged values as JSON lines and as CSV.
#include <fmt/format.h>

#include <ostream>

#include "stepwatch/export.hpp"

namespace stepwatch {
namespace {

/// The shortest digits that read back exactly, always with a point or an exponent, so that a reader
/// keeps the sign of -0.0 and tells a float from an integer.
std::string real_text(double value) {
  if (!detail::is_finite(value)) return detail::json_number(value).get<std::string>();
  std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string json_field(const std::string& text) { return detail::Json(detail::valid_utf8(text)).dump(); }
std::string json_field(double value) {
  return detail::is_finite(value) ? real_text(value) : '"' + real_text(value) + '"';
}
std::string json_field(std::integral auto value) { return fmt::format("{}", value); }

std::string csv_field(const std::string& text) {
  std::string field = detail::valid_utf8(text);
  if (field.find_first_of("=+-@\t\r") == 0) field.insert(0, 1, '\'');
  if (field.find_first_of(",;\"\r\n\t") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}
std::string csv_field(double value) { return real_text(value); }
std::string csv_field(std::integral auto value) { return fmt::format("{}", value); }

}  // namespace

void export_jsonl(const Reader& run, std::ostream& out, const Selection& selection) {
  const auto write = [&](const LoggedValue& row) {
    out << fmt::format(
        R"({{"rank":{},"attempt":{},"group":{},"step":{},"time":{:.6f},"name":{},"value":{},"weight":{}{}}})"
        "\n",
        row.rank, row.attempt, json_field(row.group), row.step, row.time, json_field(row.name),
        std::visit([](const auto& value) { return json_field(value); }, row.value), json_field(row.weight),
        selection.archived ? R"(,"archived":)" + json_field(row.archived) : "");
  };
  run.for_each_value(write, selection);
}

void export_csv(const Reader& run, std::ostream& out, const Selection& selection) {
  out << "rank,attempt,group,step,time,name,value,weight" << (selection.archived ? ",archived\n" : "\n");
  const auto write = [&](const LoggedValue& row) {
    out << fmt::format("{},{},{},{},{:.6f},{},{},{}{}\n", row.rank, row.attempt, csv_field(row.group), row.step,
                       row.time, csv_field(row.name),
                       std::visit([](const auto& value) { return csv_field(value); }, row.value), csv_field(row.weight),
                       selection.archived ? ',' + csv_field(row.archived) : "");
  };
  run.for_each_value(write, selection);
}

}  // namespace stepwatch
