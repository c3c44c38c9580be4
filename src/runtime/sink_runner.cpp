#include "runtime/sink_runner.hpp"

namespace stepwatch::detail {

SinkRunner::SinkRunner(std::shared_ptr<Sink> sink, Settings settings, const LogFile& log, LiveView& view,
                       KeptFigures& kept, Warnings& warnings)
    : sink_(std::move(sink)),
      settings_(std::move(settings)),
      file_(log),
      view_(view),
      kept_(kept),
      warnings_(warnings),
      log_(log.folder(), log.name()) {}

void SinkRunner::start(std::shared_ptr<void> owner) {
  thread_.start("sink", [this, alive = std::move(owner)] { run(); });
}

template <class Call>
void SinkRunner::guarded(const Call& call) {
  if (abandoned_) return;
  const auto report = [&](const std::string& reason) {
    warnings_.fault({Warnings::Topic::sink, settings_.number}, settings_.name + " failed: " + reason);
  };
  try {
    call();
  } catch (const std::exception& error) {
    report(error.what());
  } catch (...) {
    report("an unknown exception");
  }
}

void SinkRunner::feed_rows() {
  log_.follow(file_.folder());
  log_.refresh(file_.segments());
  const Archive archive{.rollbacks = log_.rollbacks()};
  feeder_.feed({.log = &log_, .attempt = view_.attempt(), .archive = archive}, {.hidden = archive},
               RowFeeder::everything, [&](const Batch& batch) { guarded([&] { sink_->write(batch); }); });
}

void SinkRunner::run() {
  std::chrono::nanoseconds pause = settings_.interval;
  for (bool last = false; !last;) {
    wake_.wait(os::Deadline(pause));
    last = stopping_;
    if (settings_.wants_rows && !last && !view_.knows_attempt()) continue;
    if (settings_.wants_rows) guarded([&] { feed_rows(); });
    // With very many names a summary is costly, so it gets at most a hundredth of the time.
    const std::int64_t before = os::thread_cpu_ns();
    Summary summary = view_.summary();
    if (!log_.rollbacks().empty()) kept_.correct(summary);
    pause = std::max<std::chrono::nanoseconds>(settings_.interval,
                                               std::chrono::nanoseconds(100 * (os::thread_cpu_ns() - before)));
    if (last || summary.status == RunState::running) guarded([&] { sink_->update(summary); });
  }
  sink_.reset();
}

void SinkRunner::stop() noexcept {
  stopping_ = true;
  wake_.raise();
}

bool SinkRunner::finish(const os::Deadline& deadline) {
  if (thread_.finish(deadline)) return true;
  abandoned_ = true;
  if (settings_.wants_rows) {  // A progress line has nothing to lose.
    warnings_.fault({Warnings::Topic::late_sink, settings_.number},
                    settings_.name + " had not caught up by the deadline, so it lacks the run's end");
  }
  return false;
}

}  // namespace stepwatch::detail
