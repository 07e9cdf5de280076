// True fp32, on the CUDA cores.
//
// Every issue slot that is not an FFMA is lost, so the design is about having few others. In these square tiles
// cp.async moves single floats, which transposes on the way and accepts any layout and alignment.
#pragma once

#include "kernels/gemm/ffma/loader.cuh"
#include "kernels/gemm/ffma/packed.cuh"

namespace ulpbench::kernels {
namespace cuda_cores {

template <class Policy, int TileM, int TileN, bool BIsKMajor>
struct Config : WarpTiles<TileM, TileN> {
  using Tiles = WarpTiles<TileM, TileN>;
  static constexpr bool kBIsKMajor = BIsKMajor;
  static constexpr bool kFuses = Policy::kMethod == GemmMethod::fp32_fma;
  static constexpr bool kColumnByColumn = false;
  /// One block multiplies while the other waits at its barrier. Unfused products need the second block's registers.
  static constexpr int kBlocksPerSm = kFuses ? 2 : 1;

  static constexpr int kDepth = 16;  // Of K, in one stage.
  static constexpr int kStageFloats = kDepth * Tiles::kLineFloats;
  static constexpr int kStages = 3;
  static constexpr int kSharedBytes =
      std::max(kStages * kStageFloats, Tiles::kThreads* Tiles::kBlockPitch) * sizeof(float);
};

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kBlocksPerSm)
    ffma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  extern __shared__ __align__(128) float stages[];
  const Work work = scheduler(blockIdx.x);
  const ThreadPlace<Shape> place;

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
  fragments[0].load(stages, place);
  int stage = 0;
#pragma unroll 1
  for (int k = work.k_begin; k < work.k_end; k += Shape::kDepth) {
    const float* lines = stages + stage * Shape::kStageFloats;
#pragma unroll
    for (int line = 1; line < Shape::kDepth - 1; line += 2) {
      fragments[1].load(lines + line * Shape::kLineFloats, place);
      fragments[0].multiply_into(sums);
      fragments[0].load(lines + (line + 1) * Shape::kLineFloats, place);
      fragments[1].multiply_into(sums);
    }
    fragments[1].load(lines + (Shape::kDepth - 1) * Shape::kLineFloats, place);
    fragments[0].multiply_into(sums);
    ptx::wait_for_copies<Shape::kStages - 2>();
    __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
    stage = stage + 1 == Shape::kStages ? 0 : stage + 1;
    fragments[0].load(stages + stage * Shape::kStageFloats, place);
    fill(lines);
    fragments[1].multiply_into(sums);
  }

  ptx::wait_for_copies<0>();
  __syncthreads();
  store_sums<Shape>(sums, job.output, work, place, stages);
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
  if constexpr (Policy::kMethod == GemmMethod::fp32_fma) {
    if (tile == kPackedTile) return cuda_cores::launch_packed(job, stream);
  }
  with_tile<Pipeline::cuda_cores, Policy>(tile, [&]<int M, int N>() {
    if (job.b.k_major) {
      cuda_cores::launch<cuda_cores::Config<Policy, M, N, true>>(job, stream);
    } else {
      cuda_cores::launch<cuda_cores::Config<Policy, M, N, false>>(job, stream);
    }
  });
}

}  // namespace ulpbench::kernels
