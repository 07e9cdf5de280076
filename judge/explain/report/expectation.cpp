#include "judge/explain/report/expectation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"
#include "reference/reduce/ordered_sum.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::explain {
namespace {

constexpr int kWarpLanes = 32;

bool is_exact_product(const Variant& variant) {
  return variant.operation() == Operation::gemm && variant.gemm().multiplier == Multiplier::exact &&
         variant.gemm().moduli == 0;
}

bool is_one_running_sum(const Variant& variant) {
  if (variant.operation() != Operation::sum) return true;
  return variant.sum().schedule == Schedule::sequential || variant.sum().schedule == Schedule::atomic;
}

Sums replay_variant(const ElementSample& sample, const Variant& variant) {
  const Formula& formula = sample.formula();
  if (formula.operation == Operation::gemm) {
    const GemmOrder order{formula.options.arch.value_or(Arch::hopper)};
    if (const auto reason = why_unsupported(variant.gemm(), order)) {
      throw std::invalid_argument(fmt::format("--expect {}: {}", variant.name, *reason));
    }
    GemmArithmetic arithmetic = variant.gemm();
    if (is_exact_product(variant)) arithmetic = {{Format::fp64}, {Format::fp64}, Multiplier::exact, Format::fp64};
    return replay_product(sample, arithmetic, order);
  }
  if (formula.operation == Operation::sum) {
    const DType stored = formula.a.values->dtype();
    if (!is_float(stored)) return precise_sums(sample, sample.lines);
    // 32 running sums, as in a warp, stand in for the orders of libraries. Our kernels have more, and err no more.
    return replay_sums(sample, stored, variant.sum().accumulator,
                       levels_of({.lanes = kWarpLanes}, variant.sum().schedule, formula.k));
  }
  Tensor a(DType::fp32, {std::ssize(sample.elements), 3, 4});
  Tensor b(DType::fp32, {std::ssize(sample.elements), 3});
  for (std::int64_t at = 0; at < std::ssize(sample.elements); ++at) {
    for (std::int64_t k = 0; k < 4; ++k) a.set(12 * at + k, sample.lines.a->values[4 * sample.elements[at].a_line + k]);
    for (std::int64_t k = 0; k < 3; ++k) b.set(3 * at + k, sample.lines.b->values[4 * sample.elements[at].b_line + k]);
  }
  const Tensor y = replay_affine(a, b, variant.affine());
  Sums sums;
  for (std::int64_t at = 0; at < y.size(); at += 3) sums.push_back(y.at(at));
  return sums;
}

/// The standard deviation by which another order of the variant's additions may differ. Where that moves the result's
/// rounding to the other neighbour, the error grows by twice as much.
double noise_of_order(const ElementSample& sample, const Variant& variant, const SampledElement& element,
                      const Profile& terms) {
  bool is_fp64 = sample.formula().a.values->dtype() == DType::fp64;
  if (variant.operation() == Operation::gemm) {
    if (variant.gemm().multiplier == Multiplier::exact) return 0;
    is_fp64 = variant.gemm().accumulator == Format::fp64;
  } else if (variant.operation() == Operation::sum) {
    const Accumulator accumulator = variant.sum().accumulator;
    if (accumulator == Accumulator::compensated || accumulator == Accumulator::exact) return 0;
  } else {
    is_fp64 = variant.affine() == AffineArithmetic::fp64;
  }
  const SumPrecision precision = is_fp64 ? SumPrecision::fp64 : SumPrecision::fp32;
  return noise_of(sample.lines, element, terms, precision, {.long_chain = is_one_running_sum(variant)}).sigma;
}

/// The least error to allow an element. On a few elements the variant's replay may be unusually accurate by luck.
double unlucky_error(const ElementSample& sample, const CastChoices& choices, const Variant& variant,
                     const SampledElement& element) {
  if (variant.operation() == Operation::sum) {
    const Accumulator accumulator = variant.sum().accumulator;
    if (accumulator != Accumulator::wide && accumulator != Accumulator::narrow &&
        sample.formula().a.values->dtype() != DType::fp64)
      return 0;
  }
  const Format stored = format_of(sample.formula().a.values->dtype());
  const bool is_narrow = variant.operation() == Operation::sum && variant.sum().accumulator == Accumulator::narrow;
  double roundoff =
      unit_roundoff({is_narrow || sample.formula().a.values->dtype() == DType::fp64 ? stored : Format::fp32});
  if (variant.operation() == Operation::gemm && variant.gemm().decomposition == Decomposition::whole) {
    const Casts casts =
        sample.formula().has_block_scales() ? Casts{} : choices.simplified({variant.gemm().a, variant.gemm().b});
    roundoff = std::max({unit_roundoff({variant.gemm().accumulator}), unit_roundoff(casts.a), unit_roundoff(casts.b)});
  }
  const Profile terms = profile_of(sample.lines, element);
  const double of_roundings = roundoff * (std::sqrt(terms.squares) + std::abs(terms.sum)) / 2;
  return (of_roundings + 2 * noise_of_order(sample, variant, element, terms)) * std::abs(element.scale);
}

/// What the digits that the result, the bias, the scales and the operands lost in printing can add to the error.
double printed_doubt(const ElementSample& sample, const SampledElement& element, long double sum) {
  const double of_sum = operand_doubt(sample.lines, element) * std::abs(element.scale);
  return element.radius + element.bias_radius + element.scale_radius * static_cast<double>(std::abs(sum)) + of_sum;
}

/// A bias, a scale or an activation brings roundings of its own.
bool is_bare_product(const ElementSample& sample) {
  return !sample.formula().has_block_scales() &&
         std::ranges::all_of(sample.elements, [](const SampledElement& element) {
           return element.scale == 1 && element.bias == 0 && element.activation == Activation::none;
         });
}

/// For `exact`, which promises correct rounding in every element. `truth` holds the true sums, in fp64.
Expectation check_each_rounding(const ElementSample& sample, const Sums& truth, Format stored) {
  int wrong = 0;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const auto sum = static_cast<double>(truth[at]);
    if (!std::isfinite(sum) || element.value == round_to(sum, stored)) continue;
    const double allowed = ulp_at(sum, stored) / 2 + printed_doubt(sample, element, sum);
    wrong += std::abs(element.value - sum) <= allowed ? 0 : 1;
  }
  return {"exact", wrong == 0,
          fmt::format("{} of the {} elements compared are more than half an ulp from the true product", wrong,
                      sample.size())};
}

}  // namespace

double error_of(double value, long double exact, Format stored) {
  if (std::isfinite(value)) return std::isfinite(exact) ? static_cast<double>(std::abs(value - exact)) : 0;
  if (is_same_value(value, round_to(static_cast<double>(exact), stored))) return 0;
  const bool is_beyond = std::isinf(value) && std::isfinite(exact) && (value > 0) == (exact > 0);
  return is_beyond ? std::max(largest_finite(stored) - static_cast<double>(std::abs(exact)), 0.0) : kInfinity;
}

double observed_error(const ElementSample& sample, const SampledElement& element, long double sum) {
  const Format stored = format_of(sample.observed->input.values.dtype());
  const double error = error_of(element.value, element.result_of(sum), stored);
  return std::isfinite(element.value) && error > 0 ? std::max(error - printed_doubt(sample, element, sum), 0.0) : error;
}

Expectation check_expectation(const ElementSample& sample, Verdict verdict) {
  const Variant& variant = find_variant(sample.formula().operation, sample.formula().options.expect);
  const Sums replayed = replay_variant(sample, variant);
  Expectation expectation{std::string(variant.name), false, "the result has a fault"};
  if (verdict == Verdict::fault) return expectation;
  const Format stored = format_of(sample.observed->input.values.dtype());
  if (is_exact_product(variant) && is_bare_product(sample)) return check_each_rounding(sample, replayed, stored);
  const Sums truth = precise_sums(sample, sample.lines);
  const CastChoices choices(sample);
  std::vector<double> own;
  std::vector<double> expected;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const long double exact = element.result_of(truth[at]);
    const double value = round_to(static_cast<double>(element.result_of(replayed[at])), stored);
    if (!std::isfinite(value) && !is_same_value(value, round_to(static_cast<double>(exact), stored))) continue;
    own.push_back(observed_error(sample, element, truth[at]));
    const bool may_be_unlucky = std::ssize(sample.elements) < kFewElements && std::isfinite(value);
    expected.push_back(std::max(error_of(value, exact, stored),
                                may_be_unlucky ? unlucky_error(sample, choices, variant, element) : 0));
  }
  const double ratio = root_mean_square(own) == 0 ? 0 : root_mean_square(own) / root_mean_square(expected);
  const double allowed = kExpectedErrorRatio + kFewElementsMargin / std::sqrt(sample.size() + 1);
  expectation.met = ratio <= allowed;
  expectation.detail =
      fmt::format("the error is {:.3g} times that of {} on the same inputs, and {:.2g} times is allowed", ratio,
                  variant.name, allowed);
  return expectation;
}

}  // namespace ulpbench::explain
