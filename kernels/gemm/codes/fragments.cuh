// Decodes a 4-bit weight, as checkpoints hold it, into the registers of a tensor core's left operand.
//
// Of each step of 16 codes, a lane needs bytes c and c + 4 of two rows, where c is its place among the four lanes that
// share those rows. A byte becomes a pair of 16-bit values in a few integer operations and packed multiplications.
// With few tokens these instructions and the memory take about equally long, so each one counts.
#pragma once

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/convert.cuh"
#include "kernels/gemm/ptx/bytes.cuh"
#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::codes {

/// Of each row, in shared memory.
constexpr int kCodeBytesInKTile = kCodesInKTile / 2;

/// A lane's registers for each step of a k-tile.
using KTileFragments = std::uint32_t[kSteps][4];

/// Two values of fp16 or bf16 in one register.
template <Element To>
struct Pairs {
  static constexpr bool kIsFp16 = To == Element::fp16;
  using Pair = std::conditional_t<kIsFp16, __half2, __nv_bfloat162>;
  static constexpr int kFractionBits = kIsFp16 ? 10 : 7;
  static constexpr std::uint32_t kBias = kIsFp16 ? 15 : 127;
  static constexpr std::uint32_t kBothHalves = 0x10001;

  __device__ static Pair in(std::uint32_t bits) { return reinterpret_cast<const Pair&>(bits); }
  __device__ static std::uint32_t bits_in(const Pair& pair) { return reinterpret_cast<const std::uint32_t&>(pair); }

  __device__ static Pair rounded(float x, float y) {
    if constexpr (kIsFp16) {
      return __floats2half2_rn(x, y);
    } else {
      return __floats2bfloat162_rn(x, y);
    }
  }

  /// Of the two codes in a byte. They become the last bits of a number whose last bit is worth 1.
  __device__ static Pair of_int4(std::uint32_t byte) {
    constexpr std::uint32_t kShift = (kBias + kFractionBits) << kFractionBits;
    return __hsub2_rn(in(ptx::and_or(byte * 0x1001, 0xf * kBothHalves, kShift * kBothHalves)),
                      in((kShift + 8) * kBothHalves));
  }

  /// Of two small floats, each at the top of a byte: byte `first` of `x`, and byte `second` of `y`. Once its sign is
  /// extended, a shift gives such a float the wider format's bias, subnormals included. A multiplication undoes that.
  template <int ExponentBits, int FractionBits>
  __device__ static Pair of_floats(std::uint32_t x, int first, std::uint32_t y, int second) {
    constexpr std::uint32_t kMagnitude = ((1 << (ExponentBits + FractionBits)) - 1) << (kFractionBits - FractionBits);
    constexpr std::uint32_t kOwnBias = (1 << (ExponentBits - 1)) - 1;
    const std::uint32_t moved = ptx::extend_bytes(x, first, y, second) << (kFractionBits + ExponentBits - 7);
    return __hmul2_rn(in(moved & (0x8000 | kMagnitude) * kBothHalves),
                      in(((2 * kBias - kOwnBias) << kFractionBits) * kBothHalves));
  }

  __device__ static Pair of_e2m1(std::uint32_t bytes, int byte) {
    return of_floats<2, 1>(bytes << 4, byte, bytes, byte);
  }

  /// Of two neighbouring scales in e4m3. NaN becomes an infinity, as in `scale_of_byte`.
  __device__ static Pair of_nvfp4_scales(std::uint32_t bytes, int first) {
    constexpr std::uint32_t kInfinity = (2 * kBias + 1) << kFractionBits;
    const Pair scales = of_floats<4, 3>(bytes, first, bytes, first + 1);
    const std::uint32_t is_nan = __heq2_mask(__habs2(scales), rounded(480, 480));
    return in((bits_in(scales) & ~is_nan) | (kInfinity * kBothHalves & is_nan));
  }
};

/// The pair of values for each byte of codes, in shared memory. It saves half of the instructions, but takes bandwidth
/// there. Each lane has a copy in a bank of its own.
template <Element To>
struct PairTable {
  ptx::SharedAddress start = 0;

  /// By all of so many threads.
  __device__ void fill(WeightFormat format, int thread, int threads) const {
    using Halves = Pairs<To>;
#pragma unroll 2
    for (unsigned unit = thread; unit < kPairTableBytes / 16; unit += threads) {
      const auto pair = format == WeightFormat::int4 ? Halves::of_int4(unit / 8) : Halves::of_e2m1(unit / 8, 0);
      ptx::store_four_times(start + unit * 16, Halves::bits_in(pair));
    }
  }

  /// Takes this lane's byte of the word. One dot product picks it and makes it an address.
  __device__ auto look_up(std::uint32_t word) const {
    const unsigned lane = threadIdx.x % 32;
    return Pairs<To>::in(ptx::load_word(__dp4a(word, 128U << lane % 4 * 8, start + lane * 4)));
  }
};

/// A warp's 16 rows of the weight, from one k on. `Scale` is the type in which the scales are multiplied: `To`, if that
/// holds each of them exactly, or else fp32.
template <Element To, WeightFormat Format, Element Scale>
class WeightRows {
 public:
  __device__ WeightRows(const CodeScales& scales, int matrix, int first_row, int rows, int k_begin)
      : scales_(scales), k_tile_(k_begin / kCodesInKTile + threadIdx.x % 4) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = min(first_row + static_cast<int>(threadIdx.x) % 32 / 4 + 8 * i, rows - 1);
      rows_[i] = scales.data + matrix * scales.matrix_bytes + row * scales.pitch_bytes;
    }
    fetch_scales();
  }

  /// The next k-tile of this lane's upper row lies in the two units of 16 bytes at `codes` and `codes ^ 16`.
  /// `turn` counts the k-tiles so far. So many of a row's eight words go through the table.
  template <int PitchBytes, int Lookups = 0>
  __device__ void decode_next(ptx::SharedAddress codes, unsigned turn, KTileFragments& fragments,
                              PairTable<To> table = {}) {
    std::uint32_t words[2][kWords];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      ptx::load_words(words[i % 2] + i / 2 * 4, (codes ^ i / 2 * 16) + i % 2 * 8 * PitchBytes);
    // The four lanes of a row each bring the scales of one of four k-tiles.
    if (turn % 4 == 0) {
      convert_scales();
      fetch_scales();
    }
    std::uint32_t scales[2][kScaleWords];
#pragma unroll
    for (int i = 0; i < 2 * kScaleWords; ++i)
      scales[i % 2][i / 2] = __shfl_sync(~0U, converted_[i % 2][i / 2], turn % 4, 4);

#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      Pair values[2];
      if (word * Lookups % kWords < Lookups) {
        for (int i = 0; i < 2; ++i) values[i] = table.look_up(words[i][word]);
      } else {
        compute(words[0][word], words[1][word], values);
      }
#pragma unroll
      for (int i = 0; i < 2; ++i)
        fragments[word / 2][word % 2 * 2 + i] = scaled(values[i], scales[i], word * kScales / kWords);
    }
  }

 private:
  using Halves = Pairs<To>;
  using Pair = Halves::Pair;
  // For each k-tile of a row.
  static constexpr int kWords = kCodeBytesInKTile / 4;
  static constexpr int kScales = scales_in_row(Format, kCodesInKTile);
  static constexpr int kScaleWords = ceil_div(kScales * size_of(Scale), 4);

  /// Takes this lane's byte of a word of each row.
  __device__ static void compute(std::uint32_t upper, std::uint32_t lower, Pair (&values)[2]) {
    const int own = threadIdx.x % 4;
    if constexpr (Format == WeightFormat::int4) {
      values[0] = Halves::of_int4(ptx::pick_bytes(upper, 0, 0x4440 + own));
      values[1] = Halves::of_int4(ptx::pick_bytes(lower, 0, 0x4440 + own));
    } else {
      const std::uint32_t bytes = ptx::pick_bytes(upper, lower, 0x40 + 0x11 * own);
      values[0] = Halves::of_e2m1(bytes, 0);
      values[1] = Halves::of_e2m1(bytes, 1);
    }
  }

  __device__ static std::uint32_t scaled(const Pair& values, const std::uint32_t* scales, int block) {
    if constexpr (Scale == To) {
      const Pair two = Halves::in(scales[block / 2]);
      return Halves::bits_in(__hmul2_rn(values, block % 2 == 0 ? Pair(two.x, two.x) : Pair(two.y, two.y)));
    } else {
      const float scale = float_of(scales[block]);
      return Halves::bits_in(Halves::rounded(__fmul_rn(values.x, scale), __fmul_rn(values.y, scale)));
    }
  }

  /// Past the end of K they are finite, so that the zeros there add nothing.
  __device__ void fetch_scales() {
    const bool is_word = Format == WeightFormat::nvfp4 ||
                         (Format == WeightFormat::int4 && Scale == Element::fp32 && scales_.type == Type::fp32);
    const int offset = (Format == WeightFormat::int4 ? k_tile_ >> 1 : k_tile_) * (is_word ? 4 : 2);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      fetched_[i] = k_tile_ > scales_.last_k_tile ? 0
                    : is_word                     ? *reinterpret_cast<const std::uint32_t*>(rows_[i] + offset)
                                                  : *reinterpret_cast<const std::uint16_t*>(rows_[i] + offset);
    }
    k_tile_ += 4;
  }

  __device__ void convert_scales() {
#pragma unroll
    for (int i = 0; i < 2 * kScaleWords; ++i) converted_[i % 2][i / 2] = word_of_scales(fetched_[i % 2], i / 2);
  }

  __device__ std::uint32_t word_of_scales(std::uint32_t bits, int word) const {
    if constexpr (Format == WeightFormat::nvfp4) {
      return Halves::bits_in(Halves::of_nvfp4_scales(bits, 2 * word));
    } else if constexpr (Format == WeightFormat::mxfp4) {
      const auto scale = [&](int block) { return scale_of_byte(Format, bits >> 8 * block & 255); };
      return Scale == To ? Halves::bits_in(Halves::rounded(scale(0), scale(1))) : bits_of(scale(word));
    } else {
      if (Scale == To || scales_.type == Type::fp32) return bits;
      return scales_.type == Type::fp16 ? bits_of(__half2float(__ushort_as_half(bits))) : bits << 16;
    }
  }

  const CodeScales& scales_;
  const std::byte* rows_[2];  ///< of the scales
  int k_tile_;                ///< whose scales this lane fetches next
  std::uint32_t fetched_[2];
  std::uint32_t converted_[2][kScaleWords] = {};
};

/// Calls `body` with the WeightRows that suit the scales. The choice comes before the loop over K.
template <Element To>
__device__ void with_weight_rows(const CodeScales& scales, int matrix, int first_row, int rows, int k_begin,
                                 auto body) {
  const auto as = [&]<WeightFormat Format, Element Scale> {
    body(WeightRows<To, Format, Scale>(scales, matrix, first_row, rows, k_begin));
  };
  constexpr bool kIsFp16 = To == Element::fp16;
  if (scales.format == WeightFormat::nvfp4) {
    as.template operator()<WeightFormat::nvfp4, To>();
  } else if (scales.format == WeightFormat::mxfp4) {
    as.template operator()<WeightFormat::mxfp4, kIsFp16 ? Element::fp32 : To>();
  } else if (scales.type == (kIsFp16 ? Type::fp16 : Type::bf16)) {
    as.template operator()<WeightFormat::int4, To>();
  } else {
    as.template operator()<WeightFormat::int4, Element::fp32>();
  }
}

}  // namespace ulpbench::kernels::codes
