// The order of our products: a level of parts for split-K, and within each a level of chains for promotion to fp32.
// Both are added forward, so this is a plain loop, which the CPU and GPU replays share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "reference/numbers/format.hpp"

namespace ulpbench {

struct KLoop {
  /// Throws std::invalid_argument if a part would end inside a chain that has scales of its own.
  KLoop(const GemmArithmetic& arithmetic, std::int64_t k_per_split, std::int64_t terms)
      : k(terms),
        part_length(std::max<std::int64_t>(k_per_split > 0 ? std::min(k_per_split, k) : k, 1)),
        chain_length(arithmetic.chain_length > 0 ? std::min<std::int64_t>(arithmetic.chain_length, part_length)
                                                 : part_length) {
    if (arithmetic.scales_chains() && part_length < k && part_length % arithmetic.chain_length != 0) {
      throw std::invalid_argument("with block scaling, a part of K must be a multiple of " +
                                  std::to_string(arithmetic.chain_length) + " long");
    }
  }

  /// `add_chain(first, end)` sums those terms from zero and adds that to the part's sum. `end_part()` moves the part's
  /// sum into the total. Even an empty K has one chain.
  template <class Tile>
  ULPBENCH_HOST_DEVICE void run(Tile& tile) const {
    for (std::int64_t part = 0; part == 0 || part < k; part += part_length) {
      const std::int64_t part_end = std::min(part + part_length, k);
      for (std::int64_t chain = part; chain == 0 || chain < part_end; chain += chain_length) {
        tile.add_chain(chain, std::min(chain + chain_length, part_end));
      }
      tile.end_part();
    }
  }

  std::int64_t k;
  std::int64_t part_length;
  std::int64_t chain_length;
};

}  // namespace ulpbench
