// The planes of a decomposed operand, and which of them meet in a product. The CPU and GPU replays share this.
#pragma once

#include "reference/numbers/format.hpp"

namespace ulpbench {

struct PlanePair {
  int a = 0;
  int b = 0;
};

/// Plane 0 is the converted value. Each later plane converts what the planes before it left over.
ULPBENCH_HOST_DEVICE constexpr int plane_count(Decomposition decomposition) {
  return decomposition == Decomposition::whole ? 1 : 2;
}

/// The products of planes that one product of operands costs. That of the two low planes is left out.
ULPBENCH_HOST_DEVICE constexpr int pass_count(Decomposition decomposition) {
  return 2 * plane_count(decomposition) - 1;
}

/// The planes that a pass multiplies. The small products come first: added to a large sum they would be cut off.
ULPBENCH_HOST_DEVICE constexpr PlanePair planes_of_pass(Decomposition decomposition, int pass) {
  return decomposition == Decomposition::whole ? PlanePair{} : PlanePair{pass == 0 ? 1 : 0, pass == 1 ? 1 : 0};
}

}  // namespace ulpbench
