// The Ampere pipeline: cp.async fills the pipeline stages, and each warp multiplies its part of the tile with
// mma.sync. It has no branch on the architecture and fits the 99 KiB of shared memory that sm_86 and sm_89 have,
// so a Hopper card runs the very same code.
//
// Fragments are loaded one step ahead of their use, across the barrier too. A stage is therefore free one step
// early, and even two stages hide a whole k-tile of latency.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/mma/decoding.cuh"
#include "kernels/gemm/mma/loader.cuh"
#include "kernels/gemm/ptx/mma.cuh"
#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace ampere {

template <class ThePolicy, int TileM, int TileN>
struct Config {
  using Policy = ThePolicy;
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  /// A warp takes 64x64 sums, or half as many if it must also hold their totals.
  static constexpr int kWarpsM = 2;
  static constexpr int kWarpsN = Policy::kPromotes && TileN == 128 ? 4 : 2;
  static constexpr int kWarpM = TileM / kWarpsM;
  static constexpr int kWarpN = TileN / kWarpsN;
  static constexpr int kThreads = kWarpsM * kWarpsN * 32;
  /// A stage holds one plane of each operand. Split operands take three stages for each k-tile.
  static constexpr int kStageBytes = (TileM + TileN) * kKTileBytes;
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
    const ptx::SharedAddress a_start = stage + ptx::swizzled(lane % 16, step * 2 + lane / 16) + row * kKTileBytes;
    const ptx::SharedAddress b_start = stage + ptx::swizzled(lane % 8 + lane / 16 * 8, step * 2 + lane / 8 % 2) +
                                       (Shape::kTileM + column) * kKTileBytes;
#pragma unroll
    for (int i = 0; i < kBlocksM; ++i) ptx::load_matrices(a[i], a_start + i * 16 * kKTileBytes);
#pragma unroll
    for (int j = 0; j < kBlocksN / 2; ++j) ptx::load_matrices(b[j], b_start + j * 16 * kKTileBytes);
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

/// Promotion: adds the tensor core's partial sums to the totals, and sets them to zero.
template <int BlocksM, int BlocksN>
__device__ void promote(float (&partial)[BlocksM][BlocksN][4], float (&totals)[BlocksM][BlocksN][4]) {
#pragma unroll
  for (int n = 0; n < BlocksM * BlocksN * 4; ++n) {
    float& part = partial[n / 4 / BlocksN][n / 4 % BlocksN][n % 4];
    float& total = totals[n / 4 / BlocksN][n / 4 % BlocksN][n % 4];
    total = __fadd_rn(total, part);
    part = 0.0f;
  }
}

template <class Shape>
__device__ void store_sums(const typename Fragments<Shape>::Sums& sums, const Output& output, ResultIndex corner,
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
__device__ void store_remainders(const typename Fragments<Shape>::Sums& sums, const Mainloop& job, ResultIndex corner) {
  const residues::Modulus modulus = residues::modulus_of_matrix(job.moduli, corner.matrix);
#pragma unroll
  for (int i = 0; i < Fragments<Shape>::kBlocksM; ++i) {
#pragma unroll
    for (int j = 0; j < Fragments<Shape>::kBlocksN; j += 4) {
      std::int32_t block[16];
#pragma unroll
      for (int n = 0; n < 16; ++n) block[n] = sums[i][j + n / 4][n % 4];
      residues::store_remainders(job.output, {corner.matrix, corner.row + i * 16, corner.column + j * 8},
                                 residues::remainders_of(block, modulus));
    }
  }
}

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, 256 / Shape::kThreads)
    mma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  using Policy = Shape::Policy;
  extern __shared__ __align__(128) float stages[];
  const Work work = scheduler(blockIdx.x);
  if (Policy::kIsModular && work.batch >= residues::matrices_in_use(job.moduli)) return;
  const int row = threadIdx.x / 32 % Shape::kWarpsM * Shape::kWarpM;
  const int column = threadIdx.x / 32 / Shape::kWarpsM * Shape::kWarpN;

  const TileLoader<Shape, Shape::kTileM> a(job.a, work, work.row);
  const TileLoader<Shape, Shape::kTileN> b(job.b, work, work.column);
  // A turn is one stage's worth: a k-tile, or one of a split k-tile's three products. Turns past the end get zeros.
  const auto fill = [&](auto mind_edges, ptx::SharedAddress stage, unsigned turn) {
    const unsigned k_tile = turn / Policy::kProducts;
    const int product = turn % Policy::kProducts;
    a.template load<mind_edges.value>(stage, k_tile, Policy::plane_of_a(product));
    b.template load<mind_edges.value>(stage + Shape::kTileM * kKTileBytes, k_tile, Policy::plane_of_b(product));
    ptx::commit_copies();
  };

  const ptx::SharedAddress first_stage = ptx::shared_address(stages);
  const ptx::SharedAddress last_stage = first_stage + (Shape::kStages - 1) * Shape::kStageBytes;
#pragma unroll
  for (int i = 0; i < Shape::kStages; ++i) fill(std::true_type{}, first_stage + i * Shape::kStageBytes, i);
  ptx::wait_for_copies<Shape::kStages - 1>();
  __syncthreads();

  typename Fragments<Shape>::Sums sums{};
  [[maybe_unused]] typename Fragments<Shape>::Sums totals{};
  Fragments<Shape> fragments[2];
  fragments[0].load(first_stage, 0, row, column);
  ptx::SharedAddress reading = first_stage;
  int turn = 0;
  const auto multiply_until = [&](int end, auto mind_edges) {
#pragma unroll 1
    for (; turn < end; ++turn) {
#pragma unroll
      for (int step = 1; step < kSteps; ++step) {
        fragments[step % 2].load(reading, step, row, column);
        fragments[(step - 1) % 2].multiply_into(sums);
      }
      ptx::wait_for_copies<Shape::kStages - 2>();
      __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
      const ptx::SharedAddress emptied = reading;
      reading = reading == last_stage ? first_stage : reading + Shape::kStageBytes;
      fragments[0].load(reading, 0, row, column);
      fragments[1].multiply_into(sums);
      fill(mind_edges, emptied, turn + Shape::kStages);  // Any sooner, the copies would hold up the fragments' loads.
      if constexpr (Policy::kPromotes) {
        if (turn % Policy::kProducts == Policy::kProducts - 1) promote(sums, totals);
      }
    }
  };
  // Every other instruction delays an mma.sync, so the tests for edges are left out where there are none. Split
  // operands have no registers to spare for that second copy of the loop.
  const int k = work.k_end - work.k_begin;
  if (!Policy::kPromotes && work.row + Shape::kTileM <= job.a.rows && work.column + Shape::kTileN <= job.b.rows) {
    multiply_until(k / Policy::kTileK - Shape::kStages, std::false_type{});
  }
  multiply_until(ceil_div(k, Policy::kTileK) * Policy::kProducts, std::true_type{});

  ptx::wait_for_copies<0>();
  __syncthreads();
  const ResultIndex corner{work.output_matrix, work.row + row, work.column + column};
  if constexpr (Policy::kIsModular) {
    store_remainders<Shape>(sums, job, corner);
  } else if constexpr (Policy::kElement == Element::int8) {
    constexpr int kBlocksN = Fragments<Shape>::kBlocksN;
#pragma unroll
    for (int i = 0; i < Fragments<Shape>::kBlocksM * kBlocksN; ++i)
      finish_integer_sums(sums[i / kBlocksN][i % kBlocksN], job.output);
    store_sums<Shape>(sums, job.output, corner, stages);
  } else {
    store_sums<Shape>(Policy::kPromotes ? totals : sums, job.output, corner, stages);
  }
}

template <class Shape>
void launch(const Mainloop& job, Stream stream) {
  const Scheduler scheduler(job, {Shape::kTileM, Shape::kTileN});
  const Grid grid{scheduler.count(), Shape::kThreads, stream, Shape::kSharedBytes};
  grid.launch("launching the mma.sync product", mma_gemm<Shape>, job, scheduler);
}

}  // namespace ampere

template <class Policy>
void run_mma(const Mainloop& job, TileShape tile, Stream stream) {
  with_tile<Pipeline::mma, Policy>(tile, [&]<int M, int N>() {
    if constexpr (Policy::kDecodes) {
      ampere::launch_decoding<Policy, M, N>(job, stream);
    } else {
      ampere::launch<ampere::Config<Policy, M, N>>(job, stream);
    }
  });
}

}  // namespace ulpbench::kernels
