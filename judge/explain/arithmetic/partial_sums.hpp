// Splits of K whose parts go through a 16-bit format, as libraries do by default for 16-bit results.
#pragma once

#include "judge/explain/arithmetic/replays.hpp"

namespace ulpbench::explain {

/// The lengths of the parts when libraries split K, the likeliest first.
std::vector<std::int64_t> part_lengths(std::int64_t k);

std::vector<Replay> partial_sum_replays(const Formula& formula, const Casts& casts, Format format);

}  // namespace ulpbench::explain
