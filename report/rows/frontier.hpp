// How rows are ranked by error, when their speeds tie, and which are on the frontier of speed and error.
#pragma once

#include <span>
#include <vector>

#include "report/rows/presentation.hpp"

namespace ulpbench::report {

/// The error that decisions go by: `source_rel_error`, so that a narrow stored type pays for its rounding. It is
/// infinite if the result overflowed, and empty if the row is not ok or has no error.
Figure ranking_error(const Row& row);

/// Whether it is a row of ours that has a format's error but not its speed. Its time competes with no other.
bool is_emulated(const Row& row);

/// Whether it is a row of ours whose B was quantised outside the time.
bool has_packed_weight(const Row& row);

/// Whether it has a time and a finite error, and is not emulated.
bool can_compete(const Row& row);

/// Gives `worst` the larger of the two rows' errors, counts of non-finite elements and numbers of distinct results.
void keep_worst_errors(Row& worst, const Row& other);

/// Errors within 1% of each other are equal.
bool is_smaller_error(double error, double other);

/// The 95% interval of the row's ratio to its peer runs from the ratio over this to the ratio times it. It is 1 for a
/// row without an interval.
double interval_factor_of(const Row& row);

/// Whether two timed rows are within 1.5% of each other, or their times' intervals overlap. A time is taken to be as
/// uncertain as its ratio. So a row ties with its peer, which has no interval, if the ratio's interval holds 1.
bool tie_in_speed(const Row& one, const Row& other);

/// For each row, whether it is on the frontier. That starts at the most accurate row, and each further one is faster
/// than those before it by more than a tie. A row that cannot compete is never on it. The caller chooses which rows
/// compete.
std::vector<bool> on_frontier(std::span<const Row* const> rivals);

}  // namespace ulpbench::report
