#include "fold/run_trial_fold.hpp"

#include <fmt/format.h>

#include "log/file_names.hpp"
#include "log/notes.hpp"
#include "os/file.hpp"
#include "ring/timeline.hpp"
#include "stepwatch/detail/trial_states.hpp"

namespace stepwatch::detail {
namespace {

/// Follows from the note, so that every reader gives a checkpoint the same one.
std::string checkpoint_uuid(const Source& source, const ValueRow& value, const std::string& path) {
  const std::uint64_t high = mix(mix(source.header.writer_id, static_cast<std::uint64_t>(value.time / 1000)),
                                 static_cast<std::uint64_t>(value.step));
  const std::uint64_t low = mix(high, hash_at_run_time(path));
  return fmt::format("{:08x}-{:04x}-8{:03x}-{:04x}-{:012x}", high >> 32U, high >> 16U & 0xFFFFU, high & 0xFFFU,
                     0x8000U | low >> 50U, low & 0xFFFF'FFFF'FFFFU);
}

/// Empty for anything but an object. The check of its depth comes before anything that recurses.
Json parse_object(const std::string& text) {
  try {
    const Json json = Json::parse(text, nullptr, false);
    return json.is_object() ? strict_json(json) : Json::object();
  } catch (const FieldError&) {
    return Json::object();
  }
}

template <class Message>
Message parse_message(const std::string& text) {
  try {
    return from_dict<Message>(parse_object(text));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void RunTrialFold::set_searcher(const pb::Header& header) {
  ranking_.set_searcher({header.searcher_metric, !header.larger_is_better});
}

void RunTrialFold::delete_checkpoint(const std::string& path) {
  const auto saved = saved_.extract(path);
  if (saved.empty()) return;
  CheckpointWorkload& workload = ranking_.checkpoints().at(saved.mapped().key).workload;
  paths_.erase(workload.uuid);
  workload.state = CheckpointState::deleted;
  if (!keeps_deleted_) ranking_.forget_checkpoint(saved.mapped().key);
}

void RunTrialFold::add_checkpoint(const std::string& path, const ValueRow& value, const Source& source) {
  delete_checkpoint(path);
  CheckpointWorkload workload{
      .uuid = checkpoint_uuid(source, value, path),
      .end_time = Timestamp::from_unix_ns(source.header.start_unix_ns + value.time / 1000 * 1000),
      .state = CheckpointState::completed,
      .total_batches = as_batches(value.step),
      .metadata = {{"steps_completed", value.step}, {"path", valid_utf8(path)}}};
  paths_[workload.uuid] = path;
  saved_[path] = {ranking_.add_checkpoint({std::move(workload), value.step, !source.is_archived(value.step)}),
                  note::is_url(path)};
}

void RunTrialFold::set_size(const CheckpointWorkload& measured) {
  const auto path = paths_.find(measured.uuid);
  if (path == paths_.end()) return;
  Saved& saved = saved_.at(path->second);
  saved.measured = true;
  ranking_.checkpoints().at(saved.key).workload.resources = measured.resources;
}

void RunTrialFold::add_note(const std::string& kind, const std::string& text, const ValueRow& value,
                            const Source& source) {
  if (kind == note::hparams) trial_.hparams.update(parse_object(text));
  if (kind == note::metadata) trial_.metadata.update(parse_object(text));
  if (kind == note::runner_state) trial_.runner_state = text;
  if (kind == note::cancel) writer_.canceled = true;
  if (kind == note::early_exit) writer_.early_exit = parse_message<TrialEarlyExit>(text);
  if (kind == note::checkpoint) add_checkpoint(text, value, source);
  if (kind == note::checkpoint_deleted) delete_checkpoint(text);
  if (kind == note::checkpoint_size) set_size(parse_message<CheckpointWorkload>(text));
  if (kind == note::source) {
    auto info = parse_message<TrialSourceInfo>(text);
    info.trial_id = source.header.trial_id;
    if (info.trial_source_info_type == TrialSourceInfoType::fine_tuning)
      trial_.warm_start_checkpoint_uuid = info.checkpoint_uuid;
    if (sources_.size() < 1024 && std::ranges::count(sources_, info) == 0) sources_.push_back(std::move(info));
  }
}

void RunTrialFold::flush_validation(const Source& source) {
  ReportJoiner& validation = writer_.validation;
  if (const auto score = validation.number(writer_.searcher_metric.find(source.names, ranking_.searcher().metric))) {
    if (ranking_.add_validation(validation.step(), *score)) writer_.best_validation = validation;
    std::swap(writer_.latest_validation, validation);
  }
  validation.clear();
}

void RunTrialFold::add(const Source& source, const Events& events) {
  const auto validation_group = writer_.validation_group.find(source.names, "validation");
  for (const ValueRow& value : events.values) {
    if (value.role == ValueRole::metric) {
      if (value.step > highest_step_ && !source.is_archived(value.step)) highest_step_ = value.step;
      if (value.group != validation_group || source.is_archived(value.step)) continue;
      if (writer_.validation.ends_at(value)) flush_validation(source);
      writer_.validation.add(value, events);
    } else if (value.role == ValueRole::hparam) {
      trial_.hparams[valid_utf8(source.names[value.name])] = strict_json(value_as<Json>(value, events));
    } else if (value.role == ValueRole::note && value.type == ValueType::text) {
      add_note(source.names[value.name], events.texts[value.bits], value, source);
    }
  }
  for (const StepRow& step : events.steps) {
    if (!source.is_archived(step.number)) highest_step_ = std::max(highest_step_, step.number);
  }
  for (const Slice& slice : events.slices) {
    if (slice.cover == Cover::paused) writer_.paused_ns = std::min(writer_.paused_ns + slice.duration, max_time);
  }
}

State RunTrialFold::state_of(const pb::State& state, RunState status) const noexcept {
  if (status == RunState::failed || status == RunState::died) return State::error;
  if (status == RunState::completed) return State::completed;
  if (writer_.canceled) return status == RunState::running ? State::stopping_canceled : State::canceled;
  if (state.timeline.paused) return State::paused;
  return status == RunState::running ? State::running : State::canceled;
}

void RunTrialFold::finish(const Source& source, const pb::State& state, int attempt, RunState status) {
  Events unfinished = unfinished_events(state);
  if (status != RunState::completed) unfinished.steps.clear();  // A step that never ended was not processed.
  add(source, unfinished);
  flush_validation(source);
  if (!writer_.latest_validation.empty()) trial_.latest_validation = writer_.latest_validation.report(source);
  if (!writer_.best_validation.empty()) trial_.best_validation = writer_.best_validation.report(source);
  const pb::Header& header = source.header;
  trial_.id = header.trial_id;
  trial_.experiment_id = header.experiment_id;
  trial_.restarts = attempt - 1;
  trial_.state = state_of(state, status);
  if (!trial_.start_time && header.start_unix_ns != 0)
    trial_.start_time = Timestamp::from_unix_ns(header.start_unix_ns);
  trial_.end_time.reset();
  if (is_terminal(trial_.state) && header.start_unix_ns != 0)
    trial_.end_time = Timestamp::from_unix_ns(header.start_unix_ns + state.time);
  trial_.wall_clock_time += seconds(std::max<std::int64_t>(state.time - writer_.paused_ns, 0));
  trial_.task_ids.push_back(WriterName{header.rank, header.writer_id}.stem());
  trial_.task_id = trial_.task_ids.front();
  early_exit_ = writer_.early_exit;
  writer_ = {};
}

Trial RunTrialFold::trial() const {
  Trial trial = trial_;
  ranking_.fill(trial);
  trial.total_batches_processed = as_batches(highest_step_);
  return trial;
}

std::vector<Checkpoint> RunTrialFold::unmeasured() const {
  std::vector<Checkpoint> waiting;
  for (const auto& [path, saved] : saved_) {
    if (!saved.measured) waiting.push_back({.path = path, .uuid = ranking_.checkpoints().at(saved.key).workload.uuid});
  }
  return waiting;
}

void RunTrialFold::borrow_scores(const RunTrialFold& other) {
  std::map<std::int64_t, std::optional<double>> scores;
  for (const auto& [key, checkpoint] : other.ranking_.checkpoints()) {
    if (checkpoint.is_usable()) scores[checkpoint.step] = checkpoint.score;
  }
  for (auto& [key, checkpoint] : ranking_.checkpoints()) checkpoint.score = scores[checkpoint.step];
}

std::optional<Checkpoint> RunTrialFold::find_checkpoint(bool best, const std::string& folder) {
  while (const TrialFold::Checkpoint* const found = best ? ranking_.best_checkpoint() : ranking_.latest_checkpoint()) {
    const std::string stored = paths_[found->workload.uuid];
    if (!saved_.contains(stored)) break;
    const std::string path = note::resolved_path(stored, folder);
    if (note::is_url(path) || os::may_exist(path)) return Checkpoint{path, found->step, found->workload.uuid};
    delete_checkpoint(stored);
  }
  return std::nullopt;
}

}  // namespace stepwatch::detail
