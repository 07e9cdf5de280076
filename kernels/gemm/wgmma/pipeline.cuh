// The Hopper pipeline, which every tensor-core variant shares.
//
// A block stays on its SM and works through many tiles. Two producer threads fill the pipeline stages through TMA;
// one to three consumer warpgroups empty them with wgmma. The blocks of neighbouring tiles may form a cluster and
// multicast each k-tile to all, which takes load off L2. A cluster may also share out K.
//
// With programmatic dependent launch, the kernel sets itself up while the one before it is still ending.
#pragma once

#include "kernels/gemm/wgmma/arguments.cuh"
#include "kernels/gemm/wgmma/consumer.cuh"
#include "kernels/gemm/wgmma/producer.cuh"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace hopper {

__device__ inline void prefetch_maps(const Arguments& arguments) {
  ptx::prefetch(arguments.a);
  ptx::prefetch(arguments.b);
  if (arguments.tma_stores) ptx::prefetch(arguments.c);
}

/// One thread does this. It takes every stage that the pipeline could have, since a loop of constant length is faster.
template <class Shape>
__device__ void set_up_barriers(const Arguments& arguments, const PipelineState<Shape>& state) {
  constexpr bool kScalesBlocks = Shape::Policy::kScalesBlocks;
#pragma unroll
  for (int stage = 0; stage < Shape::kMostStagesOverBuffers; ++stage) {
    state.at(stage).full().initialise(1 + (kScalesBlocks ? 32 : 0));
    state.at(stage).empty().initialise(Shape::kConsumers * 4 * arguments.multicast_blocks);
  }
  ptx::publish_barriers();
}

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, 1) wgmma_gemm(const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) std::byte shared[];  // The swizzle repeats every 1024 bytes.
  // The shuffle tells the compiler that the value is the same in all lanes.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  const PipelineState<Shape> state(arguments, ptx::shared_address(shared));

  if (warp == 3 && ptx::elect_one()) set_up_barriers(arguments, state);
  if (warp == 2 && ptx::elect_one()) prefetch_maps(arguments);
  ptx::arrive_in_cluster();

  // Each role waits in its own branch, so that a producer finds its first tile while the barriers are being set up.
  if (warp >= 4) {
    if (Shape::kBIsKMajor && arguments.streams_weight && warp - 4 < kPrefetchingWarps) {
      prefetch_weight<Shape>(arguments, first_work<Shape>(arguments), warp - 4);
    }
    await_start();
    if constexpr (Shape::kMovesRegisters) ptx::grow_registers<Shape::kConsumerRegisters>();
    Consumer<Shape>(arguments, shared, warp - 4).run();
  } else {
    if constexpr (Shape::kMovesRegisters) ptx::shrink_registers<Shape::kProducerRegisters>();
    const Work first_tile = first_work<Shape>(arguments);
    await_start();
    if (warp == 0 && ptx::elect_one()) produce_a(arguments, state, first_tile);
    if (warp == 1 && ptx::elect_one()) produce_b(arguments, state, first_tile);
    if constexpr (Shape::Policy::kScalesBlocks) {
      if (warp == 2) produce_scales(arguments, state, first_tile);
    }
  }
}

template <class Shape>
void launch(const Mainloop& job, const GemmPlan& plan, Stream stream) {
  // This comes first: it also gives a new thread the context that the tensor maps need.
  check(cudaFuncSetAttribute(wgmma_gemm<Shape>, cudaFuncAttributeMaxDynamicSharedMemorySize, Shape::kSharedBytes),
        "reserving shared memory");
  const Arguments arguments = arguments_for<Shape>(job, plan);
  const unsigned blocks_in_cluster = cluster_size(plan);
  const unsigned down = arguments.grid_is_result ? arguments.scheduler.runs_in_column() : 1;
  const Grid grid{.blocks = {blocks_in_cluster, down, arguments.clusters / down},
                  .threads = Shape::kThreads,
                  .stream = stream,
                  .shared_bytes = static_cast<int>(shared_bytes_for<Shape>(arguments)),
                  .is_dependent_launch = true,
                  .blocks_in_cluster = cluster_size(plan)};
  grid.launch_reserved("launching the wgmma product", wgmma_gemm<Shape>, arguments);
}

template <class Policy, Layout TheLayout>
void launch_in_layout(const Mainloop& job, const GemmPlan& plan, Stream stream) {
  with_tile<Pipeline::wgmma, Policy, TheLayout == Layout::nt>(
      plan.tile, [&]<int M, int N>() { launch<Config<Policy, M, N, TheLayout>>(job, plan, stream); });
}

}  // namespace hopper

template <class Policy>
void run_wgmma(const Mainloop& job, const GemmPlan& plan, Stream stream) {
  if constexpr (size_of(Policy::kElement) == 2 && Policy::kDecomposition == Decomposition::whole && !Policy::kDecodes) {
    if (!job.a.k_major) return hopper::launch_in_layout<Policy, Layout::tn>(job, plan, stream);
    if (!job.b.k_major) return hopper::launch_in_layout<Policy, Layout::nn>(job, plan, stream);
  }
  hopper::launch_in_layout<Policy, Layout::nt>(job, plan, stream);
}

}  // namespace ulpbench::kernels
