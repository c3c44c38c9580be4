#pragma once

#include <memory>

#include "stepwatch/device/probe.hpp"

namespace stepwatch::detail {

/// The CPU and the host's memory. It loads the topology when first asked, and is for one thread.
std::shared_ptr<Probe> make_cpu_probe();

}  // namespace stepwatch::detail
