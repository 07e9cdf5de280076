// What the loops over many elements share: their threads, and which vector instructions to use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "reference/numbers/float_mode.hpp"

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

/// OMP_NUM_THREADS if that is set, and otherwise the cores that this process may use.
int thread_count();

using RangeBody = std::function<void(std::int64_t first, std::int64_t end)>;
void run_on_threads(std::int64_t count, const RangeBody& body);

/// Calls `body(first, end)` on ranges that cover [0, count), in the default floating-point mode, and on several threads
/// if `worth_threads`. The first exception ends the loop and reaches the caller.
template <class Body>
void parallel_ranges(std::int64_t count, bool worth_threads, const Body& body) {
  const DefaultFloatMode mode;
  if (worth_threads && count > 1 && thread_count() > 1) return run_on_threads(count, std::cref(body));
  body(std::int64_t{0}, count);
}

/// The same, as `body(index)`.
template <class Body>
void parallel_for(std::int64_t count, bool worth_threads, const Body& body) {
  parallel_ranges(count, worth_threads, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t index = first; index < end; ++index) body(index);
  });
}

/// How many pieces of this length cover `size`.
constexpr std::int64_t piece_count(std::int64_t size, std::int64_t length) { return (size + length - 1) / length; }

/// Calls `body(first, count)` on pieces of [0, size), on several threads.
template <class Body>
void for_each_piece(std::int64_t size, const Body& body) {
  parallel_for(piece_count(size, kPiece), size > kWorthThreads,
               [&](std::int64_t piece) { body(piece * kPiece, std::min(size - piece * kPiece, kPiece)); });
}

}  // namespace ulpbench
