// Faults in which the whole sum, or the bias, counts some other number of times than once.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/faults/suspicion.hpp"
#include "judge/explain/faults/term_change.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kMaxFittedTerms = 1 << 19;

struct Factor {
  double value = 1;
  double error = 0;
  /// The share of the result's energy that it leaves.
  double unexplained = INFINITY;
};

/// The errors are regressed, and not the values, so that a factor near 1 keeps its digits.
Factor factor_of(const ElementSample& sample, const Sums& sums, bool with_bias) {
  SlopeFit fit;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    fit.add(sums[at] * element.scale + (with_bias ? element.bias : 0),
            (element.implied_sum() - sums[at]) * element.scale);
  }
  const double value = 1 + fit.slope();
  if (fit.energy_of_x() == 0 || value == 0) return {};
  return {value, fit.slope_error(), static_cast<double>(fit.energy_left() / fit.energy_of_x()) / (value * value)};
}

/// A truncating cast acts like a factor just under 1, so the factor is fitted under each cast that libraries use.
Factor best_factor(const ElementSample& sample, bool with_bias) {
  const ElementSample probe = probe_of(sample, std::max(kMaxFittedTerms / sample.lines.k, kFewElements));
  std::vector<Casts> candidates = CastChoices(sample).all();
  const bool few = std::ssize(sample.elements) < kHandfulOfElements;
  std::erase_if(candidates, [&](const Casts& casts) {
    return few ? casts != Casts{} : !casts.rounds_both_alike() && casts.a != kAsStored && casts.b != kAsStored;
  });
  Factor best;
  for (const Sums& sums : sums_under(probe, candidates)) {
    const Factor factor = factor_of(probe, sums, with_bias);
    if (factor.unexplained * kCollapse < best.unexplained) best = factor;
  }
  return best;
}

struct NamedFactor {
  double value;
  std::string reason;
  double bits = kNaturalFactorBits;
};

/// Factors that have a reason. They cost fewer bits than a fitted one.
std::vector<NamedFactor> natural_factors(const Formula& formula, double fitted) {
  const auto k = static_cast<double>(formula.k);
  const bool is_sum = formula.operation == Operation::sum;
  const double rounded = round_weight(fitted);
  std::vector<NamedFactor> factors = {{1 / k, !is_sum                ? " = 1/K"
                                              : formula.options.mean ? " = 1/length, a second time,"
                                                                     : " = 1/length, as in a mean,"},
                                      {1 / std::sqrt(k), " = 1/sqrt(K)"},
                                      {k, " = the number of terms"}};
  if (formula.has_scale() && !formula.options.mean)
    factors.push_back({1 / formula.scale_at({}).value, ", which undoes the scales,"});
  factors.push_back({rounded, "", kNaturalFactorBits + std::max(bits_needed(rounded) - 1, 0)});
  factors.push_back({std::stod(fmt::format("{:.3g}", fitted)), "", kFittedFactorBits});
  return factors;
}

void add_factors(const ElementSample& sample, bool with_bias, Suspicions& suspicions) {
  const Factor fitted = best_factor(sample, with_bias);
  if (fitted.unexplained > kMostEnergyLeftByFactor || !std::isnormal(static_cast<float>(fitted.value))) return;
  const Format stored = format_of(sample.observed->input.values.dtype());
  const auto add = [&](const NamedFactor& factor) {
    if (std::abs(factor.value - 1) <= kChanceSigmas * fitted.error || factor.value == 0) return;
    // A whole factor may mean that the kernel ran several times into one result, rounding each time. That is assumed
    // only while those roundings are too small to excuse just any result.
    const bool counts_runs = factor.value > 1 && factor.value == std::round(factor.value) &&
                             factor.value * unit_roundoff({stored}) < kMostErrorOfChanceMatch;
    const int digits = std::max(6, 3 - static_cast<int>(std::log10(std::abs(factor.value - 1))));
    Cause cause = cause_for(*sample.observed, Tag::scaled,
                            fmt::format("a factor of {:.{}g}{} is applied{}", factor.value, digits, factor.reason,
                                        with_bias ? " to the sum and the bias" : ""));
    if (counts_runs)
      cause.advice = fmt::format("A result that is never cleared grows so over {:g} runs, as in autotuning. {}",
                                 factor.value, cause.advice);
    ElementSample changed = sample;
    for (SampledElement& element : changed.elements) {
      element.scale *= factor.value;
      if (with_bias) element.bias *= factor.value;
      if (counts_runs) element.repeats = factor.value;
    }
    suspicions.push_back({{cause}, std::move(changed), factor.bits, true});
  };
  // A handful of elements give no standard error, and the result may be as coarse as bf16.
  const Format coarsest = std::ssize(sample.elements) < kHandfulOfElements ? Format::bf16 : Format::fp16;
  const double reach = std::max(kSnapSigmas * fitted.error, std::abs(fitted.value) * 2 * unit_roundoff({coarsest}));
  std::vector<double> tried;
  for (const NamedFactor& factor : natural_factors(sample.formula(), fitted.value)) {
    if (std::abs(factor.value - fitted.value) > reach || std::ranges::count(tried, factor.value) > 0) continue;
    add(factor);
    tried.push_back(factor.value);
  }
  // An arbitrary factor costs as many bits as an element has, since it can reproduce any one element exactly.
  add({fitted.value, "",
       kFittedFactorBits + std::max(traits_of(stored).fraction_bits, traits_of(Format::fp32).fraction_bits)});
}

}  // namespace

void suspect_bias(const ElementSample& sample, const Fit& honest, Suspicions& suspicions) {
  SlopeFit fit;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    fit.add(element.bias, (element.implied_sum() - honest.residuals[at].predicted) * element.scale);
  }
  const double count = std::round(1 + fit.slope());
  if (count < 0 || count == 1) return;
  ElementSample changed = sample;
  for (SampledElement& element : changed.elements) element.bias *= count;
  const Cause cause = count == 0 ? Cause{Tag::missing_terms, "the bias is missing", "Check the kernel's epilogue."}
                                 : cause_for(*sample.observed, Tag::repeated_bias,
                                             count == 2 ? "the bias is added twice"
                                                        : fmt::format("the bias is added {:g} times", count));
  suspicions.push_back({{cause}, std::move(changed), 2 + std::log2(count + 1), true});
}

void suspect_factor(const ElementSample& sample, Suspicions& suspicions) {
  add_factors(sample, false, suspicions);
  if (sample.formula().options.add != nullptr) add_factors(sample, true, suspicions);
}

}  // namespace ulpbench::explain
