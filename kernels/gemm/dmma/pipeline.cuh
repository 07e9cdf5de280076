// fp64-fma: one block for each tile. It reads the operands where they lie, so it needs no Prepare.
#pragma once

#include "kernels/gemm/dmma/mainloop.cuh"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace dmma {

template <class Shape, class Stored>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kBlocksPerSm)
    dmma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  extern __shared__ __align__(128) double stages[];
  const Work work = scheduler(blockIdx.x);
  Sums<Shape> sums;
  sums.template multiply<Stored>(job.a, job.b, work, stages, [](double value) { return value; });
#pragma unroll
  for (int i = 0; i < sums.kCount; ++i) {
    const Place place{work.output_matrix, work.row + sums.row_of(i), work.column + sums.column_of(i)};
    // The zeros that pad K turn a sum of -0 into +0. Adding one more does so at every K.
    if (place.row < job.output.rows && place.column < job.output.columns) {
      store_result(job.output, place, __dadd_rn(sums[i], 0.0));
    }
  }
}

template <class Shape>
void launch(const Mainloop& job, Stream stream) {
  const Scheduler scheduler(job, {Shape::kTileM, Shape::kTileN});
  const Grid grid{scheduler.count(), Shape::kThreads, stream, Shape::kSharedBytes};
  const auto launch_for = [&]<class Stored>(std::type_identity<Stored>) {
    grid.launch("launching the fp64 product", dmma_gemm<Shape, Stored>, job, scheduler);
  };
  job.stored == Type::fp64 ? launch_for(std::type_identity<double>{}) : with_stored_type(job.stored, launch_for);
}

}  // namespace dmma

template <class Policy>
void run_dmma(const Mainloop& job, TileShape tile, Stream stream) {
  with_tile<Pipeline::dmma, Policy>(tile, [&]<int M, int N>() {
    dmma::launch<std::conditional_t<M == 128, dmma::Config<M, N, 2, 4, 1>, dmma::Config<M, N, 2, 2, 2>>>(job, stream);
  });
}

}  // namespace ulpbench::kernels
