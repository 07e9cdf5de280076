// The exact sum. Every finite fp32 value is a whole number of units of 2^-150, so a wide enough integer adds them
// with no rounding, and then the order cannot matter.
//
// Adding 320 bits for each term would be too slow. Instead the top three bits of a term's exponent choose one of
// eight 64-bit bins, in which the term is a single integer addition. A thread's bins are in shared memory, since
// registers cannot be indexed. Every term costs the same instructions, whatever its value.
#pragma once

#include <cstdint>

#include "kernels/reduce/accumulators.cuh"
#include "kernels/reduce/plan.hpp"

namespace ulpbench::kernels {

struct Exact {
  static constexpr int kDigits = 10;
  static constexpr int kUnitExponent = -150;
  /// NaN sets both, as does the sum of the two infinities.
  static constexpr unsigned kPlusInfinity = 1;
  static constexpr unsigned kMinusInfinity = 2;

  std::uint32_t digits[kDigits];  ///< two's complement, lowest first
  unsigned infinities;

  /// value · 2^shift units.
  __device__ static Exact shifted(std::int64_t value, int shift) {
    Exact sum = {};
#pragma unroll
    for (int i = 0; i < kDigits; ++i) {
      const int down = 32 * i - shift;
      sum.digits[i] = static_cast<std::uint32_t>(down < 0 ? value << min(-down, 32) : value >> min(down, 63));
    }
    return sum;
  }

  /// Digit i becomes `column(i)`, which may be negative or wider than a digit, plus the carry from below.
  template <class Column>
  __device__ void set_with_carries(Column column) {
    std::int64_t carry = 0;
#pragma unroll
    for (int i = 0; i < kDigits; ++i) {
      carry += column(i);
      digits[i] = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
  }

  __device__ void merge(const Exact& other) {
    set_with_carries([&](int i) { return std::int64_t{digits[i]} + other.digits[i]; });
    infinities |= other.infinities;
  }

  /// Stands in for five rounds of shuffles. Half digits leave the warp's 32-bit reduction room for its carries.
  __device__ void merge_whole_warp() {
    set_with_carries([&](int i) {
      return (std::int64_t{__reduce_add_sync(~0U, digits[i] >> 16)} << 16) + __reduce_add_sync(~0U, digits[i] & 0xffff);
    });
    infinities = __reduce_or_sync(~0U, infinities);
  }

  /// Rounded to odd with at least 33 bits, so that rounding it again gives the correctly rounded sum.
  __device__ double value() const {
    if (infinities != 0) {
      return ((infinities & kPlusInfinity) != 0 ? INFINITY : 0) - ((infinities & kMinusInfinity) != 0 ? INFINITY : 0);
    }
    const bool negative = static_cast<std::int32_t>(digits[kDigits - 1]) < 0;
    Exact magnitude = *this;
    if (negative) magnitude.set_with_carries([&](int i) { return -std::int64_t{digits[i]}; });

    std::uint64_t leading = magnitude.digits[0];
    int exponent = kUnitExponent;
    std::uint32_t below = 0;
#pragma unroll
    for (int i = 1; i < kDigits; ++i) {
      if (magnitude.digits[i] != 0) {
        leading = std::uint64_t{magnitude.digits[i]} << 32 | magnitude.digits[i - 1] | (below != 0);
        exponent = kUnitExponent + 32 * (i - 1);
      }
      below |= magnitude.digits[i - 1];
    }
    const double down = __ull2double_rd(leading);
    const double odd = (__double2loint(down) & 1) != 0 ? down : __ull2double_ru(leading);
    return (negative ? -odd : odd) * __hiloint2double((1023 + exponent) << 20, 0);
  }
};

/// Notices infinities and NaN in one instruction a term: scaled down, finite terms cannot overflow a sum.
struct InfinityWatch {
  float sum;

  __device__ void add(float term) { sum = __fmaf_rn(term, 0x1p-64F, sum); }
  __device__ unsigned seen() const {
    return (sum < INFINITY ? 0 : Exact::kPlusInfinity) | (sum > -INFINITY ? 0 : Exact::kMinusInfinity);
  }
};

template <>
class Running<Exact> {
 public:
  static constexpr int kBins = 8;
  /// A thread keeps to its own column, so no choice of bins makes a bank conflict.
  struct SharedMemory {
    std::uint64_t bins[kBins][kSumThreads];
  };

  __device__ void start(SharedMemory& shared) {
    bins_ = &shared.bins[0][threadIdx.x];
    total_ = {};
    infinities_ = {};
    clear_bins();
  }

  __device__ void make_room(int terms) {
    if (room_ < terms) {
      collect_bins();
      clear_bins();
    }
    room_ -= terms;
  }

  /// Bin b counts units of 2^(32 b − 150). The scale that does that is too large for one float, so it takes two
  /// multiplications, both exact. What an infinity or NaN leaves in its bin is never used.
  __device__ void add(float term) {
    const unsigned bin_bits = __float_as_uint(term) & 0x70000000;
    const float scale = __uint_as_float(__float_as_uint(0x1p112F) - bin_bits);
    bins_[(bin_bits >> 28) * kSumThreads] += __float2ll_rz(__fmul_rn(__fmul_rn(term, scale), 0x1p38F));
    infinities_.add(term);
  }

  __device__ Exact finish() {
    collect_bins();
    total_.infinities = infinities_.seen();
    return total_;
  }

 private:
  /// A term is below 2^55 units of its bin.
  static constexpr int kTermsPerBin = 256;

  __device__ void clear_bins() {
#pragma unroll
    for (int bin = 0; bin < kBins; ++bin) bins_[bin * kSumThreads] = 0;
    room_ = kTermsPerBin;
  }

  /// A full bin is still 2^39 short of overflow, which leaves room for a digit and a carry.
  __device__ void collect_bins() {
    total_.set_with_carries(
        [&](int i) { return static_cast<std::int64_t>(total_.digits[i] + (i < kBins ? bins_[i * kSumThreads] : 0)); });
  }

  std::uint64_t* bins_;
  Exact total_;
  InfinityWatch infinities_;
  int room_;
};

}  // namespace ulpbench::kernels
