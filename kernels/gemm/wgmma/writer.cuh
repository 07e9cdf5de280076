// Stores a consumer warp's 16 rows of each tile.
//
// All SMs finish a tile at about the same time, and L2 cannot take their results at once. So the writer parks
// them in shared memory and spare registers, and lets them trickle out during the next tile.
//
// It branches once for each tile and not for each chunk. This code runs rarely, so every jump over another
// type's instructions would wait for the instruction cache.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/wgmma/pipeline_state.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class Writer {
 public:
  __device__ Writer(const Arguments& arguments, std::byte* buffers) : arguments_(arguments), buffers_(buffers) {}

  /// Takes a finished tile. The accumulators are free again when this returns.
  template <class Register>
  __device__ void take(const Register* accumulators, ResultIndex corner) {
    const Output& output = arguments_.output;
    next_ = corner;
    float sums[Shape::kSums];
#pragma unroll
    for (int i = 0; i < Shape::kSums; ++i) sums[i] = sum_at(accumulators, i);

    // An fp16 accumulator has no registers for scales, and block scales have been applied.
    constexpr bool kMayBeScaled = !Shape::Policy::kFp16Accumulator && !Shape::Policy::kScalesBlocks;
    if (kMayBeScaled && arguments_.tma_stores && output.row_scales != nullptr) undo_scaling(sums);
    if (arguments_.tma_stores && output.type == Type::fp32) {
#pragma unroll
      for (int chunk = 0; chunk < kChunks - kHeld; ++chunk) store_fp32(sums + chunk * kChunkSums);
#pragma unroll
      for (int i = 0; i < kHeldSums; ++i) held_[i] = sums[kBufferedSums + i];
      return;
    }
    if (arguments_.tma_stores) {
#pragma unroll
      for (int first = 0; first < Shape::kSums; first += 2 * kChunkSums) {
        store_16_bit(sums + back_up(first, 2 * kChunkSums, Shape::kSums));
      }
    } else {
#pragma unroll
      for (int first = 0; first < Shape::kSums; first += kChunkSums) {
        store_unaligned(sums + back_up(first, kChunkSums, Shape::kSums));
      }
    }
    hold_nothing();
  }

  __device__ void hold_nothing() {
    next_.column = kNothingHeld;
#pragma unroll
    for (float& sum : held_) sum = 0.0f;  // Tells the compiler that these registers were free until here.
  }

  /// Once the last tile has trickled out, the buffers and spare registers together have room for a whole one. There the
  /// sum of the parts of K so far waits while the next part is multiplied.
  __device__ void keep(const float* sums) {
    static_assert(kBufferedSums <= Shape::kBuffers * kChunkSums, "the kept sums do not fit");
    next_.column = kNothingHeld;
    ptx::wait_for_stores<0>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kBufferedSums; i += 4) kept(i) = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
#pragma unroll
    for (int i = 0; i < kHeldSums; ++i) held_[i] = sums[kBufferedSums + i];
  }

  __device__ void add_kept(float* sums) const {
#pragma unroll
    for (int i = 0; i < kHeldSums; ++i) sums[kBufferedSums + i] = __fadd_rn(held_[i], sums[kBufferedSums + i]);
#pragma unroll
    for (int i = 0; i < kBufferedSums; i += 4) {
      const float4 quad = kept(i);
      sums[i] = __fadd_rn(quad.x, sums[i]);
      sums[i + 1] = __fadd_rn(quad.y, sums[i + 1]);
      sums[i + 2] = __fadd_rn(quad.z, sums[i + 2]);
      sums[i + 3] = __fadd_rn(quad.w, sums[i + 3]);
    }
  }

  /// Calls `multiply` for each k-tile of the next tile, and stores the held chunks at even intervals between them.
  __device__ void drain_during(int k_tiles, auto multiply) {
    interleave<kHeld>(k_tiles, multiply, [&](int i) {
      if (next_.column != kNothingHeld) store_fp32(held_ + back_up(i * kChunkSums, kChunkSums, kHeldSums));
    });
  }

  __device__ void finish() {
    drain_during(0, [](int) {});
    ptx::wait_for_stores<0>();  // Shared memory must outlive TMA's reads.
  }

 private:
  static constexpr int kChunks = Shape::kChunks;
  static constexpr int kHeld = Shape::kHeldChunks;
  static constexpr int kBufferedSums = (kChunks - kHeld) * kChunkSums;
  static constexpr int kHeldSums = Shape::kSums - kBufferedSums;
  static_assert(kHeld == 0 ? kHeldSums == 0 : kHeldSums >= kChunkSums, "a short last chunk must overlap a held one");
  static constexpr int kNothingHeld = -1;  // As a column. There is no register to spare for a flag.

  __device__ static int lane() { return threadIdx.x % 32; }

  __device__ float4& kept(int index) const { return reinterpret_cast<float4*>(buffers_)[index / 4 * 32 + lane()]; }

  /// The row, within the warp's 16, of the sum with this index.
  __device__ static int row_of(int index) { return lane() / 4 + index % 4 / 2 * 8; }

  /// The first sum of the next store, which takes `count`. If they would reach past `end`, it moves back, and some
  /// columns go twice.
  __device__ int back_up(int first, int count, int end) {
    const int excess = max(first + count - end, 0);
    next_.column -= excess * (kChunkColumns / kChunkSums);
    return first - excess;
  }

  __device__ void store_fp32(const float* sums) {
    store_box(kChunkColumns, [&](std::byte* buffer) {
#pragma unroll
      for (int i = 0; i < kChunkSums; i += 2) {
        std::byte* pair = buffer + ptx::swizzled(row_of(i), i / 4 * 2 + lane() % 4 / 2) + lane() % 2 * 8;
        *reinterpret_cast<float2*>(pair) = {sums[i], sums[i + 1]};
      }
    });
  }

  /// Two chunks fit into one buffer.
  __device__ void store_16_bit(const float* sums) {
    store_box(2 * kChunkColumns, [&](std::byte* buffer) {
#pragma unroll
      for (int i = 0; i < 2 * kChunkSums; i += 2) {
        std::byte* pair = buffer + ptx::swizzled(row_of(i), i / 4) + lane() % 4 * 4;
        if (arguments_.output.type == Type::fp16) {
          *reinterpret_cast<__half2*>(pair) = __floats2half2_rn(sums[i], sums[i + 1]);
        } else {
          *reinterpret_cast<__nv_bfloat162*>(pair) = __floats2bfloat162_rn(sums[i], sums[i + 1]);
        }
      }
    });
  }

  __device__ void store_box(int columns, auto fill) {
    std::byte* buffer = buffers_ + boxes_++ % Shape::kBuffers * kChunkBytes;
    ptx::wait_for_stores<Shape::kBuffers - 1>();  // Then the oldest buffer is free.
    __syncwarp();
    fill(buffer);
    ptx::publish_to_tma();
    __syncwarp();
    if (ptx::elect_one()) {
      ptx::store_box(arguments_.c, {next_.column, next_.row, next_.matrix}, ptx::shared_address(buffer));
    }
    next_.column += columns;
  }

  __device__ void store_unaligned(const float* sums) {
    constexpr int kPitch = kChunkColumns + 8;
    float* block = reinterpret_cast<float*>(buffers_);
    spread_fragments<kChunkColumns, kPitch>(sums, block);
    store_block_by<1, kChunkRows, kChunkColumns, kPitch>(arguments_.output, next_, block);
    next_.column += kChunkColumns;
  }

  /// Past the result's edge any scale will do. With TMA stores the number of columns is even.
  /// These loads must not be `__ldg`: Prepare may still write the scales when this launch begins.
  __device__ void undo_scaling(float* sums) const {
    const Output& output = arguments_.output;
    const float* rows = output.row_scales + std::int64_t{next_.matrix} * output.rows;
    const float* columns = output.column_scales + std::int64_t{next_.matrix} * output.columns;
    const float upper = rows[min(next_.row + row_of(0), output.rows - 1)];
    const float lower = rows[min(next_.row + row_of(2), output.rows - 1)];
#pragma unroll
    for (int i = 0; i < Shape::kSums; i += 4) {
      const int column = min(next_.column + i * 2 + lane() % 4 * 2, output.columns - 2);
      const float2 scales = *reinterpret_cast<const float2*>(columns + column);
      sums[i] = unscale(sums[i], upper, scales.x);
      sums[i + 1] = unscale(sums[i + 1], upper, scales.y);
      sums[i + 2] = unscale(sums[i + 2], lower, scales.x);
      sums[i + 3] = unscale(sums[i + 3], lower, scales.y);
    }
  }

  const Arguments& arguments_;
  std::byte* buffers_;
  unsigned boxes_ = 0;
  ResultIndex next_{.column = kNothingHeld};
  float held_[std::max(kHeldSums, 1)];
};

}  // namespace ulpbench::kernels::hopper
