// The tensor core's step over a tile, with one column in each lane of the CPU's vectors.
#include <algorithm>

#include "reference/gemm/multipliers.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Up to 64 lines of an operand over one slice of K, taken apart once for all the products that they meet in.
class Slice {
 public:
  struct Source {
    const float* data;
    std::int64_t line_stride;
    int lines;
    int length;
  };

  /// What lies past the source is zero. `interleaved` puts k = 0, 1, 4, 5, ... before k = 2, 3, 6, 7, ...
  void load(const Source& source, int min_exponent, bool interleaved) {
    const int lanes = (source.lines + 7) / 8 * 8;
    int specials = 0;
    for (int k = 0; k < kSliceLength; ++k) {
      TileRow<float> values{};
      if (k < source.length) {
        for (int line = 0; line < source.lines; ++line) values[line] = source.data[line * source.line_stride + k];
      }
      const int place = interleaved ? k % 4 / 2 * 16 + k / 4 * 2 + k % 2 : k;
#pragma omp simd reduction(| : specials)
      for (int line = 0; line < lanes; ++line) specials |= set(place, line, values[line], min_exponent);
    }
    has_specials_ = specials != 0;
  }

  Factor at(int k, int line) const { return {significands_[k][line], exponents_[k][line], signs_[k][line]}; }
  bool has_specials() const { return has_specials_; }

 private:
  bool set(int k, int line, float value, int min_exponent) {
    const Factor factor = factor_of(value, min_exponent);
    significands_[k][line] = factor.significand;
    exponents_[k][line] = factor.exponent;
    signs_[k][line] = factor.sign;
    return is_special(factor.sign);
  }

  alignas(64) std::array<TileRow<std::uint32_t>, kSliceLength> significands_;
  std::array<TileRow<int>, kSliceLength> exponents_;
  std::array<TileRow<int>, kSliceLength> signs_;
  bool has_specials_;
};

ULPBENCH_VECTORISED void load_slice(Slice& slice, const Slice::Source& source, int min_exponent, bool interleaved) {
  slice.load(source, min_exponent, interleaved);
}

/// One row of A against all the columns of B, over one block.
struct Block {
  const Slice& a;
  const Slice& b;
  int row;
  int first;
  int lanes;
};

template <Format kAccumulator>
ULPBENCH_VECTORISED void add_specials(Block block, int length, TileRow<std::uint32_t>& codes) {
  TileRow<float> sums{};
  for (int k = block.first; k < block.first + length; ++k) {
    const float a = stand_in(block.a.at(k, block.row).sign);
    for (int lane = 0; lane < block.lanes; ++lane) sums[lane] += a * stand_in(block.b.at(k, lane).sign);
  }
  for (int lane = 0; lane < block.lanes; ++lane) {
    codes[lane] = BlockSum<kAccumulator>::with_specials(codes[lane], sums[lane]);
  }
}

template <Format kAccumulator, int kLength>
std::uint32_t step(const TensorCore& core, const Block& block, int lane, std::uint32_t c) {
  int largest = BlockSum<kAccumulator>::first_exponent(c, core);
#pragma GCC unroll 32
  for (int k = 0; k < kLength; ++k) {
    const int exponent = block.a.at(block.first + k, block.row).exponent + block.b.at(block.first + k, lane).exponent;
    largest = std::max(largest, exponent);
  }
  int products = 0;
  int more_products = 0;
#pragma GCC unroll 32
  for (int k = 0; k < kLength; ++k) {
    (k < 16 ? products : more_products) += cut_product(block.a.at(block.first + k, block.row),
                                                       block.b.at(block.first + k, lane), largest, core.aligned_bits);
  }
  return BlockSum<kAccumulator>::finish(c, largest, products, more_products, core);
}

template <Format kAccumulator, int kLength>
ULPBENCH_VECTORISED void add_block(TensorCore core, Block block, TileRow<std::uint32_t>& codes) {
#pragma omp simd
  for (int lane = 0; lane < block.lanes; ++lane)
    codes[lane] = step<kAccumulator, kLength>(core, block, lane, codes[lane]);
}

template <Format kAccumulator, int kLength>
void add_slice(const TensorCore& core, Block block, int length, TileRow<float>& sums) {
  using Sum = BlockSum<kAccumulator>;
  alignas(64) TileRow<std::uint32_t> codes{};
  if (!core.fp8_on_fp16_unit) std::transform(sums.begin(), sums.begin() + block.lanes, codes.begin(), Sum::code_of);
  for (; block.first < (core.fp8_on_fp16_unit ? kSliceLength : length); block.first += kLength) {
    if (block.a.has_specials() || block.b.has_specials()) add_specials<kAccumulator>(block, kLength, codes);
    add_block<kAccumulator, kLength>(core, block, codes);
  }
  for (int lane = 0; lane < block.lanes; ++lane) {
    sums[lane] = (core.fp8_on_fp16_unit ? sums[lane] : 0) + Sum::value_of(codes[lane]);
  }
}

auto slice_adder(Format accumulator, int block_length) {
  const bool fp16 = accumulator == Format::fp16;
  switch (block_length) {
    case 4: return fp16 ? add_slice<Format::fp16, 4> : add_slice<Format::fp32, 4>;
    case 8: return fp16 ? add_slice<Format::fp16, 8> : add_slice<Format::fp32, 8>;
    case 16: return fp16 ? add_slice<Format::fp16, 16> : add_slice<Format::fp32, 16>;
    default: return &add_slice<Format::fp32, 32>;
  }
}

}  // namespace

void add_on_tensor_cores(const TensorCore& core, Format accumulator, const TileOperands<float>& operands,
                         TileSums<float>& sums) {
  const auto add = slice_adder(accumulator, core.block_length);
  Slice a;
  Slice b;
  for (std::int64_t first = 0; first < operands.length; first += kSliceLength) {
    const auto length = static_cast<int>(std::min<std::int64_t>(kSliceLength, operands.length - first));
    load_slice(a, {operands.a + first, operands.line_stride, operands.rows, length}, core.min_exponent_a,
               core.fp8_on_fp16_unit);
    load_slice(b, {operands.b + first, operands.line_stride, operands.columns, length}, core.min_exponent_b,
               core.fp8_on_fp16_unit);
    for (int row = 0; row < operands.rows; ++row) add(core, {a, b, row, 0, operands.lanes()}, length, sums[row]);
  }
}

}  // namespace ulpbench
