// How rows are ranked by error, and which are on the frontier of speed and error.
#pragma once

#include <span>
#include <vector>

#include "report/rows/presentation.hpp"

namespace ulpbench::report {

/// The error that decisions go by: `source_rel_error`, so that a narrow stored type pays for its rounding. It is
/// infinite if the result overflowed, and empty if the row is not ok or has no error.
Figure ranking_error(const Row& row);

/// Gives `worst` the larger of the two rows' errors, counts of non-finite elements and numbers of distinct results.
void keep_worst_errors(Row& worst, const Row& other);

/// For each row, whether no other is at least as good in both time and error, and better in one. A row without a
/// time or a finite error is never on the frontier, and errors within a millionth of each other are equal. The caller
/// chooses which rows compete.
std::vector<bool> on_frontier(std::span<const Row* const> rivals);

}  // namespace ulpbench::report
