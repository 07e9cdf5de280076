#include "judge/explain/arithmetic/fixed_point.hpp"

#include <algorithm>
#include <cmath>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

constexpr int kFewestBits = 7;
/// The width is estimated to within this many bits.
constexpr int kMostBitsOff = 3;

/// The largest magnitude and the norm of each line.
std::vector<std::pair<double, double>> line_sizes(const LineSet& lines, std::int64_t k) {
  std::vector<std::pair<double, double>> sizes;
  for (std::size_t first = 0; first < lines.values.size(); first += k) {
    const double* line = &lines.values[first];
    sizes.emplace_back(range_of({line, line + k}).largest, std::sqrt(dot(line, line, k)));
  }
  return sizes;
}

/// Cutting a line of A to n bits adds errors of 2^-n of its largest value, which the line of B then weights.
int estimated_bits(const ElementSample& sample, const Sums& sums) {
  const auto a = line_sizes(*sample.lines.a, sample.lines.k);
  const auto b = line_sizes(*sample.lines.b, sample.lines.k);
  std::vector<double> shares;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const auto [a_largest, a_norm] = a[element.a_line];
    const auto [b_largest, b_norm] = b[element.b_line];
    const double share = static_cast<double>(std::abs(element.implied_sum() - sums[at])) /
                         std::hypot(a_largest * b_norm, b_largest * a_norm);
    if (std::isfinite(share)) shares.push_back(share);
  }
  return -exponent_of(quantile(shares, kTypicalShare));
}

/// Whether the typical element is further off than the noisiest order of floating-point additions would put it.
bool is_unusually_noisy(const Fit& fit) {
  const auto is_far = [](const Residual& residual) {
    return residual.distance > residual.noise.sigma + residual.slack;
  };
  return 2 * std::ranges::count_if(fit.residuals, is_far) > std::ssize(fit.residuals);
}

/// Whether --expect names an emulation by residues. If so a coarse one is no guess, and --expect limits its error.
bool expects_moduli(const Formula& formula) {
  const Variant* expected = variant_named(Operation::gemm, formula.options.expect);
  return expected != nullptr && expected->gemm().moduli > 0;
}

}  // namespace

std::optional<Fit> fit_fixed_point(const Evidence& evidence, const Fit& plain) {
  const ElementSample& sample = evidence.sample;
  if (sample.formula().operation != Operation::gemm || (plain.holds() && !is_unusually_noisy(plain)))
    return std::nullopt;
  const int estimate = estimated_bits(sample, true_sums(sample, plain));
  const int most_bits = std::max(sample.formula().a.range.bits(), sample.formula().b.range.bits()) + 2 * kMostBitsOff;
  if (estimate + kMostBitsOff < kFewestBits || estimate - kMostBitsOff > most_bits) return std::nullopt;

  // Cuts toward zero of positive values add up, and look like up to log2(K) / 2 fewer bits.
  const int bias_bits = plain.terms->profiles.front().is_one_sided() ? exponent_of(sample.lines.k) / 2 : 0;
  std::vector<Casts> candidates = {{}};
  for (int bits = std::max(estimate - kMostBitsOff, kFewestBits); bits <= estimate + kMostBitsOff + bias_bits; ++bits) {
    for (const Cut cut : {Cut::nearest, Cut::toward_zero, Cut::down})
      candidates.push_back({.fixed_point = FixedPoint{bits, cut}});
  }
  if (sample.lines.k * std::ssize(candidates) <= kMaxCastTerms) {
    Fit fit = fit_without_order(evidence, candidates);
    const bool is_better = !plain.holds() || Gain(plain.bits(), fit.bits()).sure() > kFixedPointBits;
    if (fit.hypothesis.casts.fixed_point && fit.holds_finely() && is_better) return fit;
  }

  // Emulations also leave out the products of their lowest digits, each in its own way.
  const int bits = std::min(estimate - 1, traits_of(Format::fp64).fraction_bits + kMostBitsOff);
  const bool is_near_fp64 = bits >= kFewestEmulatedBits && plain.hypothesis.precision == SumPrecision::fp64 &&
                            plain.hypothesis.casts == Casts{};
  if (!is_near_fp64 && !expects_moduli(sample.formula())) return std::nullopt;
  if (plain.holds() && distinct_elements(sample, plain) < kFewElements) return std::nullopt;
  Fit fit =
      assess(sample, {{.fixed_point = FixedPoint{bits, Cut::unknown}}, plain.hypothesis.epilogue, SumPrecision::fp64});
  return fit.holds() ? std::optional(std::move(fit)) : std::nullopt;
}

}  // namespace ulpbench::explain
