// The tensor core's step over a tile, with one column in each lane of the CPU's vectors.
#include <algorithm>
#include <cstdlib>

#include "reference/gemm/multipliers.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// The factors of up to 64 lines at one k.
struct alignas(64) Factors {
  TileRow<std::uint32_t> significands;
  TileRow<int> exponents;
  TileRow<int> signs;

  Factor operator[](int line) const { return {significands[line], exponents[line], signs[line]}; }
};

/// An operand over one slice of K, taken apart once for all the products that it meets in.
struct Slice {
  std::array<Factors, kSliceLength> at;
  bool has_specials;
};

struct Source {
  const float* data;
  std::int64_t line_stride;
  int lines;
  int length;
};

/// What lies past the source is zero. `interleaved` puts k = 0, 1, 4, 5, ... before k = 2, 3, 6, 7, ...
ULPBENCH_VECTORISED void load(Slice& slice, Source source, int min_exponent, bool interleaved) {
  const int lanes = whole_vectors(source.lines);
  std::array<TileRow<float>, kSliceLength> values;
  transpose_slice(source.data, source.line_stride, source.lines, source.length, values);
  int largest_sign = 0;
  for (int k = 0; k < kSliceLength; ++k) {
    Factors& factors = slice.at[interleaved ? k % 4 / 2 * 16 + k / 4 * 2 + k % 2 : k];
    for (int line = 0; line < lanes; ++line) {
      const Factor factor = factor_of(values[k][line], min_exponent);
      factors.significands[line] = factor.significand;
      factors.exponents[line] = factor.exponent;
      factors.signs[line] = factor.sign;
      largest_sign = std::max(largest_sign, std::abs(factor.sign));
    }
  }
  slice.has_specials = is_special(largest_sign);
}

/// One row of A against all the columns of B, from the start of a block.
struct Block {
  const Factors* a;
  const Factors* b;
  int row;
  int lanes;
};

template <Format kAccumulator>
void add_specials(const Block& block, int length, TileRow<std::uint32_t>& codes) {
  TileRow<float> sums{};
  for (int k = 0; k < length; ++k) {
    const float a = stand_in(block.a[k].signs[block.row]);
    for (int lane = 0; lane < block.lanes; ++lane) sums[lane] += a * stand_in(block.b[k].signs[lane]);
  }
  for (int lane = 0; lane < block.lanes; ++lane) {
    codes[lane] = BlockSum<kAccumulator>::with_specials(codes[lane], sums[lane]);
  }
}

template <Format kAccumulator, int kLength>
void add_block(const TensorCore& core, const Block& block, TileRow<std::uint32_t>& codes) {
  for (int lane = 0; lane < block.lanes; ++lane) {
    int largest = BlockSum<kAccumulator>::first_exponent(codes[lane], core);
#pragma GCC unroll 32
    for (int k = 0; k < kLength; ++k) {
      largest = std::max(largest, block.a[k].exponents[block.row] + block.b[k].exponents[lane]);
    }
    int products = 0;
    int more_products = 0;
#pragma GCC unroll 32
    for (int k = 0; k < kLength; ++k) {
      (k < 16 ? products : more_products) +=
          cut_product(block.a[k][block.row], block.b[k][lane], largest, core.aligned_bits);
    }
    codes[lane] = BlockSum<kAccumulator>::finish(codes[lane], largest, products, more_products, core);
  }
}

template <Format kAccumulator, int kLength>
ULPBENCH_VECTORISED void add_slice(TensorCore core, Block block, int length, bool specials, TileRow<float>& sums) {
  using Sum = BlockSum<kAccumulator>;
  const bool from_zero = core.fp8_on_fp16_unit;
  block.lanes = whole_vectors(block.lanes);  // Knowing this, the compiler leaves out the scalar remainder loops.
  alignas(64) TileRow<std::uint32_t> codes;
  for (int lane = 0; lane < block.lanes; ++lane) codes[lane] = from_zero ? 0 : Sum::code_of(sums[lane]);
  for (int k = 0; k < (from_zero ? kSliceLength : length); k += kLength, block.a += kLength, block.b += kLength) {
    if (specials) add_specials<kAccumulator>(block, kLength, codes);
    add_block<kAccumulator, kLength>(core, block, codes);
  }
  for (int lane = 0; lane < block.lanes; ++lane) sums[lane] = (from_zero ? sums[lane] : 0) + Sum::value_of(codes[lane]);
}

template <Format kAccumulator>
void add_slice(const TensorCore& core, const Block& block, int length, bool specials, TileRow<float>& sums) {
  switch (core.block_length) {
    case 4: return add_slice<kAccumulator, 4>(core, block, length, specials, sums);
    case 8: return add_slice<kAccumulator, 8>(core, block, length, specials, sums);
    case 16: return add_slice<kAccumulator, 16>(core, block, length, specials, sums);
    default: return add_slice<Format::fp32, 32>(core, block, length, specials, sums);  // fp8 has no other accumulator
  }
}

}  // namespace

void add_on_tensor_cores(const TensorCore& core, Format accumulator, const TileOperands<float>& operands,
                         TileSums<float>& sums) {
  Slice a;
  Slice b;
  for (std::int64_t first = 0; first < operands.length; first += kSliceLength) {
    const auto length = static_cast<int>(std::min<std::int64_t>(kSliceLength, operands.length - first));
    const bool interleaved = core.fp8_on_fp16_unit;
    load(a, {operands.a + first, operands.line_stride, operands.rows, length}, core.min_exponent_a, interleaved);
    load(b, {operands.b + first, operands.line_stride, operands.columns, length}, core.min_exponent_b, interleaved);
    const bool specials = a.has_specials || b.has_specials;
    for (int row = 0; row < operands.rows; ++row) {
      const Block block{a.at.data(), b.at.data(), row, operands.columns};
      if (accumulator == Format::fp16) {
        add_slice<Format::fp16>(core, block, length, specials, sums[row]);
      } else {
        add_slice<Format::fp32>(core, block, length, specials, sums[row]);
      }
    }
  }
}

}  // namespace ulpbench
