// From the measured elements of results to a row's errors.
#pragma once

#include <vector>

#include "bench/problem/problem.hpp"
#include "reference/numbers/metrics.hpp"

namespace ulpbench::bench {

/// Elements of a contender's results beside their true values, from one draw of the operands or several.
struct MeasuredElements {
  Tensor results;  ///< Its last axis runs along a row of the result.
  std::vector<long double> values;
  std::vector<long double> source_values;  ///< the same before the operands were stored; empty if that changed nothing
  std::vector<double> bounds;              ///< of the errors; empty if there are none

  /// Adds the rows of another draw below these.
  void append(const MeasuredElements& draw);
};

void set_errors(Row& row, const MeasuredElements& elements);
/// `source_rel_error` gets the same value as `rel_error`.
void set_errors(Row& row, const ErrorMetrics& error);

/// Records that `count` of `among` elements are infinite or NaN, if any is. The errors of the other elements would make
/// such a row look accurate, so they are removed.
void mark_nonfinite(Row& row, std::int64_t count, std::int64_t among, bool is_sample);

}  // namespace ulpbench::bench
