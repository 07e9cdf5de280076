// What becomes of subnormals, infinities and NaN.
#pragma once

#include "judge/audit/arithmetic/precision.hpp"

namespace ulpbench::audit {

/// The result of a sum with one such term.
enum class Fate { kept, becomes_nan, becomes_finite };

struct Specials {
  std::optional<bool> flushes_operands;
  std::optional<bool> flushes_results;
  std::optional<Fate> infinity;
  std::optional<Fate> nan;

  std::optional<bool> flushes_subnormals() const {
    return flushes_results.value_or(false) ? flushes_results : flushes_operands;
  }
};

Specials read_specials(Probe& probe, const UsableExponents& exponents);

/// Whether a 1 in the same line as a 2 is still multiplied as 1, to well within what int8 with a scale keeps.
bool keeps_halves(Probe& probe);

}  // namespace ulpbench::audit
