// Adds the parts of K and stores the result. The bands go to the blocks of the cluster in turn. Each warp sends its
// sums straight to its band's block, so no block waits for the whole cluster.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/few_tokens/layout.hpp"
#include "kernels/gemm/ptx/cluster.cuh"
#include "kernels/gemm/ptx/mailbox.cuh"

namespace ulpbench::kernels::few_tokens {

/// Four neighbours in every eighth row of the result, as far as they lie inside it.
template <int Rows>
__device__ void store_quads(const Output& output, ResultIndex first, const Packet<float, 4> (&quads)[Rows]) {
  const auto store = [&]<Element As> {
    std::byte* to = output.data + first.matrix * output.matrix_bytes + first.row * output.pitch_bytes +
                    std::int64_t{first.column} * size_of(As);
    const bool is_whole = is_aligned(output) && first.column + 4 <= output.columns;
#pragma unroll
    for (int i = 0; i < Rows && first.row + 8 * i < output.rows; ++i, to += 8 * output.pitch_bytes) {
      if (__builtin_expect(is_whole, true)) {
        store_as<As>(quads[i], to);
        continue;
      }
#pragma unroll
      for (int j = 0; j < 4 && first.column + j < output.columns; ++j)
        store_as<As>(Packet<float, 1>{quads[i].values[j]}, to + j * size_of(As));
    }
  };
  switch (output.type) {
    case Type::fp16: return store.template operator()<Element::fp16>();
    case Type::bf16: return store.template operator()<Element::bf16>();
    default: return store.template operator()<Element::fp32>();
  }
}

template <int Tokens>
class Reduction {
 public:
  __device__ Reduction(const BlockLayout& layout, std::byte* shared, ptx::Mailbox& mailbox)
      : layout_(layout), patches_(reinterpret_cast<float*>(shared + layout.first_patch)), mailbox_(mailbox) {}

  /// By one thread.
  __device__ void expect_others() const {
    const int parts_of_others = layout_.parts() - layout_.parts_in_block;
    mailbox_.expect(own_bands() * kInBand * parts_of_others * BlockLayout::kPatchBytes);
  }

  __device__ void send(int band, int part_in_block, const float (&sums)[Tokens / 2]) const {
    const int owner = band % layout_.blocks;
    const int part = ptx::rank_in_cluster() * layout_.parts_in_block + part_in_block;
    float4* to = reinterpret_cast<float4*>(first_patch(band / layout_.blocks, part)) + threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < Tokens / 2; i += 4, to += 32) {
      const float4 quad{sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
      if (owner == ptx::rank_in_cluster()) {
        *to = quad;
      } else {
        mailbox_.send(owner, to, quad);
      }
    }
  }

  /// Comes after a barrier of this block's consumers, whose warps `warp` counts. Each takes a few patches of one band,
  /// and transposes them: a lane adds and stores four neighbouring rows of a token.
  __device__ void add_and_store(const Output& output, ResultIndex corner, int warp, float tensor_scale) const {
    const int token = threadIdx.x % 32 / 4;
    const int row = threadIdx.x % 4 * 4;
    const int in_patch = (row % 8 * 4 + token / 2) * 4 + row / 8 * 2 + token % 2;
    const unsigned patches = own_bands() * kInBand;
    mailbox_.wait(0);
#pragma unroll 1
    for (unsigned first = warp * kAtOnce; first < patches; first += 4 * layout_.consumers() * kAtOnce) {
      const int own_band = first / kInBand;
      const int in_band = first % kInBand;
      Packet<float, 4> totals[kAtOnce] = {};
#pragma unroll 2
      for (int part = 0; part < layout_.parts(); ++part) {
        const float* from = first_patch(own_band, part) + in_band * kPatchFloats + in_patch;
#pragma unroll
        for (int i = 0; i < 4 * kAtOnce; ++i) {
          float& total = totals[i / 4].values[i % 4];
          total = __fadd_rn(total, from[i / 4 * kPatchFloats + i % 4 * 16]);
        }
      }
      for (Packet<float, 4>& quad : totals) {
        for (float& total : quad.values) total = __fmul_rn(total, tensor_scale);
      }
      const int first_row = (own_band * layout_.blocks + ptx::rank_in_cluster()) * BlockLayout::kBandRows;
      store_quads(output, {corner.matrix, corner.row + in_band * 8 + token, corner.column + first_row + row}, totals);
    }
  }

 private:
  static constexpr int kInBand = Tokens / 8;  // Patches.
  static constexpr int kAtOnce = std::min(kInBand, 4);
  static constexpr int kPatchFloats = BlockLayout::kPatchBytes / sizeof(float);

  __device__ int own_bands() const { return ceil_div(max(layout_.bands - ptx::rank_in_cluster(), 0), layout_.blocks); }
  __device__ float* first_patch(int own_band, int part) const {
    return patches_ + (own_band * layout_.parts() + part) * kInBand * kPatchFloats;
  }

  const BlockLayout& layout_;
  float* patches_;
  ptx::Mailbox& mailbox_;
};

}  // namespace ulpbench::kernels::few_tokens
