// One output, as the function and the reference gave it, and the two ways to judge it.
#pragma once

#include "judge/check/experiments.hpp"

namespace ulpbench::check {

/// Both have one shape, and are not empty.
OutputJudgement judge_floats(const Output& result, const Output& truth, Experiments& experiments);
/// For indices, counts, masks and quantised values.
OutputJudgement judge_integers(const Output& result, const Output& truth, Experiments& experiments);

}  // namespace ulpbench::check
