// How the threads of a check add up what they found.
#pragma once

#include <cstdint>

#include "bench/gpu/inspect.hpp"

namespace ulpbench::bench {

/// Every thread of the warp must call it.
__device__ inline void add_to(unsigned long long* total, unsigned long long part) {
  for (int distance = 16; distance > 0; distance /= 2) part += __shfl_xor_sync(~0U, part, distance);
  if (threadIdx.x % 32 == 0 && part != 0) atomicAdd(total, part);
}

__device__ inline void note(Mismatches& found, std::int64_t index) {
  ++found.count;
  found.first = min(found.first, static_cast<unsigned long long>(index));
}

__device__ inline void publish(Mismatches* total, const Mismatches& found) {
  add_to(&total->count, found.count);
  if (found.count > 0) atomicMin(&total->first, found.first);
}

}  // namespace ulpbench::bench
