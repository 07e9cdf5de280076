// How large the errors are beside honest rounding's: as a whole, in the worst row and in the worst element. A local
// fault drowns in the norm of the whole, and a slight one everywhere in the noise of a single element.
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
  /// The elements beyond their limit, or, if that says more, all those of the rows beyond theirs.
  std::vector<std::int64_t> failing;
  /// The median ratio of the rows that have any error.
  double usual_row = 0;
  /// Most rows are within the limit of the whole, or there are only a few.
  bool may_be_chance = false;

  bool passes() const { return whole.passes() && worst_row.passes() && worst_element.passes(); }
};

/// `leeway` multiplies every limit.
Sizes measure_sizes(const Target& target, const Noise& noise, std::vector<double> errors, double leeway = 1);

}  // namespace ulpbench::check
