#include "judge/explain/arithmetic/epilogue.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// Whether a value that lies halfway may go either way, as it does after the slightest noise, or only to even.
enum class Ties { either, to_even };

/// The least real number that rounds to `bound` or above.
long double least_rounding_to(long double bound, Conversion conversion, Ties ties) {
  const double largest = largest_finite(conversion.format);
  if (bound < -largest) return -kInfinity;
  const double spacing = ulp_at(static_cast<double>(std::min<long double>(bound, largest)), conversion.format);
  const long double steps = bound / spacing;
  const auto whole_steps = static_cast<std::int64_t>(bound > largest ? largest / spacing + 1 : steps);
  const std::int64_t first_step = whole_steps + (bound <= largest && whole_steps < steps ? 1 : 0);
  const long double first = static_cast<long double>(first_step) * spacing;
  // Just under a power of two the spacing is half as wide.
  const auto under = static_cast<double>(std::min<long double>(first, largest)) - spacing;
  const double below =
      first > largest ? spacing : ulp_at(first > 0 ? under : static_cast<double>(first), conversion.format);
  constexpr long double kJustInside = 0x1p-30L;
  if (conversion.rounding == Rounding::toward_zero) return first > 0 ? first : first - below * (1 - kJustInside);
  const bool loses_tie = ties == Ties::to_even && first_step % 2 != 0;
  return first - below * (loses_tie ? 0.5L - kJustInside : 0.5L);
}

Interval before_rounding(Interval after, Conversion conversion, Ties ties = Ties::either) {
  // Beyond its largest number a format has only infinities, so it gives no finite value there.
  const long double largest = largest_finite(conversion.format);
  if (std::isfinite(after.high)) after.high = std::min(after.high, largest);
  if (std::isfinite(after.low)) after.low = std::max(after.low, -largest);
  if (after.is_empty()) return {};
  const Interval before{least_rounding_to(after.low, conversion, ties),
                        -least_rounding_to(-after.high, conversion, ties)};
  const bool holds_a_number = before.low < before.high;
  return holds_a_number ? before : Interval{};
}

Interval before_scaling(Interval interval, double scale, double radius) {
  if (interval.is_empty() || (scale == 1 && radius == 0)) return interval;
  if (scale == 0) return interval.low <= 0 && interval.high >= 0 ? Interval{-kInfinity, kInfinity} : Interval{};
  if (scale < 0) interval = {-interval.high, -interval.low};
  // The scale is a product of two printed factors, each at least half of its printed value: hence the quarter.
  const double least = std::max(std::abs(scale) - radius, std::abs(scale) / 4);
  const double most = std::abs(scale) + radius;
  return {interval.low / (interval.low < 0 ? least : most), interval.high / (interval.high < 0 ? most : least)};
}

/// From the activation's argument back to the accumulator.
Interval before_bias(Interval interval, const SampledElement& element, const Epilogue& epilogue,
                     const Formula& formula) {
  if (interval.is_empty()) return interval;
  if (epilogue.late) interval = before_rounding(interval, {*epilogue.late});
  const double bias = round_to(element.bias, epilogue.bias);
  if (std::isinf(bias) && std::isfinite(interval.low + interval.high)) return {};
  interval = {interval.low - bias - element.bias_radius, interval.high - bias + element.bias_radius};
  if (epilogue.early && !formula.options.mean) interval = before_rounding(interval, {*epilogue.early});
  interval = before_scaling(interval, epilogue.scale_of(element, formula), element.scale_radius);
  if (epilogue.early && formula.options.mean) interval = before_rounding(interval, {*epilogue.early});
  return interval;
}

/// What the file held before it was printed. A scaled result saturates at the ends of a narrow integer type.
Interval stored_interval(const SampledElement& element, DType type) {
  const long double value = element.value;
  Interval interval{value - element.radius, value + element.radius};
  if (is_float(type) || element.radius == 0 || type == DType::boolean) return interval;
  const double limit = power_of_two(8 * static_cast<int>(size_of(type)) - 1);
  if (interval.high >= limit) interval.high = kInfinity;
  if (interval.low <= -limit) interval.low = -kInfinity;
  return interval;
}

double resolution_of(const Interval& interval, double observed) {
  if (interval.is_empty()) return 0;
  // An infinity's interval has no end, so it gets the resolution that fp16 has at the interval's start.
  const long double nearest = std::min(std::abs(interval.low), std::abs(interval.high));
  if (std::isinf(observed)) return static_cast<double>(nearest) * unit_roundoff({Format::fp16});
  const auto half_width = static_cast<double>((interval.high - interval.low) / 2);
  return std::isfinite(half_width) ? half_width : 0;
}

/// Whether at least half of the values, apart from zeros and infinities, could be numbers of the format.
bool mostly_holds(const ElementSample& sample, Format format) {
  std::int64_t balance = 0;
  for (const SampledElement& element : sample.elements) {
    if (element.value == 0 || !std::isfinite(element.value)) continue;
    balance += std::abs(round_to(element.value, format) - element.value) <= element.radius ? 1 : -1;
  }
  return balance >= 0;
}

/// Whether the result went through fp8. A few values may fit by chance, so it takes many different ones, and no other.
bool shows_fp8(const ElementSample& sample, Format format) {
  if (!sample.observed->input.radius.empty()) return false;
  std::set<double> distinct;
  for (const SampledElement& element : sample.elements) {
    if (!std::isfinite(element.value)) continue;
    if (round_to(element.value, format) != element.value) return false;
    distinct.insert(element.value);
  }
  return std::ssize(distinct) >= kFewElements;
}

bool bias_changes(const ElementSample& sample, Format format) {
  return std::ranges::any_of(
      sample.elements, [&](const SampledElement& element) { return round_to(element.bias, format) != element.bias; });
}

/// One rounding, to the stored type or to a narrower one that the values have.
std::vector<Epilogue> single_roundings(const ElementSample& sample) {
  const Observed& observed = *sample.observed;
  const Format stored = format_of(observed.input.values.dtype());
  std::vector<Epilogue> epilogues = {{.output = {stored}}};
  if (observed.is_integral()) return epilogues;
  for (const Format format : {Format::fp32, Format::fp16, Format::bf16, Format::e4m3, Format::e5m2}) {
    if (!is_coarser(format, stored) || !(is_fp8(format) ? shows_fp8(sample, format) : mostly_holds(sample, format)))
      continue;
    const double penalty = format == Format::fp32   ? kThroughFp32Bits
                           : observed.shows(format) ? kWidenedResultBits
                                                    : kForeignFormatBits;
    epilogues.push_back({.output = {format}, .penalty_bits = penalty});
  }
  return epilogues;
}

void add_early_roundings(const ElementSample& sample, const Epilogue& base, bool is_16_bits,
                         std::vector<Epilogue>& epilogues) {
  const Format output = base.output.format;
  for (const Format early : {Format::fp32, Format::fp16, Format::bf16}) {
    if (is_16_bits ? early != output : early == output) continue;
    const double penalty = base.penalty_bits + (is_16_bits ? kSecondRoundingBits : kForeignFormatBits);
    epilogues.push_back({.output = base.output, .early = early, .penalty_bits = penalty});
    if (!bias_changes(sample, early)) continue;
    epilogues.push_back({.output = base.output, .early = early, .bias = early, .penalty_bits = penalty + 1});
    epilogues.push_back({.output = base.output, .bias = early, .penalty_bits = penalty});
  }
}

}  // namespace

Format Epilogue::narrowest() const {
  Format format = output.format;
  for (const std::optional<Format>& other : {early, late}) {
    if (other && is_coarser(*other, format)) format = *other;
  }
  return format;
}

bool Epilogue::rounds_oddly() const {
  const bool through_fp8 = is_fp8(output.format) && penalty_bits > 0;
  return through_fp8 || output.rounding == Rounding::toward_zero || (late && late != output.format);
}

double Epilogue::scale_of(const SampledElement& element, const Formula& formula) const {
  const auto k = static_cast<double>(formula.k);
  return count == Format::fp64 ? element.scale : element.scale * k / round_to(k, count);
}

double Target::distance(long double sum) const {
  if (std::isnan(observed) || std::isnan(sum)) return std::isnan(observed) && std::isnan(sum) ? 0 : kInfinity;
  const auto from = [&](const Interval& interval) {
    if (interval.is_empty()) return kInfinity;
    return sum < interval.low    ? static_cast<double>(interval.low - sum)
           : sum > interval.high ? static_cast<double>(sum - interval.high)
                                 : 0;
  };
  return std::min(from(sums.rising), from(sums.falling));
}

double Target::bits(long double sum) const {
  const double miss = distance(sum);
  if (miss == 0) return 0;
  // The nearest miss still costs a bit, so that a hit is worth something however coarse the result is.
  return std::isinf(miss) ? kMostBitsOfElement : std::min(std::log2(2 + miss / resolution), kMostBitsOfElement);
}

std::vector<Epilogue> possible_epilogues(const ElementSample& sample) {
  std::vector<Epilogue> plain = single_roundings(sample);
  if (sample.observed->is_integral()) return plain;
  const Formula& formula = sample.formula();
  const Options& options = formula.options;
  std::vector<Epilogue> epilogues = plain;
  for (const Epilogue& base : plain) {
    const Format output = base.output.format;
    const bool is_16_bits = output == Format::fp16 || output == Format::bf16;
    const double odd = base.penalty_bits + kOddEpilogueBits;
    if (options.add != nullptr || options.mean) add_early_roundings(sample, base, is_16_bits, epilogues);
    if (!is_16_bits) continue;
    epilogues.push_back({.output = {output, Rounding::toward_zero}, .penalty_bits = odd});
    if (output == Format::bf16) epilogues.push_back({.output = base.output, .late = Format::fp16, .penalty_bits = odd});
    if (options.mean && round_to(formula.k, output) != formula.k) {
      epilogues.push_back({.output = base.output, .count = output, .penalty_bits = odd});
      epilogues.push_back({.output = base.output, .early = output, .count = output, .penalty_bits = odd + 1});
    }
    if (options.activation == Activation::none || options.activation == Activation::relu) continue;
    const double twice = base.penalty_bits + kSecondRoundingBits;
    epilogues.push_back({.output = base.output, .late = output, .penalty_bits = twice});
    if (options.add != nullptr) {
      epilogues.push_back(
          {.output = base.output, .early = output, .late = output, .penalty_bits = twice + kSecondRoundingBits});
    }
  }
  return epilogues;
}

Target target_of(const SampledElement& element, const Epilogue& epilogue, const Observed& observed) {
  if (std::isnan(element.value)) return {{}, element.value};
  if (!std::isfinite(element.bias)) {  // An infinite bias, such as a mask, hides the sum.
    const double masked = activate(element.bias, element.activation);
    return masked == element.value ? Target{{{-kInfinity, kInfinity}}} : Target{{}, element.value};
  }
  const bool rounded_twice = epilogue.late && element.activation == Activation::none;
  const Interval rounded = before_rounding(stored_interval(element, observed.input.values.dtype()), epilogue.output,
                                           rounded_twice ? Ties::to_even : Ties::either);
  const Format computed_in = epilogue.output.format == Format::fp64 ? Format::fp64 : Format::fp32;
  const double error = epilogue.approximate_activation ? kApproximateActivationError
                                                       : kActivationRoundings * unit_roundoff({computed_in});
  const Preimage arguments = preimage(rounded, element.activation, error);
  const Preimage sums{before_bias(arguments.rising, element, epilogue, observed.formula),
                      before_bias(arguments.falling, element, epilogue, observed.formula)};
  return {sums, element.value, resolution_of(sums.rising, element.value)};
}

std::vector<Target> targets_of(const ElementSample& sample, const Epilogue& epilogue) {
  std::vector<Target> targets;
  targets.reserve(sample.size());
  for (const SampledElement& element : sample.elements)
    targets.push_back(target_of(element, epilogue, *sample.observed));
  // A zero's own interval is one subnormal step wide, which would make any miss of it look huge. So it gets the typical
  // resolution of the other values.
  if (std::ranges::count(targets, 0.0, &Target::observed) == 0) return targets;
  std::vector<double> resolutions;
  for (const Target& target : targets) {
    if (target.observed != 0 && target.resolution > 0) resolutions.push_back(target.resolution);
  }
  const double typical = quantile(resolutions, 0.5);
  for (Target& target : targets) {
    if (target.observed == 0) target.resolution = std::max(target.resolution, typical);
  }
  return targets;
}

double total_bits(std::span<const Target> targets, std::span<const long double> sums) {
  double bits = 0;
  for (std::size_t at = 0; at < targets.size(); ++at) bits += targets[at].bits(sums[at]);
  return bits;
}

}  // namespace ulpbench::explain
