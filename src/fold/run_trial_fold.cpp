#include "fold/run_trial_fold.hpp"

#include <fmt/format.h>

#include "log/file_names.hpp"
#include "log/notes.hpp"
#include "ring/timeline.hpp"
#include "stepwatch/detail/trial_states.hpp"

namespace stepwatch::detail {
namespace {

constexpr std::size_t max_saving_steps = 64;
constexpr std::size_t max_file_lists = 16;

/// Follows from the note, so that every reader gives a checkpoint the same one.
std::string checkpoint_uuid(const Source& source, const pb::CheckpointNote& note) {
  const std::uint64_t high = mix(mix(source.header.writer_id, static_cast<std::uint64_t>(note.time / 1000)),
                                 static_cast<std::uint64_t>(note.step));
  const std::uint64_t low = mix(high, hash_at_run_time(note.path));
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
  std::erase(listing_files_, saved.mapped().key);
  if (keeps_ != Keeps::everything) ranking_.forget_checkpoint(saved.mapped().key);
}

void RunTrialFold::add_filed_notes(std::int64_t until, const Source& source) {
  const auto& notes = writer_.filed_notes;
  for (std::size_t& next = writer_.filed_notes_taken; next < notes.size() && notes[next].time / 1000 <= until / 1000;)
    add_checkpoint_note(notes[next++], source);
}

void RunTrialFold::add_checkpoint_note(const pb::CheckpointNote& note, const Source& source) {
  delete_checkpoint(note.path);
  if (note.deleted) return;
  CheckpointWorkload workload{
      .uuid = checkpoint_uuid(source, note),
      .end_time = Timestamp::from_unix_ns(source.header.start_unix_ns + note.time / 1000 * 1000),
      .state = CheckpointState::completed,
      .total_batches = as_batches(note.step),
      .metadata = {{"steps_completed", note.step}, {"path", valid_utf8(note.path)}}};
  const bool on_lineage = !source.archive.holds_checkpoint({note.step, note.time});
  paths_[workload.uuid] = note.path;
  saved_[note.path] = {ranking_.add_checkpoint({std::move(workload), note.step, on_lineage}), note::is_url(note.path),
                       source.header.writer_id, note.time};
  if (on_lineage) saving_steps_.insert(note.step);
  if (saving_steps_.size() > max_saving_steps) saving_steps_.erase(saving_steps_.begin());
}

void RunTrialFold::set_size(const CheckpointWorkload& measured) {
  const auto path = paths_.find(measured.uuid);
  if (path == paths_.end()) return;
  Saved& saved = saved_.at(path->second);
  saved.measured = true;
  ranking_.checkpoints().at(saved.key).workload.resources = measured.resources;
  if (keeps_ == Keeps::everything || measured.resources.size() <= 1) return;
  if (std::ranges::count(listing_files_, saved.key) == 0) listing_files_.push_back(saved.key);
  if (listing_files_.size() > max_file_lists) forget_a_file_list();
}

/// A trial shows only the best checkpoint's files. The newer half may still get their validation.
void RunTrialFold::forget_a_file_list() {
  const auto is_better = [&](std::uint64_t key, std::uint64_t other_key) {
    const TrialFold::Checkpoint &one = ranking_.checkpoints().at(key), &other = ranking_.checkpoints().at(other_key);
    if (!one.is_usable() || !one.score) return false;
    if (!other.is_usable() || !other.score) return true;
    return ranking_.is_better(*one.score, other.score) || (*one.score == *other.score && key < other_key);
  };
  const auto worst = std::max_element(listing_files_.begin(), listing_files_.end() - max_file_lists / 2, is_better);
  auto& resources = ranking_.checkpoints().at(*worst).workload.resources;
  std::uint64_t total = 0;
  for (const auto& [file, bytes] : resources) total += static_cast<std::uint64_t>(std::max<std::int64_t>(bytes, 0));
  resources = {{"(all files)", static_cast<std::int64_t>(total)}};
  listing_files_.erase(worst);
}

void RunTrialFold::add_note(const std::string& kind, const std::string& text, const ValueRow& value,
                            const Source& source) {
  if (kind == note::checkpoint || kind == note::checkpoint_deleted) {
    add_filed_notes(value.time, source);
    const bool is_filed = !writer_.filed_notes.empty() && value.time / 1000 <= writer_.filed_notes.back().time / 1000;
    if (!is_filed) add_checkpoint_note({0, value.time, value.step, text, kind == note::checkpoint_deleted}, source);
  }
  if (kind == note::checkpoint_size) {
    add_filed_notes(value.time, source);
    set_size(parse_message<CheckpointWorkload>(text));
  }
  if (source.archive.holds_all()) return;
  if (kind == note::hparams) trial_.hparams.update(parse_object(text));
  if (kind == note::metadata) trial_.metadata.update(parse_object(text));
  if (kind == note::runner_state) trial_.runner_state = text;
  if (kind == note::cancel) writer_.canceled = true;
  if (kind == note::early_exit) writer_.early_exit = parse_message<TrialEarlyExit>(text);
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
      if (value.step > highest_step_ && !source.is_archived(value)) highest_step_ = value.step;
      if (value.group != validation_group || source.is_archived(value)) continue;
      if (writer_.validation.ends_at(value)) flush_validation(source);
      writer_.validation.add(value, events);
    } else if (value.role == ValueRole::hparam && !source.archive.holds_all()) {
      trial_.hparams[valid_utf8(source.names[value.name])] = strict_json(value_as<Json>(value, events));
    } else if (value.role == ValueRole::note && value.type == ValueType::text) {
      add_note(source.names[value.name], events.texts[value.bits], value, source);
    }
  }
  for (const StepRow& step : events.steps) {
    if (!source.is_archived(step)) highest_step_ = std::max(highest_step_, step.number);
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
  add_filed_notes(max_time, source);
  flush_validation(source);
  if (!writer_.latest_validation.empty()) trial_.latest_validation = writer_.latest_validation.report(source);
  if (!writer_.best_validation.empty()) trial_.best_validation = writer_.best_validation.report(source);
  const pb::Header& header = source.header;
  trial_.id = header.trial_id;
  trial_.experiment_id = header.experiment_id;
  trial_.restarts = attempt - 1;
  if (!trial_.start_time && header.start_unix_ns != 0)
    trial_.start_time = Timestamp::from_unix_ns(header.start_unix_ns);
  if (!source.is_visit) {
    trial_.state = state_of(state, status);
    trial_.end_time.reset();
    if (is_terminal(trial_.state) && header.start_unix_ns != 0)
      trial_.end_time = Timestamp::from_unix_ns(header.start_unix_ns + state.time);
    early_exit_ = writer_.early_exit;
  }
  trial_.wall_clock_time += seconds(std::max<std::int64_t>(state.time - writer_.paused_ns, 0));
  trial_.task_ids.push_back(WriterName{header.rank, header.writer_id}.stem());
  trial_.task_id = trial_.task_ids.front();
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

}  // namespace stepwatch::detail
