#pragma once

#include <ostream>
#include <span>
#include <variant>
#include <vector>

#include "reader/export/fields.hpp"
#include "stepwatch/export.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

/// Rows as CSV with a heading, or as JSON lines.
class TableWriter {
 public:
  /// An empty one is blank in CSV, and left out in JSON.
  using Cell = std::variant<std::monostate, double, std::int64_t, std::uint64_t, bool, std::string>;
  using Columns = std::vector<std::string>;

  TableWriter(std::ostream& out, bool is_csv) noexcept : out_(out), rows_(is_csv) {}

  [[nodiscard]] bool is_csv() const noexcept { return rows_.is_csv(); }

  /// For one of several runs in a table whose heading has been written, and has `shared` between these two parts.
  void share(const Columns& first_columns, const std::vector<Cell>& first, Columns shared, const Columns& last_columns,
             const std::vector<Cell>& last);

  void begin(const Columns& columns);
  /// Cells past the last column are left out.
  void add(std::span<const Cell> cells);
  void add(std::initializer_list<Cell> cells) { add(std::span(cells.begin(), cells.size())); }
  /// Between these two, the caller adds a row's fields.
  FieldText& begin_row();
  void end_row();
  /// Rows reach the stream many at a time.
  void flush();

 private:
  [[nodiscard]] std::string key_of(const std::string& column) const;

  std::ostream& out_;
  FieldText rows_;
  std::optional<Columns> shared_;
  std::string before_, after_;
  /// For each column that is written: its key, and which of a row's cells it has.
  std::vector<std::pair<std::string, std::size_t>> places_;
};

TableWriter::Columns columns_of(const Reader& run, ExportTable table, const Selection& selection);
void write_table(const Reader& run, ExportTable table, const Selection& selection, TableWriter& out);

TableWriter::Columns steps_table_columns(const Reader& run, const Selection& selection);
void write_steps_table(const Reader& run, const Selection& selection, TableWriter& out);
void write_values_table(const Reader& run, const Selection& selection, TableWriter& out);

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
