// Measures a kernel's rounding noise: how far it is from linear. For x and a step d, f(x + d) - 2 f(x) + f(x - d) is
// zero unless something is rounded. A wrong factor, offset or term is linear, so it adds no noise, and cannot excuse
// itself.
#pragma once

#include "judge/audit/arithmetic/probe.hpp"
#include "judge/audit/calls/random.hpp"

namespace ulpbench::audit {

enum class Digits {
  all,  ///< all the bits that the operands' type has
  few,  ///< so few that bf16 holds every value, term and sum exactly
};

/// One measurement, in three calls, with each operand's values from 2^exponent to twice that. It returns the largest
/// second difference beyond the result's own rounding, divided by the number of terms and by the largest term. That is
/// about the unit roundoff of the narrowest step.
double measure_noise(Probe& probe, std::array<int, 2> exponents, Digits digits, Random& random);

/// The same measure of how the results of two equal calls differ, with few digits.
double measure_variation(Probe& probe, std::array<int, 2> exponents, Random& random);

/// How many measurements it takes at this shape to be sure that a kernel has no more noise than they showed.
int noise_rounds(const Form& form, const Extents& extents);

/// The most terms in an element of a measurement.
inline constexpr std::int64_t kNoiseTerms = 8;

/// The spacing of the type's numbers at this value.
double last_place(DType type, double value);

}  // namespace ulpbench::audit
