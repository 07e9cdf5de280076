// How a sum is held while it grows. This is all that tells `shuffle`, `shuffle-narrow`, `fp64` and `kahan` apart.
//
// An accumulator is a trivial type whose all-zero bits mean zero. It has `add(term)`, `merge(other)`, and `value()`,
// which gives a float, a double or an integer to be rounded or wrapped into the result.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

/// One rounding to `Float` for each addition.
template <class Float>
struct Rounding {
  Float sum;

  template <class Term>
  __device__ void add(Term term) {
    if constexpr (std::is_same_v<Term, Float>) {
      sum += term;
    } else {
      sum += static_cast<float>(term);
    }
  }
  __device__ void merge(Rounding other) { sum += other.sum; }
  __device__ auto value() const { return static_cast<std::conditional_t<sizeof(Float) == 8, double, float>>(sum); }
  /// In fp32 this flushes subnormals to zero, as all such atomic adds to global memory do. In fp64 it keeps them.
  __device__ void merge_atomically(Rounding other) { atomicAdd(&sum, other.sum); }
};

template <class Integer>
struct Wrapping {
  using Unsigned = std::conditional_t<sizeof(Integer) == 8, unsigned long long, std::make_unsigned_t<Integer>>;
  Unsigned sum;

  __device__ void add(Integer term) { sum += static_cast<Unsigned>(term); }
  __device__ void merge(Wrapping other) { sum += other.sum; }
  __device__ std::int64_t value() const { return static_cast<Integer>(sum); }
  __device__ void merge_atomically(Wrapping other) { atomicAdd(&sum, other.sum); }
};

/// The exact sum of int64.
struct Int128 {
  __int128_t sum;

  __device__ void add(std::int64_t term) { sum += term; }
  __device__ void merge(Int128 other) { sum += other.sum; }
  __device__ Int128 value() const { return *this; }
};

/// Neumaier's form of Kahan's sum, which also catches the error when a term is larger than the sum so far.
template <class Float>
struct Compensated {
  Float sum;
  Float lost;

  __device__ void add(Float term) {
    const bool sum_is_larger = fabs(sum) >= fabs(term);
    const Float larger = sum_is_larger ? sum : term;
    const Float smaller = sum_is_larger ? term : sum;
    sum = larger + smaller;
    lost += (larger - sum) + smaller;
  }
  __device__ void merge(Compensated other) {
    lost += other.lost;
    add(other.sum);
  }
  /// An infinite sum has made `lost` NaN.
  __device__ double value() const { return isfinite(sum) ? double{sum} + double{lost} : sum; }
};

/// The accumulator of every method that names no other.
template <class Term>
using Wide = std::conditional_t<std::is_integral_v<Term>, Wrapping<std::int64_t>,
                                Rounding<std::conditional_t<std::is_same_v<Term, double>, double, float>>>;

/// Where a thread adds its own terms. For most accumulators that is the accumulator itself; exact.cuh differs.
template <class Accumulator>
class Running {
 public:
  struct SharedMemory {};

  __device__ void start(SharedMemory& /*shared*/) { sum_ = {}; }
  __device__ void make_room(int /*terms*/) {}
  template <class Term>
  __device__ void add(Term term) {
    sum_.add(term);
  }
  __device__ Accumulator finish() { return sum_; }

 private:
  Accumulator sum_;
};

/// The result's type is chosen at run time, so that it does not multiply the kernels.
struct Result {
  void* data;
  Type type;
  int* overflow = nullptr;

  /// Only terms in fp64 can have a result in fp64.
  template <class Term, class Float>
  __device__ void store(std::int64_t index, Float value) const {
    if (std::is_same_v<Term, double> && type == Type::fp64) {
      static_cast<double*>(data)[index] = value;
    } else if (type == Type::fp32) {
      static_cast<float*>(data)[index] = static_cast<float>(value);
    } else if (type == Type::fp16) {
      static_cast<__half*>(data)[index] = __half(value);
    } else {
      static_cast<__nv_bfloat16*>(data)[index] = __nv_bfloat16(value);
    }
  }

  template <class Term>
  __device__ void store(std::int64_t index, Int128 value) const {
    const auto narrow = static_cast<std::int64_t>(value.sum);
    static_cast<std::int64_t*>(data)[index] = narrow;
    if (narrow != value.sum) *overflow = 1;
  }

  template <class Term>
  __device__ void store(std::int64_t index, std::int64_t value) const {
    if (type == Type::int64) {
      static_cast<std::int64_t*>(data)[index] = value;
    } else if (type == Type::int32) {
      static_cast<std::int32_t*>(data)[index] = static_cast<std::int32_t>(value);
    } else if (type == Type::int16) {
      static_cast<std::int16_t*>(data)[index] = static_cast<std::int16_t>(value);
    } else {
      static_cast<std::int8_t*>(data)[index] = static_cast<std::int8_t>(value);
    }
  }
};

}  // namespace ulpbench::kernels
