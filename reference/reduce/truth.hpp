// The true results of sums and affine maps, and how far each arithmetic may stray from them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench {

/// One entry for each element of the result, in row-major order.
struct TrueSums {
  /// Summed without any rounding and then cut to 64 bits, so that it is right however much the terms cancel.
  /// Rounding it to a stored type gives the correctly rounded sum. Integers do not wrap. Infinities and NaN follow
  /// IEEE.
  std::vector<long double> values;
  /// The sum of the terms' absolute values.
  std::vector<double> magnitudes;
};

/// For every stored type. Throws as `sum_extents` does.
TrueSums true_sums(const Tensor& x, std::optional<int> axis);
/// The terms are r0·b0, r1·b1, r2·b2 and t. `a` is N×3×4 and `b` is N×3, of any float types.
TrueSums true_affine(const Tensor& a, const Tensor& b);

/// ‖magnitudes‖₂ / ‖values‖₂: the factor by which cancellation magnifies relative errors. It is 1 when all terms
/// are zero, and infinite when they cancel completely.
double condition_number(const TrueSums& truth);

/// The format in which a sum of floats is rounded at each step. `exact` has none.
Format accumulator_format(Accumulator accumulator, DType terms);

/// The worst case of |result − true value|, as long as nothing overflows or wraps.
struct ReductionBound {
  double per_magnitude = 0;
  double per_value = 0;
  double underflow = 0;

  double at(const TrueSums& truth, std::int64_t index) const;
};

/// It holds for every order that the atomic schedules can take, and is zero for integers.
ReductionBound sum_bound(const SumArithmetic& arithmetic, const SumOrder& order, std::int64_t length, DType terms,
                         DType result);
ReductionBound affine_bound(AffineArithmetic arithmetic);

}  // namespace ulpbench
