// The Ampere pipeline for a 4-bit weight and few tokens. The weight is mma.sync's left operand, so that each warp
// decodes 16 rows of its own, once, and multiplies them with all of the tile's tokens.
#pragma once

#include "kernels/gemm/codes/fragments.cuh"
#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/mma/loader.cuh"
#include "kernels/gemm/ptx/mma.cuh"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels::ampere {

template <class ThePolicy, int Rows, int Tokens>
struct Decoding {
  using Policy = ThePolicy;
  static constexpr int kTokens = Tokens;
  static constexpr int kThreads = Rows / 16 * 32;
  /// A stage holds a k-tile of the tokens, and then one of the codes, of which each thread copies 16 bytes.
  static constexpr int kFirstCode = Tokens * kKTileBytes;
  static constexpr int kStageBytes = kFirstCode + kThreads * 16;
  static constexpr int kStages = 32 * 1024 / kStageBytes;
};

/// `job` has the weight as A, and its output is the transpose.
template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, kMmaDecodingBlocksPerSm)
    decoding_mma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  constexpr Element kElement = Shape::Policy::kElement;
  __shared__ __align__(128) std::byte stages[Shape::kStages][Shape::kStageBytes];
  const Work work = scheduler(blockIdx.x);
  const int lane = threadIdx.x % 32;
  const int warp_row = threadIdx.x / 32 * 16;
  const unsigned k_tiles = ceil_div(work.k_end - work.k_begin, kCodesInKTile);

  const TileLoader<Shape, Shape::kTokens> tokens(job.b, work, work.column);
  const std::byte* own_codes = job.a.data + work.batch * job.a.matrix_bytes + work.k_begin / 2 + threadIdx.x % 2 * 16 +
                               min(work.row + static_cast<int>(threadIdx.x) / 2, job.a.rows - 1) * job.a.pitch_bytes;
  const auto stage_of = [&](unsigned k_tile) { return ptx::shared_address(stages[k_tile % Shape::kStages]); };
  const auto fill = [&](unsigned k_tile) {
    tokens.template load<true>(stage_of(k_tile), k_tile, 0);
    ptx::copy_16_async(stage_of(k_tile) + Shape::kFirstCode + threadIdx.x * 16,
                       own_codes + k_tile * codes::kCodeBytesInKTile, k_tile < k_tiles);
    ptx::commit_copies();
  };
#pragma unroll 1
  for (int i = 0; i < Shape::kStages - 1; ++i) fill(i);

  float sums[Shape::kTokens / 8][4] = {};
  const int own_row = Shape::kFirstCode + (warp_row + lane / 4) * codes::kCodeBytesInKTile;
  const auto multiply = [&](auto weight) {
#pragma unroll 1
    for (unsigned k_tile = 0; k_tile < k_tiles; ++k_tile) {
      ptx::wait_for_copies<Shape::kStages - 2>();
      __syncthreads();  // This stage has landed, and everyone has read the one before.
      fill(k_tile + Shape::kStages - 1);
      codes::KTileFragments rows;
      weight.template decode_next<codes::kCodeBytesInKTile>(stage_of(k_tile) + own_row, k_tile, rows);
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
#pragma unroll
        for (int j = 0; j < Shape::kTokens / 8; j += 2) {
          std::uint32_t bands[4];
          ptx::load_matrices(
              bands, stage_of(k_tile) + ptx::swizzled(j * 8 + lane % 8 + lane / 16 * 8, step * 2 + lane / 8 % 2));
          ptx::mma<kElement>(sums[j], rows[step], bands);
          ptx::mma<kElement>(sums[j + 1], rows[step], bands + 2);
        }
      }
    }
  };
  codes::with_weight_rows<kElement>(job.code_scales, work.batch, work.row + warp_row, job.a.rows, work.k_begin,
                                    multiply);
  ptx::wait_for_copies<0>();

#pragma unroll
  for (int i = 0; i < Shape::kTokens / 2; ++i) {
    const ResultIndex place{work.output_matrix, work.column + i / 4 * 8 + lane % 4 * 2 + i % 2,
                            work.row + warp_row + i % 4 / 2 * 8 + lane / 4};
    if (place.row < job.output.rows && place.column < job.output.columns)
      store_result(job.output, place, with_tensor_scale(job.output, sums[i / 4][i % 4]));
  }
}

template <class Policy, int Rows, int Tokens>
void launch_decoding(Mainloop job, Stream stream) {
  using Shape = Decoding<Policy, Rows, Tokens>;
  std::swap(job.a, job.b);
  const Scheduler scheduler(job, {Rows, Tokens});
  Grid{scheduler.count(), Shape::kThreads, stream}.launch("launching the mma.sync product", decoding_mma_gemm<Shape>,
                                                          job, scheduler);
}

}  // namespace ulpbench::kernels::ampere
