// The ways in which a kernel may read or write the wrong places, each with its words. addressing_faults.cpp tests them.
#pragma once

#include <vector>

#include "judge/explain/formula/sample.hpp"

namespace ulpbench::explain {

/// Each wiring is first tried on this many elements, which decides how many strides are affordable.
inline constexpr std::int64_t kProbeElements = 12;
/// The bits that it takes to name one of a dozen layouts.
inline constexpr double kLayoutBits = 4;

/// One wrong way to address the arrays. It refers to the Observed that it was made for, which must outlive it.
struct WrongWiring {
  Wiring wiring;
  std::vector<Cause> causes;
  double parameter_bits = kLayoutBits;
};

/// Every transposition of the operands and the result, and then the wrong strides of each operand.
std::vector<WrongWiring> wrong_layouts(const Observed& observed);

/// Rows of the result that were stored `stride` apart. Where they overlap, the later or the earlier one stays.
WrongWiring row_stride(const Observed& observed, std::int64_t stride, bool later_stays);

}  // namespace ulpbench::explain
