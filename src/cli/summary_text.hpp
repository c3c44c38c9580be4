#pragma once

#include <string>

#include "stepwatch/records/summary.hpp"

namespace stepwatch::cli {

/// The summary as a person reads it. Long tables are cut, and say so.
std::string summary_text(const std::string& folder, const Summary& summary);

}  // namespace stepwatch::cli
