// The orders whose running sums can be longer than kLongestChain: a plain loop, a loop that runs backward, and the
// interleaved running sums of a vectorised loop or of a block of threads. Only their replay excuses their error.
#pragma once

#include "judge/explain/arithmetic/replays.hpp"

namespace ulpbench::explain {

/// In fp32, of the terms under these casts.
std::vector<Replay> running_sum_replays(const Formula& formula, const Casts& casts);

}  // namespace ulpbench::explain
