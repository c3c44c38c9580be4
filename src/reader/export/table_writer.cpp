#include "reader/export/table_writer.hpp"

#include <algorithm>

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

namespace {

void add_cell(std::string_view key, const TableWriter::Cell& cell, FieldText& to) {
  std::visit([&](const auto& value) { to.add_field(key, value); }, cell);
}

}  // namespace

std::string TableWriter::key_of(const std::string& column) const {
  return is_csv() ? "" : Json(valid_utf8(column)).dump() + ':';
}

void TableWriter::share(const Columns& first_columns, const std::vector<Cell>& first, Columns shared,
                        const Columns& last_columns, const std::vector<Cell>& last) {
  const auto text_of = [&](const Columns& columns, const std::vector<Cell>& cells) {
    FieldText text(is_csv());
    for (std::size_t at = 0; at < cells.size(); ++at) add_cell(key_of(columns[at]), cells[at], text);
    return std::string(text.view());
  };
  shared_ = std::move(shared);
  before_ = text_of(first_columns, first);
  after_ = text_of(last_columns, last);
}

void TableWriter::begin(const Columns& columns) {
  std::map<std::string_view, std::size_t> own;
  for (const std::string& column : columns) own.emplace(column, own.size());
  for (const std::string& column : shared_ ? *shared_ : columns)
    places_.emplace_back(key_of(column), own.contains(column) ? own.at(column) : SIZE_MAX);
  if (is_csv() && !shared_) add(std::vector<Cell>(columns.begin(), columns.end()));
  flush();
}

void TableWriter::add(std::span<const Cell> cells) {
  static const Cell blank;
  FieldText& row = begin_row();
  for (const auto& [key, place] : places_) add_cell(key, place < cells.size() ? cells[place] : blank, row);
  end_row();
}

FieldText& TableWriter::begin_row() {
  if (!is_csv()) rows_.add_as_is('{');
  if (!before_.empty()) rows_.add_as_is(before_);
  return rows_;
}

void TableWriter::end_row() {
  constexpr std::size_t bytes_a_write = 1 << 16;
  if (!after_.empty()) rows_.add_as_is(after_);
  rows_.cut_to(rows_.view().size() - 1);
  if (!is_csv()) rows_.add_as_is('}');
  rows_.add_as_is('\n');
  if (rows_.view().size() >= bytes_a_write) flush();
}

void TableWriter::flush() {
  out_ << rows_.view();
  rows_.cut_to(0);
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
