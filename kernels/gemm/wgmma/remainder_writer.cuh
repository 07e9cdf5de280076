// Stores the remainders of a consumer warp's 16 rows of each tile, in a product by residues. They take a quarter of the
// sums' registers, so the whole tile can wait there and trickle out during the next one.
#pragma once

#include <climits>

#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/wgmma/pipeline_state.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class RemainderWriter {
 public:
  __device__ RemainderWriter(const Arguments& arguments, std::byte* /*buffers*/) : arguments_(arguments) {}

  /// Takes a finished tile. The accumulators are free again when this returns.
  __device__ void take(const std::int32_t* sums, ResultIndex corner) {
    const residues::Modulus modulus = residues::modulus_of_matrix(arguments_.moduli, corner.matrix);
    corner_ = corner;
#pragma unroll
    for (int i = 0; i < kBlocks; ++i) held_[i] = residues::remainders_of(sums + i * kChunkSums, modulus);
  }

  /// Calls `multiply` for each k-tile of the next tile, and stores the held blocks at even intervals between them.
  __device__ void drain_during(int k_tiles, auto multiply) {
    interleave<kBlocks>(k_tiles, multiply, [&](int i) {
      const ResultIndex place{corner_.matrix, corner_.row, corner_.column + i * residues::kBlockColumns};
      residues::store_remainders(arguments_.output, place, held_[i]);
    });
  }

  __device__ void finish() {
    drain_during(0, [](int) {});
  }

 private:
  static_assert(kChunkRows == residues::kBlockRows && kChunkColumns == residues::kBlockColumns);
  static constexpr int kBlocks = Shape::kTileN / residues::kBlockColumns;

  const Arguments& arguments_;
  ResultIndex corner_{.row = INT_MAX};  // Past the edge, until there is a tile.
  uint4 held_[kBlocks] = {};
};

}  // namespace ulpbench::kernels::hopper
