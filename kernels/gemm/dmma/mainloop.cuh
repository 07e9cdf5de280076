// A tile of a product on the fp64 tensor cores (DMMA), for fp64-fma and for the guard of the split variants.
//
// Unlike the other tensor cores, these are IEEE arithmetic: each sum is a chain of fused multiply-adds in rising k.
// They are also slow enough that a plain pipeline keeps them busy. While the warps multiply one k-tile in shared
// memory, the next is written beside it, and the one after that is on its way to the registers.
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
  static constexpr int kStageDoubles = (TileM + TileN) * kPitch;
  static constexpr int kSharedBytes = 2 * kStageDoubles * sizeof(double);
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

  /// Multiplies `transform` of each stored value. The whole block must call it, with `shared` free for its use.
  template <class Stored>
  __device__ void multiply(const Operand& a, const Operand& b, const Work& work, double* shared, auto transform) {
    Loader<Stored, Shape::kTileM, Shape::kThreads> from_a(a, work, work.row);
    Loader<Stored, Shape::kTileN, Shape::kThreads> from_b(b, work, work.column);
    const auto refill = [&](double* stage) {
      from_a.store(stage, transform);
      from_b.store(stage + Shape::kTileM * kPitch, transform);
      from_a.load();
      from_b.load();
    };
    from_a.load();
    from_b.load();
    refill(shared);
    __syncthreads();

    // Fragments are read one step ahead of their use, across the barrier too.
    Fragments fragments[2];
    fragments[0].load(shared, 0);
    int reading = 0;
#pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += kTileK) {
      const int writing = Shape::kStageDoubles - reading;
#pragma unroll
      for (int step = 1; step < kTileK / kStepK; ++step) {
        fragments[step % 2].load(shared + reading, step);
        add(fragments[(step - 1) % 2]);
        if (step == 1) refill(shared + writing);
      }
      __syncthreads();
      reading = writing;
      fragments[0].load(shared + reading, 0);
      add(fragments[1]);
    }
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

    __device__ void load(const double* stage, int step) {
      const double* own = stage + threadIdx.x % 32 / 4 * kPitch + step * kStepK + threadIdx.x % 4;
#pragma unroll
      for (int j = 0; j < kBlocksN; ++j) b[j] = own[(Shape::kTileM + warp_column() + j * 8) * kPitch];
#pragma unroll
      for (int i = 0; i < 2 * kBlocksM; ++i) a[i / 2][i % 2] = own[(warp_row() + i * 8) * kPitch];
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
