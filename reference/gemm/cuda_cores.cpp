// IEEE arithmetic, one term at a time in rising k.
#include <algorithm>
#include <cmath>

#include "reference/gemm/multipliers.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

template <class Real, class Step>
void add_terms(const TileOperands<Real>& operands, TileSums<Real>& sums, const Step& step) {
  std::array<TileRow<Real>, kSliceLength> b;
  const int lanes = whole_vectors(operands.columns);
  for (std::int64_t first = 0; first < operands.length; first += kSliceLength) {
    const auto length = static_cast<int>(std::min<std::int64_t>(kSliceLength, operands.length - first));
    transpose_slice(operands.b + first, operands.line_stride, operands.columns, length, b);
    for (int row = 0; row < operands.rows; ++row) {
      for (int k = 0; k < length; ++k) {
        const Real a = operands.a[row * operands.line_stride + first + k];
        for (int column = 0; column < lanes; ++column) sums[row][column] = step(a, b[k][column], sums[row][column]);
      }
    }
  }
}

template <class Real>
void add_native(Multiplier multiplier, const TileOperands<Real>& operands, TileSums<Real>& sums) {
  if (multiplier == Multiplier::fused) {
    add_terms(operands, sums, [](Real a, Real b, Real c) { return std::fma(a, b, c); });
  } else {
    add_terms(operands, sums, [](Real a, Real b, Real c) { return a * b + c; });
  }
}

/// x + y with its last bit set if it is inexact, so that rounding it to a narrower format rounds only once.
double add_rounding_to_odd(double x, double y) {
  const double sum = x + y;
  const double error = (x - (sum - (sum - x))) + (y - (sum - x));
  if (error == 0 || !std::isfinite(sum)) return sum;
  const auto toward_zero = std::bit_cast<std::uint64_t>(sum) - ((error < 0) != (sum < 0));
  return std::bit_cast<double>(toward_zero | 1);
}

ULPBENCH_VECTORISED void add_in_fp32(Multiplier multiplier, const TileOperands<float>& operands,
                                     TileSums<float>& sums) {
  add_native(multiplier, operands, sums);
}

ULPBENCH_VECTORISED void add_in_fp64(Multiplier multiplier, const TileOperands<double>& operands,
                                     TileSums<double>& sums) {
  add_native(multiplier, operands, sums);
}

}  // namespace

void add_on_cuda_cores(Multiplier multiplier, Format accumulator, const TileOperands<float>& operands,
                       TileSums<float>& sums) {
  if (accumulator == Format::fp32) return add_in_fp32(multiplier, operands, sums);
  add_terms(operands, sums, [=](double a, double b, double c) {
    const double product = multiplier == Multiplier::fused ? a * b : round_to(a * b, accumulator);
    return static_cast<float>(round_to(add_rounding_to_odd(product, c), accumulator));
  });
}

void add_on_cuda_cores(Multiplier multiplier, const TileOperands<double>& operands, TileSums<double>& sums) {
  add_in_fp64(multiplier, operands, sums);
}

}  // namespace ulpbench
