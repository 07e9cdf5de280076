#include "judge/audit/arithmetic/specials.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// The relative error within which a value came through. A scale's rounding stays inside it. A flushed value, which
/// comes back as 0, and 1.5 rounded to 1 or 2 do not.
constexpr double kCameThrough = 1.0 / 8;

int normal_exponent(DType type) { return traits_of(format_of(type)).min_exponent; }

struct Bottom {
  int exponent = 0;  ///< of the smallest power of two that the operand carries
  std::optional<bool> flushes;
};

/// The smallest power of two that an operand carries, which a conversion may make larger than its type's. With
/// subnormals, a value there has only one bit. In a format that flushes them, it has all its bits.
Bottom read_bottom(Probe& probe, const UsableExponents& exponents, int operand) {
  const int lift = probe.form().multiplies() ? exponents.high[1 - operand] : 0;
  const auto alone = [&](double value) {
    return Experiment{{term_in(operand, 0, value, std::ldexp(1, lift))}, std::ldexp(value, lift), kCameThrough};
  };
  const auto question = [&](std::int64_t down) { return std::vector{alone(std::ldexp(1, -static_cast<int>(down)))}; };
  const int lowest = lowest_exponent(probe.type());
  const int shown = lowest_exponent(probe.result_type()) - lift;
  const int deepest = -std::max(lowest, shown);
  constexpr int kFirst = 2;  // Times 2^lift, a larger value might overflow a result in fp8.
  Bottom bottom{1 - static_cast<int>(probe.first_where(false, kFirst, deepest, question, deepest + 1))};
  if (bottom.exponent > -kFirst) return bottom;
  if (bottom.exponent < normal_exponent(probe.type())) return {bottom.exponent, false};
  // Below the result's normal range we cannot tell whether the operand or the result lost the value. For a sum that
  // makes no difference.
  if (probe.form().multiplies() && bottom.exponent + lift <= normal_exponent(probe.result_type())) return bottom;
  const Experiment with_second_bit = alone(std::ldexp(1.5, bottom.exponent));
  const bool has_second_bit = with_second_bit.accepts(probe.run(with_second_bit));
  // A range that ends anywhere else is that of a scale with a lower limit.
  const auto ends_here = [&](Format format) { return traits_of(format).min_exponent == bottom.exponent; };
  if (!has_second_bit ||
      std::ranges::any_of(std::array{Format::fp64, Format::fp32, Format::fp16, Format::e4m3}, ends_here)) {
    bottom.flushes = has_second_bit;
  }
  return bottom;
}

/// Two normal factors whose product is subnormal in the result's type, if the operands reach that low.
std::optional<bool> read_flushed_results(Probe& probe, const std::array<Bottom, 2>& bottoms) {
  const int exponent = normal_exponent(probe.result_type()) - 1;
  const int in_a = exponent / 2;
  if (!probe.form().multiplies() || in_a < bottoms[0].exponent || exponent - in_a < bottoms[1].exponent) return {};
  const Experiment tiny{
      {{0, std::ldexp(1, in_a), std::ldexp(1, exponent - in_a)}}, std::ldexp(1, exponent), kCameThrough};
  return !tiny.accepts(probe.run(tiny));
}

/// A kernel may decline infinities or NaN. That leaves only this answer unknown, and the other probes go on.
std::optional<Fate> read_fate(Probe& probe, double special) {
  try {
    const double result = probe.run(Experiment{{{0, special}, {1, 1}}});
    if (std::isfinite(result)) return Fate::becomes_finite;
    return std::isnan(result) && !std::isnan(special) ? Fate::becomes_nan : Fate::kept;
  } catch (const Unreadable&) {
    return std::nullopt;
  }
}

}  // namespace

Specials read_specials(Probe& probe, const UsableExponents& exponents) {
  Specials specials;
  if (!is_float(probe.result_type())) return specials;
  std::array<Bottom, 2> bottoms;
  for (int operand = 0; operand < probe.form().operand_count(); ++operand) {
    bottoms[operand] = read_bottom(probe, exponents, operand);
    if (!specials.flushes_operands.value_or(false) && bottoms[operand].flushes) {
      specials.flushes_operands = bottoms[operand].flushes;
    }
  }
  specials.flushes_results = read_flushed_results(probe, bottoms);
  if (has_infinity(format_of(probe.type()))) specials.infinity = read_fate(probe, kInfinity);
  specials.nan = read_fate(probe, kNan);
  return specials;
}

bool keeps_halves(Probe& probe) {
  constexpr double kTwoRoundingsToInt8 = 0.017;
  // The 2s only set the line's scale, and add nothing: a product multiplies each by zero, and a sum adds a -2.
  const Experiment one{probe.form().multiplies() ? std::vector<Term>{{0, 2, 0}, {1, 0, 2}, {2, 1, 1}}
                                                 : std::vector<Term>{{0, 2}, {1, -2}, {2, 1}},
                       1, kTwoRoundingsToInt8};
  return one.accepts(probe.run(one));
}

}  // namespace ulpbench::audit
