// The tables that `run` prints.
#pragma once

#include <span>
#include <string>

#include "report/rows/presentation.hpp"

namespace ulpbench::report {

/// A titled table for each problem, in the order of first appearance, with the messages of its rows below it. Columns
/// that no row fills are left out, such as the times of the model backend. The problems of a sweep share one grid of
/// errors and two of speeds. Layers' totals come last.
std::string format_tables(std::span<const Row> rows);

/// A few lines that explain the columns and marks of those tables. Print it once, after the last.
std::string format_legend(std::span<const Row> rows);

/// All that `run` prints: where the rows were made, their tables and the legend. Empty if there are no rows.
std::string format_run(const io::Run& run);

}  // namespace ulpbench::report
