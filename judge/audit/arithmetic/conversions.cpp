#include "judge/audit/arithmetic/conversions.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::audit {
namespace {

constexpr std::int64_t kMostLines = 32;
constexpr std::int64_t kMostPlaces = 16;
/// Enough values for some to be ties. A thin shape needs several calls for them.
constexpr std::int64_t kWantedValues = 96;
constexpr std::int64_t kMostCalls = 3;
/// The range of the values. The lowest underflow fp16 even after scaling. None overflows, since only some casts
/// saturate.
constexpr int kLowestExponent = -40;
constexpr int kHighestExponent = 3;

constexpr Format kFormats[] = {Format::fp32, Format::tf32, Format::fp16, Format::bf16, Format::e4m3, Format::e5m2};
constexpr Rounding kRoundings[] = {Rounding::nearest_even, Rounding::toward_zero, Rounding::nearest_away};

/// Some values at the start of an operand's lines, and what came back when the other operand picked each of them.
struct Observation {
  Tensor values;            ///< lines × terms
  std::int64_t picked = 0;  ///< how many of each line's first values were picked
  std::vector<double> results;
};

/// With a random number of bits, so that ties are common for every format.
double draw_value(Random& random, DType type, int top) {
  const FormatTraits traits = traits_of(format_of(type));
  const auto bits = static_cast<int>(random.between(1, traits.fraction_bits));
  const auto significand = static_cast<double>(random.bits() >> (64 - bits) | 1ULL << bits | 1);
  const auto down = static_cast<int>(random.between(0, random.percent(25) ? kHighestExponent - kLowestExponent : 4));
  const int exponent = std::max({top - down, kLowestExponent, traits.min_exponent});
  return std::ldexp(random.percent(50) ? significand : -significand, exponent - bits);
}

Observation observe(Probe& probe, int operand, Random& random) {
  const std::int64_t k = probe.extents().k;
  const std::int64_t lines = std::min(probe.room(operand), kMostLines);
  const std::int64_t places = probe.form().multiplies() ? std::min(k, kMostPlaces) : 1;
  Observation seen{Tensor(probe.type(), {lines, places}), std::min(places, probe.room(1 - operand))};
  ProbeLines input;
  input[operand] = Tensor(probe.type(), {lines, k});
  input[1 - operand] = Tensor(probe.type(), {seen.picked, k});
  for (std::int64_t place = 0; place < seen.picked; ++place) input[1 - operand].set(place * k + place, 1);
  for (std::int64_t line = 0; line < lines; ++line) {
    // A line that is small throughout tells whether it has a scale of its own.
    const int top = line % 4 == 3 ? kLowestExponent / 2 : kHighestExponent;
    for (std::int64_t place = 0; place < places; ++place) {
      const double value = draw_value(random, probe.type(), top);
      seen.values.set(line * places + place, value);
      input[operand].set(line * k + place, value);
    }
  }
  const std::vector<double> results = probe.multiply(input);
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t place = 0; place < seen.picked; ++place) {
      seen.results.push_back(results[operand == 0 ? line * seen.picked + place : place * lines + line]);
    }
  }
  return seen;
}

class Observer {
 public:
  Observer(Probe& probe, Conversion result, std::uint64_t seed) : stored_(format_of(probe.type())), result_(result) {
    Random random(seed);
    for (int operand = 0; operand < probe.form().operand_count(); ++operand) {
      std::int64_t values = 0;
      for (int call = 0; call < kMostCalls && values < kWantedValues; ++call) {
        values += std::ssize(seen_[operand].emplace_back(observe(probe, operand, random)).results);
      }
    }
  }

  bool fits(const GemmArithmetic& arithmetic, int operand) const {
    return std::ranges::all_of(seen_[operand], [&](const Observation& seen) {
      const Tensor converted =
          converted_operand(arithmetic, operand == 0 ? Operand::a : Operand::b, seen.values, Layout::nt);
      for (std::int64_t i = 0; i < std::ssize(seen.results); ++i) {
        const std::int64_t place = i / seen.picked * seen.values.shape()[1] + i % seen.picked;
        const auto came_back = [&](const Tensor& values) {
          return round_to(values.at(place), result_.format, result_.rounding) == seen.results[i];
        };
        // A guard gives back the stored value where the conversion would lose too much.
        if (!came_back(converted) && (arithmetic.guard == Guard::none || !came_back(seen.values))) return false;
      }
      return true;
    });
  }

  /// The first conversion that fits the operand, among these formats, with the scaling and decomposition of `rest`.
  std::optional<Conversion> first_fit(int operand, std::span<const Format> formats, GemmArithmetic rest = {}) const {
    for (const Format format : formats) {
      for (const Rounding rounding : kRoundings) {
        rest.a = rest.b = {format, rounding, rest.a.scaling};
        if (fits(rest, operand)) return rest.a;
      }
    }
    return std::nullopt;
  }

  /// The plainest way for both operands to be in this format.
  std::optional<GemmArithmetic> both_in(Format format) const {
    const Conversion& by_line = find_variant(Operation::gemm, "fp16-scaled").gemm().a;
    constexpr Decomposition kSplit = Decomposition::high_low;
    for (GemmArithmetic arithmetic : {GemmArithmetic{},
                                      {.a = by_line},
                                      {.decomposition = kSplit},
                                      {.a = by_line, .decomposition = kSplit},
                                      {.a = by_line, .decomposition = kSplit, .guard = Guard::fp64}}) {
      if (!arithmetic.only_converts() && (seen_[1].empty() || !is_coarser(format, Format::fp32))) continue;
      const auto a = first_fit(0, {&format, 1}, arithmetic);
      const auto b = a ? first_fit(1, {&format, 1}, arithmetic) : std::nullopt;
      if (!b) continue;
      arithmetic.a = *a;
      arithmetic.b = *b;
      return arithmetic;
    }
    return std::nullopt;
  }

  std::vector<GemmArithmetic> all_that_fit() const {
    std::vector<Format> formats = {stored_};
    std::ranges::copy_if(kFormats, std::back_inserter(formats), [&](Format format) { return format != stored_; });
    std::vector<GemmArithmetic> found;
    for (const Format format : formats) {
      if (const auto arithmetic = both_in(format)) found.push_back(*arithmetic);
    }
    const auto a = first_fit(0, formats);
    const auto b = first_fit(1, formats);
    if (a && b && a->format != b->format && !seen_[1].empty()) found.push_back({*a, *b});
    // A narrow accumulator rounds a single term too, and so may hide operands that are used as stored.
    const GemmArithmetic as_stored{{stored_}, {stored_}};
    if (std::ranges::find(found, as_stored) == found.end()) found.push_back(as_stored);
    return found;
  }

 private:
  Format stored_;
  Conversion result_;
  std::array<std::vector<Observation>, 2> seen_;
};

}  // namespace

std::vector<GemmArithmetic> read_conversions(Probe& probe, Conversion result, std::uint64_t seed,
                                             const std::vector<GemmArithmetic>& guess) {
  const Observer observer(probe, result, seed);
  if (!guess.empty() && observer.fits(guess.front(), 0) && observer.fits(guess.front(), 1)) return guess;
  return observer.all_that_fit();
}

}  // namespace ulpbench::audit
