#include "judge/check/bias.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// A truncating cast shrinks values by 0.7 unit roundoffs on average. A bias under half of that always passes.
constexpr double kLeastBiasInRoundoffs = 0.35;
/// A function that rounds its intermediate values may round a constant too. That errs by up to this many times the
/// typical error of a rounding.
constexpr double kBiasOverOwnNoise = 1 / kTypicalRoundoff;
/// Chance exceeds five standard errors about once in a million.
constexpr double kStandardErrors = 5;
/// Fewer rows than this do not show how much a row's bias varies by chance.
constexpr double kRowsForSpread = 16;

/// A kernel that truncates its result equals the truncated true answer in nearly every element, and one that rounds in
/// half of them. With a factor just under 1 it is up to 92%, and it takes kFewestCuts elements to tell that from 98%.
constexpr double kShareOfCuts = 0.98;
constexpr std::int64_t kFewestCuts = 64;

/// In rows shorter than this, one fitted factor for each row would explain any error.
constexpr std::int64_t kShortestScaledRow = 8;
/// The share of the errors that the factors may leave.
constexpr double kLeftByFactors = 0.25;

struct Slope {
  double mean = 0;
  double standard_error = 0;
};

/// Each row is one sample, since its elements may share one error, such as that of a softmax's denominator. A row
/// counts for less the more noise it has.
Slope slope_by_rows(const Target& target, const Noise& noise, const Errors& errors) {
  std::vector<double> slopes;
  std::vector<double> weights;
  for (std::int64_t row = 0; row < target.rows; ++row) {
    const double size = target.row_norms[row];
    if (size * size == 0 || noise.rows[row] == 0) continue;
    slopes.push_back(errors.slope_in(row));
    weights.push_back(std::pow(size / noise.rows[row], 2));
  }
  const double total = std::reduce(weights.begin(), weights.end());
  if (total == 0) return {};
  Slope slope{.mean = dot(slopes, weights) / total};
  for (std::size_t row = 0; row < slopes.size(); ++row) slopes[row] = (slopes[row] - slope.mean) * weights[row] / total;
  slope.standard_error = norm_of(slopes);
  if (total * total / dot(weights, weights) < kRowsForSpread) {
    slope.standard_error = std::max(slope.standard_error, 1 / std::sqrt(total));  // as if all noise were bias
  }
  return slope;
}

}  // namespace

bool is_truncated(const Target& target, const Tensor& result) {
  const Format stored = format_of(result.dtype());
  if (!is_coarser(stored, Format::fp32)) return false;
  std::int64_t inexact = 0;
  std::int64_t cut = 0;
  std::int64_t cut_against_rounding = 0;
  // A result that is rounded soon has too many other values for the rest to matter.
  const double most_others = (1 - kShareOfCuts) * static_cast<double>(target.size());
  for (std::int64_t number = 0; number < target.segments() && inexact - cut <= most_others; ++number) {
    const Segment segment = target.segment(number);
    Buffer values, buffer;
    target.load(segment, values);
    const double* results = read(result, segment, buffer);
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const double truth = values[i] * target.unit;
      if (std::abs(truth) < smallest_normal(stored)) continue;
      const double shorter = round_to(truth, stored, Rounding::toward_zero);
      if (shorter == truth) continue;
      ++inexact;
      if (results[i] != shorter) continue;
      ++cut;
      cut_against_rounding += shorter != round_to(truth, stored);
    }
  }
  return cut_against_rounding >= kFewestCuts && cut >= kShareOfCuts * inexact;
}

Bias measure_bias(const Target& target, const Noise& noise, const Errors& errors, const Allowance& allowance) {
  if (target.norm == 0) return {};
  const double least =
      noise.shrinkage + kLeastBiasInRoundoffs * std::max(roundoff_of(allowance.working), roundoff_of(allowance.stored));
  const double rest = errors.norm_without_factors(false);
  const double own_noise = std::sqrt(std::max(rest * rest - noise.rounding * noise.rounding, 0.0)) / target.norm;
  const Slope slope = slope_by_rows(target, noise, errors);
  return {slope.mean, std::max(least, kBiasOverOwnNoise * own_noise) + kStandardErrors * slope.standard_error};
}

bool has_row_factors(const Target& target, const Errors& errors) {
  return target.columns >= kShortestScaledRow && errors.norm_without_factors(true) <= kLeftByFactors * errors.norm();
}

}  // namespace ulpbench::check
