// How the kernel for a 4-bit weight and few tokens shares out a tile, and lays out its shared memory.
#pragma once

#include <algorithm>

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/method.hpp"
#include "kernels/gemm/plan.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::few_tokens {

/// A band is 16 rows of the weight, which one warp decodes. A consumer warpgroup takes up to four bands, in one part
/// of K. Each part has a ring of stages.
struct BlockLayout {
  static constexpr int kBandRows = 16;
  /// The tile's width is a power of two between these.
  static constexpr int kFewestTokens = 8;
  static constexpr int kMostTokens = 64;
  static constexpr int kMostConsumers = 4;
  static constexpr int kMostStages = 6;  // In a ring.
  /// A stage holds so many k-tiles of the tokens, and then those of the codes, side by side in each row.
  static constexpr int kKTilesInStage = 2;
  static constexpr int kStageK = kKTilesInStage * kCodesInKTile;
  static constexpr int kRowBytes = kStageK / 2;
  /// A patch is a band's sums for eight tokens.
  static constexpr int kPatchBytes = kBandRows * 8 * sizeof(float);

  // Shared memory holds the barriers, the table for decoding, the stages, and the patches that this block adds.
  static constexpr int kTable = 1024;
  static constexpr int kFirstStage = kTable + codes::kPairTableBytes;
  static constexpr int kSharedBytes = 227 * 1024;

  /// The stages are few, since the first would wait for all that are asked for at the start.
  constexpr explicit BlockLayout(const GemmPlan& plan)
      : bands(plan.tile.m / kBandRows),
        consumers_in_part(ceil_div(bands, 4)),
        parts_in_block(plan.parts_in_block),
        blocks(cluster_size(plan)),
        stage_bytes(kKTilesInStage * plan.tile.n * kKTileBytes + plan.tile.m * kRowBytes),
        first_patch(kSharedBytes - ceil_div(bands, blocks) * (plan.tile.n / 8) * parts() * kPatchBytes),
        stages(std::min((first_patch - kFirstStage) / stage_bytes / parts_in_block,
                        2 + (kMostStages - 2) / parts_in_block)) {}

  constexpr int consumers() const { return consumers_in_part * parts_in_block; }
  /// Those that the cluster adds.
  constexpr int parts() const { return parts_in_block * blocks; }
  constexpr bool fits() const { return consumers() <= kMostConsumers && blocks <= kMaxBlocksInCluster && stages >= 2; }

  int bands;
  int consumers_in_part;
  int parts_in_block;
  int blocks;  ///< in the cluster
  int stage_bytes;
  int first_patch;
  int stages;  ///< in each ring
};

}  // namespace ulpbench::kernels::few_tokens
