// A row for each rank and step, with a column for each phase and each metric.
#include <future>
#include <map>
#include <set>

#include "model/lowest_keys.hpp"
#include "model/names.hpp"
#include "model/recent_entries.hpp"
#include "reader/export/table_writer.hpp"
#include "stepwatch/detail/name_hash.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {
namespace {

class StepsTable {
 public:
  StepsTable(const Reader& run, const Selection& selection) : run_(run), selection_(selection) {
    if (selection.archived) throw Error("the table of steps has one row for each, so it cannot have archived ones");
    for (const char* const name :
         {"rank", "step", "attempt", "epoch", "time", "elapsed_seconds", "seconds", "total_samples", "total_tokens"})
      add_column(name);
    std::optional<std::pair<int, std::int64_t>> previous;
    run.for_each_step(
        [&](const StepRecord& step) {
          ranks_.insert(step.rank);
          const std::pair place(step.rank, step.step);
          repeats_numbers_ = repeats_numbers_ || std::exchange(previous, place) >= place;
          for (const PhaseTotal& phase : step.phases) {
            if (!phase.is_pause && !phases_.contains(phase.name))
              phases_[phase.name] = add_column("phase/" + phase.name);
          }
        },
        selection);
    run.for_each_point(
        [&](const LoggedValue& point) {
          if (point.axis.empty()) column_of(point);
        },
        selection);
  }

  [[nodiscard]] const TableWriter::Columns& columns() const noexcept { return columns_; }

  void write(TableWriter& out) {
    constexpr std::size_t most_cells = 1 << 20;
    out.begin(columns_);
    Rows rows(std::max<std::size_t>(most_cells / columns_.size(), 1));
    for (const int rank : ranks_) {
      do {
        // The totals count from the run's first step.
        totals_ = {};
        run_.for_each_step(
            [&](const StepRecord& step) {
              if (!repeats_numbers_ && rows.is_full()) flush(rank, rows, out);
              add(step, rows);
            },
            {.last_step = selection_.last_step, .rank = rank});
        flush(rank, rows, out);
      } while (rows.next_pass());
    }
    write_filled(out);
  }

 private:
  using Cell = TableWriter::Cell;
  /// A rank's steps that wait for their metrics.
  using Rows = LowestKeys<std::int64_t, std::vector<Cell>>;
  using MetricKey = std::tuple<std::string, std::string, bool>;

  static constexpr std::size_t seconds_column = 6;

  /// It adds one for a new curve. A name's text is a curve of its own.
  std::size_t column_of(const LoggedValue& point) {
    const bool is_text = std::holds_alternative<std::string>(point.value);
    const auto key = std::tie(point.group, point.name, is_text);
    const auto search = [&] {
      const auto [entry, is_new] = metrics_.try_emplace(key);
      if (is_new) entry->second = add_column(curve_name(point.group, point.name));
      return &*entry;
    };
    return recent_metrics_.find(hash_words(point.name), key, search)->second;
  }

  std::size_t add_column(const std::string& wanted) {
    columns_.push_back(
        claim_name(valid_utf8(wanted), [&](const std::string& name) { return taken_.insert(name).second; }));
    return columns_.size() - 1;
  }

  /// A step whose number has come before adds its time to that row.
  void add(const StepRecord& step, Rows& rows) {
    totals_.seconds += step.wall_seconds();
    totals_.samples += step.samples;
    totals_.tokens += step.tokens;
    std::vector<Cell>* const found = selection_.first_step > step.step ? nullptr : rows.find(step.step);
    if (found == nullptr) return;
    std::vector<Cell>& row = *found;
    row.resize(columns_.size());
    const auto add_seconds = [&](std::size_t column, double seconds) {
      double* const earlier = std::get_if<double>(&row[column]);
      earlier != nullptr ? * earlier += seconds : row[column].emplace<double>(seconds);
    };
    std::ranges::move(
        std::array<Cell, 9>{step.rank, step.step, step.attempt, step.epoch ? Cell(*step.epoch) : Cell(), step.time,
                            totals_.seconds, row[seconds_column], totals_.samples, totals_.tokens},
        row.begin());
    if (!step.ended) return;  // Its time so far would look like a quick step's.
    add_seconds(seconds_column, step.wall_seconds());
    for (const auto& [name, column] : phases_) add_seconds(column, 0);
    for (const PhaseTotal& phase : step.phases) {
      if (!phase.is_pause) add_seconds(phases_.at(phase.name), phase.seconds);
    }
  }

  /// One thread fills these rows while this one writes those before them.
  void flush(int rank, Rows& waiting, TableWriter& out) {
    auto rows = waiting.take();
    if (rows.empty()) return;
    auto filling = std::async([&] { add_metrics(rank, rows); });
    write_filled(out);
    filling.get();
    filled_ = std::move(rows);
  }

  void write_filled(TableWriter& out) {
    for (const auto& [step, cells] : std::exchange(filled_, {})) out.add(cells);
  }

  void add_metrics(int rank, std::map<std::int64_t, std::vector<Cell>>& rows) {
    auto row = rows.end();
    const auto fill = [&](const LoggedValue& point) {
      if (row != rows.end() && row->first < point.step) ++row;
      if (row == rows.end() || row->first != point.step) row = rows.find(point.step);
      if (row == rows.end() || !point.axis.empty()) return;
      // With blanks among them, pandas would read true and false as objects.
      const auto as_cell = []<class Value>(const Value& value) {
        return Cell(std::conditional_t<std::is_same_v<Value, bool>, std::int64_t, Value>(value));
      };
      row->second.at(column_of(point)) = std::visit(as_cell, point.value);
    };
    run_.for_each_point(fill, {rows.begin()->first, rows.rbegin()->first, rank});
  }

  const Reader& run_;
  const Selection& selection_;
  std::vector<std::string> columns_;
  /// A table of several runs needs this one.
  std::set<std::string> taken_{"run"};
  /// Their columns.
  std::map<std::string, std::size_t> phases_;
  std::map<MetricKey, std::size_t> metrics_;
  RecentEntries<std::pair<const MetricKey, std::size_t>> recent_metrics_;
  /// Then no row is complete before all of its rank's steps have been read.
  bool repeats_numbers_ = false;
  std::set<int> ranks_;
  Work totals_;
  std::map<std::int64_t, std::vector<Cell>> filled_;
};

}  // namespace

TableWriter::Columns steps_table_columns(const Reader& run, const Selection& selection) {
  return StepsTable(run, selection).columns();
}

void write_steps_table(const Reader& run, const Selection& selection, TableWriter& out) {
  StepsTable(run, selection).write(out);
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
