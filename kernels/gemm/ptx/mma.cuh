// mma.sync: a warp adds a 16x8 product over 32 bytes of K to its accumulators.
#pragma once

#include <cstdint>

#include "kernels/gemm/method.hpp"

namespace ulpbench::kernels::ptx {

#define ULPBENCH_MMA_FP32(shape_and_types)                                                                  \
  asm volatile("mma.sync.aligned." shape_and_types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                             \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <Element Operands>
__device__ void mma(float (&d)[4], const std::uint32_t* a, const std::uint32_t* b) {
  if constexpr (Operands == Element::fp16) {
    ULPBENCH_MMA_FP32("m16n8k16.row.col.f32.f16.f16.f32");
  } else if constexpr (Operands == Element::bf16) {
    ULPBENCH_MMA_FP32("m16n8k16.row.col.f32.bf16.bf16.f32");
  } else {
    static_assert(size_of(Operands) == 4, "this pipeline has no fp8");
    ULPBENCH_MMA_FP32("m16n8k8.row.col.f32.tf32.tf32.f32");
  }
}

#undef ULPBENCH_MMA_FP32

template <Element Operands>
__device__ void mma(std::uint32_t (&d)[2], const std::uint32_t* a, const std::uint32_t* b) {
  static_assert(Operands == Element::fp16, "an fp16 accumulator needs fp16 operands");
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
               : "+r"(d[0]), "+r"(d[1])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <Element Operands>
__device__ void mma(std::int32_t (&d)[4], const std::uint32_t* a, const std::uint32_t* b) {
  static_assert(Operands == Element::int8, "an int32 accumulator needs int8 operands");
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/// In fp64 a step is 4 of K. Ampere takes the 16 rows as two halves, which on Hopper would run at half the speed.
__device__ inline void mma(double (&d)[4], const double (&a)[2], double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
               : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
               : "d"(a[0]), "d"(a[1]), "d"(b));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                 : "+d"(d[2 * half]), "+d"(d[2 * half + 1])
                 : "d"(a[half]), "d"(b));
  }
#endif
}

}  // namespace ulpbench::kernels::ptx
