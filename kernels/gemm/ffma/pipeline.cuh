// True fp32, on the CUDA cores.
//
// Every issue slot that is not an FFMA is lost, so the design is about having few others. Tiles lie in shared
// memory with k outermost, and a thread reads a handful of 16-byte vectors for an outer product of up to 8x8.
// cp.async moves single floats, which transposes on the way and accepts any layout and alignment.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/ffma/lanes.cuh"
#include "kernels/gemm/ffma/loader.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace cuda_cores {

template <class ThePolicy, int TileM, int TileN, bool BIsKMajor>
struct Config {
  using Policy = ThePolicy;
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr bool kBIsKMajor = BIsKMajor;
  static constexpr int kWarpsM = 2;
  static constexpr int kWarpsN = 4;
  static constexpr int kWarpM = TileM / kWarpsM;
  static constexpr int kWarpN = TileN / kWarpsN;
  static constexpr int kThreads = kWarpsM * kWarpsN * 32;
  /// One block multiplies while the other waits at its barrier. Unfused products need the second block's registers.
  static constexpr int kBlocksPerSm = Policy::kMethod == GemmMethod::fp32_fma ? 2 : 1;
  static constexpr int kSumsM = kWarpM / kLanesM;  // In each thread.
  static constexpr int kSumsN = kWarpN / kLanesN;

  static constexpr int kDepth = 16;  // Of K, in one stage.
  /// A line holds one k of A, then of B. The padding spreads a transposing write over all banks.
  static constexpr int kLineFloats = TileM + TileN + 4;
  static constexpr int kStageFloats = kDepth * kLineFloats;
  static constexpr int kStages = 3;
  static constexpr int kBlockPitch = kWarpN + 4;  // Of the epilogue's blocks.
  static constexpr int kSharedBytes = std::max(kStages * kStageFloats, kThreads* kBlockPitch) * sizeof(float);
};

/// A thread's operands for one k.
template <class Shape>
struct Fragments {
  using Four = Packet<float, 4>;
  Four a[Shape::kSumsM / 4];
  Four b[Shape::kSumsN / 4];

  __device__ void load(const float* line, int row, int column) {
#pragma unroll
    for (int i = 0; i < Shape::kSumsM / 4; ++i) a[i] = reinterpret_cast<const Four*>(line + row)[i * kLanesM];
#pragma unroll
    for (int j = 0; j < Shape::kSumsN / 4; ++j) {
      b[j] = reinterpret_cast<const Four*>(line + Shape::kTileM + column)[j * kLanesN];
    }
  }

  __device__ void multiply_into(float (&sums)[Shape::kSumsM][Shape::kSumsN]) const {
#pragma unroll
    for (int i = 0; i < Shape::kSumsM; ++i) {
#pragma unroll
      for (int n = 0; n < Shape::kSumsN; ++n) {
        const int j = i % 2 == 0 ? n : Shape::kSumsN - 1 - n;  // To and fro: neighbours always share an operand.
        const float x = a[i / 4].values[i % 4];
        const float y = b[j / 4].values[j % 4];
        if constexpr (Shape::Policy::kMethod == GemmMethod::fp32_fma) {
          sums[i][j] = __fmaf_rn(x, y, sums[i][j]);
        } else {
          sums[i][j] = __fadd_rn(__fmul_rn(x, y), sums[i][j]);
        }
      }
    }
  }
};

template <class Shape>
__device__ void store_sums(const float (&sums)[Shape::kSumsM][Shape::kSumsN], const Output& output, ResultIndex corner,
                           int lane_row, int lane_column, float* shared) {
  constexpr int kRows = 4 * kLanesM;
  float* block = shared + threadIdx.x / 32 * kRows * Shape::kBlockPitch;
#pragma unroll
  for (int first = 0; first < Shape::kSumsM; first += 4, corner.row += kRows) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < Shape::kSumsN; ++j) {
        // Adding zero makes a zero sum +0, whether or not K was padded.
        block[(lane_row + i) * Shape::kBlockPitch + lane_column + j / 4 * 4 * kLanesN + j % 4] =
            __fadd_rn(sums[first + i][j], 0.0f);
      }
    }
    store_block<kRows, Shape::kWarpN, Shape::kBlockPitch>(output, corner, block);
  }
}

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kBlocksPerSm)
    ffma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  extern __shared__ __align__(128) float stages[];
  const Work work = scheduler(blockIdx.x);
  const int warp_row = threadIdx.x / 32 % Shape::kWarpsM * Shape::kWarpM;
  const int warp_column = threadIdx.x / 32 / Shape::kWarpsM * Shape::kWarpN;
  const int lane_row = lane_m() * 4;
  const int lane_column = lane_n() * 4;
  const int row = warp_row + lane_row;
  const int column = warp_column + lane_column;

  Loader<Shape, Shape::kTileM, true> a(job.a, work, work.row);
  Loader<Shape, Shape::kTileN, Shape::kBIsKMajor> b(job.b, work, work.column);
  const auto fill = [&](const float* stage) {
    a.load_next(ptx::shared_address(stage));
    b.load_next(ptx::shared_address(stage + Shape::kTileM));
    ptx::commit_copies();
  };
#pragma unroll 1
  for (int i = 0; i < Shape::kStages; ++i) fill(stages + i * Shape::kStageFloats);
  ptx::wait_for_copies<Shape::kStages - 1>();
  __syncthreads();

  float sums[Shape::kSumsM][Shape::kSumsN] = {};
  Fragments<Shape> fragments[2];
  fragments[0].load(stages, row, column);
  int stage = 0;
#pragma unroll 1
  for (int k = work.k_begin; k < work.k_end; k += Shape::kDepth) {
    const float* lines = stages + stage * Shape::kStageFloats;
#pragma unroll
    for (int line = 1; line < Shape::kDepth - 1; line += 2) {
      fragments[1].load(lines + line * Shape::kLineFloats, row, column);
      fragments[0].multiply_into(sums);
      fragments[0].load(lines + (line + 1) * Shape::kLineFloats, row, column);
      fragments[1].multiply_into(sums);
    }
    fragments[1].load(lines + (Shape::kDepth - 1) * Shape::kLineFloats, row, column);
    fragments[0].multiply_into(sums);
    ptx::wait_for_copies<Shape::kStages - 2>();
    __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
    stage = stage + 1 == Shape::kStages ? 0 : stage + 1;
    fragments[0].load(stages + stage * Shape::kStageFloats, row, column);
    fill(lines);
    fragments[1].multiply_into(sums);
  }

  ptx::wait_for_copies<0>();
  __syncthreads();
  store_sums<Shape>(sums, job.output, {work.output_matrix, work.row + warp_row, work.column + warp_column}, lane_row,
                    lane_column, stages);
}

template <class Shape>
void launch(const Mainloop& job, Stream stream) {
  const Scheduler scheduler(job, {Shape::kTileM, Shape::kTileN});
  const Grid grid{scheduler.count(), Shape::kThreads, stream, Shape::kSharedBytes};
  grid.launch("launching the fp32 product", ffma_gemm<Shape>, job, scheduler);
}

}  // namespace cuda_cores

template <class Policy>
void run_ffma(const Mainloop& job, TileShape tile, Stream stream) {
  with_tile<Pipeline::cuda_cores, Policy>(tile, [&]<int M, int N>() {
    if (job.b.k_major) {
      cuda_cores::launch<cuda_cores::Config<Policy, M, N, true>>(job, stream);
    } else {
      cuda_cores::launch<cuda_cores::Config<Policy, M, N, false>>(job, stream);
    }
  });
}

}  // namespace ulpbench::kernels
