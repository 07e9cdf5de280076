// What to do about each cause.
#pragma once

#include <string>

#include "judge/explain/arithmetic/noise.hpp"

namespace ulpbench::explain {

inline constexpr std::size_t kMostCauses = 3;
inline constexpr std::string_view kShortenTheSum = "One running sum loses most. Sum pairwise, or in a wider type.";

/// The advice suits the operation, and names no flag that was given.
Cause cause_for(const Observed& observed, Tag tag, std::string detail);

/// The same for the cause that is this conversion, of an operand or of the result. If it truncates, the advice begins
/// with rounding to nearest.
Cause cause_for(const Observed& observed, Tag tag, std::string detail, Conversion conversion);

/// The cause of a result that has no finite true value to be compared with.
Cause nothing_compared(std::string detail);

/// Whether the tag is that of a fault, and not of honest arithmetic.
bool is_fault(const Cause& cause);

/// How to tell a fault from the rounding that it ties with.
std::string advice_on_ties(const Observed& observed);

/// How to settle a guess at a coarse accumulator.
std::string advice_on_guess(const Observed& observed, SumPrecision accumulator);

}  // namespace ulpbench::explain
