#pragma once

#include <string>

#include "os/clock.hpp"
#include "runtime/live_view.hpp"

namespace stepwatch::detail {

/// "step 120/9,380  loss 0.4127  12,480 samples/s  57.3 MiB  12.1 s left". Empty before the first step.
std::string describe_progress(const Summary& summary, const std::string& loss_metric);

/// Shows progress on standard error: redrawn each second on a terminal, else a plain line each minute.
class ProgressLine {
 public:
  ProgressLine(LiveView& view, std::string loss_metric);

  [[nodiscard]] bool redraws() const noexcept { return terminal_; }
  /// Draws the line if it is due.
  void update();
  /// Leaves a terminal's line empty.
  void clear();

 private:
  LiveView& view_;
  std::string loss_metric_;
  bool terminal_;
  bool drawn_ = false;
  os::Deadline due_;
};

}  // namespace stepwatch::detail
