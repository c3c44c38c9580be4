// The reader's streams of values, steps and spans.
#include <numeric>

#include "fold/step_point.hpp"
#include "fold/step_stats_fold.hpp"
#include "fold/tables_fold.hpp"
#include "fold/work_fold.hpp"
#include "reader/reader_state.hpp"
#include "ring/timeline.hpp"

namespace stepwatch {
namespace detail {
namespace {

void give_values(const PlacedWriter& writer, const StepFilter& filter, Bookmark& bookmark,
                 const std::function<void(const LoggedValue&)>& visit) {
  const Source source = writer.source();
  LoggedValue logged{.rank = source.header.rank, .attempt = writer.attempt};
  const auto give = [&](const Events& events) {
    for (const ValueRow& value : events.values) {
      if (value.role != ValueRole::metric || !filter.takes(value.step)) continue;
      logged.group = source.names[value.group];
      logged.step = value.step;
      logged.time = source.unix_time(value.time / 1000 * 1000);
      logged.name = source.names[value.name];
      logged.value = value_as<decltype(logged.value)>(value, events);
      logged.weight = value.weight;
      logged.archived = source.is_archived(value.step);
      visit(logged);
    }
  };
  writer.log->replay(filter.narrow({.values = true}), give, bookmark);
}

/// Joins each step with the slices since the step before it.
class StepJoiner {
 public:
  StepJoiner(const PlacedWriter& writer, const StepFilter& filter, const std::function<void(const StepRecord&)>& visit)
      : source_(writer.source()), filter_(filter), visit_(visit), attempt_(writer.attempt) {}

  void add(const Events& events, bool ended) {
    auto slice = events.slices.begin();
    for (const StepRow& step : events.steps) {
      for (; slice != events.slices.end() && slice->end() <= step.end(); ++slice) add(*slice);
      if (filter_.takes(step.number)) give(step, ended);
      phases_.clear();
    }
    for (; slice != events.slices.end(); ++slice) add(*slice);
  }

 private:
  void add(const Slice& slice) {
    training_began_ = training_began_ || is_training(slice);
    if (!training_began_) return;
    PhaseTotal& phase = phases_[std::pair(slice_name(slice, source_.names), slice.activity)];
    phase.seconds += seconds(slice.duration);
    if (slice.cover == Cover::phase || slice.cover == Cover::span) ++phase.count;
  }

  void give(const StepRow& step, bool ended) {
    StepRecord record{source_.header.rank,
                      attempt_,
                      step.number,
                      step.epoch,
                      source_.unix_time(step.start),
                      seconds(step.duration),
                      step.samples,
                      step.tokens,
                      std::accumulate(step.flops.begin(), step.flops.end(), 0.0),
                      {},
                      ended,
                      source_.is_archived(step.number)};
    for (const auto& [key, phase] : phases_)
      record.phases.push_back({key.first, key.second, phase.count, phase.seconds});
    visit_(record);
  }

  Source source_;
  const StepFilter& filter_;
  const std::function<void(const StepRecord&)>& visit_;
  int attempt_;
  bool training_began_ = false;
  nlohmann::ordered_map<std::pair<std::string, Activity>, PhaseTotal> phases_;
};

}  // namespace

void give_steps(const PlacedWriter& writer, const StepFilter& filter,
                const std::function<void(const StepRecord&)>& visit) {
  StepJoiner joiner(writer, filter, visit);
  writer.log->replay({.timeline = true}, [&](const Events& events) { joiner.add(events, true); });
  joiner.add(unfinished_events(writer.log->state()), false);
}

}  // namespace detail

using detail::Events;
using detail::PlacedWriter;
using detail::StepFilter;

void Reader::for_each_value(const std::function<void(const LoggedValue&)>& visit, const Selection& selection) const {
  for_each_writer(state_->folder, selection, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::Bookmark from_start;
    detail::give_values(writer, filter, from_start, visit);
  });
}

bool Reader::follow(const std::function<void(const LoggedValue&)>& visit) {
  refresh();
  bool running = false;
  for_each_writer(state_->folder, {}, [&](const PlacedWriter& writer, const StepFilter& filter) {
    detail::give_values(writer, filter, state_->followed[writer.log], visit);
    running = running || writer.log->is_running();
  });
  return running;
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
                   value.type < detail::ValueType::boolean && filter.takes(value.step);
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
                    if (!filter.takes(step)) return;
                    // Spans after the last step, or of a run with no steps, have the number after it.
                    const auto& timeline = writer.log->state().timeline;
                    const bool ran_it = timeline.first_step <= step && step <= timeline.last_step;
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
        if (!filter.takes(span.step)) continue;
        visit({source.header.rank, writer.attempt, span.step, source.names[span.name], span.thread,
               source.header.start_unix_ns + span.start, span.duration, span.duration - span.children_ns,
               source.is_archived(span.step)});
      }
    });
  });
}

}  // namespace stepwatch
