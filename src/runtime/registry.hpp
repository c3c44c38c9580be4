// This library copy's attempts, for what only a list can do: closing them at exit, making them inert in a
// forked child, and keeping them while guards outlive their runs. Recording never looks here.
#pragma once

#include <memory>

namespace stepwatch::detail {

class Attempt;

void register_attempt(std::shared_ptr<Attempt> attempt);
void free_released_attempts() noexcept;

}  // namespace stepwatch::detail
