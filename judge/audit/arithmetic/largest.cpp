#include "judge/audit/arithmetic/largest.hpp"

#include <cmath>

#include "judge/audit/arithmetic/term_sizes.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// A value has survived if it comes back this close, which leaves room for the rounding to fp8 or to 4-bit integers.
constexpr double kSurvivingError = 1.0 / 4;
/// The significands of the formats' largest numbers, in falling order: fp16's, bf16's, e4m3fnuz's and fp8's.
constexpr double kLargestSignificands[] = {2 - 0x1p-10, 2 - 0x1p-7, 1.875, 1.75};

/// Each value takes a call of its own, since a large one would move a scale that it shares with the others.
std::optional<double> largest_survivor(Probe& probe, double most,
                                       const std::function<std::vector<Term>(double)>& terms_of) {
  std::optional<double> returned;
  const auto survives = [&](double value) {
    const Experiment experiment{terms_of(value), value, kSurvivingError};
    const double result = probe.run(experiment);
    if (experiment.accepts(result)) returned = result;
    return experiment.accepts(result);
  };
  if (survives(most)) return returned;

  int kept = -1;
  for (int lost = std::ilogb(most) + 1; lost - kept > 1;) {
    // A kernel that loses the type's largest value mostly keeps the power of two under it, so that is tried first.
    const int exponent = lost > std::ilogb(most) ? lost - 1 : (kept + lost + 1) / 2;
    (survives(std::ldexp(1, exponent)) ? kept : lost) = exponent;
  }
  for (const double significand : kLargestSignificands) {
    const double value = std::ldexp(significand, kept);
    if (!returned || (value < most && survives(value))) break;
  }
  return returned;
}

}  // namespace

Largest read_largest(Probe& probe) {
  const Format stored = format_of(probe.type());
  const double result_holds = largest_finite(format_of(probe.result_type()));
  Largest largest;
  // A limit just under the type's largest value may come from rounding, and does not count as a narrower range.
  const auto falls_short = [&](std::optional<double> found, double most) {
    if (!found || *found > most * (1 - kSurvivingError)) return false;
    largest.narrower_than_types = std::min(*found, largest.narrower_than_types.value_or(kInfinity));
    return true;
  };

  std::array<double, 2> factors = {1, 1};
  for (int operand = 0; operand < probe.form().operand_count(); ++operand) {
    const double most = round_to(std::min(largest_finite(stored), result_holds), stored, Rounding::toward_zero);
    const std::optional<double> found =
        largest_survivor(probe, most, [&](double value) { return std::vector{term_in(operand, 0, value)}; });
    largest.operands[operand] = found;
    falls_short(found, most);
    if (!found) return largest;
    factors[operand] = std::ldexp(1, std::ilogb(*found));
  }

  if (probe.extents().k < 2) return largest;
  const double most = std::min(2 * factors[0] * factors[1], result_holds);
  const std::optional<double> found = largest_survivor(probe, most, [&](double value) {
    // B's factor is as small as the limit on A's allows.
    const double b = std::clamp(std::exp2(std::ceil(std::log2(value / 2 / factors[0]))), 1.0, factors[1]);
    const double a = round_to(value / 2 / b, stored, Rounding::toward_zero);
    return std::vector<Term>{{0, a, b}, {probe.extents().k - 1, a, b}};
  });
  if (falls_short(found, most) || most == result_holds) largest.result = found;
  return largest;
}

}  // namespace ulpbench::audit
