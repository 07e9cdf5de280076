#include "judge/explain/arithmetic/confidence.hpp"

#include <algorithm>
#include <cmath>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// Whether the fit needs more than the files' own types and rounding to nearest.
bool assumes_much(const ElementSample& sample, const Fit& fit) {
  const Hypothesis unordered{fit.hypothesis.casts, fit.hypothesis.epilogue, fit.hypothesis.precision};
  return unordered.penalty_bits(*sample.observed) >= kCommonCastBits || fit.needs_cuts();
}

}  // namespace

double support_bits(const ElementSample& sample, const Fit& fit) {
  const Sums truth = true_sums(sample, fit);
  const std::vector<Target> targets =
      targets_of(sample, {.output = {format_of(sample.observed->input.values.dtype())}});
  std::vector<double> plain(sample.size());
  for (std::size_t at = 0; at < sample.size(); ++at) plain[at] = targets[at].bits(truth[at]);
  const double distinct_share =
      static_cast<double>(distinct_elements(sample, fit)) / static_cast<double>(sample.size());
  return Gain(plain, fit.bits()).bits * distinct_share - fit.hypothesis.penalty_bits(*sample.observed);
}

double accumulator_error(const ElementSample& sample, const Fit& fit) {
  long double errors = 0;
  long double sums = 0;
  long double terms = 0;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const Residual& residual = fit.residuals[at];
    if (!std::isfinite(residual.predicted + residual.distance + element.bias)) continue;
    const long double scale = element.scale;
    const long double error = std::max(residual.distance - residual.slack, 0.0) * scale;
    const long double result = residual.predicted * scale + element.bias;
    errors += error * error;
    sums += result * result;
    terms += fit.terms->profiles[at].squares * scale * scale + element.bias * element.bias;
  }
  return errors == 0 ? 0 : static_cast<double>(std::sqrt(errors / std::max(sums, terms)));
}

bool could_hide_a_fault(const ElementSample& sample, const Fit& fit) {
  const Format stored = format_of(sample.observed->input.values.dtype());
  const Sums truth = true_sums(sample, fit);
  std::vector<double> errors;
  std::vector<double> roundings;
  SlopeFit drift;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const auto exact = static_cast<double>(element.result_of(truth[at]));
    if (!std::isfinite(exact + element.value + round_to(exact, stored))) continue;
    errors.push_back(element.value - exact);
    roundings.push_back(std::abs(round_to(exact, stored) - exact) + element.radius);
    const long double predicted = element.result_of(fit.residuals[at].predicted);
    drift.add(predicted, element.value - predicted);
  }
  if (root_mean_square(errors) <= kHarmlessErrorRatio * root_mean_square(roundings)) return false;
  const bool mostly_drifts = drift.slope() * drift.slope() * drift.energy_of_x() > drift.energy_left();
  return mostly_drifts || distinct_elements(sample, fit) < kFewElements;
}

Confidence confidence_of(const ElementSample& sample, const Fit& fit) {
  if (!fit.holds()) return Confidence::refuted;
  if (sample.elements.empty()) return Confidence::sound;
  const Hypothesis& hypothesis = fit.hypothesis;
  if (!is_coarse(hypothesis.precision)) {
    if (fit.guesses_long_chain()) return Confidence::far_guess;
    // The worst case of the tensor cores' cuts could excuse as much as a coarse accumulator.
    if (!hypothesis.replay && accumulator_error(sample, fit) > kMostGuessedError) return Confidence::far_guess;
    const bool few = distinct_elements(sample, fit) < kFewElements;
    if (few && assumes_much(sample, fit) && support_bits(sample, fit) < kTieBits) return Confidence::guess;
    return fit.matches.empty() ? Confidence::sound : Confidence::proved;
  }
  if (hypothesis.replay && support_bits(sample, fit) >= kTieBits) return Confidence::proved;
  if (std::ranges::any_of(fit.matches, &Replay::sequential)) return Confidence::guess;
  const double most = fit.matches.empty() ? kMostGuessedError : kMostErrorOfChanceMatch;
  return accumulator_error(sample, fit) > most ? Confidence::far_guess : Confidence::guess;
}

}  // namespace ulpbench::explain
