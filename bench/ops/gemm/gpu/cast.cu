#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <stdexcept>
#include <type_traits>

#include "bench/ops/gemm/gpu/cast.hpp"
#include "kernels/gemm/convert.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::bench {
namespace {

constexpr int kThreads = 256;
constexpr int kPacksPerThread = 4;

/// The wider of the two types moves 16 bytes at a time.
template <class From, class To>
constexpr int kPackSize = 16 / std::max(sizeof(From), sizeof(To));

template <class To, class From>
__device__ To convert_value(From from) {
  const auto value = static_cast<std::conditional_t<std::is_same_v<From, double>, double, float>>(from);
  To to = static_cast<To>(value);
  // Only the saturating conversion is an instruction.
  if constexpr (std::is_same_v<To, __nv_fp8_e4m3>) {
    if (value > kernels::kE4m3Overflow || value < -kernels::kE4m3Overflow) to.__x = 0x7f;
  }
  return to;
}

template <class From, class To>
__global__ void cast_for_cublas(Cast first, Cast second) {
  constexpr int kSize = kPackSize<From, To>;
  const auto* from = static_cast<const From*>(blockIdx.y == 0 ? first.from.data : second.from.data);
  auto* to = static_cast<To*>(blockIdx.y == 0 ? first.to.data : second.to.data);
  const std::int64_t size = blockIdx.y == 0 ? first.from.size : second.from.size;
  const std::int64_t start = std::int64_t{blockIdx.x} * kThreads * kPacksPerThread + threadIdx.x;

  kernels::Packet<From, kSize> in[kPacksPerThread] = {};
#pragma unroll
  for (int i = 0; i < kPacksPerThread; ++i) {
    const std::int64_t pack = start + i * kThreads;
    if (pack < size / kSize) in[i] = reinterpret_cast<const kernels::Packet<From, kSize>*>(from)[pack];
  }
#pragma unroll
  for (int i = 0; i < kPacksPerThread; ++i) {
    const std::int64_t pack = start + i * kThreads;
    kernels::Packet<To, kSize> out;
#pragma unroll
    for (int j = 0; j < kSize; ++j) out.values[j] = convert_value<To>(in[i].values[j]);
    if (pack < size / kSize) reinterpret_cast<kernels::Packet<To, kSize>*>(to)[pack] = out;
  }
  if (start < size % kSize) to[size - 1 - start] = convert_value<To>(from[size - 1 - start]);
}

template <class Visitor>
void with_type(DType type, Visitor visit) {
  switch (type) {
    case DType::fp64: return visit(double{});
    case DType::fp32: return visit(float{});
    case DType::fp16: return visit(__half{});
    case DType::bf16: return visit(__nv_bfloat16{});
    case DType::e4m3: return visit(__nv_fp8_e4m3{});
    case DType::e5m2: return visit(__nv_fp8_e5m2{});
    default: throw std::invalid_argument("only floats can be cast");
  }
}

template <class From, class To>
void launch_cast(const Cast& first, const Cast& second, kernels::Stream stream) {
  // No peer takes e5m2, and the conversion to it would saturate.
  if constexpr (std::is_same_v<From, To> || std::is_same_v<To, __nv_fp8_e5m2>) {
    throw std::invalid_argument("there is no such cast");
  } else {
    const std::int64_t size = std::max(first.from.size, second.from.size);
    const dim3 grid(kernels::ceil_div(size, kThreads * kPacksPerThread * kPackSize<From, To>),
                    second.from.data ? 2 : 1);
    cast_for_cublas<From, To><<<grid, kThreads, 0, stream>>>(first, second);
    check(cudaGetLastError(), "casting for cuBLAS");
  }
}

}  // namespace

void cast(const Cast& first, const Cast& second, kernels::Stream stream) {
  with_type(first.from.type, [&](auto from) {
    with_type(first.to.type, [&](auto to) { launch_cast<decltype(from), decltype(to)>(first, second, stream); });
  });
}

}  // namespace ulpbench::bench
