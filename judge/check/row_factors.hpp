// Where each row is right apart from a factor, this holds those factors against the arguments.
#pragma once

#include <string>

#include "judge/check/check.hpp"
#include "judge/check/errors.hpp"

namespace ulpbench::check {

/// It names an argument, or an epsilon, only if the factors follow it. `example` words one wrong element.
Cause row_factors(const Target& target, const Errors& errors, const Baseline& baseline, const std::string& example);

}  // namespace ulpbench::check
