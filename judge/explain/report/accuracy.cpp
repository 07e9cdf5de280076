#include "judge/explain/report/accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::size_t kKeptDifferences = 16;
/// An fp16 tensor core rounds its sum after this many terms.
constexpr std::int64_t kFp16Block = 16;

/// The next of 1, 2 and 5 times a power of ten.
double round_up(double value) {
  if (!(value > 0) || std::isinf(value)) return value;
  const int exponent = static_cast<int>(std::floor(std::log10(value)));
  for (const int digit : {1, 2, 5}) {
    const double candidate = std::strtod(fmt::format("{}e{}", digit, exponent).c_str(), nullptr);
    if (candidate >= value) return candidate;
  }
  return std::strtod(fmt::format("1e{}", exponent + 1).c_str(), nullptr);
}

struct Errors {
  std::int64_t compared = 0;
  std::int64_t different = 0;
  bool overflowed = false;
  long double squares = 0;
  long double energy = 0;
  double largest = 0;
  /// The largest error that is left after half of the relative tolerance is taken off.
  double beyond = 0;

  void add(double value, double exact, double error, double rtol) {
    if (!std::isfinite(exact) || !std::isfinite(value)) {
      overflowed = overflowed || std::isfinite(exact);
      different += is_same_value(value, exact) ? 0 : 1;
      return;
    }
    ++compared;
    different += error != 0 ? 1 : 0;
    squares += static_cast<long double>(error) * error;
    energy += static_cast<long double>(exact) * exact;
    largest = std::max(largest, error);
    beyond = std::max(beyond, error - rtol / 2 * std::abs(exact));
  }

  void merge(const Errors& other) {
    *this = {compared + other.compared,     different + other.different, overflowed || other.overflowed,
             squares + other.squares,       energy + other.energy,       std::max(largest, other.largest),
             std::max(beyond, other.beyond)};
  }
};

/// Over every element if the truth is known for all, and else over the sample's.
Errors errors_of(const ElementSample& sample, const Prediction& truth, const Fit& fit, double rtol) {
  const Observed& observed = *sample.observed;
  const Formula& formula = observed.formula;
  Errors errors;
  if (truth.sums.empty()) {
    const Sums sums = true_sums(sample, fit);
    for (std::size_t at = 0; at < sums.size(); ++at) {
      const SampledElement& element = sample.elements[at];
      const long double exact = element.result_of(sums[at]);
      errors.add(element.value, static_cast<double>(exact), static_cast<double>(std::abs(element.value - exact)), rtol);
    }
    return errors;
  }
  std::vector<Errors> pieces((observed.size() + kPiece - 1) / kPiece);
  for_each_piece(observed.size(), [&](std::int64_t first, std::int64_t count) {
    std::array<double, kPiece> values;
    load_values(observed.input.values, first, std::span(values).first(count));
    const bool has_epilogue = formula.has_epilogue();
    Errors piece;
    Position place;
    for (std::int64_t at = 0; at < count; ++at) {
      double exact = truth.sums[first + at];
      if (has_epilogue) {
        place = observed.place_after(place, first + at, at > 0);
        exact = formula.result_at(place, exact);
      }
      piece.add(values[at], exact, std::abs(values[at] - exact), rtol);
    }
    pieces[first / kPiece] = piece;
  });
  for (const Errors& piece : pieces) errors.merge(piece);
  return errors;
}

/// The part of the error that grows with the value is the result's rounding and any bias. The rest is absolute.
double relative_tolerance(const ElementSample& sample, const Fit& fit) {
  const Sums sums = true_sums(sample, fit);
  SlopeFit bias;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const long double exact = sample.elements[at].result_of(sums[at]);
    bias.add(exact, sample.elements[at].value - exact);
  }
  const Hypothesis& hypothesis = fit.hypothesis;
  const double roundoff =
      std::max(unit_roundoff({hypothesis.epilogue.narrowest(), hypothesis.epilogue.output.rounding}),
               hypothesis.precision == SumPrecision::fp64 ? 0 : unit_roundoff({Format::fp32}));
  return round_up(kToleranceMargin * roundoff + kExpectedErrorRatio * std::abs(bias.slope()));
}

/// The noise of a 16-bit sum of parts. Rounding after every term would stall, and would call for a useless tolerance.
Noise noise_of_parts(const Fit& fit, SampledElement element, bool is_product) {
  const LinePair& lines = fit.terms->lines;
  std::int64_t length = (lines.k + kMostParts - 1) / kMostParts;
  if (is_product && fit.hypothesis.precision == SumPrecision::fp16) length = std::min(length, kFp16Block);
  auto parts = std::make_shared<LineSet>();
  for (std::int64_t first = 0; first < lines.k; first += length)
    parts->values.push_back(sum_of_terms(lines, element, first, std::min(first + length, lines.k)));
  const LinePair summed{parts, std::make_shared<LineSet>(), std::ssize(parts->values)};
  element.a_line = 0;
  return noise_of(summed, element, profile_of(summed, element), fit.hypothesis.precision, {});
}

/// The most that the accumulator adds to a sampled element in any order, which need not be the one that was seen.
double error_of_any_order(const ElementSample& sample, const Fit& fit) {
  double largest = 0;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const Noise noise = is_16_bits(fit.hypothesis.precision)
                            ? noise_of_parts(fit, element, sample.formula().operation == Operation::gemm)
                            : fit.residuals[at].noise;
    // `cuts` is the worst case of truncation, which loses half of that on average. fp64's `drift` is a worst case too.
    const double drift =
        fit.hypothesis.precision == SumPrecision::fp64 && !fit.terms->profiles[at].is_constant() ? 0 : noise.drift;
    const double error = (kToleranceSigmas * noise.sigma + drift + noise.cuts / 2) * std::abs(element.scale);
    if (std::isfinite(error)) largest = std::max(largest, error);
  }
  return largest;
}

}  // namespace

void measure(const ElementSample& sample, const Prediction& truth, const Fit& fit, Explanation& explanation) {
  const double rtol = relative_tolerance(sample, fit);
  const Errors errors = errors_of(sample, truth, fit, rtol);
  explanation.compared_elements = errors.compared;
  explanation.max_abs_error = errors.largest;
  explanation.rel_error = errors.squares == 0 ? 0 : static_cast<double>(std::sqrt(errors.squares / errors.energy));
  if (explanation.verdict == Verdict::exact) explanation.tolerance = Tolerance{};
  if (explanation.verdict != Verdict::arithmetic || errors.overflowed || rtol > kLargestUsefulRtol) return;
  const bool seen_well = errors.compared == sample.formula().size() && errors.compared >= kElementsThatShowTails;
  const double margin = seen_well ? kToleranceMargin : kToleranceMargin * kToleranceMargin;
  // An element near zero still has the noise of its partial sums, even if none here shows it.
  const double typical = static_cast<double>(std::sqrt(errors.energy / std::max<std::int64_t>(errors.compared, 1)));
  const double least =
      kSigmas * unit_roundoff({fit.hypothesis.precision == SumPrecision::fp64 ? Format::fp64 : Format::fp32}) * typical;
  const double any_order = error_of_any_order(sample, fit);
  explanation.tolerance =
      Tolerance{rtol, round_up(std::max({margin * errors.beyond, errors.beyond + any_order, least}))};
}

bool is_exact(const ElementSample& sample, const Prediction& truth, const Fit& fit) {
  return errors_of(sample, truth, fit, 0).different == 0;
}

Differences::Differences(const Observed& one, const Observed& other) {
  for (std::int64_t index = 0; index < one.size(); ++index) {
    const std::int64_t other_index =
        other.positions.empty() ? one.position(index) : other.index_at(one.position(index));
    if (other_index < 0) continue;
    ++common;
    const double value = one.value(index);
    const double other_value = other.value(other_index);
    if (is_same_value(value, other_value)) continue;
    ++count;
    largest = std::max(largest, std::abs(value - other_value));
    if (positions.size() < kKeptDifferences) positions.push_back(one.position(index));
  }
}

Comparison compare(const std::vector<Observed>& observed, const std::vector<Explanation>& explanations,
                   std::size_t first, std::size_t second, const Differences& differences) {
  Comparison comparison{first, second};
  comparison.detail = differences.count == 0 ? "they are equal"
                                             : fmt::format("{} of {} elements differ, by up to {:.3g}",
                                                           differences.count, differences.common, differences.largest);
  const auto name = [&](std::size_t which) {
    return observed[which].input.name.empty() ? fmt::format("result {}", which + 1) : observed[which].input.name;
  };
  const auto has = [&](std::size_t which, Verdict verdict) { return explanations[which].verdict == verdict; };
  if (has(first, Verdict::fault) && has(second, Verdict::fault)) {
    comparison.detail += "; both are wrong";
  } else if (has(first, Verdict::inconclusive) && has(second, Verdict::inconclusive)) {
    comparison.detail += "; both are in doubt";
  } else if (has(first, Verdict::inconclusive) || has(second, Verdict::inconclusive)) {
    const auto [doubtful, other] =
        has(first, Verdict::inconclusive) ? std::pair{first, second} : std::pair{second, first};
    comparison.detail += fmt::format("; {} is in doubt, and {} is {}", name(doubtful), name(other),
                                     has(other, Verdict::fault) ? "wrong" : "honest");
  } else if (has(first, Verdict::fault) || has(second, Verdict::fault)) {
    comparison.detail += fmt::format("; {} is the wrong one", name(has(first, Verdict::fault) ? first : second));
  } else if (explanations[first].lost_to_range || explanations[second].lost_to_range) {
    const bool both = explanations[first].lost_to_range && explanations[second].lost_to_range;
    comparison.detail += fmt::format("; {} lost values to a narrow range",
                                     both ? "both" : name(explanations[first].lost_to_range ? first : second));
  } else {
    comparison.detail += "; both are honest";
    const double first_error = explanations[first].rel_error;
    const double second_error = explanations[second].rel_error;
    if (std::max(first_error, second_error) > kCollapse * std::min(first_error, second_error)) {
      comparison.detail +=
          fmt::format(", and {} is nearer the true answer", name(first_error < second_error ? first : second));
    }
  }
  const std::optional<Tolerance>& a = explanations[first].tolerance;
  const std::optional<Tolerance>& b = explanations[second].tolerance;
  if (a && b) comparison.tolerance = Tolerance{round_up(a->rtol + b->rtol), round_up(a->atol + b->atol)};
  return comparison;
}

}  // namespace ulpbench::explain
