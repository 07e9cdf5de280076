// The Ampere pipeline: cp.async fills a ring of stages, and each warp multiplies its part of the tile with
// mma.sync. It has no branch on the architecture and fits the 99 KiB of shared memory that sm_86 and sm_89 have,
// so a Hopper card runs the very same code.
//
// Fragments are loaded one step ahead of their use, across the barrier too. A stage is therefore free one step
// early, and even a ring of two hides a whole slice of latency.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/mma/loader.cuh"
#include "kernels/gemm/ptx/mma.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels {
namespace ampere {

constexpr int kSteps = kSliceBytes / 32;  // One mma.sync takes 32 bytes of K.

template <class ThePolicy, int TileM, int TileN, int WarpsM = 2, int WarpsN = TileN >= 128 ? 4 : 2>
struct Config {
  using Policy = ThePolicy;
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr int kWarpsM = WarpsM;
  static constexpr int kWarpM = TileM / WarpsM;
  static constexpr int kWarpN = TileN / WarpsN;
  static constexpr int kThreads = WarpsM * WarpsN * 32;
  /// A stage holds one plane of each operand. Split operands take three stages for each slice.
  static constexpr int kStageBytes = (TileM + TileN) * kSliceBytes;
  static constexpr int kStages = std::min(99 * 1024 / kStageBytes, 4);
  static constexpr int kSharedBytes = kStages * kStageBytes;
};

/// A warp's operands for one step.
template <class Shape>
struct Fragments {
  static constexpr int kBlocksM = Shape::kWarpM / 16;
  static constexpr int kBlocksN = Shape::kWarpN / 8;
  using Sums = Accumulators<typename Shape::Policy, 4>[kBlocksM][kBlocksN];

  std::uint32_t a[kBlocksM][4];
  std::uint32_t b[kBlocksN / 2][4];

  __device__ void load(ptx::SharedAddress stage, int step, int row, int column) {
    const int lane = threadIdx.x % 32;
    const ptx::SharedAddress a_start = stage + ptx::swizzled(lane % 16, step * 2 + lane / 16) + row * kSliceBytes;
    const ptx::SharedAddress b_start = stage + ptx::swizzled(lane % 8 + lane / 16 * 8, step * 2 + lane / 8 % 2) +
                                       (Shape::kTileM + column) * kSliceBytes;
#pragma unroll
    for (int i = 0; i < kBlocksM; ++i) ptx::load_matrices(a[i], a_start + i * 16 * kSliceBytes);
#pragma unroll
    for (int j = 0; j < kBlocksN / 2; ++j) ptx::load_matrices(b[j], b_start + j * 16 * kSliceBytes);
  }

  __device__ void multiply_into(Sums& sums) const {
#pragma unroll
    for (int j = 0; j < kBlocksN; ++j) {
#pragma unroll
      for (int n = 0; n < kBlocksM; ++n) {
        const int i = j % 2 == 0 ? n : kBlocksM - 1 - n;  // To and fro: neighbours always share an operand.
        ptx::mma<Shape::Policy::kElement>(sums[i][j], a[i], &b[j / 2][j % 2 * 2]);
      }
    }
  }
};

/// Adds a finished chain to the totals, and starts the next from zero.
template <int BlocksM, int BlocksN>
__device__ void promote(float (&chain)[BlocksM][BlocksN][4], float (&totals)[BlocksM][BlocksN][4]) {
#pragma unroll
  for (int n = 0; n < BlocksM * BlocksN * 4; ++n) {
    float& part = chain[n / 4 / BlocksN][n / 4 % BlocksN][n % 4];
    float& total = totals[n / 4 / BlocksN][n / 4 % BlocksN][n % 4];
    total = __fadd_rn(total, part);
    part = 0.0f;
  }
}

template <class Shape>
__device__ void store_sums(const typename Fragments<Shape>::Sums& sums, const Output& output, Place corner,
                           float* shared) {
  constexpr int kPitch = Shape::kWarpN + 8;
  float* block = shared + threadIdx.x / 32 * 16 * kPitch;
#pragma unroll
  for (int i = 0; i < Fragments<Shape>::kBlocksM; ++i, corner.row += 16) {
    float band[Shape::kWarpN / 2];
#pragma unroll
    for (int n = 0; n < Shape::kWarpN / 2; ++n) band[n] = sum_at(sums[i][n / 4], n % 4);
    spread_fragments<Shape::kWarpN, kPitch>(band, block);
    store_block<16, Shape::kWarpN, kPitch>(output, corner, block);
  }
}

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, 1)
    mma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  using Policy = Shape::Policy;
  extern __shared__ __align__(128) float ring[];
  const Work work = scheduler[blockIdx.x];
  const int row = threadIdx.x / 32 % Shape::kWarpsM * Shape::kWarpM;
  const int column = threadIdx.x / 32 / Shape::kWarpsM * Shape::kWarpN;

  const std::int64_t first_byte = std::int64_t{work.k_begin} * size_of(Policy::kElement);
  const std::int64_t end_byte = std::int64_t{work.k_end} * size_of(Policy::kElement);
  const int matrix = work.batch * Policy::kPlanes;
  const SliceLoader<Shape::kTileM, Shape::kThreads> a(job.a, matrix, work.row, first_byte, end_byte);
  const SliceLoader<Shape::kTileN, Shape::kThreads> b(job.b, matrix, work.column, first_byte, end_byte);
  const auto stage_of = [&](unsigned turn) {
    return ptx::shared_address(ring) + turn % Shape::kStages * Shape::kStageBytes;
  };
  // Turns past the end copy zeros, which nobody multiplies. That keeps the loop free of branches.
  const auto fill = [&](unsigned turn) {
    const int slice = turn / Policy::kProducts;
    const int product = turn % Policy::kProducts;
    a.load(stage_of(turn), slice, Policy::plane_of_a(product));
    b.load(stage_of(turn) + Shape::kTileM * kSliceBytes, slice, Policy::plane_of_b(product));
    ptx::commit_copies();
  };

  for (int turn = 0; turn < Shape::kStages; ++turn) fill(turn);
  ptx::wait_for_copies<Shape::kStages - 1>();
  __syncthreads();

  typename Fragments<Shape>::Sums sums{};
  [[maybe_unused]] typename Fragments<Shape>::Sums totals{};
  Fragments<Shape> fragments[2];
  fragments[0].load(stage_of(0), 0, row, column);
  const unsigned turns = ceil_div(work.k_end - work.k_begin, Policy::kSliceK) * Policy::kProducts;
#pragma unroll 1
  for (unsigned turn = 0; turn < turns; ++turn) {
#pragma unroll
    for (int step = 0; step < kSteps - 1; ++step) {
      fragments[(step + 1) % 2].load(stage_of(turn), step + 1, row, column);
      fragments[step % 2].multiply_into(sums);
    }
    ptx::wait_for_copies<Shape::kStages - 2>();
    __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
    fragments[0].load(stage_of(turn + 1), 0, row, column);
    fill(turn + Shape::kStages);
    fragments[1].multiply_into(sums);
    if constexpr (Policy::kPromotes) {
      if (turn % Policy::kProducts == Policy::kProducts - 1) promote(sums, totals);
    }
  }

  ptx::wait_for_copies<0>();
  __syncthreads();
  store_sums<Shape>(Policy::kPromotes ? totals : sums, job.output,
                    {work.output_matrix, work.row + row, work.column + column}, ring);
}

template <class Shape>
void launch(const Mainloop& job, Stream stream) {
  const Scheduler scheduler(job, {Shape::kTileM, Shape::kTileN});
  check(cudaFuncSetAttribute(mma_gemm<Shape>, cudaFuncAttributeMaxDynamicSharedMemorySize, Shape::kSharedBytes),
        "reserving shared memory");
  mma_gemm<Shape><<<scheduler.count(), Shape::kThreads, Shape::kSharedBytes, stream>>>(job, scheduler);
  check(cudaGetLastError(), "launching the mma.sync product");
}

}  // namespace ampere

template <class Policy>
void run_mma(const Mainloop& job, TileShape tile, Stream stream) {
  with_tile<Pipeline::mma, Policy>(tile,
                                   [&]<int M, int N>() { ampere::launch<ampere::Config<Policy, M, N>>(job, stream); });
}

}  // namespace ulpbench::kernels
