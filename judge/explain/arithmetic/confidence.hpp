// How far an honest arithmetic that fits can be trusted. A noisy enough accumulator fits anything, and on a few
// elements one of the many casts fits by chance. What counts is whether the data could have refuted the fit.
#pragma once

#include "judge/explain/arithmetic/fit.hpp"

namespace ulpbench::explain {

enum class Confidence {
  refuted,
  /// Only a coarse accumulator or a long running sum would excuse the error, which is too large to go without a replay.
  far_guess,
  /// It rests on a coarse accumulator, or on few elements, and nothing confirms it.
  guess,
  /// The error is that of fp32 or finer sums, under casts and roundings that are plain or that the data confirms.
  sound,
  /// A replay gives the bits.
  proved,
};

Confidence confidence_of(const ElementSample& sample, const Fit& fit);

/// Whether a guess leaves room for a fault that no search could have found: the error is well above the result's
/// rounding, and the elements are few or all err the same way.
bool could_hide_a_fault(const ElementSample& sample, const Fit& fit);

/// The bits that the fit saves against an exact sum rounded once, after paying for its own assumptions.
double support_bits(const ElementSample& sample, const Fit& fit);

/// The relative error that is left after the casts and the result's rounding. It is relative to the sums, or where
/// they cancel to the size that sums of such terms have.
double accumulator_error(const ElementSample& sample, const Fit& fit);

}  // namespace ulpbench::explain
