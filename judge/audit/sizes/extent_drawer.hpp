// Draws the extents at which kernels break: on, just under and just over the edges of tiles.
#pragma once

#include <algorithm>

#include "judge/audit/calls/random.hpp"

namespace ulpbench::audit {

/// Libraries keep their fastest kernels for extents that fill whole 16-byte loads. So in half of the shapes the extents
/// are multiples of this.
inline constexpr std::int64_t kAlignment = 8;

class ExtentDrawer {
 public:
  ExtentDrawer(Random& random, bool aligned) : random_(random), aligned_(aligned) {}

  /// On, just under or just over a multiple of a tile that is near `target`.
  std::int64_t near_edge(std::int64_t target, std::int64_t limit) {
    std::int64_t tile = random_.one_of({8, 16, 32, 64, 64, 64, 128, 128, 256});
    while (tile > kAlignment && tile > target) tile /= 2;
    const std::int64_t anywhere = random_.between(0, tile - 1);
    const std::int64_t over = aligned_ ? random_.one_of({0, 0, 8, 8, 8, 8, 16, 32, -8, anywhere / 8 * 8})
                                       : random_.one_of({0, -1, -1, 1, 1, 1, 2, 2, 3, 4, 8, anywhere, anywhere});
    std::int64_t extent = (target + tile / 2) / tile * tile + over;
    while (extent > limit && extent > tile) extent -= tile;
    return std::clamp<std::int64_t>(extent, 1, limit);
  }

  /// Up to about `most`, with small extents as likely as large ones.
  std::int64_t any_size(std::int64_t most, std::int64_t limit) {
    const std::int64_t target = random_.spread_between(1, std::min(most, limit));
    return target < kAlignment && !aligned_ ? target : near_edge(target, limit);
  }

  /// Up to about `most`, with every count of tiles equally likely.
  std::int64_t any_count(std::int64_t most, std::int64_t limit) {
    return near_edge(random_.between(1, std::min(most, limit)), limit);
  }

  std::int64_t thin(std::int64_t limit) {
    return std::min(limit, aligned_ ? random_.one_of({1, 1, 8, 8, 8, 8, 8, 16, 16, 32})
                                    : random_.one_of({1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 16, 17}));
  }

  std::int64_t long_one(std::int64_t limit) {
    constexpr std::int64_t kShortest = 256;
    if (random_.percent(50) || limit <= kShortest) return any_count(limit, limit);
    return near_edge(random_.spread_between(kShortest, limit), limit);
  }

 private:
  Random& random_;
  bool aligned_;
};

}  // namespace ulpbench::audit
