// Finds the cause of a fault by calling the function again: on dense copies, and after filling the free memory.
#pragma once

#include <functional>

#include "judge/check/check.hpp"

namespace ulpbench::check {

/// Whether an output of a further call passes.
using IsRight = std::function<bool(const Output&)>;

/// Where a further call shows the cause, it replaces those that were read from the errors' pattern. No verdict changes.
void find_causes_by_reruns(Judgement& judgement, const Outputs& outputs, const Calls& calls, const IsRight& is_right);

}  // namespace ulpbench::check
