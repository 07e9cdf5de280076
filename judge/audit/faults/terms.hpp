// Finds the range of K whose terms a wrong element does not count exactly once.
#pragma once

#include "judge/audit/faults/diagnosis.hpp"

namespace ulpbench::audit {

/// For a trial that fails every time, at `element`. Returns nothing if no single term explains it.
std::optional<Diagnosis> diagnose_terms(Examiner& examiner, const Trial& trial, std::int64_t element);

}  // namespace ulpbench::audit
