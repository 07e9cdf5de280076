// The error of a result with few elements is mostly luck: a whole sum may cancel to nearly zero, and its roundings may
// cancel too. So its errors are pooled over several draws of the operands, as if they were elements of one result.
#pragma once

#include <cstdint>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {

/// The relative error of n elements has a standard deviation of about 1/√n of itself.
inline constexpr double kPooledElements = 64;

/// It depends on neither the contenders nor the machine's speed, so two runs of a problem take equally many.
int draws_for(const Problem& problem, const Platform& platform);

/// Draw 0 has the problem's own seed. Seeds below 2^32 share no draw.
constexpr std::uint64_t seed_of_draw(std::uint64_t seed, int draw) {
  return seed + (static_cast<std::uint64_t>(draw) << 32);
}

}  // namespace ulpbench::bench
