#include "judge/explain/other_activation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/explain/arithmetic/epilogue.hpp"
#include "judge/explain/formula/activation.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kMaxProbeElements = 512;

double bits_under(ElementSample probe, const Sums& sums, Activation activation) {
  for (SampledElement& element : probe.elements) element.activation = activation;
  return total_bits(targets_of(probe, {.output = {format_of(probe.observed->input.values.dtype())}}), sums);
}

double error_under(const ElementSample& probe, const Sums& sums, Activation activation) {
  double total = 0;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    SampledElement element = probe.elements[at];
    element.activation = activation;
    const auto error = static_cast<double>(std::abs(element.result_of(sums[at]) - element.value));
    if (std::isfinite(error)) total += error;
  }
  return total;
}

/// Whether the whole result has zeros and no negative value. The few elements that a ReLU changed may escape the probe.
bool looks_clamped(const Observed& observed) {
  bool has_zero = false;
  for (std::int64_t index = 0; index < observed.size(); ++index) {
    const double value = observed.value(index);
    if (value < 0) return false;
    has_zero = has_zero || value == 0;
  }
  return has_zero;
}

std::optional<Activation> likely_activation(const Observed& observed) {
  const Activation declared = observed.formula.options.activation;
  const ElementSample probe = draw(observed, spread_among(choose_indices(observed), kMaxProbeElements));
  // An unwritten result, or one wrong number, is no sign of an activation.
  if (std::ranges::none_of(probe.elements, [](const SampledElement& element) { return element.value > 0; }))
    return std::nullopt;
  const Sums sums = rough_sums(probe, probe.lines);
  std::optional<Activation> best;
  double least = bits_under(probe, sums, declared) - kBitsAgainstGuess;
  for (const auto& [activation, name] : kActivationNames) {
    // On large sums GELU and SiLU change nothing, and would win only by the error that they are allowed.
    const bool is_nearer = error_under(probe, sums, activation) < kMostShare * error_under(probe, sums, declared);
    const double bits = is_nearer ? bits_under(probe, sums, activation) : least;
    if (bits < least) best = activation;
    least = std::min(least, bits);
  }
  return best || declared != Activation::none || !looks_clamped(observed) ? best : Activation::relu;
}

}  // namespace

std::optional<Explanation> explain_by_other_activation(const Observed& observed, Predictions& predictions,
                                                       const Explanation& as_declared) {
  const Options& declared = observed.formula.options;
  if (observed.formula.operation != Operation::gemm) return std::nullopt;
  const std::optional<Activation> activation = likely_activation(observed);
  if (!activation) return std::nullopt;
  Formula formula = observed.formula;
  formula.options.activation = *activation;
  formula.options.expect.clear();
  const Diagnosed other = diagnose({formula, observed.input, observed.positions, observed.progress}, predictions);
  if (!passes(other.explanation) || (passes(as_declared) && !other.is_certain)) return std::nullopt;

  Explanation explanation{.verdict = Verdict::inconclusive,
                          .rel_error = as_declared.rel_error,
                          .max_abs_error = as_declared.max_abs_error,
                          .compared_elements = as_declared.compared_elements};
  const std::string_view name = name_of(*activation);
  if (*activation == Activation::none) {
    explanation.verdict = Verdict::fault;
    explanation.causes = {
        cause_for(observed, Tag::missing_activation, fmt::format("{} was not applied", name_of(declared.activation)))};
  } else if (declared.activation == Activation::none) {
    explanation.causes = {{Tag::undeclared_activation, fmt::format("the result is {} of the product", name),
                           fmt::format("If that is meant, say so with --activation {}.", name)}};
  } else {
    explanation.causes = {{Tag::undeclared_activation,
                           fmt::format("the activation is {}, and not {}", name, name_of(declared.activation)),
                           fmt::format("If that is meant, declare {} instead.", name)}};
  }
  explanation.evidence = {fmt::format("With {}, the verdict is {}.",
                                      *activation == Activation::none ? "no activation" : name,
                                      one_line(other.explanation))};
  if (as_declared.expectation)
    explanation.expectation = {as_declared.expectation->variant, false, "the activation is not the declared one"};
  return explanation;
}

}  // namespace ulpbench::explain
