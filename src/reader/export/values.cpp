// Logged values as JSON lines and as CSV.
#include "reader/export/table_writer.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

void write_values_table(const Reader& run, const Selection& selection, TableWriter& out) {
  // A step's rows begin alike, so that part is made once.
  FieldText start(out.is_csv());
  std::optional<LoggedValue> first;
  const auto place_of = [](const LoggedValue& of) { return std::tie(of.step, of.time, of.rank, of.attempt, of.group); };
  const auto write = [&](const LoggedValue& row) {
    if (!first || place_of(row) != place_of(*first)) {
      first = row;
      start.cut_to(0);
      start.add_field(R"("rank":)", row.rank);
      start.add_field(R"("attempt":)", row.attempt);
      start.add_field(R"("group":)", row.group);
      start.add_field(R"("step":)", row.step);
      start.add_key(R"("time":)");
      start.add_as_is(fmt::format(FMT_COMPILE("{:.6f},"), row.time));
    }
    FieldText& text = out.begin_row();
    text.add_as_is(start.view());
    text.add_field(R"("name":)", row.name);
    std::visit([&](const auto& value) { text.add_field(R"("value":)", value); }, row.value);
    text.add_field(R"("weight":)", row.weight);
    if (!out.is_csv() && !row.axis.empty()) text.add_field(R"("axis":)", row.axis);
    if (selection.archived) text.add_field(R"("archived":)", row.archived);
    out.end_row();
  };
  run.for_each_value(write, selection);
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
