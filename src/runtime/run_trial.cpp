// The calls of `Run` that are about its trial.
#include "log/notes.hpp"
#include "runtime/attempt.hpp"
#include "stepwatch/run.hpp"

namespace stepwatch {
namespace {

/// The text of a note that holds a JSON object.
std::string object_text(const char* call, const detail::JsonArgument& object) {
  const auto refuse = [&](const std::string& problem) { return Error(std::string("Run::") + call + ": " + problem); };
  if (object.text.size() + object.cbor.size() > 4 * detail::max_text_bytes)
    throw refuse("the JSON is larger than 64 KiB");
  try {
    const auto json = object.cbor.empty() ? detail::Json::parse(object.text) : detail::Json::from_cbor(object.cbor);
    if (!json.is_object()) throw refuse(std::string("expected a JSON object, found ") + json.type_name());
    std::string text = detail::strict_json(json).dump();
    if (text.size() > detail::max_text_bytes) throw refuse("the JSON is larger than 64 KiB");
    return text;
  } catch (const detail::Json::exception& error) {
    throw refuse(error.what());
  } catch (const detail::FieldError& error) {
    throw refuse(error.problem);
  }
}

/// Adds a note whose text takes memory to make. Without that memory, it is lost.
template <class MakeText>
void add_note(detail::Attempt* attempt, std::string_view kind, std::int64_t step, const MakeText& make_text) noexcept {
  try {
    if (attempt != nullptr) attempt->add_note(kind, step, make_text());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): recording never throws
  }
}

}  // namespace

void Run::hparams(const detail::JsonArgument& object) {
  add_note(attempt_, detail::note::hparams, current_step(), [text = object_text("hparams", object)] { return text; });
}

void Run::metadata(const detail::JsonArgument& object) {
  add_note(attempt_, detail::note::metadata, current_step(), [text = object_text("metadata", object)] { return text; });
}

void Run::source(const CheckpointSource& source) noexcept {
  add_note(attempt_, detail::note::source, current_step(), [&] {
    return stepwatch::to_dict(TrialSourceInfo{0, source.checkpoint, source.model_id, source.model_version, source.use})
        .dump();
  });
}

void Run::runner_state(std::string_view state) noexcept {
  add_note(attempt_, detail::note::runner_state, current_step(), [&] { return state; });
}

void Run::checkpoint(detail::PathArgument path, std::optional<std::int64_t> step) noexcept {
  if (attempt_ != nullptr) attempt_->add_checkpoint_note(step.value_or(current_step()), path.path, false);
}

bool Run::checkpoint_deleted(detail::PathArgument path) noexcept {
  return attempt_ == nullptr || attempt_->add_checkpoint_note(current_step(), path.path, true);
}

void Run::cancel(std::string_view reason) noexcept {
  if (attempt_ != nullptr) attempt_->cancel(reason);
  cancel_requested_ = true;
}

void Run::early_exit(ExitedReason reason) noexcept {
  add_note(attempt_, detail::note::early_exit, current_step(),
           [&] { return stepwatch::to_dict(TrialEarlyExit{reason}).dump(); });
  close(Outcome::stopped, "invalid hyperparameters");
}

std::optional<Checkpoint> Run::latest_checkpoint() const { return find_checkpoint(false); }
std::optional<Checkpoint> Run::best_checkpoint() const { return find_checkpoint(true); }

std::optional<Checkpoint> Run::find_checkpoint(bool best) const {
  const auto lookup = best ? detail::Lookup::best : detail::Lookup::latest;
  if (attempt_ != nullptr) return attempt_->find_checkpoint(lookup);
  // Under STEPWATCH=off a program must still find what it saved while it was recorded.
  return unrecorded_folder_.empty() ? std::nullopt
                                    : detail::find_checkpoint(unrecorded_folder_, unrecorded_rank_, lookup).checkpoint;
}

Trial Run::trial() const { return summary().trial; }

}  // namespace stepwatch
