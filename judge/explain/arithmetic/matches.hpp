// Looks for an order of additions that gives a sample bit for bit.
#pragma once

#include "judge/explain/arithmetic/guesses.hpp"

namespace ulpbench::explain {

/// The fit of the best replay if that predicts better, else `unordered`. Its `matches` are the replays that agree.
Fit with_replays(const Evidence& evidence, const CastChoices& choices, Fit unordered, Effort effort);

}  // namespace ulpbench::explain
