// The tiles that each pipeline is compiled for. The plan chooses among them and the launchers instantiate them.
#pragma once

#include <array>
#include <span>
#include <stdexcept>

#include "kernels/gemm/method.hpp"
#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels {

inline constexpr std::array<TileShape, 2> kSquareTiles{{{128, 128}, {64, 64}}};

/// fp32-fma reads the operands of this tile with k outermost.
inline constexpr TileShape kPackedTile{128, 256};

inline constexpr std::array<TileShape, 2> kDmmaTiles{{{128, 64}, {64, 64}}};

// Every tile costs seconds to compile, so only the arithmetic of a model's layers, with both operands K-major, has
// many. Each list starts with its largest tile.
inline constexpr auto kWgmmaTiles = std::to_array<TileShape>({{128, 256}, {128, 128}, {64, 128}, {64, 64}});
inline constexpr auto kPromotedFp8Tiles =
    std::to_array<TileShape>({{128, 256}, {128, 160}, {128, 128}, {64, 128}, {64, 64}});
inline constexpr auto kUnpromotedTiles =
    std::to_array<TileShape>({{128, 256}, {128, 128}, {64, 128}, {64, 64}, {128, 192}});
// clang-format off
inline constexpr auto kLayerTiles = std::to_array<TileShape>({
    {128, 256}, {128, 232}, {128, 224}, {128, 208}, {128, 200}, {128, 192}, {128, 176}, {128, 160}, {128, 152},
    {128, 144}, {128, 128}, {128, 112}, {128, 96}, {128, 80}, {128, 64},
    {192, 192}, {192, 176}, {192, 160}, {192, 128}, {192, 96},
    {64, 128}, {64, 112}, {64, 96}, {64, 80}, {64, 64}, {64, 48}, {64, 32}, {64, 16}});
// clang-format on

/// For a 4-bit weight. Its rows run down the tile, and the tokens across. few_tokens/ has narrower ones.
inline constexpr auto kDecodingTiles = std::to_array<TileShape>({{128, 256}, {128, 128}});
inline constexpr auto kMmaDecodingTiles = std::to_array<TileShape>({{64, 64}, {64, 16}});
inline constexpr int kMmaDecodingBlocksPerSm = 4;

/// Larger tiles have no room for the sum so far of a split K that one block takes in turn.
constexpr bool can_take_parts_in_turn(TileShape tile) { return tile.m <= 128 && tile.n <= 232; }

/// fp16 or bf16, with an fp32 accumulator and no promotion.
constexpr bool is_plain_16_bit(Recipe recipe) {
  return size_of(recipe.element) == 2 && !recipe.promotes && !recipe.fp16_accumulator;
}

constexpr std::span<const TileShape> tiles_of(Pipeline pipeline, Recipe recipe, bool k_major = true) {
  if (pipeline == Pipeline::dmma) return kDmmaTiles;
  if (has_4_bit_weight(recipe))
    return pipeline == Pipeline::wgmma ? std::span<const TileShape>(kDecodingTiles) : kMmaDecodingTiles;
  if (pipeline != Pipeline::wgmma) return kSquareTiles;
  if (is_plain_16_bit(recipe) && k_major) return kLayerTiles;
  if (recipe.promotes && recipe.element == Element::e4m3) return kPromotedFp8Tiles;
  if (recipe.promotes || recipe.fp16_accumulator || recipe.element == Element::int8) return kWgmmaTiles;
  return kUnpromotedTiles;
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
