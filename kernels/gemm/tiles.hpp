// The tiles that each pipeline is compiled for. The plan chooses among them and the launchers instantiate them.
#pragma once

#include <array>
#include <span>
#include <stdexcept>

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels {

inline constexpr std::array<TileShape, 4> kWgmmaTiles{{{128, 256}, {128, 128}, {64, 128}, {64, 64}}};
inline constexpr std::array<TileShape, 2> kSquareTiles{{{128, 128}, {64, 64}}};

constexpr std::span<const TileShape> tiles_of(Pipeline pipeline) {
  if (pipeline == Pipeline::wgmma) return kWgmmaTiles;
  return kSquareTiles;
}

/// Calls `launch.template operator()<M, N>()` for the planned tile.
template <Pipeline Kind, std::size_t Index = 0>
void with_tile(TileShape tile, auto launch) {
  if constexpr (Index == tiles_of(Kind).size()) {
    throw std::logic_error("no kernel was compiled for the planned tile");
  } else {
    constexpr TileShape kTile = tiles_of(Kind)[Index];
    if (tile != kTile) return with_tile<Kind, Index + 1>(tile, launch);
    launch.template operator()<kTile.m, kTile.n>();
  }
}

}  // namespace ulpbench::kernels
