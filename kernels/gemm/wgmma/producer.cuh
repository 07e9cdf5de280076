// The producers: a thread for each operand that keeps the stages full through TMA, running ahead into the next tile,
// and with block scales one warp that brings those. One thread for both could not keep up with the smallest tile.
#pragma once

#include "kernels/gemm/wgmma/pipeline_state.cuh"

namespace ulpbench::kernels::hopper {

/// How a producer thread fetches a tile's operand.
template <bool Multicast, bool EvictFirst>
struct Fetch {
  std::uint16_t blocks;

  /// One box of a k-tile of `Lines` rows of A or columns of B. It starts after `skipped` lines if the operand is
  /// K-major, and otherwise after so many values of k.
  template <int Lines, bool KMajor>
  __device__ void load(ptx::SharedAddress to, const CUtensorMap& map, int skipped, int k, int line, int matrix,
                       ptx::Barrier landed) const {
#pragma unroll
    for (int first = 0; first < (KMajor ? 1 : Lines); first += kStripLines) {
      const ptx::Coordinates at =
          KMajor ? ptx::Coordinates{k, line + skipped, matrix} : ptx::Coordinates{line + first, k + skipped, matrix};
      ptx::load_box<Multicast, EvictFirst>(to + (first + skipped) * kKTileBytes, map, at, landed, blocks);
    }
  }
};

/// The box lands in this block alone if `blocks` is zero. The choice comes before the loop over K, whose length sets
/// the pace of small tiles.
__device__ void with_fetch(std::uint16_t blocks, bool evict_first, auto body) {
  if (evict_first) {
    blocks != 0 ? body(Fetch<true, true>{blocks}) : body(Fetch<false, true>{blocks});
  } else {
    blocks != 0 ? body(Fetch<true, false>{blocks}) : body(Fetch<false, false>{blocks});
  }
}

constexpr int kPrefetchingWarps = 4;

/// One warp asks L2 for 128 bytes of each of the weight's lines while the launch before this one ends. L2 is coherent,
/// so this is safe even if that launch still writes them. Of the blocks that need them, only the first asks. Beside
/// codes, the last warp asks for their scales.
template <class Shape>
__device__ void prefetch_weight(const Arguments& arguments, const Work& work, int warp) {
  using Policy = Shape::Policy;
  const bool exchanged = is_exchanged<Shape>(arguments);
  const Operand& weight = exchanged ? arguments.a_source : arguments.b_source;
  const ResultIndex corner = in_memory<Shape>(arguments, {work.batch, work.row, work.column});
  const auto prefetch = [&](const auto& matrices, std::int64_t offset) {
    const std::byte* start = matrices.data + work.batch * Policy::kPlanes * matrices.matrix_bytes + offset;
    const int end = min(corner.column + (exchanged ? Shape::kTileM : Shape::kTileN), weight.rows);
#pragma unroll 1
    for (int line = corner.column + threadIdx.x % 32; line < end; line += 32) {
      ptx::prefetch_into_l2(start + line * matrices.pitch_bytes);
    }
  };
  if (corner.row != 0) return;
  if (Policy::kDecodes && warp == kPrefetchingWarps - 1) {
    return prefetch(arguments.code_scales, arguments.code_scales.offset_of(work.k_begin / kCodesInKTile));
  }
  constexpr int kBits = Policy::kDecodes ? 4 : 8 * size_of(Policy::kElement);
  const int k = work.k_begin + warp * (8 * 128 / kBits);
  if (k < work.k_end) prefetch(weight, std::int64_t{k / 8} * kBits);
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
    with_fetch(blocks, arguments.streams_weight && is_exchanged<Shape>(arguments), [&](auto fetch) {
      fill_stages(state, work, [&](int k) {
        state.full().arrive_and_expect(arguments.loaded_bytes);
#pragma unroll
        for (int plane = 0; plane < kPlanes; ++plane) {
          fetch.template load<Shape::kTileM, Shape::kAIsKMajor>(state.a(plane), arguments.a, skipped,
                                                                Shape::Policy::kDecodes ? k >> 1 : k, work.row,
                                                                work.batch * kPlanes + plane, state.full());
        }
      });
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
    const auto load = [&](auto fetch, int k, int skipped) {
#pragma unroll
      for (int plane = 0; plane < kPlanes; ++plane) {
        fetch.template load<Shape::kTileN, Shape::kBIsKMajor>(state.b(plane), arguments.b,
                                                              min(skipped, sharers.last_box), k, work.column,
                                                              work.batch * kPlanes + plane, state.full());
      }
    };
    if (sharers.rank_bits != 0 && !work.run_is_straight) {
      return fill_stages(state, work, [&](int k) {
#pragma unroll 1
        for (int place = 0; place <= sharers.rank_bits; ++place) {  // B's sharers have adjacent ranks.
          load(Fetch<false, false>{}, k, place * sharers.box);
        }
      });
    }
    const int skipped = sharers.own_place() * sharers.box;
    with_fetch(sharers.rank_bits != 0 ? sharers.own_set() : 0,
               arguments.streams_weight && !is_exchanged<Shape>(arguments),
               [&](auto fetch) { fill_stages(state, work, [&](int k) { load(fetch, k, skipped); }); });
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
