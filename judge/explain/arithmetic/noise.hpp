// How much error an accumulator adds to one element when the order of its terms is not known.
// A worst-case bound would let real faults pass, so this is the likely error of the worst likely order.
#pragma once

#include <string_view>

#include "judge/explain/formula/terms.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {

/// What a running sum keeps. `fp8` is that of the fp8 tensor cores, which keep 14 bits.
enum class SumPrecision { fp64, fp32, fp8, fp16, bf16 };

SumPrecision precision_of(Format accumulator);
std::string_view name_of(SumPrecision precision);
Tag tag_of(SumPrecision precision);
int significant_bits(SumPrecision precision);
/// The format whose range it has.
Format format_of(SumPrecision precision);
inline bool is_coarser(SumPrecision precision, SumPrecision other) {
  return significant_bits(precision) < significant_bits(other);
}
inline bool is_coarse(SumPrecision precision) { return is_coarser(precision, SumPrecision::fp32); }
inline bool is_16_bits(SumPrecision precision) {
  return precision == SumPrecision::fp16 || precision == SumPrecision::bf16;
}

/// What an element's terms and their partial sums look like.
struct Profile {
  double sum = 0;
  double squares = 0;
  double magnitudes = 0;
  double count = 0;      ///< of terms other than zero
  double imbalance = 0;  ///< positive terms less negative ones
  double grid = 0;       ///< the largest power of two that divides every term
  double peak = 0;       ///< the largest likely partial sum
  /// The root of the summed squares of all partial sums, each of which is rounded once.
  double spread = 0;

  bool is_one_sided() const { return count > 0 && std::abs(imbalance) == count; }
  /// Whether all terms other than zero are the same.
  bool is_constant() const;
};

Profile profile_of(const LinePair& lines, const SampledElement& element);

struct Noise {
  /// The standard deviation of the roundings that behave randomly.
  double sigma = 0;
  /// The most that the other roundings add: those of small terms in a large sum, and of constants, go one way.
  double drift = 0;
  /// The most that the tensor cores' cuts toward zero add.
  double cuts = 0;
  /// The most that one rounding of the largest partial sum adds.
  double step = 0;
  bool may_overflow = false;
};

/// The most that the uncertainty of the operands' values, LineSet::doubt, can add to the element.
double operand_doubt(const LinePair& lines, const SampledElement& element);

/// What is assumed of an order that is otherwise unknown.
struct UnknownOrder {
  /// How often the terms may have gone through a tensor core: 0, 1, or 3 for split operands.
  int cutting_passes = 0;
  /// Whether a running sum in fp32 may be longer than kLongestChain.
  bool long_chain = false;
};

/// The noise of one element. It allows for an accumulator that starts from the element's bias.
Noise noise_of(const LinePair& lines, const SampledElement& element, Profile profile, SumPrecision precision,
               UnknownOrder order);

}  // namespace ulpbench::explain
