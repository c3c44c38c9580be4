// Each command declares its arguments and sets the callback that runs it. A callback throws `Error`.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <iosfwd>
#include <string>

#include "stepwatch/reader.hpp"

namespace stepwatch::cli {

void add_summary(CLI::App& app);
void add_export(CLI::App& app);

/// Sets the selection's steps from "A:B", "A:", ":B" or "N". Empty text selects all.
void select_steps(const std::string& range, Selection& selection);

/// Calls `write` with the file at `path`, or with standard output if that is empty.
void write_output(const std::string& path, const std::function<void(std::ostream&)>& write);

/// To standard error.
void print_warnings(const Reader& run);

}  // namespace stepwatch::cli
