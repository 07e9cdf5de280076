// What the report's scripts are given. Every judgement of a row is made here, so that the page agrees with `pick`.
#pragma once

#include <string>

#include "report/results.hpp"

namespace ulpbench::report {

/// JSON with the runs' contexts, how to show each operation, and one row for each way to solve each problem.
std::string page_data(const Results& results);

}  // namespace ulpbench::report
