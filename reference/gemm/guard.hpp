// The guard of a split product: which elements are computed again in fp64. The CPU and GPU replays share this.
//
// A value is small if it is not zero and, after scaling, lies below 2^−3 in fp16, 2^−115 in tf32 or 2^−118 in bf16. Its
// low part is then subnormal, so it may lose half of the format's smallest number. A line's loss is that much for each
// of its small values. The element of row a and column b is computed again if
// - loss(a)·max|b| + loss(b)·max|a| is over 2^−20·Σ|a||b|; or
// - a line holds an infinity or NaN, or after scaling a value reaches 2^127 or K·max|a|·max|b| reaches 2^126.
// It is then a chain of fp64 fused multiply-adds in rising k, rounded to fp32.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "reference/gemm/integer_lines.hpp"
#include "reference/gemm/quantiser.hpp"

namespace ulpbench {

/// What an element may lose to subnormal low parts, as a share of Σ|a||b|.
inline constexpr double kToleratedLoss = 0x1p-20;

/// Of a row of A or a column of B.
struct LineRange {
  double largest = 0;         ///< magnitude; infinite if the line holds an infinity or NaN
  double scaled_largest = 0;  ///< the same, as the tensor core gets it
  double loss = 0;            ///< the most that all its values together lose to subnormal low parts
};

ULPBENCH_HOST_DEVICE inline LineRange range_of_line(StridedLine line, const Conversion& conversion) {
  const Format format = conversion.format;
  double largest = 0;
  for (std::int64_t k = 0; k < line.length; ++k) {
    if (exponent_of(line[k]) == 1024) return {kInfinity, kInfinity};
    largest = std::fmax(largest, std::fabs(line[k]));
  }
  const int shift = -exponent_of(block_scale(finite_magnitude(static_cast<float>(largest)), conversion));
  // Below this, half of a value's ulp is subnormal.
  const double limit = power_of_two(traits_of(format).min_exponent + traits_of(format).fraction_bits + 1 - shift);
  double small = 0;
  for (std::int64_t k = 0; k < line.length; ++k) small += line[k] != 0 && std::fabs(line[k]) < limit ? 1 : 0;
  return {largest, largest * power_of_two(shift), small * ulp_at(0, format) / 2 * power_of_two(-shift)};
}

/// x·y with a rounding of its own. nvcc would fuse the plain expression with an addition.
ULPBENCH_HOST_DEVICE inline double unfused_product(double x, double y) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(x, y);
#else
  return x * y;
#endif
}

/// The element's sum in fp64, if the guard replaces it. The lines hold fp32 values, whose products are exact.
ULPBENCH_HOST_DEVICE inline std::optional<double> guarded_sum(StridedLine a, const LineRange& of_a, StridedLine b,
                                                              const LineRange& of_b) {
  const bool stays_finite = of_a.scaled_largest < 0x1p127 && of_b.scaled_largest < 0x1p127 &&
                            of_a.scaled_largest * of_b.scaled_largest * static_cast<double>(a.length) < 0x1p126;
  const double loss = unfused_product(of_a.loss, of_b.largest) + unfused_product(of_b.loss, of_a.largest);
  double sum = 0;
  double magnitude = 0;
  for (std::int64_t k = 0; k < a.length; ++k) {
    if (stays_finite && magnitude * kToleratedLoss >= loss) return std::nullopt;
    sum += a[k] * b[k];
    magnitude += std::fabs(a[k] * b[k]);
  }
  if (stays_finite && magnitude * kToleratedLoss >= loss) return std::nullopt;
  return sum;
}

}  // namespace ulpbench
