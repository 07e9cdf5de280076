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
  // The padding spreads a fragment over the banks.
  static constexpr int kPitch = Shape::kTileN | 8;
  static constexpr int kExchangedPitch = Shape::kTileM + 4;
  static constexpr int kBytes = std::max(Shape::kTileM * kPitch, Shape::kTileN* kExchangedPitch) * sizeof(float);

  __device__ ClusterReduction(const Arguments& arguments, std::byte* shared, const Work& work)
      : arguments_(arguments),
        part_(reinterpret_cast<float*>(shared + Shape::kFirstStage)),
        corner_(in_memory<Shape>(arguments, {work.output_matrix, work.row, work.column})),
        rows_(
            min(is_exchanged<Shape>(arguments) ? Shape::kTileN : Shape::kTileM, arguments.output.rows - corner_.row)) {}

  /// The part lies as the result does in memory.
  template <class Register>
  __device__ void leave_part(const Register* accumulators, int warp) const {
    sync_consumers<Shape>();
    const int row = warp * kBoxRows + ptx::lane() / 4;
    const int column = ptx::lane() % 4 * 2;
    const auto for_each_pair = [&](auto put) {
#pragma unroll
      for (int i = 0; i < Shape::kSums; i += 2) {
        put(row + i % 4 * 4, column + i / 4 * 8, float2{sum_at(accumulators, i), sum_at(accumulators, i + 1)});
      }
    };
    if (is_exchanged<Shape>(arguments_)) {
      for_each_pair([&](int r, int c, float2 pair) {
        part_[c * kExchangedPitch + r] = pair.x;
        part_[(c + 1) * kExchangedPitch + r] = pair.y;
      });
    } else if (warp * kBoxRows < rows_) {
      for_each_pair([&](int r, int c, float2 pair) { *reinterpret_cast<float2*>(part_ + r * kPitch + c) = pair; });
    }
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
    for (int index = first; index < quads(); index += parts * kThreads) {
      const bool exchanged = is_exchanged<Shape>(arguments_);
      const int row = exchanged ? index * 4U / kExchangedPitch : index * 4U / kPitch;
      const int column = index * 4 - row * (exchanged ? kExchangedPitch : kPitch);
      if (column >= (exchanged ? Shape::kTileM : Shape::kTileN)) continue;
      store(index, {corner_.matrix, corner_.row + row, corner_.column + column});
    }
    ptx::wait_for_cluster();  // A block's shared memory must outlive the others' reads.
  }

 private:
  using Quad = Packet<float, 4>;
  static constexpr int kThreads = Shape::kConsumers * kWarpgroup;
  /// A read from another block takes long, so a thread has this many in flight.
  static constexpr int kLoads = Shape::kConsumers > 2 ? 8 : 16;

  /// They are counted with the padding, whose sums are never stored.
  __device__ int quads() const { return rows_ * (is_exchanged<Shape>(arguments_) ? kExchangedPitch : kPitch) / 4; }
  __device__ Quad* quad(unsigned index) const { return reinterpret_cast<Quad*>(part_) + index; }

  /// No other block reads this thread's elements of our own part, so the totals may replace them.
  template <int MostParts>
  __device__ void add_in_place(int first, int parts) const {
    constexpr int kQuads = kLoads / MostParts;
    const int in_multicast = ptx::rank_in_cluster() & (arguments_.multicast_blocks - 1);
    const int step = parts * kThreads;
    const int end = quads();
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

  __device__ void store(int index, ResultIndex place) const {
    const Output& output = arguments_.output;
    if constexpr (Shape::Policy::kDecodes) {
      for (float& sum : quad(index)->values) sum = with_tensor_scale(output, sum);
    }
    if (is_aligned(output) && place.column + 4 <= output.columns) return store_results(output, place, *quad(index));
#pragma unroll 1
    for (int i = 0; i < 4 && place.column < output.columns; ++i, ++place.column) {
      store_result(output, place, part_[index * 4 + i]);
    }
  }

  const Arguments& arguments_;
  float* part_;
  ResultIndex corner_;
  int rows_;
};

}  // namespace ulpbench::kernels::hopper
