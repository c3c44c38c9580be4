// Writes a run in other programs' formats. Link stepwatch::reader.
#pragma once

#include <iosfwd>

#include "stepwatch/reader.hpp"

namespace stepwatch {

/// One JSON object a line for each logged value. With `selection.archived`, each has an `archived` key too.
void export_jsonl(const Reader& run, std::ostream& out, const Selection& selection = {});

/// The same rows as CSV. Text that a spreadsheet would take for a formula gets an apostrophe in front.
void export_csv(const Reader& run, std::ostream& out, const Selection& selection = {});

}  // namespace stepwatch
