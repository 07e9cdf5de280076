// Integers are never rounded, so a result is exact, wrapped, saturated or wrong.
#pragma once

#include <optional>

#include "judge/explain/formula/formula.hpp"

namespace ulpbench::explain {

/// For a result that `is_integral`. Nothing if it is wrong.
std::optional<Explanation> explain_integers(const Observed& observed);

}  // namespace ulpbench::explain
