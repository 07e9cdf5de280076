// Tests suspected faults. One is named if honest arithmetic of any kind then predicts the result, and does so by more
// than the fault's fitted parameters could by chance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/explain/faults/suspicion.hpp"

namespace ulpbench::explain {

struct Finding {
  std::vector<Cause> causes;
  /// A sentence that says what assuming it did to the residual.
  std::string evidence;
  /// The bits that it saves against honest arithmetic, after paying for its parameters.
  double gain_bits = 0;
  /// Whether it is one that may hit only a region, and whether it leaves some elements as they should be.
  bool may_be_local = false;
  bool spares_some = false;
  /// Whether a replay or fine sums account for all that it leaves, so that no other can do better.
  bool is_final = false;
};

struct FaultSearch {
  std::optional<Finding> named;
  /// Other faults that fit as well as the named one, or without one, as well as the honest arithmetic.
  std::vector<Cause> ties = {};
};

enum class Reach { everywhere, region };

FaultSearch find_faults(const ElementSample& sample, const Fit& honest, Reach reach);

}  // namespace ulpbench::explain
