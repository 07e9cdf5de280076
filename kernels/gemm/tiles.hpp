// The tiles that each pipeline is compiled for. The plan chooses among them and the launchers instantiate them.
#pragma once

#include <array>
#include <span>
#include <stdexcept>

#include "kernels/gemm/method.hpp"
#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels {

inline constexpr std::array<TileShape, 2> kSquareTiles{{{128, 128}, {64, 64}}};

inline constexpr std::array<TileShape, 2> kDmmaTiles{{{128, 64}, {64, 64}}};

/// Each policy and layout has a prefix of this list. Every tile costs seconds to compile, so only the arithmetic of a
/// model's layers, with both operands K-major, has them all.
inline constexpr auto kWgmmaTiles = std::to_array<TileShape>({{128, 256},
                                                              {128, 128},
                                                              {64, 128},
                                                              {64, 64},
                                                              {128, 192},
                                                              {128, 64},
                                                              {128, 96},
                                                              {128, 160},
                                                              {128, 224},
                                                              {64, 96},
                                                              {128, 112},
                                                              {128, 144},
                                                              {128, 176}});

/// fp16 or bf16, with an fp32 accumulator and no promotion.
constexpr bool is_plain_16_bit(Recipe recipe) {
  return size_of(recipe.element) == 2 && !recipe.promotes && !recipe.fp16_accumulator;
}

constexpr std::span<const TileShape> tiles_of(Pipeline pipeline, Recipe recipe, bool k_major = true) {
  if (pipeline == Pipeline::dmma) return kDmmaTiles;
  if (pipeline != Pipeline::wgmma) return kSquareTiles;
  if (is_plain_16_bit(recipe) && k_major) return kWgmmaTiles;
  return std::span(kWgmmaTiles)
      .first(recipe.promotes || recipe.fp16_accumulator || recipe.element == Element::int8 ? 4 : 5);
}

/// Calls `launch.template operator()<M, N>()` for the planned tile.
template <Pipeline Kind, class Policy, bool KMajor = true, std::size_t Index = 0>
void with_tile(TileShape tile, auto launch) {
  if constexpr (Index == tiles_of(Kind, recipe_of(Policy::kMethod), KMajor).size()) {
    throw std::logic_error("no kernel was compiled for the planned tile");
  } else {
    constexpr TileShape kTile = tiles_of(Kind, recipe_of(Policy::kMethod), KMajor)[Index];
    if (tile != kTile) return with_tile<Kind, Policy, KMajor, Index + 1>(tile, launch);
    launch.template operator()<kTile.m, kTile.n>();
  }
}

}  // namespace ulpbench::kernels
