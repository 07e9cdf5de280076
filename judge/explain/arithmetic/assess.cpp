// Tests whether an accumulator of some precision, adding in any order, could have given each element's value.
#include <algorithm>
#include <cmath>
#include <set>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/arithmetic/patterns.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/gemm/decomposition.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

int digits_of(Format format) { return traits_of(format).fraction_bits + 1; }

/// The largest number of significant bits in any operand, as a tensor core would get it. Scales are applied outside the
/// tensor core, so their bits do not count.
int operand_bits_of(const Formula& formula, const Casts& casts, const LinePair& lines) {
  if (casts.fixed_point) return digits_of(Format::fp32);  // Integer units do not cut.
  const auto bits_of = [](const Conversion& conversion, const OperandView& view) {
    if (conversion == kAsStored) return view.range.bits();
    return digits_of(conversion.scaling.decoded == Format::fp64 ? conversion.format : conversion.scaling.decoded);
  };
  if (casts.has_rounded_scales()) return std::max(bits_of(casts.a, formula.a), bits_of(casts.b, formula.b));
  const int stored = std::max(formula.a.range.bits(), formula.b.range.bits());
  return casts == Casts{} ? stored : std::max(range_of(lines.a->values).bits(), range_of(lines.b->values).bits());
}

bool products_round(const Formula& formula, const Casts& casts) {
  return formula.has_b() && casts == Casts{} &&
         formula.a.range.bits() + formula.b.range.bits() > digits_of(Format::fp64);
}

int cutting_passes(const Formula& formula, const CastTerms& terms) {
  if (formula.operation != Operation::gemm) return 0;
  if (terms.casts.is_split()) return pass_count(terms.casts.decomposition);
  return terms.operand_bits <= digits_of(Format::tf32) ? 1 : 0;
}

double slack_of(const ElementSample& sample, std::size_t at, const Fit& fit, const Residual& residual) {
  const SampledElement& element = sample.elements[at];
  const Hypothesis& hypothesis = fit.hypothesis;
  const double size = std::abs(static_cast<double>(residual.predicted)) + std::abs(element.bias / element.scale);
  const double roundoff = unit_roundoff({hypothesis.precision == SumPrecision::fp64 ? Format::fp64 : Format::fp32});
  double slack = operand_doubt(fit.terms->lines, element);
  if (element.scale != 1 || element.bias != 0) slack += kEpilogueRoundings * roundoff * size;
  if (hypothesis.casts.has_rounded_scales() || sample.formula().has_block_scales())
    slack += kEpilogueRoundings * roundoff * fit.terms->profiles[at].peak;
  if (hypothesis.casts.is_split() && hypothesis.casts.a.format != Format::bf16)
    slack += kStepsOfSplit * residual.noise.step;
  if (element.repeats > 1) {  // Each run adds its sum, or each of its terms, to the growing result.
    slack += element.repeats *
             (unit_roundoff(hypothesis.epilogue.output) * size + std::sqrt(sample.lines.k) * residual.noise.step);
  }
  return std::isfinite(slack) ? slack : 0;
}

double limit_of(const Residual& residual, const Profile& terms, const std::optional<NoiseShare>& noise_share) {
  const Noise& noise = residual.noise;
  const double widest = kSigmas * noise.sigma + noise.drift + noise.cuts + residual.slack;
  if (!noise_share) return widest;
  // Terms that vanish beside large ones which later cancel are lost in every order.
  const bool cancels = kSigmas * std::abs(terms.sum) < terms.peak;
  return std::min(widest, residual.slack + (cancels ? noise.drift : 0) +
                              std::max({kSigmas * noise.step, noise_share->of_sigma * noise.sigma,
                                        noise_share->of_usual * residual.usual()}));
}

/// Whether a sum of like signs came out too large. Truncation cannot cause that, unless a bias turns the sum's sign.
bool has_grown(const SampledElement& element, const Profile& profile) {
  const double start = element.bias / element.scale;
  return profile.is_one_sided() && start / profile.sum > -0.25 && element.implied_sum() / profile.sum > 1;
}

/// Whether honest arithmetic can give this infinity or NaN. After an overflow the order decides which comes out. An
/// infinite term gives that infinity, or NaN if it is split into parts. A term that is NaN gives only NaN.
bool is_possible_special_value(const Formula& formula, const SampledElement& element, const Residual& residual) {
  if (std::isfinite(element.value)) return false;
  if (residual.noise.may_overflow) return true;
  const long double predicted = element.result_of(residual.predicted);
  if (std::isfinite(residual.predicted) && std::isfinite(element.bias)) return false;
  const double largest_term = formula.a.range.largest * (formula.has_b() ? formula.b.range.largest : 1);
  const bool overflows_fp64 = std::isinf(largest_term * static_cast<double>(formula.k));
  return std::isnan(element.value) || element.value == predicted || overflows_fp64;
}

/// For each element within its limit: its distance from the prediction, divided by Residual::usual().
std::vector<double> deviations(const Fit& fit) {
  std::vector<double> found;
  for (const Residual& residual : fit.residuals) {
    if (residual.usual() > 0 && residual.distance <= residual.limit)
      found.push_back(residual.distance / residual.usual());
  }
  return found;
}

/// 16-bit inputs may have been added in their own type, if it holds every value. That is so even where cancellation
/// or overflow has left too few digits to show a format.
std::optional<SumPrecision> own_precision(const ElementSample& sample) {
  const Format format = format_of(sample.formula().a.values->dtype());
  if (format != Format::fp16 && format != Format::bf16) return std::nullopt;
  const auto fits = [&](const SampledElement& element) {
    return std::isnan(element.value) || round_to(element.value, format) == element.value;
  };
  const bool blank = std::ranges::count(sample.elements, 0.0, &SampledElement::value) == std::ssize(sample.elements);
  if (blank || !std::ranges::all_of(sample.elements, fits)) return std::nullopt;
  return precision_of(format);
}

/// How many significant bits the result's values have.
struct Digits {
  explicit Digits(const ElementSample& sample) {
    std::vector<double> all;
    std::vector<double> values;
    for (const SampledElement& element : sample.elements) {
      if (element.value == 0 || !std::isfinite(element.value)) continue;
      all.push_back(element.radius > 0 ? std::log2(std::abs(element.value) / element.radius)
                                       : bits_needed(element.value));
      values.push_back(element.value);
    }
    const ValueRange range = range_of(values);
    typical = quantile(all, 0.5);
    count = std::ssize(all);
    are_exact = std::ranges::all_of(sample.elements, [](const SampledElement& element) { return element.radius == 0; });
    fit_fp32 = range.fits(Format::fp32);
    are_short_by_nature = range.grid >= 1 && std::ssize(std::set(values.begin(), values.end())) < kHandfulOfElements;
  }

  double typical = 0;
  std::int64_t count = 0;
  bool are_exact = true;
  bool fit_fp32 = true;
  /// The result is a few whole numbers. Those have few bits anyway, so they are no sign of a 16-bit accumulator.
  bool are_short_by_nature = false;
};

std::optional<SumPrecision> shown_precision(const Digits& digits, Format result, const Observed& observed) {
  const auto if_shown = [&](Format format) {
    return digits.are_short_by_nature && !observed.shows(format) ? std::nullopt : std::optional(precision_of(format));
  };
  if (digits.count == 0) return std::nullopt;
  if (result == Format::bf16 || result == Format::fp16) return if_shown(result);
  if (!digits.are_exact || digits.count < kHandfulOfElements) return std::nullopt;
  for (const Format format : {Format::bf16, Format::fp16}) {
    if (digits.typical <= digits_of(format) + kExtraDigitsOfParts) return if_shown(format);
  }
  return std::nullopt;
}

/// The accumulators that the result can have come from, finest first: those that hold as many digits as its values.
std::vector<SumPrecision> possible_precisions(const ElementSample& sample, const CastTerms& terms,
                                              const Epilogue& epilogue) {
  const Observed& observed = *sample.observed;
  if (observed.is_integral()) return {SumPrecision::fp64};
  const Digits digits(sample);
  const Format result = epilogue.narrowest();
  const bool is_plain_sum = digits.are_exact && !observed.formula.has_epilogue();
  if (result == Format::fp64 && (digits.typical > kFp64Digits || (is_plain_sum && !digits.fit_fp32)))
    return {SumPrecision::fp64};
  std::vector<SumPrecision> precisions = {SumPrecision::fp32};
  const bool has_fp8 = is_fp8(terms.casts.a.format) || observed.shows(Format::e4m3) || observed.shows(Format::e5m2);
  if (observed.formula.operation == Operation::gemm && has_fp8 && terms.operand_bits <= digits_of(Format::e4m3)) {
    precisions.push_back(SumPrecision::fp8);
  }
  for (const std::optional<SumPrecision> narrow : {shown_precision(digits, result, observed), own_precision(sample)}) {
    if (narrow && *narrow != precisions.back()) precisions.push_back(*narrow);
  }
  return precisions;
}

}  // namespace

CastTerms::CastTerms(const ElementSample& sample, const Casts& applied)
    : casts(applied),
      lines(cast_lines(sample, applied)),
      sums(precise_sums(sample, lines)),
      operand_bits(operand_bits_of(sample.formula(), applied, lines)) {
  profiles.reserve(sample.size());
  for (const SampledElement& element : sample.elements) profiles.push_back(profile_of(lines, element));
  // Products that were rounded to fit fp64 may end in zeros by chance.
  for (Profile& profile : profiles) profile.grid = products_round(sample.formula(), applied) ? 0 : profile.grid;
}

bool reproduces(const Target& target, const SampledElement& element, long double sum) {
  const double distance = target.distance(sum);
  if (distance == 0) return true;
  // Two scales are applied with two fp32 roundings, which a result as fine as fp64 would show.
  const double rounding = unit_roundoff({Format::fp32}) * static_cast<double>(std::abs(sum));
  return bits_needed(element.scale) > 1 && std::isfinite(sum) && distance <= 2 * rounding &&
         target.resolution > rounding / 4;
}

Fit assess(const ElementSample& sample, const Hypothesis& hypothesis, std::shared_ptr<const CastTerms> terms) {
  Fit fit{hypothesis, terms ? std::move(terms) : std::make_shared<CastTerms>(sample, hypothesis.casts)};
  const Sums replayed = hypothesis.replay ? hypothesis.replay->run(sample) : Sums();
  const std::vector<Target> targets = targets_of(sample, hypothesis.epilogue);
  const UnknownOrder order{cutting_passes(sample.formula(), *fit.terms), hypothesis.long_chain};
  fit.residuals.reserve(sample.size());
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const Profile& profile = fit.terms->profiles[at];
    const long double sum = fit.terms->sums[at];
    Residual residual{.predicted = sum,
                      .distance = targets[at].distance(sum),
                      .bits = targets[at].bits(sum),
                      .resolution = targets[at].resolution,
                      .noise = noise_of(fit.terms->lines, element, profile, hypothesis.precision, order),
                      .replayed = hypothesis.replay && reproduces(targets[at], element, replayed[at])};
    // A tensor core's cuts only shrink a sum, so they cannot excuse one that grew. That is certain only without casts:
    // we may have guessed a cast that rounds a few ties the other way.
    if (hypothesis.casts == Casts{} && has_grown(element, profile)) residual.noise.cuts = 0;
    residual.slack = slack_of(sample, at, fit, residual);
    residual.limit = limit_of(residual, profile, hypothesis.noise_share);
    if (hypothesis.replay && is_16_bits(hypothesis.precision) && std::isfinite(replayed[at])) {
      const auto replay_error = static_cast<double>(std::abs(replayed[at] - sum));
      residual.limit = std::min(residual.limit, replay_error + kStepsFromReplay * residual.noise.step + residual.slack);
    }
    if (is_possible_special_value(sample.formula(), element, residual)) residual.distance = 0;
    if (residual.replayed) residual.bits = 0;
    fit.residuals.push_back(residual);
  }
  return fit;
}

bool is_too_noisy(std::span<const double> deviations) {
  return deviations.size() > 1 &&
         root_mean_square(deviations) > kMostNoise + kFewElementsMargin / std::sqrt(deviations.size());
}

Fit choose_precision(const ElementSample& sample, const std::shared_ptr<const CastTerms>& terms,
                     const Epilogue& epilogue) {
  std::optional<Fit> chosen;
  const std::vector<SumPrecision> precisions = possible_precisions(sample, *terms, epilogue);
  for (const SumPrecision precision : precisions) {
    Fit fit = assess(sample, {terms->casts, epilogue, precision}, terms);
    if (chosen && is_foreign_error(sample, *chosen, fit)) continue;
    const std::vector<double> spread = deviations(fit);
    fit.too_noisy = is_too_noisy(spread);
    if (is_16_bits(precision) && std::ssize(spread) >= kElementsThatShowNoise) {
      std::vector<double> sigmas;
      for (const Residual& residual : fit.residuals) {
        if (residual.noise.sigma > 0 && !residual.is_misfit())
          sigmas.push_back(residual.distance / residual.noise.sigma);
      }
      fit.hypothesis.noise_share = {kOutlierFactor * quantile(sigmas, kTypicalShare),
                                    kOutlierFactor * quantile(spread, kTypicalShare)};
      for (std::size_t at = 0; at < sample.size(); ++at) {
        fit.residuals[at].limit = limit_of(fit.residuals[at], terms->profiles[at], fit.hypothesis.noise_share);
      }
    }
    chosen = std::move(fit);
    if (chosen->holds()) return *chosen;
  }
  if (precisions.front() != SumPrecision::fp32 || sample.lines.k <= kLongestChain) return *chosen;
  Fit chained = assess(sample, {.casts = terms->casts, .epilogue = epilogue, .long_chain = true}, terms);
  chained.too_noisy = is_too_noisy(deviations(chained));
  return chained.holds() || chained.misfits() < chosen->misfits() ? chained : *chosen;
}

}  // namespace ulpbench::explain
