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
    const std::int64_t unsliced = slice.start - std::exchange(writer_.sliced_until, slice.end());
    if ((unsliced > 0 || slice.cover == Cover::paused) && writer_.training_start) [[unlikely]] {
      const std::int64_t paused = slice.cover == Cover::paused ? slice.duration : 0;
      writer_.paused_ns = std::min(writer_.paused_ns + paused, max_time);
      writer_.unrated_ns = std::min(writer_.unrated_ns + paused + std::max<std::int64_t>(unsliced, 0), max_time);
    }
    if (!is_training(slice)) continue;
    if (writer_.unrated_in_training_ns != writer_.unrated_ns) [[unlikely]] {
      writer_.unrated_earlier_ns = std::exchange(writer_.unrated_in_training_ns, writer_.unrated_ns);
      writer_.paused_in_training_ns = writer_.paused_ns;
      writer_.went_on = slice.start;
    }
    if (!writer_.training_start) writer_.training_start = slice.start;
    writer_.training_end = slice.end();
    writer_.host.add(slice.activity, static_cast<std::uint64_t>(slice.duration));
    if (slice.activity == Activity::compile && slice.cover < Cover::span)
      writer_.compile_phase_ns += static_cast<std::uint64_t>(slice.duration);
  }
}

void WorkFold::add_values(const Source& source, const Events& events) {
  const auto loss_name = writer_.loss_name.find(source.names, source.header.loss_metric);
  for (const ValueRow& value : events.values) {
    if (value.role != ValueRole::metric) [[unlikely]] {
      const DeviceTime time = DeviceTime::of(value);
      if (value.role == ValueRole::device_time) writer_.queues[value.group].add(time.activity, time.ns);
      if (value.role == ValueRole::verdict) ++counts_.anomalies;
      continue;
    }
    ++counts_.metrics;
    if (value.name == loss_name && value.group == training_group && !source.is_archived(value)) {
      loss_.add(value, events);
    }
  }
}

inline void WorkFold::add_amounts(std::uint64_t samples, std::uint64_t tokens, std::span<const double> flops) {
  work_.samples += samples;
  work_.tokens += tokens;
  for (std::size_t precision = 0; precision < std::min<std::size_t>(flops.size(), precision_count); ++precision)
    writer_.flops[precision] += flops[precision];
}

void WorkFold::add(const Source& source, const Events& events) {
  add_slices(events);
  add_values(source, events);
  for (const StepRow& step : events.steps) {
    ++work_.steps;
    add_amounts(step.samples, step.tokens, step.flops);
    writer_.steps_end = step.end();
  }
  for (const pb::Epoch& epoch : events.epochs) {
    stamp_epoch_start(runtime_, epoch.number, source.unix_time(epoch.start));
    if (epoch.end) runtime_.epoch_end_times[epoch.number] = source.unix_time(*epoch.end);
  }
  for (const SpanSum& sum : events.span_sums) counts_.spans += sum.count;
}

/// Queues run side by side, so the busiest stands for the worker, and comm counts where compute doesn't hide it.
void WorkFold::add_busy_time(std::int64_t wall_ns) {
  Busy device;
  for (const auto& [name, queue] : writer_.queues)
    device = {std::max(device.compute_ns, queue.compute_ns), std::max(device.comm_ns, queue.comm_ns)};
  const auto wall = static_cast<std::uint64_t>(wall_ns);
  const std::uint64_t compute = std::min(device.compute_ns != 0 ? device.compute_ns : writer_.host.compute_ns, wall);
  busy_.compute_ns += compute;
  busy_.comm_ns += std::min(device.comm_ns != 0 ? device.comm_ns : writer_.host.comm_ns, wall - compute);
}

void WorkFold::finish(const Source& source, const pb::State& state, const std::vector<DeviceInfo>& devices) {
  if (const auto& late = state.timeline.late) add_amounts(late->samples, late->tokens, late->flops);
  const bool rates_open_step = state.ending || !state.timeline.step;
  FlopsByPrecision rated_flops = writer_.flops;
  std::int64_t rated_end = writer_.steps_end;
  rated_work_ = work_;
  add(source, unfinished_events(state));
  if (writer_.training_start) writer_.training_end = std::max(writer_.training_end, state.totals.queue_end);
  if (rates_open_step)
    std::tie(rated_flops, rated_end, rated_work_) = std::tuple(writer_.flops, writer_.training_end, work_);
  devices_.add_writer(source, state, devices, writer_.compile_phase_ns);
  devices_.fill(runtime_, train_);
  counts_.spans += state.thinning.thinned_spans;
  counts_.thinned += state.thinning.only_in_totals();
  loss_.flush();
  loss_.fill(train_);

  const std::int64_t start = writer_.training_start.value_or(0);
  const std::int64_t wall_ns = std::max<std::int64_t>(writer_.training_end - start - writer_.paused_in_training_ns, 0);
  add_busy_time(wall_ns);
  const std::int64_t unrated =
      rated_end > writer_.went_on ? writer_.unrated_in_training_ns : writer_.unrated_earlier_ns;
  rated_work_.seconds = seconds(std::max<std::int64_t>(rated_end - start - unrated, 0));
  rated_work_.flops = std::accumulate(rated_flops.begin(), rated_flops.end(), 0.0);
  if (!source.is_visit) mfu_ = rate_flops(source.header, state, devices, rated_flops, rated_work_.seconds);
  work_.seconds += seconds(wall_ns);
  work_.flops = std::accumulate(writer_.flops.begin(), writer_.flops.end(), work_.flops);
  counts_.steps = work_.steps;
  train_.samples = work_.samples;
  train_.wall_s = work_.seconds;
  train_.compute_s = seconds(busy_.compute_ns);
  train_.comm_s = seconds(busy_.comm_ns);

  // A run that never began to train still took time.
  const double elapsed = work_.seconds > 0 ? work_.seconds : seconds(state.time);
  if (!runtime_.end_time) runtime_.start_time = source.unix_time(start);
  runtime_.end_time = runtime_.start_time + elapsed;
  runtime_.total_steps = static_cast<std::int64_t>(work_.steps);
  runtime_.current_step = state.timeline.last_step.value_or(runtime_.current_step);
  writer_ = {};
}

}  // namespace stepwatch::detail
