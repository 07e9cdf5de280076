// Decodes a 4-bit weight, as checkpoints hold it, into the registers of a tensor core's left operand.
//
// Of each step of 16 codes, a lane needs bytes c and c + 4 of two rows, where c is its place among the four lanes that
// share those rows. A byte becomes a pair of 16-bit values in a few integer operations and packed multiplications.
#pragma once

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/convert.cuh"
#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::codes {

/// Of each row, in shared memory.
constexpr int kCodeBytesInKTile = kCodesInKTile / 2;

/// A lane's registers for each step of a k-tile.
using KTileFragments = std::uint32_t[kSteps][4];

/// A warp's 16 rows of the weight, from one k on.
template <Element To>
class WeightRows {
 public:
  __device__ WeightRows(const CodeScales& scales, int matrix, int first_row, int rows, int k_begin)
      : scales_(scales), k_tile_(k_begin / kCodesInKTile) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = min(first_row + static_cast<int>(threadIdx.x) % 32 / 4 + 8 * i, rows - 1);
      rows_[i] = scales.data + matrix * scales.matrix_bytes + row * scales.pitch_bytes;
    }
    fetch_scales(k_tile_);
  }

  /// `codes` is where the warp's rows of the next k-tile lie.
  __device__ void decode_next(ptx::SharedAddress codes, KTileFragments& fragments) {
    std::uint32_t words[2][2 * kSteps];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = threadIdx.x % 32 / 4 + i / 2 * 8;
      ptx::load_words(words[i / 2] + i % 2 * 4, codes + row * kCodeBytesInKTile + i % 2 * 16);
    }
    // The four lanes of a row each bring the scales of one of four k-tiles.
    if (turn_ == 0) {
      convert_scales();
      fetch_scales(k_tile_ += 4);
    }
    std::uint32_t scales[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) scales[i / 2][i % 2] = __shfl_sync(~0U, converted_[i / 2][i % 2], turn_, 4);
    turn_ = (turn_ + 1) % 4;

    const auto decode_all = [&](auto decode) {
#pragma unroll
      for (int i = 0; i < 4 * kSteps; ++i) {
        const std::uint32_t byte = __byte_perm(words[i % 2][i / 2], 0, 0x4440 + threadIdx.x % 4);
        fragments[i / 4][i % 4] = bits_in(decode(byte, scales[i % 2][i / 8], i / 4 % 2));
      }
    };
    const auto with_multiplication = [&](auto values_of) {
      if (__builtin_expect(scales_.fit_16_bits, true)) {
        decode_all([&](std::uint32_t byte, std::uint32_t pair, int half) {
          const Pair scale = pair_in(pair);
          return __hmul2_rn(values_of(byte), half == 0 ? Pair(scale.x, scale.x) : Pair(scale.y, scale.y));
        });
      } else {
        decode_all([&](std::uint32_t byte, std::uint32_t scale, int) {
          const Pair values = values_of(byte);
          return rounded(__fmul_rn(values.x, float_of(scale)), __fmul_rn(values.y, float_of(scale)));
        });
      }
    };
    if (scales_.format == WeightFormat::int4) {
      with_multiplication([](std::uint32_t byte) { return int4_values(byte); });
    } else {
      with_multiplication([](std::uint32_t byte) { return e2m1_values(byte); });
    }
  }

 private:
  static constexpr bool kIsFp16 = To == Element::fp16;
  using Pair = std::conditional_t<kIsFp16, __half2, __nv_bfloat162>;
  static constexpr int kFractionBits = kIsFp16 ? 10 : 7;
  static constexpr std::uint32_t kBias = kIsFp16 ? 15 : 127;
  static constexpr std::uint32_t kBothHalves = 0x10001;

  __device__ static Pair pair_in(std::uint32_t bits) { return reinterpret_cast<const Pair&>(bits); }
  __device__ static std::uint32_t bits_in(const Pair& pair) { return reinterpret_cast<const std::uint32_t&>(pair); }

  __device__ static Pair rounded(float x, float y) {
    if constexpr (kIsFp16) {
      return __floats2half2_rn(x, y);
    } else {
      return __floats2bfloat162_rn(x, y);
    }
  }

  /// Each half of the result has one code of the byte in its lowest bits.
  __device__ static std::uint32_t spread(std::uint32_t byte) { return byte * 0x1001 & 0xf * kBothHalves; }

  /// The codes become the last bits of a number whose last bit is worth 1.
  __device__ static Pair int4_values(std::uint32_t byte) {
    constexpr std::uint32_t kShift = (kBias + kFractionBits) << kFractionBits;
    return __hsub2_rn(pair_in(spread(byte) | kShift * kBothHalves), pair_in((kShift + 8) * kBothHalves));
  }

  /// One multiplication copies each code to where the wider format has its exponent's last bits, and to its sign. That
  /// gives the value under the wider format's bias, subnormals included. The second changes the bias.
  __device__ static Pair e2m1_values(std::uint32_t byte) {
    constexpr std::uint32_t kMagnitude = 7 << (kFractionBits - 1);
    const std::uint32_t codes = spread(byte);
    // In fp16 the two copies would overlap.
    const std::uint32_t copies = kIsFp16
                                     ? (codes << 9 & kMagnitude * kBothHalves) | (codes << 12 & 0x8000 * kBothHalves)
                                     : codes * 0x1040 & (0x8000 | kMagnitude) * kBothHalves;
    return __hmul2_rn(pair_in(copies), pair_in(((2 * kBias - 1) << kFractionBits) * kBothHalves));
  }

  __device__ void fetch_scales(int first_k_tile) {
    const int k_tile = min(first_k_tile + static_cast<int>(threadIdx.x % 4), scales_.last_k_tile);
    const int offset = scales_.offset_of(k_tile);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      fetched_[i] = scales_.load_bytes == 4 ? *reinterpret_cast<const std::uint32_t*>(rows_[i] + offset)
                                            : *reinterpret_cast<const std::uint16_t*>(rows_[i] + offset);
    }
  }

  /// Each half of a k-tile gets a word: the scales of its two steps, or one float if they do not fit 16 bits.
  __device__ void convert_scales() {
    const auto convert = [&](auto word_of) {
#pragma unroll
      for (int i = 0; i < 4; ++i) converted_[i / 2][i % 2] = word_of(fetched_[i / 2], i % 2);
    };
    const auto of_both_steps = [&](float scale) {
      return scales_.fit_16_bits ? bits_in(rounded(scale, scale)) : bits_of(scale);
    };
    if (scales_.format == WeightFormat::nvfp4) {
      convert([](std::uint32_t bytes, int half) {
        return bits_in(rounded(scale_of_byte(WeightFormat::nvfp4, bytes >> 16 * half & 255),
                               scale_of_byte(WeightFormat::nvfp4, bytes >> (16 * half + 8) & 255)));
      });
    } else if (scales_.format == WeightFormat::mxfp4) {
      convert([&](std::uint32_t bytes, int half) {
        return of_both_steps(scale_of_byte(WeightFormat::mxfp4, bytes >> 8 * half & 255));
      });
    } else {
      convert([&](std::uint32_t bits, int) {
        return of_both_steps(scales_.type == Type::fp16 ? __half2float(__ushort_as_half(bits))
                                                        : float_of(scales_.type == Type::bf16 ? bits << 16 : bits));
      });
    }
  }

  const CodeScales& scales_;
  const std::byte* rows_[2];  ///< of the scales
  int k_tile_;                ///< the first of those fetched
  int turn_ = 0;
  std::uint32_t fetched_[2];
  std::uint32_t converted_[2][2] = {};
};

}  // namespace ulpbench::kernels::codes
