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

/// Each warp takes 32x32 sums, and an SM holds eight warps.
template <int TileM, int TileN>
struct Config {
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr int kWarpM = 32;
  static constexpr int kWarpN = 32;
  static constexpr int kWarpsM = TileM / kWarpM;
  static constexpr int kThreads = kWarpsM * (TileN / kWarpN) * 32;
  static constexpr int kBlocksPerSm = 256 / kThreads;
  static constexpr int kDoublesOfA = TileM * (kTileK + kPadding);
  static constexpr int kStageDoubles = (TileM + TileN) * (kTileK + kPadding);
  static constexpr int kStages = 3;  // These fit the 99 KiB that sm_86 and sm_89 give a block.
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

  /// Each operand comes by Copying or by Widening, which may `change` its values. The whole block must call it, with
  /// `shared` free for its use.
  template <class HowA, class HowB = HowA, class Change = std::identity>
  __device__ void multiply(const Operand& a, const Operand& b, const Work& work, double* shared, Change change = {}) {
    typename HowA::template Loader<Shape::kTileM, Shape::kThreads> from_a(a, work, work.row);
    typename HowB::template Loader<Shape::kTileN, Shape::kThreads> from_b(b, work, work.column);
    const auto fetch = [&](auto mind_edges) {
      from_a.fetch(mind_edges);
      from_b.fetch(mind_edges);
    };
    const auto fill = [&](double* stage, auto mind_edges) {
      from_a.fill(stage, mind_edges, change);
      from_b.fill(stage + Shape::kDoublesOfA, mind_edges, change);
      ptx::commit_copies();
    };
#pragma unroll 1
    for (int i = 0; i < Shape::kStages; ++i) {
      fetch(std::true_type{});
      fill(shared + i * Shape::kStageDoubles, std::true_type{});
    }
    ptx::wait_for_copies<Shape::kStages - 1>();
    __syncthreads();

    Fragments<HowA::kKMajor, HowB::kKMajor> fragments[2];
    fragments[0].load(shared, 0);
    int reading = 0;
    int k = work.k_begin;
    const auto multiply_until = [&](int end, auto mind_edges) {
#pragma unroll 1
      for (; k < end; k += kTileK) {
        fetch(mind_edges);
#pragma unroll
        for (int step = 1; step < kTileK / kStepK; ++step) {
          fragments[step % 2].load(shared + reading, step);
          add(fragments[(step - 1) % 2]);
        }
        ptx::wait_for_copies<Shape::kStages - 2>();
        __syncthreads();  // The next stage has landed, and everyone has read the last of this one.
        const int emptied = reading;
        reading = reading == (Shape::kStages - 1) * Shape::kStageDoubles ? 0 : reading + Shape::kStageDoubles;
        fragments[0].load(shared + reading, 0);
        add(fragments[1]);
        fill(shared + emptied, mind_edges);
      }
    };
    // Loads run ahead of the products by the stages.
    if (work.row + Shape::kTileM <= a.rows && work.column + Shape::kTileN <= b.rows) {
      multiply_until(work.k_end - (Shape::kStages + 1) * kTileK, std::false_type{});
    }
    multiply_until(work.k_end, std::true_type{});
    ptx::wait_for_copies<0>();
  }

 private:
  static constexpr int kStepK = 4;
  static constexpr int kBlocksM = Shape::kWarpM / 16;
  static constexpr int kBlocksN = Shape::kWarpN / 8;

  __device__ static int warp_row() { return threadIdx.x / 32 % Shape::kWarpsM * Shape::kWarpM; }
  __device__ static int warp_column() { return threadIdx.x / 32 / Shape::kWarpsM * Shape::kWarpN; }

  template <bool AIsKMajor, bool BIsKMajor>
  struct Fragments {
    double a[kBlocksM][2];
    double b[kBlocksN];

    __device__ void load(const double* stage, int step) {
      const int row = threadIdx.x % 32 / 4;
      const int k = threadIdx.x % 4;
      const double* of_a = stage + place_of<Shape::kTileM, AIsKMajor>(warp_row() + row, k);
      const double* of_b = stage + Shape::kDoublesOfA + place_of<Shape::kTileN, BIsKMajor>(warp_column() + row, k);
#pragma unroll
      for (int j = 0; j < kBlocksN; ++j) b[j] = of_b[place_of<Shape::kTileN, BIsKMajor>(j * 8, step * kStepK)];
#pragma unroll
      for (int i = 0; i < 2 * kBlocksM; ++i)
        a[i / 2][i % 2] = of_a[place_of<Shape::kTileM, AIsKMajor>(i * 8, step * kStepK)];
    }
  };

  __device__ void add(const auto& fragments) {
#pragma unroll
    for (int i = 0; i < kBlocksM; ++i) {
#pragma unroll
      for (int j = 0; j < kBlocksN; ++j) ptx::mma(sums_[i][j], fragments.a[i], fragments.b[j]);
    }
  }

  double sums_[kBlocksM][kBlocksN][4] = {};
};

}  // namespace ulpbench::kernels::dmma
