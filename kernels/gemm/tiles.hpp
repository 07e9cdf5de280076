// The tiles that each pipeline is compiled for. The plan chooses among them and the launchers instantiate them.
#pragma once

#include <array>
#include <span>
#include <stdexcept>

#include "kernels/gemm/method.hpp"
#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels {

/// The last fills waves that its neighbours would leave half empty. It exists only for one chain of fp32 sums.
inline constexpr std::array<TileShape, 5> kWgmmaTiles{{{128, 256}, {128, 128}, {64, 128}, {64, 64}, {128, 192}}};
inline constexpr std::array<TileShape, 2> kSquareTiles{{{128, 128}, {64, 64}}};

constexpr std::span<const TileShape> tiles_of(Pipeline pipeline, Recipe recipe) {
  if (pipeline != Pipeline::wgmma) return kSquareTiles;
  return std::span(kWgmmaTiles).first(kWgmmaTiles.size() - (recipe.promotes || recipe.fp16_accumulator ? 1 : 0));
}

/// Calls `launch.template operator()<M, N>()` for the planned tile.
template <Pipeline Kind, class Policy, std::size_t Index = 0>
void with_tile(TileShape tile, auto launch) {
  if constexpr (Index == tiles_of(Kind, recipe_of(Policy::kMethod)).size()) {
    throw std::logic_error("no kernel was compiled for the planned tile");
  } else {
    constexpr TileShape kTile = tiles_of(Kind, recipe_of(Policy::kMethod))[Index];
    if (tile != kTile) return with_tile<Kind, Policy, Index + 1>(tile, launch);
    launch.template operator()<kTile.m, kTile.n>();
  }
}

}  // namespace ulpbench::kernels
