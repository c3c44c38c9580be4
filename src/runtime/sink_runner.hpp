#pragma once

#include <chrono>
#include <memory>

#include "fold/row_feeder.hpp"
#include "runtime/kept_figures.hpp"
#include "runtime/live_view.hpp"
#include "runtime/log_file.hpp"
#include "runtime/warnings.hpp"

namespace stepwatch::detail {

/// Drives one sink. Its rows come from the log and not from a queue, so a slow sink costs no memory and loses
/// nothing.
class SinkRunner {
 public:
  struct Settings {
    std::string name;
    std::chrono::milliseconds interval{1000};
    bool wants_rows = true;
    /// Tells its warnings from other sinks'.
    std::size_t number = 0;
  };

  SinkRunner(std::shared_ptr<Sink> sink, Settings settings, const LogFile& log, LiveView& view, KeptFigures& kept,
             Warnings& warnings);

  /// `owner` keeps the references above alive.
  void start(std::shared_ptr<void> owner);
  /// Asks for the last round. Call it once the log is complete.
  void stop() noexcept;
  /// Warns, and returns false, if the sink is still busy at the deadline. It then gets no further call.
  bool finish(const os::Deadline& deadline);
  [[nodiscard]] const os::BackgroundThread& thread() const noexcept { return thread_; }

 private:
  void run();
  void feed_rows();
  template <class Call>
  void guarded(const Call& call);

  std::shared_ptr<Sink> sink_;
  const Settings settings_;
  const LogFile& file_;
  LiveView& view_;
  KeptFigures& kept_;
  Warnings& warnings_;
  WriterLog log_;
  RowFeeder feeder_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> abandoned_{false};
  os::Signal wake_;
  os::BackgroundThread thread_;
};

}  // namespace stepwatch::detail
