// A tile of a product on the fp64 tensor cores (DMMA), for fp64-fma and for the guard of the split variants.
//
// Unlike the other tensor cores, these are IEEE arithmetic: each sum is a chain of fused multiply-adds in rising k.
// The pipeline is that of mma/pipeline.cuh: a few stages in shared memory, and fragments that are read one step ahead
// of their use, across the barrier too.
#pragma once

#include "kernels/gemm/dmma/loader.cuh"
#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/ptx/mma.cuh"

namespace ulpbench::kernels::dmma {

template <int TileM, int TileN, int WarpsM, int WarpsN, int BlocksPerSm>
struct Config {
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr int kWarpsM = WarpsM;
  static constexpr int kWarpM = TileM / WarpsM;
  static constexpr int kWarpN = TileN / WarpsN;
  static constexpr int kThreads = WarpsM * WarpsN * 32;
  static constexpr int kBlocksPerSm = BlocksPerSm;
  static constexpr int kDoublesOfA = TileM * (kTileK + kPadding);
  static constexpr int kStageDoubles = (TileM + TileN) * (kTileK + kPadding);
  /// sm_86 and sm_89 give a block 99 KiB.
  static constexpr int kStages = std::min<int>(99 * 1024 / sizeof(double) / kStageDoubles, 3);
  static constexpr int kSharedBytes = kStages * kStageDoubles * sizeof(double);
};

/// One thread's share of a tile.
template <class Shape>
class Sums {
 public:
  static constexpr int kCount = Shape::kWarpM * Shape::kWarpN / 32;

  /// Where sum `index` lies in the tile.
  __device__ static int row_of(unsigned index) {
    return warp_row() + index / 4 / kBlocksN * 16 + index % 4 / 2 * 8 + threadIdx.x % 32 / 4;
  }
  __device__ static int column_of(unsigned index) {
    return warp_column() + index / 4 % kBlocksN * 8 + index % 2 + threadIdx.x % 4 * 2;
  }

  __device__ double operator[](int index) const { return sums_[index / 4 / kBlocksN][index / 4 % kBlocksN][index % 4]; }

  /// `how` is Copying or Widening. The whole block must call it, with `shared` free for its use.
  template <class How>
  __device__ void multiply(How how, const Operand& a, const Operand& b, const Work& work, double* shared) {
    typename How::template Loader<Shape::kTileM, Shape::kThreads> from_a(how, a, work, work.row);
    typename How::template Loader<Shape::kTileN, Shape::kThreads> from_b(how, b, work, work.column);
    const auto fill = [&](double* stage) {
      from_a.fill(stage);
      from_b.fill(stage + Shape::kDoublesOfA);
      ptx::commit_copies();
    };
#pragma unroll 1
    for (int i = 0; i < Shape::kStages; ++i) fill(shared + i * Shape::kStageDoubles);
    ptx::wait_for_copies<Shape::kStages - 1>();
    __syncthreads();

    const Strides of_a(a, Shape::kTileM);
    const Strides of_b(b, Shape::kTileN);
    Fragments fragments[2];
    fragments[0].load(shared, 0, of_a, of_b);
    int reading = 0;
#pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += kTileK) {
#pragma unroll
      for (int step = 1; step < kTileK / kStepK; ++step) {
        fragments[step % 2].load(shared + reading, step, of_a, of_b);
        add(fragments[(step - 1) % 2]);
      }
      ptx::wait_for_copies<Shape::kStages - 2>();
      __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
      const int emptied = reading;
      reading = reading == (Shape::kStages - 1) * Shape::kStageDoubles ? 0 : reading + Shape::kStageDoubles;
      fragments[0].load(shared + reading, 0, of_a, of_b);
      add(fragments[1]);
      fill(shared + emptied);
    }
    ptx::wait_for_copies<0>();
  }

 private:
  static constexpr int kStepK = 4;
  static constexpr int kBlocksM = Shape::kWarpM / 16;
  static constexpr int kBlocksN = Shape::kWarpN / 8;

  __device__ static int warp_row() { return threadIdx.x / 32 % Shape::kWarpsM * Shape::kWarpM; }
  __device__ static int warp_column() { return threadIdx.x / 32 / Shape::kWarpsM * Shape::kWarpN; }

  struct Fragments {
    double a[kBlocksM][2];
    double b[kBlocksN];

    __device__ void load(const double* stage, int step, Strides of_a, Strides of_b) {
      const int row = threadIdx.x % 32 / 4;
      const int k = step * kStepK + threadIdx.x % 4;
#pragma unroll
      for (int j = 0; j < kBlocksN; ++j) {
        b[j] = stage[Shape::kDoublesOfA + (warp_column() + j * 8 + row) * of_b.row + k * of_b.k];
      }
#pragma unroll
      for (int i = 0; i < 2 * kBlocksM; ++i)
        a[i / 2][i % 2] = stage[(warp_row() + i * 8 + row) * of_a.row + k * of_a.k];
    }
  };

  __device__ void add(const Fragments& fragments) {
#pragma unroll
    for (int i = 0; i < kBlocksM; ++i) {
#pragma unroll
      for (int j = 0; j < kBlocksN; ++j) ptx::mma(sums_[i][j], fragments.a[i], fragments.b[j]);
    }
  }

  double sums_[kBlocksM][kBlocksN][4] = {};
};

}  // namespace ulpbench::kernels::dmma
