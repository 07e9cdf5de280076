// Worst-case errors of sums and affine maps. docs/sums.md states them.
#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/numbers/format.hpp"
#include "reference/reduce/ordered_sum.hpp"
#include "reference/reduce/truth.hpp"

namespace ulpbench {
namespace {

double roundoff(Format format) { return unit_roundoff({format}); }

/// (1 + u)^roundings − 1
double growth(double roundings, Format format) { return std::expm1(roundings * std::log1p(roundoff(format))); }

/// The most roundings on the way from a term to the total. A level's first piece is its longest, and the first addition
/// of a running sum is exact.
std::int64_t depth_of(std::span<const Level> levels, const TermRange& terms) {
  if (levels.empty()) return terms.size() - 1;
  const Level& level = levels.front();
  const std::int64_t own = level.reduction == Reduction::forward
                               ? level.piece_count(terms) - 1
                               : std::countr_zero(static_cast<std::uint64_t>(level.lanes));
  return own + depth_of(levels.subspan(1), level.piece(terms, 0));
}

ReductionBound then_rounded(const ReductionBound& before, Format format) {
  const double unit = roundoff(format);
  const double smallest = ulp_at(0, format);
  return {.per_magnitude = before.per_magnitude * (1 + unit),
          .per_value = before.per_value * (1 + unit) + unit,
          .underflow = before.underflow * (1 + unit) + (format == Format::fp64 ? smallest : smallest / 2)};
}

}  // namespace

double ReductionBound::at(const TrueSums& truth, std::int64_t index) const {
  // The magnitudes of doubles can add up to infinity, which must not spoil a bound that does not depend on them.
  const double of_terms = per_magnitude == 0 ? 0 : per_magnitude * truth.magnitudes[index];
  return of_terms + per_value * static_cast<double>(std::abs(truth.values[index])) + underflow;
}

ReductionBound sum_bound(const SumArithmetic& arithmetic, const SumOrder& order, std::int64_t length, DType terms,
                         DType result) {
  if (!is_float(terms) || length == 0) return {};
  if (arithmetic.accumulator == Accumulator::exact) return then_rounded({}, format_of(result));

  const Format format = accumulator_format(arithmetic.accumulator, terms);
  const auto depth = static_cast<double>(depth_of(levels_of(order, arithmetic.schedule, length), TermRange(length)));
  // An addition never errs by more than its smaller operand. So (n − 1)·u holds too, even where the growth explodes.
  const auto additions = static_cast<double>(length - 1);
  const auto error_of = [&](double most, double all) { return std::min(growth(most, format), all * roundoff(format)); };
  ReductionBound bound{.per_magnitude = error_of(depth, additions)};

  if (!is_deterministic(arithmetic, terms) && format != Format::fp64) {
    // The GPU's atomic add of fp32 flushes subnormal operands and results to zero.
    bound.underflow = 2 * (additions + 1) * smallest_normal(format) * (1 + bound.per_magnitude);
  }
  if (arithmetic.accumulator == Accumulator::compensated) {
    // Each addition's error is caught exactly. What remains is the error of adding those up, two additions a step.
    bound.per_magnitude *= error_of(2 * depth, additions);
    bound = then_rounded(bound, Format::fp64);
    if (result == DType::fp64) return bound;
  } else if (format_of(result) == format || result == DType::fp64 ||
             (result == DType::fp32 && format != Format::fp64)) {
    return bound;
  }
  return then_rounded(bound, format_of(result));
}

ReductionBound affine_bound(AffineArithmetic arithmetic) {
  if (arithmetic == AffineArithmetic::fp64) return then_rounded({growth(3, Format::fp64)}, Format::fp32);
  // The first product is rounded once itself, unless it is fused with t, and then by each of the later additions.
  const double per_magnitude = growth(arithmetic == AffineArithmetic::fma_reordered ? 3 : 4, Format::fp32);
  return {.per_magnitude = per_magnitude, .underflow = 1.5 * ulp_at(0, Format::fp32) * (1 + per_magnitude)};
}

double condition_number(const TrueSums& truth) {
  long double magnitudes = 0;
  long double values = 0;
  for (const long double magnitude : truth.magnitudes) magnitudes += magnitude * magnitude;
  for (const long double value : truth.values) values += value * value;
  return magnitudes == 0 ? 1 : static_cast<double>(std::sqrt(magnitudes / values));
}

}  // namespace ulpbench
