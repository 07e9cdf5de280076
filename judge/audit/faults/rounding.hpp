// Tells rounding from a fault, where a result is further off than the kernel has been so far.
#pragma once

#include "judge/audit/faults/examiner.hpp"

namespace ulpbench::audit {

/// Whether rounding might be the cause of some of the errors.
bool may_be_rounding(const Trial& trial, const Finding& finding);

/// Measures the noise at the trial's own setting, since a kernel may choose its arithmetic by the shape, and widens
/// the examiner's tolerance by it. Returns the finding as it is judged then.
Finding allow_for_rounding(Examiner& examiner, const Trial& trial, Finding finding);

}  // namespace ulpbench::audit
