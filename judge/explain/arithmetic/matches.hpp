// Looks for an order of additions that gives a sample bit for bit.
#pragma once

#include "judge/explain/arithmetic/guesses.hpp"

namespace ulpbench::explain {

/// Prefers a replay to `unordered` if it predicts better, and keeps it as evidence if it says the same.
Fit with_replays(const Evidence& evidence, const CastChoices& choices, Fit unordered, Effort effort);

}  // namespace ulpbench::explain
