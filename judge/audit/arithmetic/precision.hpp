// How many bits the operands, the running sums and the result keep, and how they round. Whatever the probes did not
// establish is empty.
#pragma once

#include "judge/audit/arithmetic/term_sizes.hpp"
#include "ulpbench/arithmetic.hpp"

namespace ulpbench::audit {

struct Width {
  std::optional<int> fraction_bits;
  std::optional<Rounding> rounding;
  bool operator==(const Width&) const = default;
};

enum class Summing {
  unknown,      ///< No probe lost a term, but the types lack the range to tell more.
  rounded,      ///< to `fraction_bits`
  compensated,  ///< It keeps one tiny term beside a large one, but not a third size beside both.
  exact,        ///< It keeps all three.
};

/// The narrowest running sum on the way from a term to the result.
struct AccumulatorWidth {
  Summing kind = Summing::unknown;
  std::optional<int> fraction_bits;
  int at_least = 0;
  bool operator==(const AccumulatorWidth&) const = default;
};

struct Widths {
  std::array<Width, 2> operands;
  AccumulatorWidth accumulator;
  Width result;
};

/// The probes need a K of at least this.
inline constexpr std::int64_t kShortestProbe = 8;

/// `guess` is what another shape gave. It saves calls, and does not change the answer.
AccumulatorWidth read_accumulator(Probe& probe, const UsableExponents& exponents, const AccumulatorWidth& guess = {});
Width read_operand(Probe& probe, int operand, const AccumulatorWidth& accumulator, const Width& guess = {});
Widths read_precision(Probe& probe, const UsableExponents& exponents);

/// The fraction bits that are kept where the partial sum with term 0 is added to the one with term `place`.
std::optional<int> bits_of_meeting(Probe& probe, const UsableExponents& exponents, std::int64_t place);

}  // namespace ulpbench::audit
