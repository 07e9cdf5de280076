// Stores a consumer warp's 16 rows of each tile.
//
// All SMs finish a tile at about the same time, and L2 cannot take their results at once. So the writer parks
// them in spare registers, and lets them trickle out through shared memory during the next tile.
#pragma once

#include "kernels/gemm/wgmma/box.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class Writer {
 public:
  static constexpr int kHeld = Shape::kHeldBoxes;

  __device__ Writer(const Arguments& arguments, std::byte* buffers) : arguments_(arguments), buffers_(buffers) {}

  /// Takes a finished tile. The accumulators are free again when this returns.
  template <class Register>
  __device__ void take(const Register* accumulators, ResultIndex corner) {
    float sums[Shape::kSums];
#pragma unroll
    for (int i = 0; i < Shape::kSums; ++i) sums[i] = sum_at(accumulators, i);
    next_ = corner;
    next_held_ = 0;
    columns_left_ = Shape::kTileN;

    // An fp16 accumulator has no registers for scales, and block scales have been applied.
    constexpr bool kMayBeScaled =
        !Shape::Policy::kFp16Accumulator && !Shape::Policy::kScalesBlocks && !Shape::Policy::kDecodes;
    if (kMayBeScaled && __builtin_expect(arguments_.output.row_scales != nullptr, false)) undo_scaling(sums);
    if (Shape::Policy::kDecodes && arguments_.output.tensor_scale != nullptr) {
      const float scale = *arguments_.output.tensor_scale;
#pragma unroll
      for (float& sum : sums) sum = __fmul_rn(sum, scale);
    }
    if (arguments_.output.type == Type::fp32) {
      std::uint32_t words[std::max(Shape::kSums, kBoxWords)] = {};
#pragma unroll
      for (int i = 0; i < Shape::kSums; ++i) words[i] = __float_as_uint(sums[i]);
      return store_or_hold<4>(words);
    }
    std::uint32_t pairs[std::max(Shape::kSums / 2, kBoxWords)] = {};
    if (arguments_.output.type == Type::fp16) {
      round_pairs(sums, pairs, __floats2half2_rn);
    } else {
      round_pairs(sums, pairs, __floats2bfloat162_rn);
    }
    store_or_hold<2>(pairs);
  }

  __device__ bool holds_results() const { return kHeld > 0 && columns_left_ > 0; }

  __device__ void store_next() {
    store(element_bytes(), [&](auto put) { with_held_box<0>(put); });
    ++next_held_;
  }

  __device__ void hold_nothing() { free_from(0); }

  /// Once the last tile has trickled out, the buffers and spare registers together have room for a whole one. There the
  /// sum of the parts of K so far waits while the next part is multiplied.
  __device__ void keep(const float* sums) {
    static_assert(Shape::kFp32Boxes <= kHeld + Shape::kBuffers, "the kept sums do not fit");
    ptx::wait_for_stores<0>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kKeptWords; ++i) held_[i] = __float_as_uint(sums[i]);
    free_from(kKeptWords);
#pragma unroll
    for (int i = kHeldWords; i < Shape::kSums; i += 4) kept(i) = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  }

  __device__ void add_kept(float* sums) const {
#pragma unroll
    for (int i = 0; i < kKeptWords; ++i) sums[i] = __fadd_rn(__uint_as_float(held_[i]), sums[i]);
#pragma unroll
    for (int i = kHeldWords; i < Shape::kSums; i += 4) {
      const float4 quad = kept(i);
      sums[i] = __fadd_rn(quad.x, sums[i]);
      sums[i + 1] = __fadd_rn(quad.y, sums[i + 1]);
      sums[i + 2] = __fadd_rn(quad.z, sums[i + 2]);
      sums[i + 3] = __fadd_rn(quad.w, sums[i + 3]);
    }
  }

  /// The stages are idle now, and have room for all of the boxes that each warp holds.
  __device__ void finish(std::byte* stages, int warp) {
    if (holds_results()) {
      std::byte* boxes = stages + warp * kHeld * kBoxBytes;
      sync_consumers<Shape>();
      with_box_format(element_bytes(), [&]<int ElementBytes, bool Exchanged> {
#pragma unroll
        for (int i = 0; i < std::min(kHeld, ceil_div(Shape::kTileN, box_columns(ElementBytes))); ++i) {
          fill_box<ElementBytes, Exchanged>(boxes + i * kBoxBytes, [&](auto put) { put(held_ + i * kBoxWords); });
        }
      });
      ptx::publish_to_tma();
      __syncwarp();
#pragma unroll 1
      for (; holds_results(); boxes += kBoxBytes) send(boxes, element_bytes());
    }
    ptx::wait_for_stores<0>();  // Shared memory must outlive TMA's reads.
  }

 private:
  static constexpr int kHeldWords = kHeld * kBoxWords;
  static constexpr int kKeptWords = std::min(kHeldWords, Shape::kSums);

  __device__ int element_bytes() const { return arguments_.output.type == Type::fp32 ? 4 : 2; }

  __device__ float4& kept(int index) const {
    return reinterpret_cast<float4*>(buffers_)[(index - kHeldWords) / 4 * 32 + threadIdx.x % 32];
  }

  /// Registers cannot be indexed.
  template <int Index>
  __device__ void with_held_box(auto put) const {
    if constexpr (Index + 1 < kHeld) {
      if (next_held_ > Index) return with_held_box<Index + 1>(put);
    }
    put(held_ + Index * kBoxWords);
  }

  /// Tells the compiler that these registers were free until here.
  __device__ void free_from(int first) {
#pragma unroll
    for (int i = first; i < kHeldWords; ++i) held_[i] = 0;
  }

  __device__ static void round_pairs(const float* sums, std::uint32_t* pairs, auto round) {
#pragma unroll
    for (int i = 0; i < Shape::kSums / 2; ++i) {
      const auto pair = round(sums[2 * i], sums[2 * i + 1]);
      pairs[i] = reinterpret_cast<const std::uint32_t&>(pair);
    }
  }

  /// Stores the boxes for which there are no spare registers, and holds the rest. The last box ends at the tile's edge,
  /// so some columns may go twice.
  template <int ElementBytes, int Words>
  __device__ void store_or_hold(const std::uint32_t (&words)[Words]) {
    constexpr int kBoxes = ceil_div(Words, kBoxWords);
    constexpr int kAtOnce = std::max(kBoxes - kHeld, 0);
    const auto box = [&](int index) { return words + min(index * kBoxWords, Words - kBoxWords); };
#pragma unroll
    for (int i = 0; i < (kBoxes - kAtOnce) * kBoxWords; ++i) held_[i] = box(kAtOnce + i / kBoxWords)[i % kBoxWords];
    free_from((kBoxes - kAtOnce) * kBoxWords);
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) store(ElementBytes, [&](auto put) { put(box(i)); });
  }

  __device__ void with_box_format(int element_bytes, auto body) const {
    const bool exchanged = is_exchanged<Shape>(arguments_);
    if (element_bytes == 2) {
      exchanged ? body.template operator()<2, true>() : body.template operator()<2, false>();
    } else {
      exchanged ? body.template operator()<4, true>() : body.template operator()<4, false>();
    }
  }

  __device__ void store(int element_bytes, auto with_words) {
    std::byte* box = buffers_ + boxes_++ % Shape::kBuffers * kBoxBytes;
    ptx::wait_for_stores<Shape::kBuffers - 1>();  // Then the oldest buffer is free.
    __syncwarp();
    with_box_format(element_bytes,
                    [&]<int ElementBytes, bool Exchanged> { fill_box<ElementBytes, Exchanged>(box, with_words); });
    ptx::publish_to_tma();
    __syncwarp();
    send(box, element_bytes);
  }

  /// To global memory.
  __device__ void send(const std::byte* box, int element_bytes) {
    const ResultIndex corner = in_memory<Shape>(arguments_, next_);
    if (!__builtin_expect(arguments_.tma_stores, true)) {
      store_by_lanes(box, element_bytes, corner);
    } else if (ptx::elect_one()) {
      ptx::store_box(arguments_.c, {corner.column, corner.row, corner.matrix}, ptx::shared_address(box));
    }
    columns_left_ -= box_columns(element_bytes);
    next_.column += min(box_columns(element_bytes), columns_left_);
  }

  __device__ void store_by_lanes(const std::byte* box, int element_bytes, ResultIndex corner) const {
    const Output& output = arguments_.output;
    with_box_format(element_bytes, [&]<int ElementBytes, bool Exchanged> {
      constexpr int kWidth = std::min(box_columns(ElementBytes), Shape::kTileN);
      constexpr int kInFlight = Shape::kSums + kHeldWords > 212 ? 2 : 4;  // As the registers allow.
      copy_box<ElementBytes, Exchanged, kInFlight>(box, min(Exchanged ? kWidth : kBoxRows, output.rows - corner.row),
                                                   min(Exchanged ? kBoxRows : kWidth, output.columns - corner.column),
                                                   output.data + corner.matrix * output.matrix_bytes +
                                                       corner.row * output.pitch_bytes +
                                                       std::int64_t{corner.column} * ElementBytes,
                                                   output.pitch_bytes);
    });
  }

  /// An int32 sum travels as the bits of a float, and without scales it is stored so.
  __device__ static float value_of(float sum) {
    return Shape::Policy::kElement == Element::int8 ? __int2float_rn(__float_as_int(sum)) : sum;
  }

  /// Past the result's edge any scale will do. These loads must not be `__ldg`: Prepare may still write the scales when
  /// this launch begins.
  __device__ void undo_scaling(float* sums) const {
    const Output& output = arguments_.output;
    const bool exchanged = is_exchanged<Shape>(arguments_);
    const int height = exchanged ? output.columns : output.rows;
    const int width = exchanged ? output.rows : output.columns;
    const float* rows = (exchanged ? output.column_scales : output.row_scales) + std::int64_t{next_.matrix} * height;
    const float* columns = (exchanged ? output.row_scales : output.column_scales) + std::int64_t{next_.matrix} * width;
    const int lane = ptx::lane();
    const float upper = rows[min(next_.row + lane / 4, height - 1)];
    const float lower = rows[min(next_.row + lane / 4 + 8, height - 1)];
#pragma unroll
    for (int i = 0; i < Shape::kSums; i += 4) {
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const float scale = columns[min(next_.column + i * 2 + lane % 4 * 2 + j, width - 1)];
        sums[i + j] = unscale(value_of(sums[i + j]), upper, scale);
        sums[i + j + 2] = unscale(value_of(sums[i + j + 2]), lower, scale);
      }
    }
  }

  const Arguments& arguments_;
  std::byte* buffers_;
  unsigned boxes_ = 0;
  ResultIndex next_{};
  int columns_left_ = 0;
  int next_held_ = 0;
  std::uint32_t held_[std::max(kHeldWords, kBoxWords)];
};

}  // namespace ulpbench::kernels::hopper
