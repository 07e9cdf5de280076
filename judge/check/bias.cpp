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
Slope slope_by_rows(const Target& target, const Noise& noise, const std::vector<double>& errors) {
  std::vector<double> slopes;
  std::vector<double> weights;
  for (std::int64_t row = 0; row < target.rows; ++row) {
    const double size = target.row_norms[row];
    if (size * size == 0 || noise.rows[row] == 0) continue;
    slopes.push_back(dot(target.row(errors, row), target.row(target.values, row)) / (size * size));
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

bool is_truncated(const Target& target, const std::vector<double>& errors, Format stored) {
  if (!is_coarser(stored, Format::fp32)) return false;
  std::int64_t inexact = 0;
  std::int64_t cut = 0;
  std::int64_t cut_against_rounding = 0;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double truth = target.values[i] * target.unit;
    const double shorter = round_to(truth, stored, Rounding::toward_zero);
    if (shorter == truth || std::abs(truth) < smallest_normal(stored)) continue;
    ++inexact;
    if (errors[i] != shorter / target.unit - target.values[i]) continue;
    ++cut;
    cut_against_rounding += shorter != round_to(truth, stored);
  }
  return cut_against_rounding >= kFewestCuts && cut >= kShareOfCuts * inexact;
}

Bias measure_bias(const Target& target, const Noise& noise, const std::vector<double>& errors,
                  const Allowance& allowance) {
  if (target.norm == 0) return {};
  const double least =
      noise.shrinkage + kLeastBiasInRoundoffs * std::max(roundoff_of(allowance.working), roundoff_of(allowance.stored));
  const double rest = error_without_factors(target, errors, false);
  const double own_noise = std::sqrt(std::max(rest * rest - noise.rounding * noise.rounding, 0.0)) / target.norm;
  const Slope slope = slope_by_rows(target, noise, errors);
  return {slope.mean, std::max(least, kBiasOverOwnNoise * own_noise) + kStandardErrors * slope.standard_error};
}

double error_without_factors(const Target& target, const std::vector<double>& errors, bool one_for_each_row) {
  const std::size_t length = one_for_each_row ? target.columns : errors.size();
  double squares = 0;
  for (std::size_t first = 0; first < errors.size(); first += length) {
    const auto error = std::span(errors).subspan(first, length);
    const auto truth = std::span(target.values).subspan(first, length);
    const double slope = slope_of(truth, error);
    for (std::size_t i = 0; i < length; ++i) squares += std::pow(error[i] - slope * truth[i], 2);
  }
  return std::sqrt(squares);
}

bool has_row_factors(const Target& target, const std::vector<double>& errors) {
  return target.columns >= kShortestScaledRow &&
         error_without_factors(target, errors, true) <= kLeftByFactors * norm_of(errors);
}

}  // namespace ulpbench::check
