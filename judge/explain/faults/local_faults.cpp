#include "judge/explain/faults/local_faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "judge/explain/faults/foreign_values.hpp"
#include "judge/explain/faults/region.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "judge/verdict/wording.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kExamples = 3;
constexpr std::int64_t kMaxCountedValues = 4096;

/// A smaller sample than the first, since scattered elements share few lines and so each costs more.
ElementSample sample_among(const Observed& observed, std::span<const std::int64_t> indices) {
  const std::int64_t budget = sample_budget(observed.formula);
  return draw(observed, spread_among(indices, std::max(budget / 4, std::min(budget, 4 * kFewElements))));
}

double expected_value(const SampledElement& element, const Residual& residual) {
  return static_cast<double>(element.result_of(residual.predicted));
}

/// The bit of the stored value that, flipped back, makes the element honest. None where low bits are noise anyway.
std::optional<int> flipped_bit(const ElementSample& sample, std::size_t at, const Fit& fit) {
  const Format format = format_of(sample.observed->input.values.dtype());
  if (format == Format::fp64) return std::nullopt;
  SampledElement element = sample.elements[at];
  const std::uint32_t code = encode(element.value, format);
  std::optional<int> found;
  for (int bit = 0; bit <= traits_of(format).exponent_bits + traits_of(format).fraction_bits; ++bit) {
    element.value = decode(code ^ 1U << bit, format);
    const Residual& residual = fit.residuals[at];
    if (target_of(element, fit.hypothesis.epilogue, *sample.observed).distance(residual.predicted) > residual.limit)
      continue;
    if (found || residual.distance < kOverwhelmingCollapse * residual.limit) return std::nullopt;
    found = bit;
  }
  return found;
}

std::string example(const ElementSample& sample, std::size_t at, const Fit& fit, bool name_bits) {
  const SampledElement& element = sample.elements[at];
  const std::optional<int> bit = name_bits ? flipped_bit(sample, at, fit) : std::nullopt;
  const double expected = expected_value(element, fit.residuals[at]);
  const int digits = digits_to_tell_apart(element.value, expected, 7);
  return fmt::format("{} is {:.{}g} and should be {:.{}g}{}",
                     index_of(sample.formula().result_shape, sample.observed->position(element.index)), element.value,
                     digits, expected, digits, bit ? fmt::format(" (bit {} is flipped)", *bit) : "");
}

Cause isolated(const ElementSample& sample, const Fit& fit, std::int64_t count) {
  std::vector<std::string> examples;
  for (std::size_t at = 0; at < std::min<std::size_t>(sample.size(), kExamples); ++at)
    examples.push_back(example(sample, at, fit, true));
  return cause_for(*sample.observed, Tag::isolated_elements,
                   fmt::format("{} of {} elements {} wrong: {}{}", count, sample.observed->size(),
                               count == 1 ? "is" : "are", joined(examples), count > kExamples ? ", among others" : ""));
}

/// The median error over the median true value. It is near 1 or above if the values are unrelated to the true ones.
double relative_miss(const ElementSample& sample, const Fit& fit) {
  std::vector<double> errors;
  std::vector<double> sizes;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    sizes.push_back(std::abs(expected_value(sample.elements[at], fit.residuals[at])));
    errors.push_back(std::abs(expected_value(sample.elements[at], fit.residuals[at]) - sample.elements[at].value));
  }
  return quantile(errors, 0.5) / quantile(sizes, 0.5);
}

/// Whether the error is one number in each column, or in each row.
bool looks_like_bias(const ElementSample& sample, const Fit& fit, std::int64_t Position::* line) {
  std::map<std::int64_t, double> first_errors;
  std::vector<double> errors;
  std::vector<double> changes;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const double error = sample.elements[at].value - expected_value(sample.elements[at], fit.residuals[at]);
    const auto [first, is_new] =
        first_errors.try_emplace(sample.observed->place(sample.elements[at].index).*line, error);
    errors.push_back(std::abs(error));
    if (!is_new) changes.push_back(std::abs(error - first->second));
  }
  return std::ssize(changes) >= kHandfulOfElements &&
         quantile(changes, kTypicalShare) * kClearCollapse < quantile(errors, 0.5);
}

Explanation unexplained(const ElementSample& sample, const Fit& fit, const Region& region) {
  Explanation fault =
      fault_of({cause_for(*sample.observed, Tag::unexplained,
                          "no arithmetic or fault that was tried gives the values in " + region.text())});
  const auto worst = std::ranges::max_element(fit.residuals, {}, &Residual::distance) - fit.residuals.begin();
  fault.evidence.push_back(fmt::format("There the typical error is {:.2g} times the typical true value. For one, {}.",
                                       relative_miss(sample, fit), example(sample, worst, fit, false)));
  for (const auto& [line, name] : {std::pair{&Position::column, "column"}, std::pair{&Position::row, "row"}}) {
    if (sample.formula().n == 1 || !looks_like_bias(sample, fit, line)) continue;
    fault.evidence.push_back(fmt::format("The error is nearly constant in each {}. {}", name,
                                         sample.formula().options.add == nullptr
                                             ? "If that is a bias, give it with --add."
                                             : "Check the bias, and the axis along which it is added."));
    break;
  }
  std::ranges::copy(region.picture(), std::back_inserter(fault.evidence));
  return fault;
}

std::optional<Explanation> wrong_terms(const ElementSample& sample, const Fit& fit, const Region& region) {
  FaultSearch search = find_faults(sample, fit, Scope::region);
  if (!search.named) return std::nullopt;
  for (Cause& cause : search.named->causes) cause.detail += " in " + region.text();
  return fault_of(search.named->causes, {search.named->evidence}, search.ties);
}

/// A race condition spoils each tile differently, so only the first connected group of misfits is fitted.
std::optional<Explanation> wrong_terms_in_first_patch(const Observed& observed, const Hypothesis& background,
                                                      const Region& region, std::int64_t count) {
  const std::vector<std::int64_t> patch = region.first_patch();
  if (std::ssize(patch) < kFewElements || std::ssize(patch) >= kMostShare * count) return std::nullopt;
  const ElementSample sample = sample_among(observed, patch);
  std::optional<Explanation> fault = wrong_terms(sample, assess(sample, background), Region(observed, patch));
  if (!fault) return fault;
  fault->evidence.push_back(
      fmt::format("That is the first wrong patch. In all, the result is wrong in {}.", region.text()));
  std::ranges::copy(region.picture(), std::back_inserter(fault->evidence));
  return fault;
}

/// The value that nearly all misfits hold, if they look unwritten. If they are `few`, they must be the end of a vector.
std::optional<double> fill_of(const Observed& observed, const Fit& fit, std::span<const std::int64_t> misfits,
                              bool few) {
  const std::optional<double> fill = likely_fill(observed, misfits);
  if (!fill) return fill;
  const std::vector<std::int64_t> some = spread_among(misfits, kMaxCountedValues);
  const auto filled =
      std::ranges::count_if(some, [&](std::int64_t index) { return is_same_value(observed.value(index), *fill); });
  const bool truth_varies = std::ranges::any_of(
      fit.residuals, [&](const Residual& residual) { return residual.predicted != fit.residuals[0].predicted; });
  const bool is_tail =
      misfits.front() + std::ssize(misfits) == observed.size() && (observed.formula.n == 1 || observed.formula.m == 1);
  const bool looks_unwritten =
      filled >= kMostShare * std::ssize(some) && (!few || is_tail) && (*fill == 0 || std::isnan(*fill) || truth_varies);
  return looks_unwritten ? fill : std::nullopt;
}

}  // namespace

std::optional<double> likely_fill(const Observed& observed, std::span<const std::int64_t> indices) {
  std::map<std::uint64_t, std::int64_t> counts;
  for (const std::int64_t at : spread_over(std::ssize(indices), kMaxCountedValues)) {
    const double value = observed.value(indices[at]);
    ++counts[std::bit_cast<std::uint64_t>(std::isnan(value) ? kNan : value + 0.0)];
  }
  if (counts.empty()) return std::nullopt;
  const auto [bits, count] = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  const auto value = std::bit_cast<double>(bits);
  return value == 0 || std::isnan(value) || count >= kCopiesOfFill ? std::optional(value) : std::nullopt;
}

Explanation name_misfits(const Observed& observed, const Hypothesis& background,
                         std::span<const std::int64_t> misfits) {
  const std::int64_t count = std::ssize(misfits);
  const Region region(observed, misfits);
  const ElementSample sample = sample_among(observed, misfits);
  const Fit fit = assess(sample, background);
  const bool few = count <= kExamples ? (kExamples + 1) * count <= observed.size() : region.is_sparse();
  if (const std::optional<double> fill = fill_of(observed, fit, misfits, few)) {
    const std::string value = std::isnan(*fill) ? "NaN" : fmt::format("{:g}", *fill);
    return fault_of({cause_for(observed, Tag::unwritten_region,
                               fmt::format("the result holds {} in {}, as if never written", value, region.text()))});
  }
  if (few) {
    // Under the noise of a 16-bit accumulator, those just past their limits may be the worst of many wrong elements.
    const auto is_far_off = [](const Residual& residual) { return residual.distance > kCollapse * residual.limit; };
    const bool noisy = is_16_bits(background.precision) && !background.replay && !background.noise_share;
    return noisy && std::ranges::none_of(fit.residuals, is_far_off) ? unexplained(sample, fit, region)
                                                                    : fault_of({isolated(sample, fit, count)});
  }
  if (count < observed.size()) {  // The whole result has been searched already.
    if (std::optional<Explanation> fault = wrong_terms(sample, fit, region)) return *fault;
    if (std::optional<Explanation> fault = wrong_terms_in_first_patch(observed, background, region, count))
      return *fault;
  }
  if (const std::optional<Finding> finding = find_other_operand(observed, misfits))
    return fault_of(finding->causes, {finding->evidence});
  if (relative_miss(sample, fit) > kUnrelatedError && region.is_ragged_edge()) {
    const std::string detail = "the values in " + region.text() +
                               " have nothing to do with the true ones, as if these edge tiles were never written";
    return fault_of({cause_for(observed, Tag::unwritten_region, detail)});
  }
  return unexplained(sample, fit, region);
}

}  // namespace ulpbench::explain
