// The Hopper kernel for a 4-bit weight and few tokens. A launch lasts a few microseconds, and decoding takes nearly
// as long as reading. So the tile's height moves in steps of 16, to use every SM, and a block has up to four consumers,
// to keep its schedulers busy. They may take different parts of K.
#pragma once

#include <stdexcept>
#include <tuple>

#include "kernels/gemm/codes/fragments.cuh"
#include "kernels/gemm/few_tokens/reduction.cuh"
#include "kernels/gemm/few_tokens/ring.cuh"
#include "kernels/gemm/ptx/wgmma.cuh"
#include "kernels/gemm/wgmma/tensor_map.hpp"
#include "kernels/gemm/wgmma/work.cuh"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace few_tokens {

using hopper::kWarpgroup;

/// Of each eight words of codes, so many go through the table. Shared memory and the arithmetic units then take about
/// equally long.
constexpr int kLookups = 6;

struct Arguments {
  CUtensorMap codes;
  CUtensorMap tokens;
  Output output;
  CodeScales scales;
  Scheduler scheduler;  ///< It hands a tile to each cluster.
  BlockLayout layout;
  int k_per_part;
  int loaded_bytes;  ///< of a stage; missing tokens are not loaded
};

/// The cluster's tile, with the k of one of this block's parts.
__device__ inline Work work_of(const Arguments& arguments, int part_in_block) {
  Work work = arguments.scheduler(ptx::cluster_in_grid());
  work.k_begin += (ptx::rank_in_cluster() * arguments.layout.parts_in_block + part_in_block) * arguments.k_per_part;
  work.k_end = work.k_begin + min(arguments.k_per_part, work.k_end - work.k_begin);
  return work;
}

template <int Tokens>
__device__ void produce(const Arguments& arguments, const Work& work, Ring ring) {
  constexpr int kTokenBytes = Tokens * kKTileBytes;
#pragma unroll 1
  for (int k = work.k_begin; k < work.k_end; k += BlockLayout::kStageK, ring.advance()) {
    ring.wait_until_empty();
    ring.full().arrive_and_expect(arguments.loaded_bytes);
    ptx::load_box<false, true>(ring.data() + BlockLayout::kKTilesInStage * kTokenBytes, arguments.codes,
                               {k >> 1, work.row, work.batch}, ring.full(), 0);
#pragma unroll
    for (int i = 0; i < BlockLayout::kKTilesInStage; ++i) {
      ptx::load_box<false, false>(ring.data() + i * kTokenBytes, arguments.tokens,
                                  {k + i * kCodesInKTile, work.column, work.batch}, ring.full(), 0);
    }
  }
}

/// What a consumer's warp takes.
struct Share {
  int part;  ///< among those of the block
  int band;
  bool has_band;  ///< Otherwise it only takes part in its warpgroup's wgmmas.

  /// A warpgroup's four warps have a scheduler each. The bands go round them, and on from one part to the next.
  __device__ Share(const BlockLayout& layout, int warp)
      : part(__shfl_sync(~0U, warp / (4 * layout.consumers_in_part), 0)),
        band((warp / 4 - part * layout.consumers_in_part) * 4 + ((warp - part * layout.bands) & 3)),
        has_band(band < layout.bands) {}
};

/// A k-tile is decoded while the one before it is multiplied.
template <Element To, int Tokens>
__device__ void multiply(auto weight, codes::PairTable<To> table, Share share, int stages, Ring ring,
                         float (&sums)[Tokens / 2]) {
  constexpr int kKTiles = BlockLayout::kKTilesInStage;
  constexpr int kRowBytes = BlockLayout::kRowBytes;
  constexpr int kTokenBytes = Tokens * kKTileBytes;
  const unsigned row = share.band * BlockLayout::kBandRows + threadIdx.x % 32 / 4;
  const int own_codes = kKTiles * kTokenBytes + row * kRowBytes + row / 2 % 4 * 16;  // With the swizzle.
  codes::KTileFragments fragments[kKTiles] = {};
  ptx::Barrier previous{};
  const auto multiply_stage = [&](int first_turn) {
    const std::uint64_t tokens = ptx::describe_tile(ring.data());
    ring.wait_until_full();
#pragma unroll
    for (int i = 0; i < kKTiles; ++i) {
      const ptx::SharedAddress codes = (ring.data() + own_codes) ^ i * codes::kCodeBytesInKTile;
      if (share.has_band) weight.template decode_next<kRowBytes, kLookups>(codes, first_turn + i, fragments[i], table);
#pragma unroll
      for (auto& fragment : fragments[i]) ptx::pin(fragment);
      ptx::wait_for_wgmmas<0>();
      if (i == 0 && previous.address != 0 && ptx::elect_one()) previous.arrive();
      ptx::begin_wgmmas();
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        ptx::wgmma_from_registers<To, Tokens>(sums, fragments[i][step],
                                              ptx::advanced(tokens, i * kTokenBytes + step * kStepBytes), true);
      }
      ptx::commit_wgmmas();
    }
    previous = ring.empty();
    ring.advance();
    return --stages > 0;
  };
  // The scales come once in two stages, so this loop needs no test for that.
#pragma unroll 1
  while (multiply_stage(0) && multiply_stage(kKTiles)) {
  }
  ptx::wait_for_wgmmas<0>();
  ptx::pin(sums);
}

/// `warp` counts the consumers' warps from zero.
template <Element To, int Tokens>
__device__ void consume(const Arguments& arguments, ptx::SharedAddress base, const Reduction<Tokens>& reduction,
                        int warp) {
  const BlockLayout& layout = arguments.layout;
  const int threads = layout.consumers() * kWarpgroup;
  const Share share(layout, warp);
  const Work work = work_of(arguments, share.part);
  hopper::await_start();
  ptx::grow_registers<112>();
  const float tensor_scale = with_tensor_scale(arguments.output, 1.0f);
  float sums[Tokens / 2] = {};
  const int first_row = work.row + share.band * BlockLayout::kBandRows;
  codes::with_weight_rows<To>(
      arguments.scales, work.batch, first_row, arguments.output.columns, work.k_begin, [&](auto weight) {
        // The first scales are on their way by now. Any later, they would wait behind all of the stages.
        const codes::PairTable<To> table{base + BlockLayout::kTable};
        table.fill(arguments.scales.format, threadIdx.x - kWarpgroup, threads);
        ptx::sync_named(1, threads);
        const int stages = ceil_div(work.k_end - work.k_begin, BlockLayout::kStageK);
        multiply<To, Tokens>(weight, table, share, stages, Ring(layout, base, share.part), sums);
      });
  if (share.has_band) reduction.send(share.band, share.part, sums);
  ptx::sync_named(1, threads);
  reduction.add_and_store(arguments.output, {work.output_matrix, work.column, work.row}, warp, tensor_scale);
}

/// The first warpgroup has a producer thread for each part.
template <class Policy, int Tokens>
__global__ void __launch_bounds__((BlockLayout::kMostConsumers + 1) * kWarpgroup, 1)
    few_tokens_gemm(const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) std::byte shared[];
  const BlockLayout& layout = arguments.layout;
  ptx::Mailbox& mailbox = reinterpret_cast<Barriers*>(shared)->mailbox;
  const Reduction<Tokens> reduction(layout, shared, mailbox);
  // The shuffles tell the compiler that the values are the same in all lanes.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const ptx::SharedAddress base = __shfl_sync(~0U, ptx::shared_address(shared), 0);
  if (warp < layout.parts_in_block && ptx::elect_one()) Ring(layout, base, warp).set_up();
  if (warp == 4 && ptx::elect_one()) mailbox.open();
  if (warp == 5 && ptx::elect_one()) ptx::prefetch(arguments.codes);
  if (warp == 6 && ptx::elect_one()) ptx::prefetch(arguments.tokens);
  ptx::arrive_in_cluster();

  if (warp >= 4) {
    consume<Policy::kElement>(arguments, base, reduction, warp - 4);
  } else {
    ptx::shrink_registers<32>();
    const Work work = work_of(arguments, warp);
    hopper::await_start();
    if (warp == 3 && ptx::elect_one()) reduction.expect_others();
    if (warp < layout.parts_in_block && ptx::elect_one()) produce<Tokens>(arguments, work, Ring(layout, base, warp));
  }
}

template <class Policy, int Tokens = BlockLayout::kFewestTokens>
void launch(Mainloop job, const GemmPlan& plan, Stream stream) {
  if constexpr (Tokens < BlockLayout::kMostTokens) {
    if (plan.tile.n > Tokens) return launch<Policy, 2 * Tokens>(job, plan, stream);
  }
  const BlockLayout layout(plan);
  if (plan.tile.n != Tokens || !layout.fits()) throw std::logic_error("no kernel was compiled for the plan");
  // This comes first: it also gives a new thread the context that the tensor maps need.
  check(cudaFuncSetAttribute(few_tokens_gemm<Policy, Tokens>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             BlockLayout::kSharedBytes),
        "reserving shared memory");
  std::swap(job.a, job.b);
  const int k_per_part = job.k_per_split;
  if (plan.reduction == SplitKReduction::cluster) std::tie(job.splits, job.k_per_split) = std::pair(1, job.k);
  const int tokens = std::min(Tokens, job.b.rows);
  const Arguments arguments{
      .codes = map_codes(job.a, job.k, job.batch, plan.tile.m, BlockLayout::kKTilesInStage),
      .tokens = map_operand(job.b, Policy::kElement, job.k, job.batch, tokens),
      .output = job.output,
      .scales = job.code_scales,
      .scheduler = Scheduler(job, plan.tile),
      .layout = layout,
      .k_per_part = k_per_part,
      .loaded_bytes = layout.stage_bytes - (Tokens - tokens) * BlockLayout::kKTilesInStage * kKTileBytes};
  const Grid grid{.blocks = arguments.scheduler.count() * layout.blocks,
                  .threads = (layout.consumers() + 1) * kWarpgroup,
                  .stream = stream,
                  .shared_bytes = BlockLayout::kSharedBytes,
                  .is_dependent_launch = true,
                  .blocks_in_cluster = layout.blocks};
  grid.launch_reserved("launching the wgmma product", few_tokens_gemm<Policy, Tokens>, arguments);
}

}  // namespace few_tokens

template <class Policy>
void run_few_tokens(const Mainloop& job, const GemmPlan& plan, Stream stream) {
  few_tokens::launch<Policy>(job, plan, stream);
}

}  // namespace ulpbench::kernels
