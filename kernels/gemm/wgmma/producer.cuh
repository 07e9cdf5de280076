// The producers: a thread for each operand that keeps the stages full through TMA, running ahead into the next tile,
// and with block scales one warp that brings those. One thread for both could not keep up with the smallest tile.
#pragma once

#include "kernels/gemm/wgmma/pipeline_state.cuh"

namespace ulpbench::kernels::hopper {

/// One box of a k-tile of `Lines` rows of A or columns of B. It starts after `skipped` lines if the operand is K-major,
/// and otherwise after so many values of k. It lands in this block alone if `blocks` is zero.
template <int Lines, bool KMajor>
__device__ void load_k_tile(ptx::SharedAddress to, const CUtensorMap& map, int skipped, int blocks, int k, int line,
                            int matrix, ptx::Barrier landed) {
  const auto load = [&](ptx::SharedAddress box, ptx::Coordinates at) {
    if (blocks != 0) {
      ptx::load_box_for(blocks, box + skipped * kKTileBytes, map, at, landed);
    } else {
      ptx::load_box(box + skipped * kKTileBytes, map, at, landed);
    }
  };
  if constexpr (KMajor) {
    load(to, {k, line + skipped, matrix});
  } else {
#pragma unroll
    for (int strip = 0; strip < Lines / kStripLines; ++strip) {
      load(to + strip * kStripBytes, {line + strip * kStripLines, k + skipped, matrix});
    }
  }
}

constexpr int kPrefetchedKTiles = 4;

/// One warp asks L2 for one k-tile of B while the launch before this one ends. L2 is coherent, so this is safe even if
/// that launch still writes B. Of the blocks that need a k-tile, only the first asks.
template <class Shape>
__device__ void prefetch_k_tile(const Operand& b, const Work& work, int k_tile) {
  const int k = work.k_begin + k_tile * Shape::Policy::kTileK;
  if (k >= work.k_end || work.row != 0) return;
  const std::byte* start = b.data + work.batch * Shape::Policy::kPlanes * b.matrix_bytes +
                           std::int64_t{k} * size_of(Shape::Policy::kElement);
#pragma unroll 1
  for (int line = work.column + threadIdx.x % 32; line < min(work.column + Shape::kTileN, b.rows); line += 32) {
    ptx::prefetch_into_l2(start + line * b.pitch_bytes);
  }
}

/// Calls `load(k)` for each k-tile of a tile, once its stage is empty.
template <class Shape>
__device__ void fill_stages(PipelineState<Shape>& state, const Work& work, auto load) {
#pragma unroll 1
  for (int k = work.k_begin; k < work.k_end; k += Shape::Policy::kTileK, state.advance()) {
    state.wait_until_empty();
    load(k);
  }
}

/// This one also announces all of a stage's bytes. Some of them may have landed by then.
template <class Shape>
__device__ void produce_a(const Arguments& arguments, PipelineState<Shape> state, const Work& first_tile) {
  constexpr int kPlanes = Shape::Policy::kPlanes;
  const Sharers& sharers = arguments.of_a;
  const int skipped = sharers.own_place() * sharers.box;
  const int blocks = sharers.rank_bits != 0 ? sharers.own_set() : 0;
  for_each_tile<Shape>(arguments, first_tile, [&](const Work& work) {
    fill_stages(state, work, [&](int k) {
      state.full().arrive_and_expect(arguments.loaded_bytes);
#pragma unroll
      for (int plane = 0; plane < kPlanes; ++plane) {
        load_k_tile<Shape::kTileM, Shape::kAIsKMajor>(state.a(plane), arguments.a, skipped, blocks, k, work.row,
                                                      work.batch * kPlanes + plane, state.full());
      }
    });
  });
  // A block may not leave while the others' consumers can still arrive on its barriers.
  if (arguments.multicast_blocks > 1) {
    for (int stage = 0; stage < arguments.stages; ++stage, state.advance()) state.wait_until_empty();
  }
}

/// Where a run of tiles turns into the next column, each block fetches all of its own B.
template <class Shape>
__device__ void produce_b(const Arguments& arguments, PipelineState<Shape> state, const Work& first_tile) {
  constexpr int kPlanes = Shape::Policy::kPlanes;
  const Sharers& sharers = arguments.of_b;
  for_each_tile<Shape>(arguments, first_tile, [&](const Work& work) {
    const bool shares = sharers.rank_bits != 0 && work.run_is_straight;
    const int blocks = shares ? sharers.own_set() : 0;
    const int first = shares ? sharers.own_place() * sharers.box : 0;
    const int last = shares ? first : sharers.rank_bits * sharers.box;  // B's sharers have adjacent ranks.
    fill_stages(state, work, [&](int k) {
#pragma unroll 1
      for (int skipped = first; skipped <= last; skipped += sharers.box) {
#pragma unroll
        for (int plane = 0; plane < kPlanes; ++plane) {
          load_k_tile<Shape::kTileN, Shape::kBIsKMajor>(state.b(plane), arguments.b, skipped, blocks, k, work.column,
                                                        work.batch * kPlanes + plane, state.full());
        }
      }
    });
  });
}

/// TMA would need the rows of scales aligned to 16 bytes, so these come through cp.async. Past an edge any will do.
template <class Shape>
__device__ void produce_scales(const Arguments& arguments, PipelineState<Shape> state, const Work& first_tile) {
  static_assert(Shape::Policy::kTileK == kScaleBlock);
  const int lane = threadIdx.x % 32;
  const int rows = arguments.output.rows;
  const int n_blocks = ceil_div(arguments.output.columns, kScaleBlock);
  for_each_tile<Shape>(arguments, first_tile, [&](const Work& work) {
    const int first = work.k_begin / kScaleBlock;
    const int n_block = min(work.column / kScaleBlock + lane, n_blocks - 1);
    const float* of_a =
        arguments.a_source.block_scales + (std::int64_t{work.batch} * arguments.k_blocks + first) * rows;
    const float* of_b =
        arguments.b_source.block_scales + (std::int64_t{work.batch} * n_blocks + n_block) * arguments.k_blocks + first;
    fill_stages(state, work, [&](int) {
#pragma unroll
      for (int row = 0; row < Shape::kTileM; row += 32) {
        ptx::copy_4_async(state.scale(row + lane), of_a + min(work.row + row + lane, rows - 1), true);
      }
      if (lane < 2) ptx::copy_4_async(state.scale(Shape::kTileM + lane), of_b, true);
      state.full().arrive_after_copies();
      of_a += rows;
      ++of_b;
    });
  });
  ptx::commit_copies();
  ptx::wait_for_copies<0>();
}

}  // namespace ulpbench::kernels::hopper
