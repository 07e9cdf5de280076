// Shared memory as the Ampere and Hopper pipelines both use it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gemm/method.hpp"

namespace ulpbench::kernels::ptx {

using SharedAddress = std::uint32_t;

__device__ inline SharedAddress shared_address(const void* pointer) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(pointer));
}

/// The offset of a 16-byte unit in a tile of 128-byte rows. Each row permutes its units differently, so that a
/// column of eight units covers all banks. This is also the layout of TMA's 128-byte swizzle.
__device__ inline SharedAddress swizzled(int row, int unit) { return row * kKTileBytes + ((unit ^ (row % 8)) << 4); }

/// Loads four 8x16-byte matrices. Lane i gives the address of row i % 8 of matrix i / 8.
__device__ inline void load_matrices(std::uint32_t (&fragment)[4], SharedAddress row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(row)
               : "memory");
}

/// The reverse, on Hopper, with each matrix of 16-bit values transposed if asked.
template <bool Transposed>
__device__ void store_matrices(SharedAddress row, const std::uint32_t* fragment) {
  if constexpr (Transposed) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(fragment[0]),
                 "r"(fragment[1]), "r"(fragment[2]), "r"(fragment[3])
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(fragment[0]),
                 "r"(fragment[1]), "r"(fragment[2]), "r"(fragment[3])
                 : "memory");
  }
}

__device__ inline void load_words(std::uint32_t* four, SharedAddress from) {
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(four[0]), "=r"(four[1]), "=r"(four[2]), "=r"(four[3])
               : "r"(from)
               : "memory");
}

__device__ inline std::uint32_t load_word(SharedAddress from) {
  std::uint32_t word = 0;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(from) : "memory");
  return word;
}

__device__ inline void store_four_times(SharedAddress to, std::uint32_t word) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %1, %1, %1};" ::"r"(to), "r"(word) : "memory");
}

__device__ inline float load_float(SharedAddress from) {
  float value = 0;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(from) : "memory");
  return value;
}

/// base + count * bytes, in one instruction. Left to itself the compiler spends two or three.
__device__ inline const std::byte* offset_by(const std::byte* base, std::uint32_t count, std::uint32_t bytes) {
  const std::byte* address = nullptr;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(count), "r"(bytes), "l"(base));
  return address;
}

__device__ inline void prefetch_into_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Starts a copy of 16 bytes, or writes zeros.
__device__ inline void copy_16_async(SharedAddress to, const void* from, bool valid) {
  asm volatile(
      "{ .reg .pred zero; setp.eq.u32 zero, %2, 0;\n"
      "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, zero; }" ::"r"(to),
      "l"(from), "r"(static_cast<int>(valid))
      : "memory");
}

/// Starts a copy of one float, or writes zero.
__device__ inline void copy_4_async(SharedAddress to, const void* from, bool valid) {
  asm volatile(
      "{ .reg .pred zero; setp.eq.u32 zero, %2, 0;\n"
      "cp.async.ca.shared.global.L2::128B [%0], [%1], 4, zero; }" ::"r"(to),
      "l"(from), "r"(static_cast<int>(valid))
      : "memory");
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int StillPending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(StillPending) : "memory");
}

}  // namespace ulpbench::kernels::ptx
