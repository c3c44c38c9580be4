#pragma once

#include <chrono>
#include <string>

#include "os/process.hpp"
#include "stepwatch/sink.hpp"

namespace stepwatch::detail {

/// "step 120/9,380  loss 0.4127  12,480 samples/s  MFU 41.2%  57.3 MiB  12.1 s left". Empty before the first step.
std::string describe_progress(const Summary& summary, bool coloured = false);

/// Shows progress on standard error: redrawn on a terminal, else a plain line now and then.
class ProgressLine final : public Sink {
 public:
  ProgressLine();

  [[nodiscard]] std::chrono::milliseconds interval() const noexcept;
  void update(const Summary& summary) override;

 private:
  os::StandardError error_;
  bool terminal_;
  bool coloured_;
  bool drawn_ = false;
};

}  // namespace stepwatch::detail
