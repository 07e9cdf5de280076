// The largest values that survive the kernel, which a conversion or a narrow sum may make smaller than their types'.
#pragma once

#include "judge/audit/arithmetic/probe.hpp"

namespace ulpbench::audit {

/// Each is what the kernel returned for the largest value that it neither overflowed nor clipped. Whatever the probes
/// did not establish is empty.
struct Largest {
  /// For each operand, the largest single value that survives being multiplied by 1.
  std::array<std::optional<double>, 2> operands;
  /// The largest sum of two terms that survives. It is empty if the operands' limits come first.
  std::optional<double> result;
  /// The least of these that falls short of what the types hold.
  std::optional<double> narrower_than_types;
};

/// For float operands and a float result.
Largest read_largest(Probe& probe);

}  // namespace ulpbench::audit
