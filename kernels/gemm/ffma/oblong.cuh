// True fp32 in oblong tiles, for thin products and for those that square tiles would spread badly over the SMs.
//
// Transposing a float at a time costs little in a large square tile, where each float feeds 128 products. In a narrow
// tile it would cost more than the products. So here the operand on the tile's long side keeps its layout: it is
// copied 16 bytes at a time, and a thread reads four k of a row at once. The other operand is still transposed.
// If both kept their layout, the two factors of every FFMA would lie in the same register bank.
//
// The kernel calls the long side A. For a product with few rows, the launcher exchanges the operands and the
// kernel stores the transpose.
#pragma once

#include <utility>

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/ffma/lanes.cuh"
#include "kernels/gemm/ffma/loader.cuh"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels::cuda_cores {

/// Four warps, one for each of an SM's schedulers, so that any number of blocks loads them evenly.
template <int TileM, int TileN>
struct Oblong {
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr int kWarpsN = TileN > 32 ? 2 : 1;
  static constexpr int kWarpsM = 4 / kWarpsN;
  static constexpr int kWarpM = TileM / kWarpsM;
  static constexpr int kWarpN = TileN / kWarpsN;
  static constexpr int kThreads = 4 * 32;
  static constexpr int kBlocksPerSm = 3;
  /// A thread's rows lie kLanesM apart. Its columns come in fours.
  static constexpr int kSumsM = kWarpM / kLanesM;
  static constexpr int kSumsN = kWarpN / kLanesN;

  /// A stage holds the rows of A, and then a line of B for each k. The padding spreads both over all banks.
  static constexpr int kDepth = TileN > 32 ? 16 : 32;
  static constexpr int kRowFloats = kDepth + 4;
  static constexpr int kLineFloats = TileN + 4;
  static constexpr int kStageFloats = TileM * kRowFloats + kDepth * kLineFloats;
  static constexpr int kStages = TileN > 32 ? 4 : 3;
  static constexpr int kBlockFloats = (kWarpM + 4) * (kWarpN + 4);  // For each warp, in the epilogue.
  static constexpr int kSharedBytes = std::max(kStages * kStageFloats, 4 * kBlockFloats) * sizeof(float);
};

/// Stores a warp's sums, whose corner is given as the kernel sees it. `block` is the warp's own shared memory.
template <class Shape>
__device__ void store_oblong(const float (&sums)[Shape::kSumsM][Shape::kSumsN], const Output& output,
                             ResultIndex corner, bool transposed, float* block) {
  const auto for_each_four = [&](auto store) {
#pragma unroll
    for (int i = 0; i < Shape::kSumsM; ++i) {
#pragma unroll
      for (int j = 0; j < Shape::kSumsN; j += 4) {
        Packet<float, 4> four;
#pragma unroll
        for (int n = 0; n < 4; ++n) four.values[n] = __fadd_rn(sums[i][j + n], 0.0f);  // A zero sum becomes +0.
        store(i * kLanesM + lane_m(), j * kLanesN + lane_n() * 4, four);
      }
    }
  };
  if (transposed) {
    constexpr int kPitch = Shape::kWarpM + 4;
    for_each_four([&](int row, int column, Packet<float, 4> four) {
#pragma unroll
      for (int n = 0; n < 4; ++n) block[(column + n) * kPitch + row] = four.values[n];
    });
    store_block<Shape::kWarpN, Shape::kWarpM, kPitch>(output, {corner.matrix, corner.column, corner.row}, block);
  } else if (output.type == Type::fp32 && is_aligned(output) && corner.row + Shape::kWarpM <= output.rows &&
             corner.column + Shape::kWarpN <= output.columns) {
    // With a short K the epilogue counts, so the usual case goes straight from the registers.
    std::byte* start = output.data + corner.matrix * output.matrix_bytes + corner.row * output.pitch_bytes +
                       corner.column * sizeof(float);
    for_each_four([&](int row, int column, Packet<float, 4> four) {
      store_as<Element::fp32>(four, start + row * output.pitch_bytes + column * sizeof(float));
    });
  } else {
    constexpr int kPitch = Shape::kWarpN + 4;
    for_each_four([&](int row, int column, Packet<float, 4> four) {
      *reinterpret_cast<Packet<float, 4>*>(block + row * kPitch + column) = four;
    });
    store_block<Shape::kWarpM, Shape::kWarpN, kPitch>(output, corner, block);
  }
}

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kBlocksPerSm)
    oblong_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler, bool transposed) {
  constexpr int kStartOfB = Shape::kTileM * Shape::kRowFloats;
  extern __shared__ __align__(128) float stages[];
  const Work work = scheduler(blockIdx.x);
  const int warp = threadIdx.x / 32;
  const int warp_row = warp % Shape::kWarpsM * Shape::kWarpM;
  const int warp_column = warp / Shape::kWarpsM * Shape::kWarpN;

  RowLoader<Shape, Shape::kTileM> a_loader(job.a, work, work.row);
  Loader<Shape, Shape::kTileN, true, true> b_loader(job.b, work, work.column);
  int k_to_load = work.k_end - work.k_begin;
  const auto fill = [&](const float* stage) {
    if (k_to_load > 0) {
      a_loader.load_next(ptx::shared_address(stage));
      b_loader.load_next(ptx::shared_address(stage + kStartOfB));
    }
    k_to_load -= Shape::kDepth;
    ptx::commit_copies();
  };
#pragma unroll 1
  for (int i = 0; i < Shape::kStages; ++i) fill(stages + i * Shape::kStageFloats);
  ptx::wait_for_copies<Shape::kStages - 1>();
  __syncthreads();

  // Operands are read one k ahead of their use.
  Packet<float, 4> a[2][Shape::kSumsM];
  Packet<float, 4> b[2][Shape::kSumsN / 4];
  const auto read = [&](const float* stage, int k) {
    const float* line = stage + kStartOfB + k * Shape::kLineFloats + warp_column + lane_n() * 4;
#pragma unroll
    for (int j = 0; j < Shape::kSumsN / 4; ++j) b[k % 2][j] = load_aligned<4>(line + j * 4 * kLanesN);
    if (k % 4 != 0) return;
    const float* row = stage + (warp_row + lane_m()) * Shape::kRowFloats + k;
#pragma unroll
    for (int i = 0; i < Shape::kSumsM; ++i) a[k / 4 % 2][i] = load_aligned<4>(row + i * kLanesM * Shape::kRowFloats);
  };
  float sums[Shape::kSumsM][Shape::kSumsN] = {};
  const auto multiply = [&](int k) {
#pragma unroll
    for (int i = 0; i < Shape::kSumsM; ++i) {
#pragma unroll
      for (int n = 0; n < Shape::kSumsN; ++n) {
        const int j = i % 2 == 0 ? n : Shape::kSumsN - 1 - n;  // To and fro: neighbours always share an operand.
        sums[i][j] = __fmaf_rn(a[k / 4 % 2][i].values[k % 4], b[k % 2][j / 4].values[j % 4], sums[i][j]);
      }
    }
  };

  read(stages, 0);
  int stage = 0;
#pragma unroll 1
  for (int first = work.k_begin; first < work.k_end; first += Shape::kDepth) {
    const float* reading = stages + stage * Shape::kStageFloats;
#pragma unroll
    for (int k = 1; k < Shape::kDepth; ++k) {
      read(reading, k);
      multiply(k - 1);
    }
    ptx::wait_for_copies<Shape::kStages - 2>();
    __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
    stage = stage + 1 == Shape::kStages ? 0 : stage + 1;
    read(stages + stage * Shape::kStageFloats, 0);
    multiply(Shape::kDepth - 1);
    fill(reading);
  }

  __syncthreads();
  store_oblong<Shape>(sums, job.output, {work.output_matrix, work.row + warp_row, work.column + warp_column},
                      transposed, stages + warp * Shape::kBlockFloats);
}

template <class Shape>
void launch_oblong(Mainloop job, bool transposed, Stream stream) {
  if (transposed) std::swap(job.a, job.b);
  const Scheduler scheduler(job, {Shape::kTileM, Shape::kTileN});
  const Grid grid{scheduler.count(), Shape::kThreads, stream, Shape::kSharedBytes};
  grid.launch("launching the fp32 product", oblong_gemm<Shape>, job, scheduler, transposed);
}

}  // namespace ulpbench::kernels::cuda_cores
