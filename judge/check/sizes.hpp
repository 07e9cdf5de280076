// The errors as multiples of honest rounding's: as a whole, in the worst row and in the worst element. It takes all
// three: a local fault hardly changes the whole norm, and a slight fault everywhere is under each element's limit.
#pragma once

#include <cstdint>
#include <vector>

#include "judge/check/noise.hpp"

namespace ulpbench::check {

struct Sizes {
  Ratio whole;
  Ratio worst_row;
  Ratio worst_element;
  /// The first element of the worst row, and the worst element.
  std::int64_t worst_row_start = 0;
  std::int64_t worst_element_at = 0;
  /// The elements over their limit. Where a row is over its limit and none of its elements is, all of that row.
  Places failing;
  /// The median ratio of the rows that have any error.
  double usual_row = 0;
  /// Whether a failure may be chance: the median row is within the limit of the whole, or there are only a few rows.
  bool may_be_chance = false;

  bool passes() const { return whole.passes() && worst_row.passes() && worst_element.passes(); }
};

/// `leeway` multiplies every limit.
Sizes measure_sizes(const Target& target, const Noise& noise, const Errors& errors, double leeway = 1);

}  // namespace ulpbench::check
