// Says what the failing calls have in common that the passing ones lack.
#pragma once

#include "judge/audit/calls/setting.hpp"

namespace ulpbench::audit {

/// Such as "only where K mod 64 is 8 and K >= 11528; 12 of 230 such calls failed". It holds for every failing call.
/// Empty if too few failed to tell.
std::string common_condition(const Form& form, std::span<const Setting> failing, std::span<const Setting> passing);

}  // namespace ulpbench::audit
