// The compile-time shape of a wgmma kernel: its threads, its registers and the layout of its shared memory.
#pragma once

#include <algorithm>

#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::hopper {

constexpr int kWarpgroup = 128;
/// What a block may have of an SM's shared memory.
constexpr int kWholeSharedBytes = 227 * 1024;

/// A short product gets so many stages. With more it would wait longer for its first k-tile.
constexpr int kFewStages = 6;
/// More than this gain nothing.
constexpr int kManyStages = 12;
/// Between the two, a block gets a stage for so many of its terms of K.
constexpr int kTermsPerStage = 256;

/// A warp stores its sums in chunks of this shape.
constexpr int kChunkRows = 16;
constexpr int kChunkColumns = 32;
constexpr int kChunkSums = kChunkRows * kChunkColumns / 32;  // In each lane.
constexpr int kChunkBytes = kChunkRows * kChunkColumns * sizeof(float);

template <class ThePolicy, int TileM, int TileN, Layout TheLayout>
struct Config {
  using Policy = ThePolicy;
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr bool kAIsKMajor = TheLayout != Layout::tn;
  static constexpr bool kBIsKMajor = TheLayout == Layout::nt;

  /// Each consumer warpgroup owns 64 rows of the tile.
  static constexpr int kConsumers = TileM / 64;
  static constexpr int kThreads = (kConsumers + 1) * kWarpgroup;
  static constexpr int kSums = TileN / 2;  // In each consumer thread.
  /// Two consumers need the registers that the producers do not.
  static constexpr bool kMovesRegisters = kConsumers == 2;
  static constexpr int kProducerRegisters = TileN < 224 || Policy::kScalesBlocks ? 40 : 24;
  static constexpr int kConsumerRegisters = kProducerRegisters == 40 ? 232 : 240;

  /// Promotion needs accumulators beside the totals. The widest tile has room for half of them at a time.
  static constexpr int kPartialN = std::min(TileN, 128);
  static constexpr bool kAInRegisters = Policy::kElement == Element::tf32_away;
  static constexpr bool kPingPongs = kConsumers == 2 && Policy::kDecomposition == Decomposition::high_low;
  static constexpr bool kCanKeepParts = is_plain_16_bit(recipe_of(Policy::kMethod));
  /// A warp's buffers in shared memory, one chunk each.
  static constexpr int kBuffers = TileN <= 64 ? 2 : 4 / kConsumers;
  static constexpr int kBufferBytes = Policy::kIsModular ? 0 : kConsumers * 4 * kBuffers * kChunkBytes;
  /// How many chunks of a finished tile wait in spare registers, to be stored while the next tile is multiplied.
  static constexpr int kSpareChunks = Policy::kScalesBlocks ? 0
                                      : Policy::kPromotes   ? 256 / TileN
                                      : kAInRegisters       ? 4
                                                            : 6;
  static constexpr int kChunks = ceil_div(TileN, kChunkColumns);
  /// A block that takes the parts of K in turn keeps their sum so far in the spare registers, and what does not fit
  /// there in the buffers.
  static constexpr bool kKeepsInRegisters = kCanKeepParts && kChunks <= kSpareChunks;
  static constexpr int kHeldChunks = kKeepsInRegisters ? kChunks : std::clamp(kChunks - kBuffers, 0, kSpareChunks);

  // Shared memory holds each stage's header, the writers' buffers, and then the stages.
  static constexpr int kABytes = TileM * kKTileBytes;  // Of one plane.
  static constexpr int kBBytes = TileN * kKTileBytes;
  static constexpr int kStageBytes = Policy::kPlanes * (kABytes + kBBytes);
  /// Beside its operands a stage has two barriers and, with block scales, one for each row and up to two for B.
  static constexpr int kHeaderBytes = 16 + (Policy::kScalesBlocks ? (TileM + 4) * sizeof(float) : 0);
  static constexpr int kFirstBuffer = round_up(kWholeSharedBytes / kStageBytes * kHeaderBytes, 1024);
  static constexpr int kFirstStage = kFirstBuffer + kBufferBytes;
  static constexpr int kMostStages = (kWholeSharedBytes - kFirstStage) / kStageBytes;
  /// A block that has only one tile needs no buffers until its stages are empty, so the stages may cover them.
  /// Small tiles wait for memory, and gain from each further stage.
  static constexpr int kMostStagesOverBuffers =
      kCanKeepParts ? (kWholeSharedBytes - kFirstBuffer) / kStageBytes : kMostStages;
  /// Where the stages start, and their number, are then known when the kernel is compiled.
  static constexpr bool kHasFixedStages = kMostStages <= kFewStages && kMostStagesOverBuffers == kMostStages;
  static_assert(kMostStages >= 2, "the pipeline needs one stage to fill while another is multiplied");
};

/// An operand that is not K-major lies in strips of 64 lines by one k-tile of K.
constexpr int kStripLines = 64;
constexpr int kStripBytes = kStripLines * kKTileBytes;

}  // namespace ulpbench::kernels::hopper
