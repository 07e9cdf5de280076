// Chooses the trials with random values: their scales, and how many terms each element has.
#pragma once

#include "judge/audit/faults/examiner.hpp"

namespace ulpbench::audit {

/// Whether the types hold other values than 0 and 1.
bool has_values(const Caller& caller);

/// Ordinary values, both ends of the range in each operand and in the result, and each operand all zeros.
std::vector<Trial> trials_at_every_scale(Examiner& examiner, const Setting& setting);

/// As many terms in each element as can be judged.
Trial longest_sum_at(Examiner& examiner, const Setting& setting);

Trial draw_values(Examiner& examiner, const Setting& setting);

}  // namespace ulpbench::audit
