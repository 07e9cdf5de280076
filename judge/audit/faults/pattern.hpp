// The inputs of a trial. Most have one right answer: 0 and ±1, and so few nonzero terms in each element that every
// honest arithmetic is exact. Each value is a short formula of its indices, so that a few lines of any language rebuild
// it.
#pragma once

#include <optional>

#include "judge/audit/calls/random.hpp"
#include "judge/audit/calls/setting.hpp"

namespace ulpbench::audit {

/// The sign of term k of a line is the parity of x² mod kSignPrime, where x is the salt plus the line, k and the
/// operand, each times its weight below.
inline constexpr std::int64_t kSignPrime = 8191;
inline constexpr std::int64_t kSignPerLine = 131;
inline constexpr std::int64_t kSignPerPlace = 71;
inline constexpr std::int64_t kSignPerOperand = 4001;
/// The smallest block of K that is known to get a scale of its own.
inline constexpr std::int64_t kScaleBlock = 32;

/// Random magnitudes in place of 1. With y = x² mod kSignPrime as for a sign, but from `value_salt`, a value's exponent
/// is its operand's less y mod `binades`, and its fraction bits are the low bits of y · fraction_step.
struct Magnitudes {
  /// Each operand's largest values lie between 2^exponent and twice that. In a sum the second exponent is 0.
  std::array<int, 2> exponents = {0, 0};
  int binades = 1;
  bool operator==(const Magnitudes&) const = default;
};

/// How many bits the type holds below the leading bit of a value near 2^exponent.
int fraction_bits_at(DType type, int exponent);
/// An odd number that spreads the values of y over all of so many bits.
std::int64_t fraction_step(int bits);

/// The default, with `end` set, is all ones.
struct Pattern {
  /// Only the terms with `first` <= k < `end` are nonzero.
  std::int64_t first = 0;
  std::int64_t end = 0;
  /// Of those, only the terms with k mod stride == phase. The j-th of them goes only to the rows that equal j modulo
  /// classes[0], and the columns that equal j / classes[0] modulo classes[1]. So each element has few terms, and
  /// together the elements cover K.
  std::int64_t stride = 1;
  std::int64_t phase = 0;
  std::array<std::int64_t, 2> classes = {1, 1};
  /// But this many terms at the start and at the end of K go to every element, since most faults are there.
  std::int64_t head = 0;
  std::int64_t tail = 0;
  /// With a salt the signs vary. Without one all are positive.
  std::optional<std::int64_t> salt = {};
  /// Every third block of a line holds ±2, so that a kernel with scales must pick the right one.
  bool doubled = false;
  std::optional<Magnitudes> magnitudes = {};
  std::int64_t value_salt = 0;
  /// An operand that is all zeros.
  std::optional<int> blank = {};

  // These serve only to diagnose a fault.
  /// If set, only this one line of each operand is nonzero. Lines are counted through the batch.
  std::optional<std::array<std::int64_t, 2>> only_lines = {};
  /// An operand for which `first` and `end` do not hold.
  std::optional<int> unbounded = {};
};

struct Trial {
  Setting setting;
  Pattern pattern;
};

/// Ones at `first` <= k < `end`, in every line.
inline Pattern ones_between(std::int64_t first, std::int64_t end) { return {.first = first, .end = end}; }

/// A pattern with signs that covers as much of K as `most_terms` in each element allow.
Pattern covering_pattern(const Extents& extents, std::int64_t most_terms, Random& random);

/// An upper bound on the nonzero terms of any one element.
std::int64_t most_terms_in(const Trial& trial);

struct Inputs {
  std::vector<Array> operands;
  std::vector<double> answer;  ///< batch × M × N
};

Inputs inputs_of(const Form& form, DType type, const Trial& trial);

}  // namespace ulpbench::audit
