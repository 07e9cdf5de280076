// The replay of the affine map y = R·b + t, and its true value.
#include <cmath>
#include <stdexcept>
#include <string>

#include "reference/numbers/long_accumulator.hpp"
#include "reference/numbers/threads.hpp"
#include "reference/reduce/truth.hpp"

namespace ulpbench {
namespace {

void require_shapes(const Tensor& a, const Tensor& b) {
  if (a.shape().empty() || a.shape() != Shape{a.shape()[0], 3, 4} || b.shape() != Shape{a.shape()[0], 3}) {
    throw std::invalid_argument("an affine map takes Nx3x4 and Nx3, not " + to_string(a.shape()) + " and " +
                                to_string(b.shape()));
  }
}

/// `r` is a row of [R t].
float map_row(const float* r, const float* b, AffineArithmetic arithmetic) {
  switch (arithmetic) {
    case AffineArithmetic::fma: return std::fma(r[2], b[2], std::fma(r[1], b[1], r[0] * b[0])) + r[3];
    case AffineArithmetic::nofma: return r[0] * b[0] + r[1] * b[1] + r[2] * b[2] + r[3];
    case AffineArithmetic::fma_reordered: return std::fma(r[2], b[2], std::fma(r[1], b[1], std::fma(r[0], b[0], r[3])));
    case AffineArithmetic::fp64:
      return static_cast<float>(double{r[0]} * b[0] + double{r[1]} * b[1] + double{r[2]} * b[2] + r[3]);
  }
  return 0;
}

}  // namespace

std::string describe(AffineArithmetic arithmetic) {
  switch (arithmetic) {
    case AffineArithmetic::fma: return "a product and two fused multiply-adds, then t";
    case AffineArithmetic::nofma: return "every product rounded before it is added, then t";
    case AffineArithmetic::fma_reordered: return "three fused multiply-adds, starting from t";
    case AffineArithmetic::fp64: return "computed in fp64, then rounded to fp32";
  }
  return {};
}

Tensor replay_affine(const Tensor& a, const Tensor& b, AffineArithmetic arithmetic) {
  require_shapes(a, b);
  if (a.dtype() != DType::fp32 || b.dtype() != DType::fp32) {
    throw std::invalid_argument("the affine map takes fp32, not " +
                                std::string(name_of(a.dtype() != DType::fp32 ? a.dtype() : b.dtype())));
  }
  Tensor result(DType::fp32, b.shape());
  const auto rows = a.as<float>();
  const auto vectors = b.as<float>();
  const auto y = result.as<float>();
  const std::int64_t count = result.size();
  parallel_for(count, a.size() > kWorthThreads,
               [&](std::int64_t row) { y[row] = map_row(&rows[4 * row], &vectors[row / 3 * 3], arithmetic); });
  return result;
}

TrueSums true_affine(const Tensor& a, const Tensor& b) {
  require_shapes(a, b);
  const std::int64_t count = b.size();
  const bool products_are_exact = a.dtype() != DType::fp64 && b.dtype() != DType::fp64;
  TrueSums truth{std::vector<long double>(count), std::vector<double>(count)};
  parallel_for(count, a.size() > kWorthThreads, [&](std::int64_t row) {
    const double translation = a.at(4 * row + 3);
    ExactSum sum;
    sum.add(translation);
    double magnitude = std::abs(translation);
    for (int k = 0; k < 3; ++k) {
      const double left = a.at(4 * row + k);
      const double right = b.at(row / 3 * 3 + k);
      const double product = left * right;
      sum.add(product);
      if (!products_are_exact && std::isfinite(product)) sum.add(std::fma(left, right, -product));
      magnitude += std::abs(product);
    }
    truth.values[row] = sum.rounded_to_odd(64);
    truth.magnitudes[row] = magnitude;
  });
  return truth;
}

}  // namespace ulpbench
