// Tests suspected faults. One is named if the operands, changed as it says, give the result under some honest
// arithmetic, and if that saves more bits than the fault's parameters cost.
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
  /// Whether this kind of fault can be confined to a region, and whether some sampled elements do not have it.
  bool may_be_local = false;
  bool spares_some = false;
  /// Whether a replay, or sums in fp32 or better, explain all the remaining error, so that no other fault can fit
  /// better.
  bool is_final = false;
};

inline Explanation fault_of(std::vector<Cause> causes, std::vector<std::string> evidence = {},
                            std::vector<Cause> ties = {}) {
  return {
      .verdict = Verdict::fault, .causes = std::move(causes), .evidence = std::move(evidence), .ties = std::move(ties)};
}

struct FaultSearch {
  std::optional<Finding> named;
  /// Other faults that fit as well as the named one, or without one, as well as the honest arithmetic.
  std::vector<Cause> ties = {};
};

enum class Scope { everywhere, region };

FaultSearch find_faults(const ElementSample& sample, const Fit& honest, Scope scope);

}  // namespace ulpbench::explain
