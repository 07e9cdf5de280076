// The kinds of hardware, imitated over a slice of K in shared memory. Each thread has 4×4 elements of the tile.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reference/gemm/step.hpp"

namespace ulpbench::bench {

inline constexpr int kTileSide = 64;
inline constexpr int kThreadTileSide = 4;
inline constexpr int kThreads = (kTileSide / kThreadTileSide) * (kTileSide / kThreadTileSide);
inline constexpr int kSlice = 32;

template <class T>
using ThreadTile = T[kThreadTileSide][kThreadTileSide];

/// Where a thread's own tile starts in the tile.
struct ThreadOrigin {
  int row;
  int column;
};

template <class Body>
__device__ __forceinline__ void for_each_in_thread_tile(const Body& body) {
#pragma unroll
  for (int i = 0; i < kThreadTileSide; ++i) {
#pragma unroll
    for (int j = 0; j < kThreadTileSide; ++j) body(i, j);
  }
}

/// One field of every operand in a slice. A thread's four lines come in one 16-byte load.
template <class T>
class SliceField {
 public:
  struct alignas(16) Four {
    T of[kThreadTileSide];
  };
  __device__ void set(int k, int line, T value) {
    fours_[k][line / kThreadTileSide].of[line % kThreadTileSide] = value;
  }
  __device__ Four at(int k, int first_line) const { return fours_[k][first_line / kThreadTileSide]; }

 private:
  Four fours_[kSlice][kTileSide / kThreadTileSide];
};

/// Takes the terms one by one: each sum becomes `step(x, y, sum)`.
template <class T>
__device__ void add_in_turn(const SliceField<T>& a, const SliceField<T>& b, int length, ThreadOrigin origin,
                            ThreadTile<float>& sums, auto step) {
  for (int k = 0; k < length; ++k) {
    const auto x = a.at(k, origin.row);
    const auto y = b.at(k, origin.column);
    for_each_in_thread_tile([&](int i, int j) { sums[i][j] = step(x.of[i], y.of[j], sums[i][j]); });
  }
}

struct CudaCores {
  bool fused;

  using Slice = SliceField<float>;

  /// Returns whether the value needs the slow path.
  __device__ bool put(Slice& slice, Operand /*which*/, int k, int line, float value) const {
    slice.set(k, line, value);
    return false;
  }

  __device__ void add(const Slice& a, const Slice& b, int length, bool /*specials*/, ThreadOrigin origin,
                      ThreadTile<float>& sums) const {
    if (fused) {
      add_in_turn(a, b, length, origin, sums, [](float x, float y, float sum) { return __fmaf_rn(x, y, sum); });
    } else {
      add_in_turn(a, b, length, origin, sums,
                  [](float x, float y, float sum) { return __fadd_rn(__fmul_rn(x, y), sum); });
    }
  }
};

/// Until the chain ends, the floats of its sums hold the bits of int32.
struct IntegerCores {
  using Slice = SliceField<int>;

  __device__ bool put(Slice& slice, Operand /*which*/, int k, int line, float code) const {
    slice.set(k, line, static_cast<int>(code));
    return false;
  }

  __device__ void add(const Slice& a, const Slice& b, int length, bool /*specials*/, ThreadOrigin origin,
                      ThreadTile<float>& sums) const {
    add_in_turn(a, b, length, origin, sums,
                [](int x, int y, float sum) { return __int_as_float(__float_as_int(sum) + x * y); });
  }
};

template <Format kAccumulator>
struct TensorCores {
  TensorCore core;

  using Sum = BlockSum<kAccumulator>;
  struct Slice {
    SliceField<std::uint32_t> significands;
    SliceField<int> exponents;
    SliceField<int> signs;
  };

  __device__ bool put(Slice& slice, Operand which, int k, int line, float value) const {
    const Factor factor = factor_of(value, which == Operand::a ? core.min_exponent_a : core.min_exponent_b);
    slice.significands.set(k, line, factor.significand);
    slice.exponents.set(k, line, factor.exponent);
    slice.signs.set(k, line, factor.sign);
    return is_special(factor.sign);
  }

  __device__ void add(const Slice& a, const Slice& b, int length, bool specials, ThreadOrigin origin,
                      ThreadTile<float>& sums) const {
    ThreadTile<std::uint32_t> codes;
    for_each_in_thread_tile([&](int i, int j) { codes[i][j] = Sum::code_of(sums[i][j]); });
    for (int first = 0; first < length; first += core.block_length) {
      if (specials) add_specials(a, b, first, origin, codes);
      add_block(a, b, first, origin, codes);
    }
    for_each_in_thread_tile([&](int i, int j) { sums[i][j] = Sum::value_of(codes[i][j]); });
  }

  __device__ void add_specials(const Slice& a, const Slice& b, int first, ThreadOrigin origin,
                               ThreadTile<std::uint32_t>& codes) const {
    ThreadTile<float> sums = {};
#pragma unroll 1
    for (int k = first; k < first + core.block_length; ++k) {
      const auto x = a.signs.at(k, origin.row);
      const auto y = b.signs.at(k, origin.column);
      for_each_in_thread_tile([&](int i, int j) { sums[i][j] += stand_in(x.of[i]) * stand_in(y.of[j]); });
    }
    for_each_in_thread_tile([&](int i, int j) { codes[i][j] = Sum::with_specials(codes[i][j], sums[i][j]); });
  }

  /// On Hopper a product costs one instruction in the first loop and five in the second.
  __device__ void add_block(const Slice& a, const Slice& b, int first, ThreadOrigin origin,
                            ThreadTile<std::uint32_t>& codes) const {
    __builtin_assume(core.block_length > 0 && core.block_length % 4 == 0);
    ThreadTile<int> largest;
    for_each_in_thread_tile([&](int i, int j) { largest[i][j] = Sum::first_exponent(codes[i][j], core); });
#pragma unroll 4
    for (int k = 0; k < core.block_length; ++k) {
      const auto x = a.exponents.at(first + k, origin.row);
      const auto y = b.exponents.at(first + k, origin.column);
      for_each_in_thread_tile([&](int i, int j) { largest[i][j] = std::max(largest[i][j], x.of[i] + y.of[j]); });
    }
    ThreadTile<int> products = {};
#pragma unroll 2
    for (int k = 0; k < core.block_length; ++k) {
      const auto x = factors(a, first + k, origin.row);
      const auto y = factors(b, first + k, origin.column);
      for_each_in_thread_tile(
          [&](int i, int j) { products[i][j] += cut_product(x.of[i], y.of[j], largest[i][j], core.aligned_bits); });
    }
    for_each_in_thread_tile(
        [&](int i, int j) { codes[i][j] = Sum::finish(codes[i][j], largest[i][j], products[i][j], 0, core); });
  }

  struct Factors {
    Factor of[kThreadTileSide];
  };

  __device__ static Factors factors(const Slice& slice, int k, int first_line) {
    const auto significands = slice.significands.at(k, first_line);
    const auto exponents = slice.exponents.at(k, first_line);
    const auto signs = slice.signs.at(k, first_line);
    Factors result;
#pragma unroll
    for (int i = 0; i < kThreadTileSide; ++i) result.of[i] = {significands.of[i], exponents.of[i], signs.of[i]};
    return result;
  }
};

}  // namespace ulpbench::bench
