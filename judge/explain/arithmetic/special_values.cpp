#include "judge/explain/arithmetic/special_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

/// Calls `body(index, value)` for each infinity and NaN.
template <class Body>
void for_each_special_value(const Observed& observed, const Body& body) {
  std::array<double, kPiece> values;
  for (std::int64_t first = 0; first < observed.size(); first += kPiece) {
    const std::int64_t count = std::min(kPiece, observed.size() - first);
    load_values(observed.input.values, first, std::span(values).first(count));
    if (std::isfinite(total(values.data(), count))) continue;
    for (std::int64_t at = 0; at < count; ++at) {
      if (!std::isfinite(values[at])) body(first + at, values[at]);
    }
  }
}

/// By their exponents, so that bf16 has the range of fp32.
bool has_less_range(Format format, Format other) {
  return traits_of(format).max_exponent < traits_of(other).max_exponent;
}

}  // namespace

std::int64_t count_finite(const Observed& observed) {
  std::int64_t count = observed.size();
  for_each_special_value(observed, [&](std::int64_t, double) { --count; });
  return count;
}

std::vector<std::int64_t> telling_special_values(const Observed& observed, const Prediction& truth) {
  using Pairing = std::array<bool, 3>;
  std::map<Pairing, std::pair<double, std::int64_t>> smallest;
  for_each_special_value(observed, [&](std::int64_t index, double value) {
    const double exact = observed.formula.result_at(observed.place(index), truth.sums[index]);
    const std::pair candidate{std::abs(exact), index};
    auto& kept =
        smallest.try_emplace({std::isnan(value), std::isnan(exact), std::isinf(exact)}, candidate).first->second;
    if (candidate.first < kept.first) kept = candidate;
  });
  std::vector<std::int64_t> indices;
  indices.reserve(smallest.size());
  for (const auto& [pairing, kept] : smallest) indices.push_back(kept.second);
  return indices;
}

Format range_of_operands(const Hypothesis& hypothesis) {
  return std::ranges::min({hypothesis.casts.a.format, hypothesis.casts.b.format}, {}, largest_finite);
}

Format range_of_sums(const Hypothesis& hypothesis) {
  const Epilogue& epilogue = hypothesis.epilogue;
  return std::ranges::min({format_of(hypothesis.precision), epilogue.early.value_or(Format::fp64),
                           epilogue.late.value_or(Format::fp64), epilogue.output.format},
                          {}, largest_finite);
}

bool overflows_too_early(const ElementSample& sample, const Fit& fit) {
  const Hypothesis& hypothesis = fit.hypothesis;
  const Format stored = format_of(sample.observed->input.values.dtype());
  const Format count = hypothesis.epilogue.count;
  if (has_less_range(count, stored) && std::isinf(round_to(sample.formula().k, count))) return true;
  if (std::ranges::all_of(sample.elements, [](const SampledElement& element) { return std::isfinite(element.value); }))
    return false;
  const Sums truth = true_sums(sample, fit);
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const double rounded = round_to(static_cast<double>(element.result_of(truth[at])), stored);
    if (std::isfinite(element.value) || !std::isfinite(rounded)) continue;
    const bool in_operands = !std::isfinite(fit.residuals[at].predicted);
    if (has_less_range(in_operands ? range_of_operands(hypothesis) : range_of_sums(hypothesis), stored)) return true;
  }
  return false;
}

std::optional<Format> format_that_flushes(const ElementSample& sample, const Fit& fit) {
  if (std::ranges::count(sample.elements, 0.0, &SampledElement::value) == 0) return std::nullopt;
  const Hypothesis& hypothesis = fit.hypothesis;
  const Format stored = format_of(sample.observed->input.values.dtype());
  const Sums truth = true_sums(sample, fit);
  std::optional<Format> found;
  long double balance = 0;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const long double exact = element.result_of(truth[at]);
    if (!std::isfinite(exact + element.value)) continue;
    const auto predicted = static_cast<double>(element.result_of(fit.residuals[at].predicted));
    const bool in_operands = fit.terms->profiles[at].count == 0;
    const Format format = in_operands ? range_of_operands(hypothesis) : range_of_sums(hypothesis);
    const bool is_flushed = element.value == 0 && round_to(static_cast<double>(exact), stored) != 0 &&
                            has_less_range(format, stored) &&
                            (in_operands || (predicted != 0 && round_to(predicted, format) == 0));
    if (is_flushed) found = format;
    const long double squared_error = (element.value - exact) * (element.value - exact);
    const bool is_subnormal = has_less_range(format, stored) && std::abs(predicted) < smallest_normal(format);
    const long double lost = is_flushed     ? squared_error
                             : is_subnormal ? std::pow(round_to(predicted, format) - predicted, 2)
                                            : 0;
    balance += 2 * std::min(lost, squared_error) - squared_error;
  }
  return balance > 0 ? found : std::nullopt;
}

bool has_finite_truth(const ElementSample& sample, const Fit& fit) {
  const Sums truth = true_sums(sample, fit);
  for (std::size_t at = 0; at < sample.size(); ++at) {
    if (std::isfinite(sample.elements[at].result_of(truth[at]))) return true;
  }
  return false;
}

}  // namespace ulpbench::explain
