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
#define ULPBENCH_NAMES_16 "%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22"
#define ULPBENCH_NAMES_32 ULPBENCH_NAMES_16 ",%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38"
#define ULPBENCH_NAMES_48 ULPBENCH_NAMES_32 ",%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54"
#define ULPBENCH_NAMES_56 ULPBENCH_NAMES_48 ",%55,%56,%57,%58,%59,%60,%61,%62"
#define ULPBENCH_NAMES_64 ULPBENCH_NAMES_56 ",%63,%64,%65,%66,%67,%68,%69,%70"
#define ULPBENCH_NAMES_72 ULPBENCH_NAMES_64 ",%71,%72,%73,%74,%75,%76,%77,%78"
#define ULPBENCH_NAMES_80 ULPBENCH_NAMES_72 ",%79,%80,%81,%82,%83,%84,%85,%86"
#define ULPBENCH_NAMES_88 ULPBENCH_NAMES_80 ",%87,%88,%89,%90,%91,%92,%93,%94"
#define ULPBENCH_NAMES_96 ULPBENCH_NAMES_88 ",%95,%96,%97,%98,%99,%100,%101,%102"
#define ULPBENCH_NAMES_112 ULPBENCH_NAMES_96 \
  ",%103,%104,%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118"
#define ULPBENCH_NAMES_128 ULPBENCH_NAMES_112 \
  ",%119,%120,%121,%122,%123,%124,%125,%126,%127,%128,%129,%130,%131,%132,%133,%134"
#define ULPBENCH_BIND_4(c, i) c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3])
#define ULPBENCH_BIND_8(c, i) ULPBENCH_BIND_4(c, i), ULPBENCH_BIND_4(c, i + 4)
#define ULPBENCH_BIND_16(c, i) ULPBENCH_BIND_8(c, i), ULPBENCH_BIND_8(c, i + 8)
#define ULPBENCH_BIND_32(c, i) ULPBENCH_BIND_16(c, i), ULPBENCH_BIND_16(c, i + 16)
#define ULPBENCH_BIND_48(c, i) ULPBENCH_BIND_32(c, i), ULPBENCH_BIND_16(c, i + 32)
#define ULPBENCH_BIND_56(c, i) ULPBENCH_BIND_48(c, i), ULPBENCH_BIND_8(c, i + 48)
#define ULPBENCH_BIND_64(c, i) ULPBENCH_BIND_56(c, i), ULPBENCH_BIND_8(c, i + 56)
#define ULPBENCH_BIND_72(c, i) ULPBENCH_BIND_64(c, i), ULPBENCH_BIND_8(c, i + 64)
#define ULPBENCH_BIND_80(c, i) ULPBENCH_BIND_72(c, i), ULPBENCH_BIND_8(c, i + 72)
#define ULPBENCH_BIND_88(c, i) ULPBENCH_BIND_80(c, i), ULPBENCH_BIND_8(c, i + 80)
#define ULPBENCH_BIND_96(c, i) ULPBENCH_BIND_88(c, i), ULPBENCH_BIND_8(c, i + 88)
#define ULPBENCH_BIND_112(c, i) ULPBENCH_BIND_96(c, i), ULPBENCH_BIND_16(c, i + 96)
#define ULPBENCH_BIND_128(c, i) ULPBENCH_BIND_112(c, i), ULPBENCH_BIND_16(c, i + 112)

#define ULPBENCH_WGMMA(n, count, c, types, operands)                                                    \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, %2, 0;\n"                                            \
               "wgmma.mma_async.sync.aligned.m64n" #n types " {" ULPBENCH_NAMES_##count "}, " operands "; }" \
               : "+l"(a.descriptor), "+l"(b), "+r"(add), "+r"(a.fragment[0]), "+r"(a.fragment[1]),      \
                 "+r"(a.fragment[2]), "+r"(a.fragment[3]), ULPBENCH_BIND_##count(c, 0))
#define ULPBENCH_WGMMA_FP32(types, operands)                                \
  if constexpr (N == 64) ULPBENCH_WGMMA(64, 32, "+f", types, operands);     \
  if constexpr (N == 96) ULPBENCH_WGMMA(96, 48, "+f", types, operands);     \
  if constexpr (N == 112) ULPBENCH_WGMMA(112, 56, "+f", types, operands);   \
  if constexpr (N == 128) ULPBENCH_WGMMA(128, 64, "+f", types, operands);   \
  if constexpr (N == 144) ULPBENCH_WGMMA(144, 72, "+f", types, operands);   \
  if constexpr (N == 160) ULPBENCH_WGMMA(160, 80, "+f", types, operands);   \
  if constexpr (N == 176) ULPBENCH_WGMMA(176, 88, "+f", types, operands);   \
  if constexpr (N == 192) ULPBENCH_WGMMA(192, 96, "+f", types, operands);   \
  if constexpr (N == 224) ULPBENCH_WGMMA(224, 112, "+f", types, operands);  \
  if constexpr (N == 256) ULPBENCH_WGMMA(256, 128, "+f", types, operands)
#define ULPBENCH_WGMMA_FP16(types, operands)                                \
  if constexpr (N == 64) ULPBENCH_WGMMA(64, 16, "+r", types, operands);     \
  if constexpr (N == 128) ULPBENCH_WGMMA(128, 32, "+r", types, operands);   \
  if constexpr (N == 256) ULPBENCH_WGMMA(256, 64, "+r", types, operands)
#define ULPBENCH_WGMMA_INT32(types, operands)                               \
  if constexpr (N == 64) ULPBENCH_WGMMA(64, 32, "+r", types, operands);     \
  if constexpr (N == 128) ULPBENCH_WGMMA(128, 64, "+r", types, operands);   \
  if constexpr (N == 256) ULPBENCH_WGMMA(256, 128, "+r", types, operands)
#define ULPBENCH_TRANSPOSING(wgmma, types)                                        \
  if constexpr (AIsKMajor && BIsKMajor) { wgmma(types, "%0, %1, add, 1, 1, 0, 0"); } \
  if constexpr (AIsKMajor && !BIsKMajor) { wgmma(types, "%0, %1, add, 1, 1, 0, 1"); } \
  if constexpr (!AIsKMajor) { wgmma(types, "%0, %1, add, 1, 1, 1, 1"); }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/// d = a·b, plus the old d if `add`. Ties-away tf32 takes A from registers, where it can be rounded.
template <Element Operands, int N, bool AIsKMajor, bool BIsKMajor, class Register>
__device__ void wgmma(Register* d, WgmmaA a, std::uint64_t b, int add) {
  static_assert(N % (N >= 96 && N <= 192 ? 16 : 32) == 0 && N >= 64 && N <= 256 &&
                    (std::is_same_v<Register, float> || N == 64 || N % 128 == 0),
                "this N is not spelled out");
  static_assert(BIsKMajor || size_of(Operands) == 2, "wgmma transposes only 16-bit operands");
  static_assert(AIsKMajor || !BIsKMajor, "transposing A alone is not spelled out");
  if constexpr (Operands == Element::int8) {
    ULPBENCH_WGMMA_INT32("k32.s32.s8.s8", "%0, %1, add");
  } else if constexpr (!std::is_same_v<Register, float>) {
    ULPBENCH_TRANSPOSING(ULPBENCH_WGMMA_FP16, "k16.f16.f16.f16")
  } else if constexpr (Operands == Element::fp16) {
    ULPBENCH_TRANSPOSING(ULPBENCH_WGMMA_FP32, "k16.f32.f16.f16")
  } else if constexpr (Operands == Element::bf16) {
    ULPBENCH_TRANSPOSING(ULPBENCH_WGMMA_FP32, "k16.f32.bf16.bf16")
  } else if constexpr (Operands == Element::e4m3) {
    ULPBENCH_WGMMA_FP32("k32.f32.e4m3.e4m3", "%0, %1, add, 1, 1");
  } else if constexpr (Operands == Element::e5m2) {
    ULPBENCH_WGMMA_FP32("k32.f32.e5m2.e5m2", "%0, %1, add, 1, 1");
  } else if constexpr (Operands == Element::tf32_away) {
    ULPBENCH_WGMMA_FP32("k8.f32.tf32.tf32", "{%3, %4, %5, %6}, %1, add, 1, 1");
  } else {
    ULPBENCH_WGMMA_FP32("k8.f32.tf32.tf32", "%0, %1, add, 1, 1");
  }
}

}  // namespace ulpbench::kernels::ptx
