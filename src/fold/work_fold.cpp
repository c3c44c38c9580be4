#include "fold/work_fold.hpp"

#include <numeric>

#include "ring/timeline.hpp"
#include "stepwatch/detail/epoch_stamps.hpp"

namespace stepwatch::detail {

void LossFold::add(const ValueRow& value, const Events& events) {
  if (point_.ends_at(value)) flush();
  point_.add(value, events);
}

void LossFold::flush() {
  const auto loss = point_.empty() ? std::nullopt : point_.number();
  point_.clear();
  if (!loss) return;
  const auto& epoch = point_.last().epoch;
  if (last_.steps == 0 || !epoch || epoch != last_.epoch) {
    if (!first_ && last_.steps != 0) first_ = last_;
    last_.epoch = epoch;
    last_.sum = 0;
    last_.steps = 0;
  }
  last_.sum += *loss;
  ++last_.steps;
}

void LossFold::fill(TrainMetrics& train) const {
  if (last_.steps == 0) return;
  const auto mean = [](const Mean& of) { return static_cast<float>(of.sum / static_cast<double>(of.steps)); };
  train.first_loss = mean(first_.value_or(last_));
  train.last_loss = mean(last_);
}

void WorkFold::add_slices(const Events& events) {
  for (const Slice& slice : events.slices) {
    if (slice.cover == Cover::paused && writer_.training_start)
      writer_.paused_ns = std::min(writer_.paused_ns + slice.duration, max_time);
    if (!is_training(slice)) continue;
    writer_.paused_in_training_ns = writer_.paused_ns;
    if (!writer_.training_start) writer_.training_start = slice.start;
    writer_.training_end = slice.end();
    if (slice.activity == Activity::compute) compute_ns_ += static_cast<std::uint64_t>(slice.duration);
    if (slice.activity == Activity::comm) comm_ns_ += static_cast<std::uint64_t>(slice.duration);
    if (slice.activity == Activity::compile && slice.cover < Cover::span)
      writer_.compile_phase_ns += static_cast<std::uint64_t>(slice.duration);
  }
}

void WorkFold::add_values(const Source& source, const Events& events) {
  const auto loss_name = writer_.loss_name.find(source.names, source.header.loss_metric);
  for (const ValueRow& value : events.values) {
    if (value.role != ValueRole::metric) continue;
    ++counts_.metrics;
    if (value.name == loss_name && value.group == training_group && !source.is_archived(value.step)) {
      loss_.add(value, events);
    }
  }
}

void WorkFold::add(const Source& source, const Events& events) {
  add_slices(events);
  add_values(source, events);
  for (const StepRow& step : events.steps) {
    ++work_.steps;
    work_.samples += step.samples;
    work_.tokens += step.tokens;
    work_.flops = std::accumulate(step.flops.begin(), step.flops.end(), work_.flops);
  }
  for (const pb::Epoch& epoch : events.epochs) {
    stamp_epoch_start(runtime_, epoch.number, source.unix_time(epoch.start));
    if (epoch.end) runtime_.epoch_end_times[epoch.number] = source.unix_time(*epoch.end);
  }
  for (const SpanSum& sum : events.span_sums) counts_.spans += sum.count;
}

void WorkFold::finish(const Source& source, const pb::State& state, const std::vector<DeviceInfo>& devices) {
  add(source, unfinished_events(state));
  devices_.add_writer(source, state, devices, writer_.compile_phase_ns);
  devices_.fill(runtime_, train_);
  counts_.spans += state.thinning.thinned_spans;
  counts_.thinned += state.thinning.only_in_totals();
  loss_.flush();
  loss_.fill(train_);

  const std::int64_t start = writer_.training_start.value_or(0);
  work_.seconds += seconds(writer_.training_end - start - writer_.paused_in_training_ns);
  counts_.steps = work_.steps;
  train_.samples = work_.samples;
  train_.wall_s = work_.seconds;
  train_.compute_s = seconds(compute_ns_);
  train_.comm_s = seconds(comm_ns_);

  // A run that never began to train still took time.
  const double elapsed = work_.seconds > 0 ? work_.seconds : seconds(state.time);
  if (!runtime_.end_time) runtime_.start_time = source.unix_time(start);
  runtime_.end_time = runtime_.start_time + elapsed;
  runtime_.total_steps = static_cast<std::int64_t>(work_.steps);
  runtime_.current_step = state.timeline.last_step.value_or(runtime_.current_step);
  writer_ = {};
}

}  // namespace stepwatch::detail
