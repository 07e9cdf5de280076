// States settings in the terms of sizes/common.hpp, which finds what the failing ones have in common.
#pragma once

#include "judge/audit/calls/setting.hpp"

namespace ulpbench::audit {

/// Adds all that a condition can say of this operand's view, such as "A is transposed".
void add_view_traits(std::vector<std::string>& traits, std::string_view name, const Storage& storage);

/// Such as "only where K mod 64 is 8 and K >= 11528; 12 of 230 such calls failed". It holds for every failing call.
/// Empty if too few failed to tell.
std::string common_condition(const Form& form, std::span<const Setting> failing, std::span<const Setting> passing);

}  // namespace ulpbench::audit
