// Conversions between stored types, fp32 and the mainloops' elements.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <type_traits>

#include "kernels/gemm/method.hpp"

namespace ulpbench::kernels {

/// To nearest, ties away from zero. A carry out of the fraction raises the exponent, up to infinity.
__device__ inline float round_tf32_away(float x) {
  return __uint_as_float(isnan(x) ? 0x7fffe000 : (__float_as_uint(x) + 0x1000) & 0xffffe000);
}

/// To nearest, ties to even. Ampere has no instruction for it.
__device__ inline float round_tf32_even(float x) {
  const std::uint32_t bits = __float_as_uint(x);
  return __uint_as_float(isnan(x) ? 0x7fffe000 : (bits + 0xfff + ((bits >> 13) & 1)) & 0xffffe000);
}

__device__ inline float inverse_of(float power_of_two) {
  return __uint_as_float((254 << 23) - __float_as_uint(power_of_two));
}

/// Half way from e4m3's largest number to the next. Anything above overflows.
constexpr float kE4m3Overflow = 464.0f;

/// The hardware's conversions to fp8 saturate, which would hide an overflow. These give NaN and an infinity.
__device__ inline __nv_fp8_e4m3 round_e4m3(float x) {
  __nv_fp8_e4m3 rounded(x);
  if (fabsf(x) > kE4m3Overflow) rounded.__x = 0x7f;
  return rounded;
}

__device__ inline __nv_fp8_e5m2 round_e5m2(float x) {
  __nv_fp8_e5m2 rounded(x);
  if (fabsf(x) >= 61440.0f) rounded.__x = x < 0 ? 0xfc : 0x7c;
  return rounded;
}

template <Element To>
__device__ auto convert(float x) {
  if constexpr (To == Element::tf32_away) {
    return round_tf32_away(x);
  } else if constexpr (To == Element::tf32_even) {
    return round_tf32_even(x);
  } else if constexpr (To == Element::fp16) {
    return __float2half_rn(x);
  } else if constexpr (To == Element::bf16) {
    return __float2bfloat16_rn(x);
  } else if constexpr (To == Element::e4m3) {
    return round_e4m3(x);
  } else if constexpr (To == Element::e5m2) {
    return round_e5m2(x);
  } else {
    return x;  // The tensor core itself cuts fp32 to tf32.
  }
}

/// `Count` neighbours in memory, moved by the widest accesses that their size allows.
template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Packet {
  T values[Count];
};

template <int Count, class T>
__device__ Packet<float, Count> load_aligned(const T* start) {
  const auto stored = *reinterpret_cast<const Packet<T, Count>*>(start);
  Packet<float, Count> wide;
#pragma unroll
  for (int i = 0; i < Count; ++i) wide.values[i] = static_cast<float>(stored.values[i]);
  return wide;
}

/// From any address, with zeros after the first `valid` values.
template <int Count, class T>
__device__ Packet<float, Count> load_padded(const T* start, int valid) {
  T stored[Count] = {};
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (i < valid) stored[i] = start[i];
  }
  Packet<float, Count> wide;
#pragma unroll
  for (int i = 0; i < Count; ++i) wide.values[i] = static_cast<float>(stored[i]);
  return wide;
}

/// Writes each plane of these values, `plane_bytes` after the one before.
template <Element To, int Count>
__device__ void store_as(const Packet<float, Count>& wide, std::byte* start,
                         Decomposition decomposition = Decomposition::whole, std::int64_t plane_bytes = 0) {
  using Narrow = Packet<decltype(convert<To>(0.0f)), Count>;
  Narrow high;
#pragma unroll
  for (int i = 0; i < Count; ++i) high.values[i] = convert<To>(wide.values[i]);
  *reinterpret_cast<Narrow*>(start) = high;
  if constexpr (size_of(To) > 1) {
    if (decomposition == Decomposition::whole) return;
    Narrow low;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      low.values[i] = convert<To>(__fsub_rn(wide.values[i], static_cast<float>(high.values[i])));
    }
    *reinterpret_cast<Narrow*>(start + plane_bytes) = low;
  }
}

/// Calls `body` with the C++ type of a stored type. All threads take the same branch.
constexpr void with_stored_type(Type type, auto body) {
  switch (type) {
    case Type::fp16: return body(std::type_identity<__half>{});
    case Type::bf16: return body(std::type_identity<__nv_bfloat16>{});
    case Type::e4m3: return body(std::type_identity<__nv_fp8_e4m3>{});
    case Type::e5m2: return body(std::type_identity<__nv_fp8_e5m2>{});
    default: return body(std::type_identity<float>{});
  }
}

}  // namespace ulpbench::kernels
