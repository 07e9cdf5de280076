// The compile-time shape of a wgmma kernel: its threads, its registers and the layout of its shared memory.
#pragma once

#include <algorithm>

#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::hopper {

constexpr int kWarpgroup = 128;
constexpr int kSharedBytesOfSm = 228 * 1024;
constexpr int kReservedSharedBytes = 1024;  // Of each block.

/// A short product gets so many stages. With more it would wait longer for its first k-tile.
constexpr int kFewStages = 8;
/// More than this gain nothing.
constexpr int kManyStages = 12;
/// Between the two, a block gets a stage for so many of its terms of K.
constexpr int kTermsPerStage = 256;

/// A warp stores its results in boxes of 16 rows by 128 bytes: 32 columns in fp32, or 64 in 16 bits.
constexpr int kBoxRows = 16;
constexpr int kBoxBytes = kBoxRows * kKTileBytes;
constexpr int kBoxWords = kBoxBytes / 4 / 32;  // In each lane.

constexpr int box_columns(int element_bytes) { return element_bytes == 4 ? 32 : 64; }

/// The length of a box's rows in memory. With exchanged operands its 16 rows lie across them.
constexpr int box_row_bytes(int element_bytes, bool exchanged) {
  return exchanged ? kBoxRows * element_bytes : kKTileBytes;
}

template <class ThePolicy, int TileM, int TileN, Layout TheLayout>
struct Config {
  using Policy = ThePolicy;
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr bool kAIsKMajor = TheLayout != Layout::tn;
  static constexpr bool kBIsKMajor = TheLayout == Layout::nt;
  static constexpr bool kCanExchange = kBIsKMajor && is_plain_16_bit(recipe_of(Policy::kMethod));

  /// Each consumer warpgroup owns 64 rows of the tile.
  static constexpr int kConsumers = kTileM / 64;
  static constexpr int kThreads = (kConsumers + 1) * kWarpgroup;
  static constexpr int kSums = TileN / 2;  // In each consumer thread.
  /// Several consumers need the registers that the producers do not.
  static constexpr bool kMovesRegisters = kConsumers > 1;
  static constexpr int kProducerRegisters = kConsumers > 2 ? 32 : TileN < 224 || Policy::kScalesBlocks ? 40 : 24;
  static constexpr int kRegistersAtLaunch = (1 << 16) / kThreads / 8 * 8;
  static constexpr int kConsumerRegisters =
      (kRegistersAtLaunch * (kConsumers + 1) - kProducerRegisters) / kConsumers / 8 * 8;

  /// Promotion needs accumulators beside the totals. The widest tile has room for half of them at a time.
  static constexpr int kPartialN = TileN > 160 ? TileN / 2 : TileN;
  static constexpr bool kAInRegisters = Policy::kElement == Element::tf32_away || Policy::kDecodes;
  static constexpr bool kPingPongs = kConsumers == 2 && Policy::kDecomposition == Decomposition::high_low;
  /// A warp's buffers in shared memory, one box each.
  static constexpr int kBuffers = kConsumers > 2 ? 1 : TileN <= 64 ? 2 : 4 / kConsumers;
  static constexpr int kBufferBytes = Policy::kIsModular ? 0 : kConsumers * 4 * kBuffers * kBoxBytes;
  static constexpr int kFp32Boxes = ceil_div(kSums, kBoxWords);
  static constexpr int spare_boxes() {
    if (Policy::kScalesBlocks) return TileN > 160 ? 0 : 2;
    if (Policy::kPromotes) return 256 / TileN;
    if (kConsumers > 2) return 2;
    return kAInRegisters || Policy::kElement == Element::int8 ? 4 : 6;
  }
  /// How many boxes of a finished tile wait in spare registers, to be stored while the next tile is multiplied.
  static constexpr int kHeldBoxes = std::min(kFp32Boxes, spare_boxes());
  /// Those of the last tile leave all at once, through the stages.
  static constexpr int kHeldBytes = Policy::kIsModular ? 0 : kConsumers * 4 * kHeldBoxes * kBoxBytes;
  /// A block that takes the parts of K in turn keeps their sum so far in the spare registers, and what does not fit
  /// there in the buffers.
  static constexpr bool kCanKeepParts =
      is_plain_16_bit(recipe_of(Policy::kMethod)) && can_take_parts_in_turn({TileM, TileN});

  static constexpr int kSharedBytes = kSharedBytesOfSm - kReservedSharedBytes;
  // Shared memory holds each stage's header, the writers' buffers, and then the stages.
  static constexpr int kALineBytes = Policy::kDecodes ? kCodesInKTile / 2 : kKTileBytes;
  static constexpr int kABytes = kTileM * kALineBytes;  // Of one plane.
  static constexpr int kBBytes = TileN * kKTileBytes;
  static constexpr int kStageBytes = Policy::kPlanes * (kABytes + kBBytes);
  /// Beside its operands a stage has two barriers and, with block scales, one for each row and up to two for B.
  static constexpr int kHeaderBytes = 16 + (Policy::kScalesBlocks ? (kTileM + 4) * sizeof(float) : 0);
  static constexpr int kFirstBuffer = round_up(kSharedBytes / kStageBytes * kHeaderBytes, 1024);
  static constexpr int kFirstStage = kFirstBuffer + kBufferBytes;
  static constexpr int kMostStages = std::min((kSharedBytes - kFirstStage) / kStageBytes, kManyStages);
  /// A block that has only one tile needs no buffers until its stages are empty, so the stages may cover them.
  /// Small tiles wait for memory, and gain from each further stage.
  static constexpr int kMostStagesOverBuffers = is_plain_16_bit(recipe_of(Policy::kMethod))
                                                    ? std::min((kSharedBytes - kFirstBuffer) / kStageBytes, kManyStages)
                                                    : kMostStages;
  /// Where the stages start, and their number, are then known when the kernel is compiled.
  static constexpr bool kHasFixedStages = kMostStages <= kFewStages && kMostStagesOverBuffers == kMostStages;
  static_assert(kMostStages >= 2, "the pipeline needs one stage to fill while another is multiplied");
};

/// An operand that is not K-major lies in strips of 64 lines by one k-tile of K.
constexpr int kStripLines = 64;
constexpr int kStripBytes = kStripLines * kKTileBytes;

}  // namespace ulpbench::kernels::hopper
