#include "judge/explain/arithmetic/noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

struct PrecisionTraits {
  SumPrecision precision;
  std::string_view name;
  Tag tag;
  int bits;
  Format range;
  /// The fewest terms that a tensor core adds at once before it cuts the sum. Zero where it rounds to nearest.
  int cut_block = 0;
};

constexpr PrecisionTraits kPrecisions[] = {{SumPrecision::fp64, "fp64", Tag::fp64_accumulator, 53, Format::fp64},
                                           {SumPrecision::fp32, "fp32", Tag::fp32_accumulator, 24, Format::fp32, 4},
                                           {SumPrecision::fp8, "fp8", Tag::fp8_accumulator, 14, Format::fp32, 16},
                                           {SumPrecision::fp16, "fp16", Tag::fp16_accumulator, 11, Format::fp16},
                                           {SumPrecision::bf16, "bf16", Tag::bf16_accumulator, 8, Format::bf16}};

const PrecisionTraits& traits_for(SumPrecision precision) {
  return *std::ranges::find(kPrecisions, precision, &PrecisionTraits::precision);
}

/// Interleaved running sums do worse than a single one on terms whose signs alternate.
constexpr std::int64_t kLanes = 8;

/// A walk through the terms, with one running sum and with kLanes of them.
struct Walk {
  Profile profile;
  std::array<double, kLanes> lanes{};
  // Over the terms other than zero: the running sums, their squares, and the squares of the lanes' sums.
  double prefixes = 0;
  double forward = 0;
  double interleaved = 0;
};

ULPBENCH_VECTORISED void walk_on(Walk& walk, const double* terms, std::int64_t length) {
  std::array<double, kStretch> running;
  std::array<double, kStretch + kLanes> lanes;
  double sum = walk.profile.sum;
  for (std::int64_t k = 0; k < length; ++k) running[k] = sum += terms[k];
  std::ranges::copy(walk.lanes, lanes.begin());
#pragma omp simd safelen(8)
  for (std::int64_t k = 0; k < length; ++k) lanes[k + kLanes] = lanes[k] + terms[k];
  std::copy_n(lanes.begin() + length, kLanes, walk.lanes.begin());

  double squares = 0, magnitudes = 0, count = 0, imbalance = 0, prefixes = 0, forward = 0, interleaved = 0;
  double peak = walk.profile.peak;
#pragma omp simd reduction(+ : squares, magnitudes, count, imbalance, prefixes, forward, interleaved) \
    reduction(max : peak)
  for (std::int64_t k = 0; k < length; ++k) {
    const double counts = terms[k] != 0 ? 1.0 : 0.0;
    const double lane = lanes[k + kLanes];
    squares += terms[k] * terms[k];
    magnitudes += std::abs(terms[k]);
    count += counts;
    imbalance += std::copysign(counts, terms[k]);
    prefixes += counts * running[k];
    forward += counts * running[k] * running[k];
    interleaved += counts * lane * lane;
    const double here = std::abs(running[k]) > 2 * std::abs(lane) ? std::abs(running[k]) : 2 * std::abs(lane);
    peak = here > peak ? here : peak;
  }
  walk.profile.sum = sum;
  walk.profile.squares += squares;
  walk.profile.magnitudes += magnitudes;
  walk.profile.count += count;
  walk.profile.imbalance += imbalance;
  walk.profile.peak = peak;
  walk.prefixes += prefixes;
  walk.forward += forward;
  walk.interleaved += interleaved;
}

/// The errors of rounding terms to a spacing.
struct Absorption {
  double spacing = 0;
  double sum = 0;
  double squares = 0;

  /// How far their sum goes beyond the two standard deviations that chance would give.
  double drift() const { return std::max(std::abs(sum) - 2 * std::sqrt(squares), 0.0); }
};

ULPBENCH_VECTORISED void absorb(Absorption& absorption, const double* terms, std::int64_t length) {
  const double shifter = 0x1.8p52 * absorption.spacing;  // Adding it rounds to the spacing.
  double sum = 0;
  double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (std::int64_t k = 0; k < length; ++k) {
    const double error = ((terms[k] + shifter) - shifter) - terms[k];
    sum += error;
    squares += error * error;
  }
  absorption.sum += sum;
  absorption.squares += squares;
}

/// Adding a term to a large sum rounds the term to that sum's spacing, in whatever order.
double absorption_drift(const LinePair& lines, const SampledElement& element, double spacing) {
  Absorption at_peak{spacing};
  Absorption below_peak{spacing / 2};
  for_each_stretch(lines, element, [&](std::span<const double> terms) {
    absorb(at_peak, terms.data(), std::ssize(terms));
    absorb(below_peak, terms.data(), std::ssize(terms));
  });
  return kDriftMargin * std::max(at_peak.drift(), below_peak.drift());
}

void start_from(double start, Profile& profile) {
  if (start == 0) return;
  profile.spread += std::sqrt(profile.count + 1) * std::abs(start);
  profile.magnitudes += std::abs(start);
  profile.peak += std::abs(start);
  profile.grid = std::min(profile.grid, range_of({&start, 1}).grid);
}

}  // namespace

SumPrecision precision_of(Format accumulator) {
  const auto* found = std::ranges::find(kPrecisions, accumulator, &PrecisionTraits::range);
  return found == std::end(kPrecisions) ? SumPrecision::fp32 : found->precision;
}

std::string_view name_of(SumPrecision precision) { return traits_for(precision).name; }

Tag tag_of(SumPrecision precision) { return traits_for(precision).tag; }
int significant_bits(SumPrecision precision) { return traits_for(precision).bits; }

Format format_of(SumPrecision precision) { return traits_for(precision).range; }

bool Profile::is_constant() const {
  // n·Σx² equals (Σ|x|)² only if all |x| are equal. The factor allows for the rounding of the two sums.
  return is_one_sided() && count * squares <= magnitudes * magnitudes * (1 + unit_roundoff({Format::fp32}));
}

/// Among the orders of addition, a single running sum has the largest partial sums. The profile takes the worst of a
/// forward, a backward and a random order, and of kLanes interleaved sums.
Profile profile_of(const LinePair& lines, const SampledElement& element) {
  Walk walk;
  ValueRange range;
  for_each_stretch(lines, element, [&](std::span<const double> terms) {
    walk_on(walk, terms.data(), std::ssize(terms));
    range.add(terms);
  });
  Profile& profile = walk.profile;
  const double sum_squared = profile.sum * profile.sum;
  const double backward = profile.count * sum_squared - 2 * profile.sum * walk.prefixes + walk.forward;
  const double shuffled = profile.count * (sum_squared / 3 + profile.squares / 2);
  profile.spread = std::sqrt(std::max({walk.forward, backward, shuffled, kLanes * walk.interleaved}) + profile.squares);
  profile.peak = std::min(std::max(profile.peak, std::sqrt(profile.squares)), profile.magnitudes);
  profile.grid = range.grid;
  return profile;
}

/// The operands' uncertainties are independent, but a printed scale's is common to its block, and so adds up in full.
double operand_doubt(const LinePair& lines, const SampledElement& element) {
  if (lines.a->doubt.empty() && lines.b->doubt.empty()) return 0;
  double sum = 0;
  double squares = 0;
  for (std::int64_t at = 0; at < lines.k; ++at) {
    const std::int64_t a = element.a_line * lines.k + at;
    const std::int64_t b = element.b_line * lines.k + at;
    const double a_doubt = lines.a->doubt.empty() ? 0 : lines.a->doubt[a];
    const double b_doubt = lines.b->doubt.empty() ? 0 : lines.b->doubt[b];
    const double b_size = lines.has_b() ? std::abs(lines.b->values[b]) : 1;
    const double doubt = a_doubt * (b_size + b_doubt) + std::abs(lines.a->values[a]) * b_doubt;
    sum += doubt;
    squares += doubt * doubt;
  }
  if (!std::isfinite(sum)) return 0;
  return lines.a->scales.empty() && lines.b->scales.empty() ? std::min(sum, kDoubtNorms * std::sqrt(squares)) : sum;
}

Noise noise_of(const LinePair& lines, const SampledElement& element, Profile profile, SumPrecision precision,
               UnknownOrder order) {
  start_from(element.bias / element.scale, profile);
  if (profile.count == 0 || !std::isfinite(profile.magnitudes)) return {};
  const PrecisionTraits& traits = traits_for(precision);
  // Another order's largest partial sum can be twice that of those that were walked.
  Noise noise{.may_overflow = std::min(2 * profile.peak, profile.magnitudes) >= largest_finite(traits.range)};
  const double roundoff = power_of_two(-traits.bits);
  const double least = ulp_at(0, traits.range);
  const bool cuts = order.cutting_passes > 0 && traits.cut_block > 0;
  const bool every_order_is_exact =
      profile.grid >= least && profile.magnitudes * roundoff * (cuts ? 2 : 1) <= profile.grid;
  if (every_order_is_exact) return noise;

  // The share of the terms that one running sum may take.
  const double chain =
      precision == SumPrecision::fp32 && !order.long_chain ? std::min(kLongestChain / profile.count, 1.0) : 1;
  noise.sigma = kSigmaOfRounding * roundoff * profile.spread * std::sqrt(chain) + least * std::sqrt(profile.count / 12);
  noise.step = roundoff * profile.peak + least;
  const double worst_case = roundoff * profile.spread * std::sqrt(profile.count);
  if (precision == SumPrecision::fp64) {  // Its drift cannot be computed in fp64, but the worst case is tiny.
    noise.drift = worst_case;
    return noise;
  }
  noise.drift = absorption_drift(lines, element, ulp_at(chain * profile.peak, traits.range));
  if (chain < 1 && profile.squares > std::pow(chain * profile.peak, 2)) {  // One running sum may hold an outlier.
    noise.drift += chain * absorption_drift(lines, element, ulp_at(std::sqrt(profile.squares), traits.range));
  }
  if (precision == SumPrecision::fp32) {  // Fast-math flushes subnormals to zero.
    noise.drift += std::min(profile.count * smallest_normal(traits.range), profile.magnitudes);
  }
  if (cuts) {  // A cut loses up to two roundoffs, of each block's sum and of each term.
    noise.sigma *= 2;
    noise.cuts =
        order.cutting_passes * 2 * worst_case / traits.cut_block + 2 * noise.step * std::abs(profile.imbalance);
    if (chain < 1) noise.cuts *= chain * kMeanShareOfCuts;
  }
  return noise;
}

}  // namespace ulpbench::explain
