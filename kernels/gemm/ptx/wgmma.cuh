// wgmma: a warpgroup adds a 64xN product over 32 bytes of K to its accumulators, asynchronously.
#pragma once

#include <type_traits>

#include "kernels/gemm/ptx/shared.cuh"

namespace ulpbench::kernels::ptx {

/// Describes an operand in shared memory that has the 128-byte swizzle. Groups of eight rows are 1024 bytes
/// apart. An operand that is not K-major comes in strips of 64 lines, `strip_bytes` apart.
__device__ inline std::uint64_t describe_tile(SharedAddress start, std::uint32_t strip_bytes = 16) {
  const std::uint32_t low = (start & 0x3ffff) >> 4 | strip_bytes >> 4 << 16;
  constexpr std::uint64_t kHigh = 1024 >> 4 | 1 << 30;
  return kHigh << 32 | low;
}

/// The descriptor of what lies `bytes` further on.
__device__ inline std::uint64_t advanced(std::uint64_t descriptor, int bytes) { return descriptor + (bytes >> 4); }

/// Must come between any other use of a wgmma's registers and the wgmma.
__device__ inline void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int StillPending>
__device__ void wait_for_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(StillPending) : "memory");
}

/// The compiler does not know that a wait changes the accumulators. This keeps it from reading them earlier.
template <class Register, int Count>
__device__ void pin(Register (&accumulators)[Count]) {
#pragma unroll
  for (Register& value : accumulators) {
    if constexpr (std::is_same_v<Register, float>) {
      asm volatile("" : "+f"(value)::"memory");
    } else {
      asm volatile("" : "+r"(value)::"memory");
    }
  }
}

template <int Registers>
__device__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
__device__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// A comes from shared memory through `descriptor`, or from `fragment`.
struct WgmmaA {
  std::uint64_t descriptor = 0;
  std::uint32_t fragment[4] = {};
};

// The instruction names each accumulator. The other operands are listed first, as if they were outputs too, so
// that they keep their numbers for every N.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ULPBENCH_UP_TO_8(x, c)
#define ULPBENCH_UP_TO_16(x, c) ULPBENCH_UP_TO_8(x, c) x(c, 11, 12, 13, 14)
#define ULPBENCH_UP_TO_24(x, c) ULPBENCH_UP_TO_16(x, c) x(c, 15, 16, 17, 18)
#define ULPBENCH_UP_TO_32(x, c) ULPBENCH_UP_TO_24(x, c) x(c, 19, 20, 21, 22)
#define ULPBENCH_UP_TO_40(x, c) ULPBENCH_UP_TO_32(x, c) x(c, 23, 24, 25, 26)
#define ULPBENCH_UP_TO_48(x, c) ULPBENCH_UP_TO_40(x, c) x(c, 27, 28, 29, 30)
#define ULPBENCH_UP_TO_56(x, c) ULPBENCH_UP_TO_48(x, c) x(c, 31, 32, 33, 34)
#define ULPBENCH_UP_TO_64(x, c) ULPBENCH_UP_TO_56(x, c) x(c, 35, 36, 37, 38)
#define ULPBENCH_UP_TO_72(x, c) ULPBENCH_UP_TO_64(x, c) x(c, 39, 40, 41, 42)
#define ULPBENCH_UP_TO_80(x, c) ULPBENCH_UP_TO_72(x, c) x(c, 43, 44, 45, 46)
#define ULPBENCH_UP_TO_88(x, c) ULPBENCH_UP_TO_80(x, c) x(c, 47, 48, 49, 50)
#define ULPBENCH_UP_TO_96(x, c) ULPBENCH_UP_TO_88(x, c) x(c, 51, 52, 53, 54)
#define ULPBENCH_UP_TO_104(x, c) ULPBENCH_UP_TO_96(x, c) x(c, 55, 56, 57, 58)
#define ULPBENCH_UP_TO_112(x, c) ULPBENCH_UP_TO_104(x, c) x(c, 59, 60, 61, 62)
#define ULPBENCH_UP_TO_120(x, c) ULPBENCH_UP_TO_112(x, c) x(c, 63, 64, 65, 66)
#define ULPBENCH_UP_TO_128(x, c) ULPBENCH_UP_TO_120(x, c) x(c, 67, 68, 69, 70)
#define ULPBENCH_UP_TO_136(x, c) ULPBENCH_UP_TO_128(x, c) x(c, 71, 72, 73, 74)
#define ULPBENCH_UP_TO_144(x, c) ULPBENCH_UP_TO_136(x, c) x(c, 75, 76, 77, 78)
#define ULPBENCH_UP_TO_152(x, c) ULPBENCH_UP_TO_144(x, c) x(c, 79, 80, 81, 82)
#define ULPBENCH_UP_TO_160(x, c) ULPBENCH_UP_TO_152(x, c) x(c, 83, 84, 85, 86)
#define ULPBENCH_UP_TO_168(x, c) ULPBENCH_UP_TO_160(x, c) x(c, 87, 88, 89, 90)
#define ULPBENCH_UP_TO_176(x, c) ULPBENCH_UP_TO_168(x, c) x(c, 91, 92, 93, 94)
#define ULPBENCH_UP_TO_184(x, c) ULPBENCH_UP_TO_176(x, c) x(c, 95, 96, 97, 98)
#define ULPBENCH_UP_TO_192(x, c) ULPBENCH_UP_TO_184(x, c) x(c, 99, 100, 101, 102)
#define ULPBENCH_UP_TO_200(x, c) ULPBENCH_UP_TO_192(x, c) x(c, 103, 104, 105, 106)
#define ULPBENCH_UP_TO_208(x, c) ULPBENCH_UP_TO_200(x, c) x(c, 107, 108, 109, 110)
#define ULPBENCH_UP_TO_216(x, c) ULPBENCH_UP_TO_208(x, c) x(c, 111, 112, 113, 114)
#define ULPBENCH_UP_TO_224(x, c) ULPBENCH_UP_TO_216(x, c) x(c, 115, 116, 117, 118)
#define ULPBENCH_UP_TO_232(x, c) ULPBENCH_UP_TO_224(x, c) x(c, 119, 120, 121, 122)
#define ULPBENCH_UP_TO_240(x, c) ULPBENCH_UP_TO_232(x, c) x(c, 123, 124, 125, 126)
#define ULPBENCH_UP_TO_248(x, c) ULPBENCH_UP_TO_240(x, c) x(c, 127, 128, 129, 130)
#define ULPBENCH_UP_TO_256(x, c) ULPBENCH_UP_TO_248(x, c) x(c, 131, 132, 133, 134)
#define ULPBENCH_NAME(c, w, x, y, z) ",%" #w ",%" #x ",%" #y ",%" #z
#define ULPBENCH_BIND(c, w, x, y, z) , c(d[w - 7]), c(d[x - 7]), c(d[y - 7]), c(d[z - 7])
#define ULPBENCH_EACH_WIDTH(x, ...) \
  x(8, __VA_ARGS__) x(16, __VA_ARGS__) x(24, __VA_ARGS__) x(32, __VA_ARGS__) x(40, __VA_ARGS__) \
  x(48, __VA_ARGS__) x(56, __VA_ARGS__) x(64, __VA_ARGS__) x(72, __VA_ARGS__) x(80, __VA_ARGS__) \
  x(88, __VA_ARGS__) x(96, __VA_ARGS__) x(104, __VA_ARGS__) x(112, __VA_ARGS__) x(120, __VA_ARGS__) \
  x(128, __VA_ARGS__) x(136, __VA_ARGS__) x(144, __VA_ARGS__) x(152, __VA_ARGS__) x(160, __VA_ARGS__) \
  x(168, __VA_ARGS__) x(176, __VA_ARGS__) x(184, __VA_ARGS__) x(192, __VA_ARGS__) x(200, __VA_ARGS__) \
  x(208, __VA_ARGS__) x(216, __VA_ARGS__) x(224, __VA_ARGS__) x(232, __VA_ARGS__) x(240, __VA_ARGS__) \
  x(248, __VA_ARGS__) x(256, __VA_ARGS__)

// `as_n` is the width at which fp32 sums would take as many registers.
#define ULPBENCH_WGMMA(n, as_n, c, types, operands)                                                          \
  if constexpr (N == n) {                                                                                    \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %2, 0;\n"                                               \
                 "wgmma.mma_async.sync.aligned.m64n" #n types                                                \
                 " {%7,%8,%9,%10" ULPBENCH_UP_TO_##as_n(ULPBENCH_NAME, c) "}, " operands "; }"               \
                 : "+l"(a.descriptor), "+l"(b), "+r"(add), "+r"(a.fragment[0]), "+r"(a.fragment[1]),         \
                   "+r"(a.fragment[2]), "+r"(a.fragment[3])                                                  \
                   ULPBENCH_BIND(c, 7, 8, 9, 10) ULPBENCH_UP_TO_##as_n(ULPBENCH_BIND, c));                   \
  }
#define ULPBENCH_FP32_SUMS(n, types, operands) ULPBENCH_WGMMA(n, n, "+f", types, operands)
#define ULPBENCH_WGMMA_FP32(types, operands) ULPBENCH_EACH_WIDTH(ULPBENCH_FP32_SUMS, types, operands)
#define ULPBENCH_WGMMA_FP16(types, operands)      \
  ULPBENCH_WGMMA(64, 32, "+r", types, operands)   \
  ULPBENCH_WGMMA(128, 64, "+r", types, operands)  \
  ULPBENCH_WGMMA(256, 128, "+r", types, operands)
#define ULPBENCH_WGMMA_INT32(types, operands)     \
  ULPBENCH_WGMMA(64, 64, "+r", types, operands)   \
  ULPBENCH_WGMMA(128, 128, "+r", types, operands) \
  ULPBENCH_WGMMA(256, 256, "+r", types, operands)
#define ULPBENCH_TRANSPOSING(wgmma, types)                                        \
  if constexpr (AIsKMajor && BIsKMajor) { wgmma(types, "%0, %1, add, 1, 1, 0, 0") } \
  if constexpr (AIsKMajor && !BIsKMajor) { wgmma(types, "%0, %1, add, 1, 1, 0, 1") } \
  if constexpr (!AIsKMajor) { wgmma(types, "%0, %1, add, 1, 1, 1, 1") }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/// d = a·b, plus the old d if `add`.
template <Element Operands, int N, bool AIsKMajor, bool BIsKMajor, class Register>
__device__ void wgmma(Register* d, WgmmaA a, std::uint64_t b, int add) {
  static_assert(N % 8 == 0 && N <= 256 && (std::is_same_v<Register, float> || N == 64 || N % 128 == 0),
                "this N is not spelled out");
  static_assert(BIsKMajor || size_of(Operands) == 2, "wgmma transposes only 16-bit operands");
  static_assert(AIsKMajor || !BIsKMajor, "transposing A alone is not spelled out");
  if constexpr (Operands == Element::int8) {
    ULPBENCH_WGMMA_INT32("k32.s32.s8.s8", "%0, %1, add")
  } else if constexpr (!std::is_same_v<Register, float>) {
    ULPBENCH_TRANSPOSING(ULPBENCH_WGMMA_FP16, "k16.f16.f16.f16")
  } else if constexpr (Operands == Element::fp16) {
    ULPBENCH_TRANSPOSING(ULPBENCH_WGMMA_FP32, "k16.f32.f16.f16")
  } else if constexpr (Operands == Element::bf16) {
    ULPBENCH_TRANSPOSING(ULPBENCH_WGMMA_FP32, "k16.f32.bf16.bf16")
  } else if constexpr (Operands == Element::e4m3) {
    ULPBENCH_WGMMA_FP32("k32.f32.e4m3.e4m3", "%0, %1, add, 1, 1")
  } else if constexpr (Operands == Element::e5m2) {
    ULPBENCH_WGMMA_FP32("k32.f32.e5m2.e5m2", "%0, %1, add, 1, 1")
  } else {
    ULPBENCH_WGMMA_FP32("k8.f32.tf32.tf32", "%0, %1, add, 1, 1")
  }
}

/// The same with A in registers, where it can be rounded or decoded. B is K-major.
template <Element Operands, int N>
__device__ void wgmma_from_registers(float* d, const std::uint32_t (&fragment)[4], std::uint64_t b, int add) {
  WgmmaA a{.fragment = {fragment[0], fragment[1], fragment[2], fragment[3]}};
  if constexpr (Operands == Element::fp16) {
    ULPBENCH_WGMMA_FP32("k16.f32.f16.f16", "{%3, %4, %5, %6}, %1, add, 1, 1, 0")
  } else if constexpr (Operands == Element::bf16) {
    ULPBENCH_WGMMA_FP32("k16.f32.bf16.bf16", "{%3, %4, %5, %6}, %1, add, 1, 1, 0")
  } else {
    static_assert(Operands == Element::tf32_away);
    ULPBENCH_WGMMA_FP32("k8.f32.tf32.tf32", "{%3, %4, %5, %6}, %1, add, 1, 1")
  }
}

}  // namespace ulpbench::kernels::ptx
