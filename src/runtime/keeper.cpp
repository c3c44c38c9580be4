#include "runtime/keeper.hpp"

#include "ring/left_rings.hpp"
#include "runtime/checkpoint_sizes.hpp"
#include "text/units.hpp"

namespace stepwatch::detail {

using namespace std::chrono_literals;

History Keeper::find_place() {
  const History history = read_history(log_.folder(), header_);
  view_.set_attempt(history.attempt);
  thinner_.count_earlier_bytes(history.detail_bytes);
  is_provisional_ = history.is_provisional && view_.now() * 1ns < 2min;
  return history;
}

void Keeper::warn_of_starting_over(const History& history) {
  if (header_.rank != 0 || !history.last_step) return;
  warnings_.warn({Warnings::Topic::restart},
                 log_.folder() + " already holds a run up to step " + text::step(*history.last_step) +
                     ". Starting again from the first step archives that run; export --archived still has it. "
                     "To go on from a checkpoint call Run::resume_from, or give a new run its own folder");
}

void Keeper::measure(const std::vector<Checkpoint>& checkpoints) {
  for (const Checkpoint& checkpoint : checkpoints) {
    std::optional<std::system_error> problem;
    view_.add_checkpoint_size(measure_checkpoint(checkpoint, log_.folder(), problem));
    if (problem)
      warnings_.warn({Warnings::Topic::checkpoint, static_cast<std::uint64_t>(problem->code().value())},
                     problem->what());
  }
  if (!checkpoints.empty()) writer_.wake();
}

void Keeper::run(const RingRecorder& recorder) {
  History history = find_place();
  jobs_done_ = 1;
  for (bool last = false; !last;) {
    wake_.wait(os::Deadline(is_provisional_ ? std::clamp<std::chrono::nanoseconds>(view_.now() * 1ns, 50ms, 5s) : 5s));
    last = stopping_;
    const std::uint64_t jobs = jobs_;
    if (is_provisional_) {
      writer_.flush(os::Deadline(100ms));  // Its place depends on its own first step too.
      history = find_place();
    }
    if (history.first_step && recorder.began_afresh_by(*history.first_step)) warn_of_starting_over(history);
    if (jobs != jobs_done_) measure(view_.unmeasured_checkpoints());
    jobs_done_ = jobs;
    writer_.check_for_stall(std::max<std::chrono::milliseconds>(options_.deadline, 1s));
  }
}

void Keeper::tidy_up() {
  try {
    save_left_rings(log_.folder());
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): without shared memory there are none
  }
  has_saved_rings_ = true;
  measure(read_unmeasured(log_.folder(), header_));
}

void Keeper::ask_for_round() noexcept {
  ++jobs_;
  wake_.raise();
}

void Keeper::await() noexcept {
  // A program that asks at every step makes do with the regular looks.
  if (is_provisional_ && ++queries_ <= 8) ask_for_round();
  const std::uint64_t jobs = jobs_;
  if (jobs_awaited_.exchange(jobs) == jobs || stopping_ || os::OwnWork::is_under_way()) return;
  os::poll_until(os::Deadline(std::min<std::chrono::milliseconds>(options_.deadline / 4, 1s)),
                 [&] { return jobs_done_ >= jobs; });
}

void Keeper::stop() noexcept {
  stopping_ = true;
  wake_.raise();
}

}  // namespace stepwatch::detail
