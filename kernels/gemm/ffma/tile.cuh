// A block's tile on the CUDA cores. Its operands lie in shared memory with k outermost, and for each k a thread reads a
// handful of 16-byte vectors for an outer product.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/ffma/lanes.cuh"
#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/tiles.hpp"

namespace ulpbench::kernels::cuda_cores {

template <int TileM, int TileN>
struct WarpTiles {
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr int kWarpsM = 2;
  static constexpr int kWarpsN = 4;
  static constexpr int kWarpM = TileM / kWarpsM;
  static constexpr int kWarpN = TileN / kWarpsN;
  static constexpr int kThreads = kWarpsM * kWarpsN * 32;
  static constexpr int kSumsM = kWarpM / kLanesM;  // In each thread.
  static constexpr int kSumsN = kWarpN / kLanesN;
  /// A line holds one k of A, then of B. The padding spreads a transposing write over all banks.
  static constexpr int kLineFloats = TileM + TileN + 4;
  static constexpr int kBlockPitch = kWarpN + 4;  // Of the epilogue's blocks.
};

/// Where a thread's first sum lies: its warp's corner in the tile, and its own in that.
template <class Shape>
struct ThreadPlace {
  int warp_row = threadIdx.x / 32 % Shape::kWarpsM * Shape::kWarpM;
  int warp_column = threadIdx.x / 32 / Shape::kWarpsM * Shape::kWarpN;
  int lane_row = lane_m() * 4;
  int lane_column = lane_n() * 4;
};

/// A thread's operands for one k.
template <class Shape>
struct Fragments {
  using Four = Packet<float, 4>;
  Four a[Shape::kSumsM / 4];
  Four b[Shape::kSumsN / 4];

  __device__ void load(const float* line, const ThreadPlace<Shape>& place) {
    const auto* rows = reinterpret_cast<const Four*>(line + (place.warp_row + place.lane_row));
    const auto* columns = reinterpret_cast<const Four*>(line + Shape::kTileM + (place.warp_column + place.lane_column));
#pragma unroll
    for (int i = 0; i < Shape::kSumsM / 4; ++i) a[i] = rows[i * kLanesM];
#pragma unroll
    for (int j = 0; j < Shape::kSumsN / 4; ++j) b[j] = columns[j * kLanesN];
  }

  /// To and fro, so that neighbours always share an operand. The direction decides how well the compiler keeps an
  /// FFMA's registers in different banks.
  __device__ void multiply_into(float (&sums)[Shape::kSumsM][Shape::kSumsN]) const {
    constexpr int kRun = Shape::kColumnByColumn ? Shape::kSumsM : Shape::kSumsN;
#pragma unroll
    for (int n = 0; n < Shape::kSumsM * Shape::kSumsN; ++n) {
      const int run = n / kRun;
      const int in_run = run % 2 == 0 ? n % kRun : kRun - 1 - n % kRun;
      const int i = Shape::kColumnByColumn ? in_run : run;
      const int j = Shape::kColumnByColumn ? run : in_run;
      const float x = a[i / 4].values[i % 4];
      const float y = b[j / 4].values[j % 4];
      sums[i][j] = Shape::kFuses ? __fmaf_rn(x, y, sums[i][j]) : __fadd_rn(__fmul_rn(x, y), sums[i][j]);
    }
  }
};

template <class Shape>
__device__ void store_sums(const float (&sums)[Shape::kSumsM][Shape::kSumsN], const Output& output, const Work& work,
                           const ThreadPlace<Shape>& place, float* shared) {
  constexpr int kRows = 4 * kLanesM;
  float* block = shared + threadIdx.x / 32 * kRows * Shape::kBlockPitch;
  ResultIndex corner{work.output_matrix, work.row + place.warp_row, work.column + place.warp_column};
#pragma unroll
  for (int first = 0; first < Shape::kSumsM; first += 4, corner.row += kRows) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < Shape::kSumsN; ++j) {
        // Adding zero makes a zero sum +0, whether or not K was padded.
        block[(place.lane_row + i) * Shape::kBlockPitch + place.lane_column + j / 4 * 4 * kLanesN + j % 4] =
            __fadd_rn(sums[first + i][j], 0.0f);
      }
    }
    store_block<kRows, Shape::kWarpN, Shape::kBlockPitch>(output, corner, block);
  }
}

}  // namespace ulpbench::kernels::cuda_cores
