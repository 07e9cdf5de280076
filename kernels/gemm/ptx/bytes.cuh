// Single instructions on the bytes and bits of registers, which the compiler does not find by itself.
#pragma once

#include <cstdint>

namespace ulpbench::kernels::ptx {

/// Each of the four hexadecimal digits of `choice` takes a byte of x (0 to 3) or y (4 to 7). With 8 added, it takes
/// eight copies of that byte's sign.
__device__ inline std::uint32_t pick_bytes(std::uint32_t x, std::uint32_t y, std::uint32_t choice) {
  std::uint32_t picked = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(x), "r"(y), "r"(choice));
  return picked;
}

/// Byte `first` of x and byte `second` of y, each extended to 16 bits with its sign.
__device__ inline std::uint32_t extend_bytes(std::uint32_t x, int first, std::uint32_t y, int second) {
  return pick_bytes(x, y, 0xc480 + 0x11 * first + 0x1100 * second);
}

/// x & mask | bits. With two constants the compiler spends two instructions.
__device__ inline std::uint32_t and_or(std::uint32_t x, std::uint32_t mask, std::uint32_t bits) {
  std::uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(x), "r"(mask), "r"(bits));
  return result;
}

}  // namespace ulpbench::kernels::ptx
