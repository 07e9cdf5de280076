// The order in which a product goes through K: parts, chains within a part, and passes within a chain.
// The CPU and GPU replays share this.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "reference/gemm/decomposition.hpp"

namespace ulpbench {

struct Walk {
  std::int64_t k = 0;
  std::int64_t part_length = 1;
  std::int64_t chain_length = 1;
  Decomposition decomposition = Decomposition::whole;
};

/// Throws std::invalid_argument if a part would end inside a chain that has scales of its own.
inline Walk walk_of(const GemmArithmetic& arithmetic, std::int64_t k_per_split, std::int64_t k) {
  const std::int64_t whole = std::max<std::int64_t>(k, 1);
  const std::int64_t part = k_per_split > 0 ? std::min(k_per_split, whole) : whole;
  const std::int64_t chain = arithmetic.chain_length > 0 ? std::min<std::int64_t>(arithmetic.chain_length, part) : part;
  if (arithmetic.scales_chains() && part < whole && part % arithmetic.chain_length != 0) {
    throw std::invalid_argument("with block scaling, a part of K must be a multiple of " +
                                std::to_string(arithmetic.chain_length) + " long");
  }
  return {k, part, chain, arithmetic.decomposition};
}

/// The products of one chain that take one plane of A and one of B.
struct Pass {
  std::int64_t first = 0;
  std::int64_t end = 0;
  PlanePair planes;
};

/// A tile has three sums for each element. `add(pass)` adds products to the chain's; `end_chain` moves that into the
/// part's, and `end_part` moves that into the total. Even an empty K has one chain.
template <class Tile>
ULPBENCH_HOST_DEVICE void walk_through_k(const Walk& walk, Tile& tile) {
  for (std::int64_t part = 0; part == 0 || part < walk.k; part += walk.part_length) {
    const std::int64_t part_end = std::min(part + walk.part_length, walk.k);
    for (std::int64_t chain = part; chain == 0 || chain < part_end; chain += walk.chain_length) {
      const std::int64_t chain_end = std::min(chain + walk.chain_length, part_end);
      for (int pass = 0; pass < pass_count(walk.decomposition); ++pass) {
        tile.add(Pass{chain, chain_end, planes_of_pass(walk.decomposition, pass)});
      }
      tile.end_chain();
    }
    tile.end_part();
  }
}

}  // namespace ulpbench
