#include "judge/explain/arithmetic/fit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "judge/explain/arithmetic/fixed_point.hpp"
#include "judge/explain/arithmetic/guesses.hpp"
#include "judge/explain/arithmetic/matches.hpp"
#include "judge/explain/arithmetic/quantisers.hpp"
#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

/// An approximate activation widens every Target and would always win. So it is tried only after the others fail.
std::optional<Fit> with_approximate_activation(const ElementSample& sample, std::vector<Epilogue> epilogues,
                                               const CastChoices& choices) {
  const Activation activation = sample.formula().options.activation;
  if (activation == Activation::none || activation == Activation::relu) return std::nullopt;
  for (Epilogue& epilogue : epilogues) {
    epilogue.approximate_activation = true;
    epilogue.penalty_bits += kOddEpilogueBits;
  }
  Fit fit = fit_without_order({sample, epilogues}, choices.all());
  return fit.holds_finely() ? std::optional(std::move(fit)) : std::nullopt;
}

double mean_bits(const Fit& fit) {
  const std::vector<double> bits = fit.bits();
  return std::reduce(bits.begin(), bits.end()) / static_cast<double>(bits.size());
}

/// `honest`, unless null, is the fit before a suspected fault changed the sample.
Fit best_fit(const ElementSample& sample, const Fit* honest) {
  const Effort effort = honest == nullptr ? Effort::full : Effort::quick;
  const std::vector<Epilogue> epilogues = possible_epilogues(sample);
  const CastChoices choices(sample);
  const Evidence evidence(sample, epilogues);
  std::vector<Casts> candidates = choices.all();
  if (honest != nullptr && honest->hypothesis.casts.has_scales() &&
      std::ranges::count(candidates, honest->hypothesis.casts) == 0)
    candidates.push_back(honest->hypothesis.casts);
  Fit fit = fit_without_order(evidence, std::move(candidates));
  if (sample.observed->is_integral() || sample.terms() == 0) return fit;
  fit = with_replays(evidence, choices, std::move(fit), effort);
  if (fit.hypothesis.replay && fit.holds()) return fit;
  std::optional<Fit> rarer;
  if (!fit.holds_finely()) rarer = with_approximate_activation(sample, epilogues, choices);
  // A large fault hides the quantisers, so they are looked for again once a suspected one has halved the errors.
  const bool is_promising = honest == nullptr || mean_bits(fit) + std::log2(kCollapse) < mean_bits(*honest);
  if (!rarer && !fit.holds_finely() && is_promising) rarer = fit_quantisers(evidence, fit);
  if (effort == Effort::full && !(rarer && rarer->holds_finely())) {
    if (std::optional<Fit> fixed = fit_fixed_point(evidence, fit)) return std::move(*fixed);
  }
  return rarer ? std::move(*rarer) : fit;
}

}  // namespace

double Hypothesis::penalty_bits(const Observed& observed) const {
  const Format result = epilogue.narrowest();
  double bits = casts.penalty_bits() + epilogue.penalty_bits + (replay ? replay->penalty_bits : 0);
  // Autocast narrows the operands and the result together, so that format is assumed only once.
  const bool autocast = casts.only_converts() && casts.a.format == result && result != Format::fp64;
  if (autocast && !observed.shows(result) && epilogue.penalty_bits >= kForeignFormatBits)
    bits -= kForeignFormatBits - kSecondRoundingBits;
  // Autocast leaves 16-bit operands alone.
  const DType stored = observed.formula.a.values->dtype();
  if (casts != Casts{} && is_coarser(format_of(stored), Format::fp32) && !observed.formula.has_block_scales())
    bits += kUnlikeCastBits;
  if (!is_coarse(precision)) return bits + (long_chain && !replay ? kCoarseAccumulatorBits : 0);
  const Format format = format_of(precision);
  const bool has_fp8 = is_fp8(casts.a.format) || observed.shows(Format::e4m3) || observed.shows(Format::e5m2);
  const bool is_foreign =
      is_16_bits(precision) ? format != result && format != casts.a.format && !observed.shows(format) : !has_fp8;
  return bits + kCoarseAccumulatorBits + (is_foreign ? kForeignFormatBits : 0);
}

std::int64_t Fit::misfits() const { return std::ranges::count_if(residuals, &Residual::is_misfit); }

bool Fit::needs_cuts() const {
  return std::ranges::any_of(
      residuals, [](const Residual& residual) { return residual.distance > residual.limit - residual.noise.cuts; });
}

std::vector<double> Fit::bits() const {
  std::vector<double> all(residuals.size());
  std::ranges::transform(residuals, all.begin(), &Residual::bits);
  return all;
}

double Fit::score(const Observed& observed) const {
  const std::vector<double> all = bits();
  return std::reduce(all.begin(), all.end()) + hypothesis.penalty_bits(observed) +
         kMisfitBits * static_cast<double>(misfits() + too_noisy);
}

Gain::Gain(std::span<const double> worse, std::span<const double> better) : elements(std::ssize(worse)) {
  double variance = 0;
  for (std::size_t at = 0; at < worse.size(); ++at) {
    const double difference = worse[at] - better[at];
    bits += difference;
    variance += std::min(difference * difference, kChanceBitsOfElement * kChanceBitsOfElement);
  }
  by_chance = kChanceSigmas * std::sqrt(variance);
}

double Gain::sure() const { return elements > kHandfulOfElements ? bits - by_chance : bits; }

Sums true_sums(const ElementSample& sample, const Fit& fit) {
  return fit.hypothesis.casts == Casts{} ? fit.terms->sums : precise_sums(sample, sample.lines);
}

std::int64_t distinct_elements(const ElementSample& sample, const Fit& fit) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> all;
  all.reserve(sample.size());
  for (std::size_t at = 0; at < sample.size(); ++at) {
    all.emplace_back(std::bit_cast<std::uint64_t>(sample.elements[at].value),
                     std::bit_cast<std::uint64_t>(static_cast<double>(fit.residuals[at].predicted)));
  }
  std::ranges::sort(all);
  return std::unique(all.begin(), all.end()) - all.begin();
}

Fit fit_arithmetic(const ElementSample& sample) { return best_fit(sample, nullptr); }

Fit fit_under_fault(const ElementSample& changed, const Fit& honest) { return best_fit(changed, &honest); }

}  // namespace ulpbench::explain
