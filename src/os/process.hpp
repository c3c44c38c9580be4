#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stepwatch/codec/fields.hpp"

namespace stepwatch::detail::os {

/// Tells a process from every other, including a later one with the same pid.
struct ProcessIdentity {
  STEPWATCH_RECORD(ProcessIdentity);
  STEPWATCH_FIELD(1, host, std::string);
  STEPWATCH_FIELD(2, boot_id, std::string);
  STEPWATCH_FIELD(3, pid_namespace, std::uint64_t);
  STEPWATCH_FIELD(4, pid, std::int64_t);
  /// Clock ticks from boot to the start of the process.
  STEPWATCH_FIELD(5, start_ticks, std::uint64_t);
};

ProcessIdentity this_process();

/// Absent if this process can't tell: the other is on another host, boot or pid namespace. A zombie is dead.
std::optional<bool> is_alive(const ProcessIdentity& process);

std::uint64_t random_id();
/// Empty if the variable is not set.
std::string environment(const char* name);

bool stdout_is_terminal() noexcept;
bool stderr_is_terminal() noexcept;
/// One write, with no buffer or lock that the program shares.
void write_stderr(std::string_view text) noexcept;

}  // namespace stepwatch::detail::os
