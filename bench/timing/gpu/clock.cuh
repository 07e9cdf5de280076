// The GPU's wall clock, which runs on while a kernel is off the card.
#pragma once

#include <cstdint>

namespace ulpbench::bench {

__device__ inline std::uint64_t nanoseconds() {
  std::uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

}  // namespace ulpbench::bench
