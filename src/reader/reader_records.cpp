// The reader's streams of values, steps and spans.
#include "fold/step_point.hpp"
#include "fold/step_stats_fold.hpp"
#include "fold/work_fold.hpp"
#include "reader/reader_state.hpp"

namespace stepwatch {
namespace detail {
namespace {

template <class Row>
void give_rows(const PlacedWriter& writer, const StepFilter& filter, const Wanted& wanted,
               std::vector<Row> Batch::* rows, const std::function<void(const Row&)>& visit) {
  RowFeeder().feed(writer, filter, wanted, [&](const Batch& batch) {
    for (const Row& row : batch.*rows) visit(row);
  });
}

bool follow_batches(Reader& reader, ReaderState& state, const std::function<void(const Batch&)>& visit) {
  reader.refresh();
  bool running = false;
  for_each_writer(state.folder, {}, [&](const PlacedWriter& writer, const StepFilter& filter) {
    state.followed[writer.log].feed(writer, filter, RowFeeder::everything, visit);
    running = running || writer.log->is_running();
  });
  return running;
}

pb::StepRange selectable_steps(const Reader& run, const Selection& selection) {
  pb::StepRange all{INT64_MAX, INT64_MIN};
  for_each_writer(ReaderState::folder_of(run), selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    pb::StepRange own = writer.log->steps_of_rows();
    if (own.first > own.last || filter.hidden.holds({own.first, max_time})) return;
    all.cover(own.first);
    all.cover(filter.hidden.from ? std::min(own.last, *filter.hidden.from - 1) : own.last);
  });
  return all;
}

}  // namespace

bool has_selected_steps(const Reader& run, const Selection& selection) {
  const pb::StepRange all = selectable_steps(run, selection);
  return selection.first_step.value_or(INT64_MIN) <= all.last && selection.last_step.value_or(INT64_MAX) >= all.first;
}

void check_selection(const Reader& run, const Selection& selection) {
  const RunFolder& folder = ReaderState::folder_of(run);
  with_one_rank(selection, folder);
  if ((!selection.first_step && !selection.last_step) || has_selected_steps(run, selection)) return;
  const auto text = [](const std::optional<std::int64_t>& step) { return step ? std::to_string(*step) : ""; };
  const std::string asked = selection.first_step == selection.last_step
                                ? "step " + text(selection.first_step)
                                : "step in " + text(selection.first_step) + ':' + text(selection.last_step);
  const pb::StepRange all = selectable_steps(run, selection);
  throw Error(
      fmt::format("{} has no {}{}", folder.path(), asked,
                  all.first <= all.last ? fmt::format("; its records are of steps {}:{}", all.first, all.last) : ""));
}

void give_steps(const PlacedWriter& writer, const StepFilter& filter,
                const std::function<void(const StepRecord&)>& visit) {
  give_rows(writer, filter, {.timeline = true, .open_step = true}, &Batch::steps, visit);
}

}  // namespace detail

using detail::Events;
using detail::PlacedWriter;
using detail::StepFilter;

void Reader::for_each_value(const std::function<void(const LoggedValue&)>& visit, const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::give_rows(writer, filter, {.values = true}, &Batch::values, visit);
  });
}

void Reader::for_each_histogram(const std::function<void(const LoggedHistogram&)>& visit,
                                const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::give_rows(writer, filter, {.values = true}, &Batch::histograms, visit);
  });
}

void Reader::for_each_verdict(const std::function<void(const LoggedVerdict&)>& visit,
                              const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::give_rows(writer, filter, {.values = true}, &Batch::verdicts, visit);
  });
}

void Reader::for_each_hardware_sample(const std::function<void(const HardwareSample&)>& visit,
                                      const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::give_rows(writer, filter, {.samples = true}, &Batch::hardware, visit);
  });
}

void Reader::feed(Sink& sink, const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::RowFeeder().feed(writer, filter, detail::RowFeeder::everything,
                             [&](const Batch& batch) { sink.write(batch); });
  });
}

bool Reader::follow(const std::function<void(const LoggedValue&)>& visit) {
  return detail::follow_batches(*this, *state_, [&](const Batch& batch) {
    for (const LoggedValue& value : batch.values) visit(value);
  });
}

bool Reader::follow(Sink& sink) {
  return detail::follow_batches(*this, *state_, [&](const Batch& batch) { sink.write(batch); });
}

std::vector<CurvePoint> Reader::curve(std::string_view name, std::string_view group, std::optional<int> rank) const {
  std::vector<detail::ValueRow> values;
  for_each_writer(
      state_->folder, with_one_rank({.rank = rank}, state_->folder),
      [&](const PlacedWriter& writer, const StepFilter& filter) {
        const auto& names = writer.log->names().names;
        const auto name_id = std::find(names.begin(), names.end(), name) - names.begin();
        const auto group_id = std::find(names.begin(), names.end(), group) - names.begin();
        writer.log->replay({.values = true}, [&](const Events& events) {
          std::ranges::copy_if(events.values, std::back_inserter(values), [&](const detail::ValueRow& value) {
            return value.name == name_id && value.group == group_id && value.role == detail::ValueRole::metric &&
                   value.type < detail::ValueType::boolean && filter.takes(value);
          });
        });
      });
  std::ranges::stable_sort(values, {}, &detail::ValueRow::step);
  std::vector<CurvePoint> points;
  detail::StepPoint point;
  const Events no_texts;
  for (std::size_t index = 0; index < values.size(); ++index) {
    point.add(values[index], no_texts);
    if (index + 1 < values.size() && !point.ends_at(values[index + 1])) continue;
    points.push_back({values[index].step, point.number().value_or(detail::not_a_number)});
    point.clear();
  }
  return points;
}

StepStats Reader::step_stats(std::int64_t step, std::optional<int> rank) const {
  const PlacedWriter* latest = nullptr;
  for_each_writer(state_->folder, with_one_rank({.rank = rank}, state_->folder),
                  [&](const PlacedWriter& writer, const StepFilter& filter) {
                    if (!filter.takes({step, detail::max_time})) return;
                    // Spans after the last step, or of a run with no steps, have the number after it.
                    const auto& timeline = writer.log->state().timeline;
                    const bool ran_it = writer.log->lowest_step() <= step && step <= timeline.last_step;
                    if (ran_it || (latest == nullptr && step > INT64_MIN && step - 1 == timeline.last_step.value_or(0)))
                      latest = &writer;
                  });
  const std::string which = rank ? fmt::format("step {} of rank {}", step, *rank) : fmt::format("step {}", step);
  if (latest == nullptr) throw Error(state_->folder.path() + " has no " + which);
  const auto rows = detail::reading(state_->folder.path(), [&] { return read_step_rows(*latest->log, step); });
  if (!rows)
    throw Error("the detail of " + which +
                " was thinned, because the run had passed Options::detail_bytes; only its totals remain");
  return make_step_stats(latest->source(), *rows);
}

TPUStats Reader::tpu_stats(std::optional<int> rank) const {
  detail::WorkFold lifetime;
  for_each_writer(state_->folder, with_one_rank({.rank = rank}, state_->folder),
                  [&](const PlacedWriter& writer, const StepFilter& /*filter*/) {
                    writer.log->replay({.timeline = true},
                                       [&](const Events& events) { lifetime.add(writer.source(), events); });
                    lifetime.finish(writer.source(), writer.log->state(), writer.log->devices());
                  });
  return lifetime.tpu();
}

void Reader::for_each_step(const std::function<void(const StepRecord&)>& visit, const Selection& selection) const {
  for_each_writer(state_->folder, selection,
                  [&](const PlacedWriter& writer, const StepFilter& filter) { give_steps(writer, filter, visit); });
}

void Reader::for_each_span(const std::function<void(const SpanRecord&)>& visit, const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    const detail::Source source = writer.source();
    writer.log->replay(filter.narrow({.spans = true}), [&](const Events& events) {
      for (const detail::SpanRow& span : events.spans) {
        if (!filter.takes(span)) continue;
        visit({source.header.rank, writer.attempt, span.step, source.names[span.name], span.thread,
               source.header.start_unix_ns + span.start, span.duration, span.duration - span.children_ns,
               source.is_archived(span)});
      }
    });
  });
}

}  // namespace stepwatch
