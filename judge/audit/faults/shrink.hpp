// Makes a failing setting small and plain.
#pragma once

#include "judge/audit/calls/domain.hpp"

namespace ulpbench::audit {

/// Calls `fails` on ever smaller settings. The last one for which it returned true is the smallest found.
void shrink(const Form& form, const Domain& domain, const Setting& setting,
            const std::function<bool(const Setting&)>& fails);

}  // namespace ulpbench::audit
