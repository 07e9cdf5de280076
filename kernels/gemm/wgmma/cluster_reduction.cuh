// The split-K reduction inside a cluster, with no workspace and no second launch.
//
// Each block leaves its part of the tile in its own shared memory, where the stages were. Then each adds up a share of
// the tile's elements over all the blocks, in rising k, and stores them.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/wgmma/pipeline_state.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class ClusterReduction {
 public:
  static constexpr int kPitch = Shape::kTileN + 8;  // The padding spreads a fragment over the banks.
  static constexpr int kBytes = Shape::kTileM * kPitch * sizeof(float);

  __device__ ClusterReduction(const Arguments& arguments, std::byte* shared, const Work& work)
      : arguments_(arguments),
        part_(reinterpret_cast<float*>(shared + Shape::kFirstStage)),
        corner_{work.output_matrix, work.row, work.column},
        rows_(min(Shape::kTileM, arguments.output.rows - work.row)) {}

  template <class Register>
  __device__ void leave_part(const Register* accumulators, int warp) const {
    sync_consumers<Shape>();
    if (warp * kChunkRows >= rows_) return;
    float sums[Shape::kSums];
#pragma unroll
    for (int i = 0; i < Shape::kSums; ++i) sums[i] = sum_at(accumulators, i);
    spread_fragments<Shape::kTileN, kPitch>(sums, part_ + warp * kChunkRows * kPitch);
  }

  /// The producers leave by themselves, and a cluster's barrier does not wait for threads that have left.
  __device__ void add_parts() const {
    const int parts = arguments_.parts_in_cluster;
    const int first = own_part(arguments_) * kThreads + threadIdx.x - kWarpgroup;
    ptx::sync_cluster();
    if (parts <= 2) {
      add_in_place<2>(first, parts);
    } else if (parts <= 4) {
      add_in_place<4>(first, parts);
    } else {
      add_in_place<kMaxBlocksInCluster>(first, parts);
    }
    ptx::arrive_in_cluster();
#pragma unroll 1
    for (int index = first; index < rows_ * kQuadsInRow; index += parts * kThreads) {
      const ResultIndex place{corner_.matrix, corner_.row + index / kQuadsInRow,
                              corner_.column + index % kQuadsInRow * 4};
      store(*quad(index), place);
    }
    ptx::wait_for_cluster();  // A block's shared memory must outlive the others' reads.
  }

 private:
  using Quad = Packet<float, 4>;
  static constexpr int kQuadsInRow = Shape::kTileN / 4;
  static constexpr int kThreads = Shape::kConsumers * kWarpgroup;
  /// A read from another block takes long, so a thread has this many in flight.
  static constexpr int kLoads = 16;

  __device__ Quad* quad(unsigned index) const {
    return reinterpret_cast<Quad*>(part_ + index / kQuadsInRow * kPitch) + index % kQuadsInRow;
  }

  /// No other block reads this thread's elements of our own part, so the totals may replace them.
  template <int MostParts>
  __device__ void add_in_place(int first, int parts) const {
    constexpr int kQuads = kLoads / MostParts;
    const int in_multicast = ptx::rank_in_cluster() & (arguments_.multicast_blocks - 1);
    const int step = parts * kThreads;
    const int end = rows_ * kQuadsInRow;
#pragma unroll 1
    for (; first < end; first += kQuads * step) {
      float4 values[kQuads][MostParts] = {};
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        const int index = first + i / MostParts * step;
        if (index < end && i % MostParts < parts) {
          values[i / MostParts][i % MostParts] = ptx::load_from_block(
              in_multicast + i % MostParts * arguments_.multicast_blocks, ptx::shared_address(quad(index)));
        }
      }
#pragma unroll
      for (int i = 0; i < kQuads; ++i) {
        Quad total = {};
#pragma unroll
        for (const auto& [x, y, z, w] : values[i]) {
          total = {__fadd_rn(total.values[0], x), __fadd_rn(total.values[1], y), __fadd_rn(total.values[2], z),
                   __fadd_rn(total.values[3], w)};
        }
        if (first + i * step < end) *quad(first + i * step) = total;
      }
    }
  }

  __device__ void store(Packet<float, 4> totals, ResultIndex place) const {
    const Output& output = arguments_.output;
    if (is_aligned(output) && place.column + 4 <= output.columns) return store_results(output, place, totals);
#pragma unroll
    for (int i = 0; i < 4; ++i, ++place.column) {
      if (place.column < output.columns) store_results<1>(output, place, {totals.values[i]});
    }
  }

  const Arguments& arguments_;
  float* part_;
  ResultIndex corner_;
  int rows_;
};

}  // namespace ulpbench::kernels::hopper
