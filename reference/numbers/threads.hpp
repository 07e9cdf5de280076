// What the loops over many elements share: when to start threads, and which vector instructions to use.
#pragma once

#include <cstdint>

/// Compiles a function, with all that it calls, for each generation of vector units. The loader picks one.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#define ULPBENCH_VECTORISED [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define ULPBENCH_VECTORISED
#endif

namespace ulpbench {

/// Less work than this many simple steps is done sooner than threads wake up.
inline constexpr std::int64_t kWorthThreads = 1 << 17;

/// A piece in fp64 fits in the first-level cache.
inline constexpr std::int64_t kPiece = 1 << 11;

/// Calls `body(first, count)` on pieces of [0, size), on several threads. It must not throw.
template <class Body>
void for_each_piece(std::int64_t size, const Body& body) {
#pragma omp parallel for schedule(dynamic, 8) if (size > kWorthThreads)
  for (std::int64_t first = 0; first < size; first += kPiece)
    body(first, size - first < kPiece ? size - first : kPiece);
}

}  // namespace ulpbench
