// Stores a consumer warp's 16 rows of each tile.
//
// All SMs finish a tile at about the same time, and L2 cannot take their results at once. So the writer puts
// what fits into shared memory, parks more in spare registers, and lets those trickle out during the next tile.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/wgmma/ring.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class Writer {
 public:
  __device__ Writer(const Arguments& arguments, std::byte* buffers) : arguments_(arguments), buffers_(buffers) {}

  /// Takes a finished tile. The accumulators are free again when this returns.
  template <class Register>
  __device__ void take(const Register* accumulators, Place corner) {
    next_ = corner;
    const auto read = [&](int chunk, Chunk& sums) {
#pragma unroll
      for (int i = 0; i < kChunkSums; ++i) sums[i] = sum_at(accumulators, chunk * kChunkSums + i);
    };
    Chunk sums;
    holding_ = arguments_.tma_stores;
    if (holding_) {
#pragma unroll
      for (int chunk = 0; chunk < kChunks - kHeld; ++chunk) {
        read(chunk, sums);
        store_by_tma(sums);
      }
    } else {
#pragma unroll
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        read(chunk, sums);
        store_unaligned(sums);
      }
    }
#pragma unroll
    for (int i = 0; i < kHeld; ++i) read(kChunks - kHeld + i, held_[i]);
  }

  /// Calls `multiply` for each slice of the next tile, and stores a held chunk after each of the first ones.
  __device__ void drain_during(int slices, auto multiply) {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (i == 0 || i < slices) multiply(i);
      if (holding_) store_by_tma(held_[i]);
    }
#pragma unroll 1
    for (int slice = kHeld; slice < slices; ++slice) multiply(slice);
  }

  __device__ void finish() {
    drain_during(0, [](int) {});
    ptx::wait_for_stores<0>();  // Shared memory must outlive TMA's reads.
  }

 private:
  using Chunk = float[kChunkSums];
  static constexpr int kChunks = Shape::kTileN / kChunkColumns;
  static constexpr int kHeld = Shape::kHeldChunks;

  __device__ void store_by_tma(Chunk& sums) {
    std::byte* buffer = buffers_ + (next_.column & kChunkColumns) * (kChunkBytes / kChunkColumns);
    if (arguments_.output.row_scales != nullptr) undo_scaling(sums);
    ptx::wait_for_stores<1>();  // The store before the last used this buffer.
    __syncwarp();
    fill(buffer, sums);
    ptx::publish_to_tma();
    __syncwarp();
    if (ptx::elect_one()) {
      ptx::store_box(arguments_.c, {next_.column, next_.row, next_.matrix}, ptx::shared_address(buffer));
    }
    next_.column += kChunkColumns;
  }

  __device__ void store_unaligned(const Chunk& sums) {
    float* block = reinterpret_cast<float*>(buffers_);
    spread_fragments<kChunkColumns, kChunkColumns + 8>(sums, block);
    store_block_by<1, kChunkRows, kChunkColumns, kChunkColumns + 8>(arguments_.output, next_, block);
    next_.column += kChunkColumns;
  }

  __device__ void undo_scaling(float* sums) const {
    const Output& output = arguments_.output;
    const int lane = threadIdx.x % 32;
    const float* rows = output.row_scales + std::int64_t{next_.matrix} * output.rows;
    const float* columns = output.column_scales + std::int64_t{next_.matrix} * output.columns;
    // One load fetches the chunk's 32 column scales. Past the edge any scale will do.
    const float column_scale = __ldg(columns + min(next_.column + lane, output.columns - 1));
    const float upper = __ldg(rows + min(next_.row + lane / 4, output.rows - 1));
    const float lower = __ldg(rows + min(next_.row + lane / 4 + 8, output.rows - 1));
#pragma unroll
    for (int i = 0; i < kChunkSums / 2; ++i) {
      const float scale = __shfl_sync(~0u, column_scale, i / 2 * 8 + lane % 4 * 2 + i % 2);
      float* sum = sums + i / 2 * 4 + i % 2;
      sum[0] = unscale(sum[0], upper, scale);
      sum[2] = unscale(sum[2], lower, scale);
    }
  }

  /// Lays the chunk out in the result's type, swizzled as the tensor map expects.
  __device__ void fill(std::byte* buffer, const float* sums) const {
    const int lane = threadIdx.x % 32;
    const auto for_each_pair = [&](auto write) {
#pragma unroll
      for (int i = 0; i < kChunkSums; i += 2) write(lane / 4 + i % 4 * 4, i / 4, float2{sums[i], sums[i + 1]});
    };
    const auto narrow_pair = [&](int row, int block) {
      return buffer + row * 64 + (block ^ (row / 2 % 4)) * 16 + lane % 4 * 4;
    };
    if (arguments_.output.type == Type::fp32) {
      for_each_pair([&](int row, int block, float2 pair) {
        *reinterpret_cast<float2*>(buffer + ptx::swizzled(row, block * 2 + lane % 4 / 2) + lane % 2 * 8) = pair;
      });
    } else if (arguments_.output.type == Type::fp16) {
      for_each_pair([&](int row, int block, float2 pair) {
        *reinterpret_cast<__half2*>(narrow_pair(row, block)) = __float22half2_rn(pair);
      });
    } else {
      for_each_pair([&](int row, int block, float2 pair) {
        *reinterpret_cast<__nv_bfloat162*>(narrow_pair(row, block)) = __float22bfloat162_rn(pair);
      });
    }
  }

  const Arguments& arguments_;
  std::byte* buffers_;
  Place next_{};
  bool holding_ = false;
  Chunk held_[std::max(kHeld, 1)];
};

}  // namespace ulpbench::kernels::hopper
