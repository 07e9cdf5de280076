// fp64-fma: one block for each tile. It reads the operands where they lie, so it needs no Prepare.
#pragma once

#include "kernels/gemm/dmma/mainloop.cuh"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace dmma {

template <Type Result, class Shape>
__device__ void store_tile(const Sums<Shape>& sums, Output output, const Work& work) {
  output.type = Result;  // As a constant, it leaves the stores no branches.
  const ResultIndex first{work.output_matrix, work.row + sums.row_of(0), work.column + sums.column_of(0)};
  output.data += first.matrix * output.matrix_bytes + first.row * output.pitch_bytes +
                 std::int64_t{first.column} * size_of(Result);
#pragma unroll
  for (int i = 0; i < sums.kCount; ++i) {
    const ResultIndex place{0, sums.row_of(i) - sums.row_of(0), sums.column_of(i) - sums.column_of(0)};
    // The zeros that pad K turn a sum of -0 into +0. Adding one more does so at every K.
    const double sum = __dadd_rn(sums[i], 0.0);
    if (place.row < output.rows - first.row && place.column < output.columns - first.column) {
      store_result(output, place, sum);
    }
  }
}

template <class Shape, class HowA, class HowB = HowA>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kBlocksPerSm)
    dmma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  extern __shared__ __align__(128) double stages[];
  const Work work = scheduler(blockIdx.x);
  Sums<Shape> sums;
  sums.template multiply<HowA, HowB>(job.a, job.b, work, stages);
  if (job.output.type == Type::fp64) return store_tile<Type::fp64>(sums, job.output, work);
  if (job.output.type == Type::fp32) return store_tile<Type::fp32>(sums, job.output, work);
  if (job.output.type == Type::fp16) return store_tile<Type::fp16>(sums, job.output, work);
  store_tile<Type::bf16>(sums, job.output, work);
}

template <class Shape>
void launch(const Mainloop& job, Stream stream) {
  const Scheduler scheduler(job, {Shape::kTileM, Shape::kTileN});
  const Grid grid{scheduler.count(), Shape::kThreads, stream, Shape::kSharedBytes};
  auto kernel = dmma_gemm<Shape, Widening<double>>;
  if (job.stored != Type::fp64) {
    with_stored_type(job.stored,
                     [&]<class Stored>(std::type_identity<Stored>) { kernel = dmma_gemm<Shape, Widening<Stored>>; });
  } else if (is_aligned(job.a) && is_aligned(job.b) && job.a.k_major) {
    kernel = job.b.k_major ? dmma_gemm<Shape, Copying<true>> : dmma_gemm<Shape, Copying<true>, Copying<false>>;
  } else if (is_aligned(job.a) && is_aligned(job.b) && !job.b.k_major) {
    kernel = dmma_gemm<Shape, Copying<false>>;
  }
  grid.launch("launching the fp64 product", kernel, job, scheduler);
}

}  // namespace dmma

template <class Policy>
void run_dmma(const Mainloop& job, TileShape tile, Stream stream) {
  with_tile<Pipeline::dmma, Policy>(tile, [&]<int M, int N>() { dmma::launch<dmma::Config<M, N>>(job, stream); });
}

}  // namespace ulpbench::kernels
