// What the shape of a sum decides. A plan is a pure function of method, shape and type: the GPU, its number of
// SMs and the alignment of a pointer never change it, and so never change the bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ulpbench/sum.hpp"

namespace ulpbench::kernels {

constexpr int kSumThreads = 256;
/// A thread has this many loads in flight.
constexpr int kLoadsPerBatch = 4;
/// What the bins and counters of `exact_rows` can hold.
constexpr int kMaxExactParts = 4096;
constexpr int kMaxExactRowsPart = 65536;

enum class SumKernel {
  rows,           ///< the terms of a sum are neighbours in memory, and a load brings several of them
  columns,        ///< neighbours in memory belong to different sums, and a thread works on several sums at once
  exact_rows,     ///< as `rows`, with a quicker reduction for `exact` sums of a few to a few thousand parts
  exact_doubles,  ///< `exact` for terms in fp64, along any axis
  staged,         ///< a block fetches the terms and one thread adds them: `sequential` for a few long sums
  atomic,         ///< one atomic add for each term
};

/// The floats that the kernels widen to fp32.
constexpr bool is_narrow_float(Type type) { return type == Type::fp32 || type == Type::fp16 || type == Type::bf16; }
constexpr bool is_summed_float(Type type) { return type == Type::fp64 || is_narrow_float(type); }

constexpr bool is_exact_float_sum(const Sum& problem) {
  return problem.method == SumMethod::exact && is_summed_float(problem.operand_type);
}

/// Whether only the values can tell if the sum fits, so that the kernel adds in 128 bits and sets `overflow`.
constexpr bool reports_overflow(const Sum& problem) {
  return problem.method == SumMethod::exact && problem.operand_type == Type::int64;
}

/// The elements in one load. It has 16 bytes, unless a thread could not hold that many running sums.
constexpr int elements_per_load(SumKernel kernel, int element_bytes, bool exact) {
  if (kernel == SumKernel::rows) return 16 / element_bytes;
  if (exact) return 1;
  return element_bytes == 1 ? 8 : 16 / element_bytes;
}

/// The first four fields are the order of the additions, and mean what they do in the replay's SumOrder.
struct SumPlan {
  std::int64_t part_length = 0;  ///< Zero when the axis is not cut into parts. A block sums one part.
  int lanes = 1;                 ///< The threads of a block that share a sum.
  int run = 1;
  int part_lanes = 1;

  SumKernel kernel = SumKernel::rows;
  std::int64_t parts = 1;
  int sums_per_thread = 1;
};

/// Why this problem cannot run, or nothing if it can. The pointers are not looked at.
std::optional<std::string> why_unsupported(const Sum& problem);

/// Also plans what would be refused as too slow, so that the replay has an order for it.
SumPlan plan_sum(const Sum& problem);

/// A group is the neighbouring sums that a thread works on at once. None reaches across two values of `outer`.
std::int64_t group_count(const Sum& problem, const SumPlan& plan);
/// A tile is the groups that a block works on.
std::int64_t tile_count(const Sum& problem, const SumPlan& plan);

/// Such as "rows: 256 lanes in runs of 4, 4096 parts of 65536".
std::string describe(const SumPlan& plan);

}  // namespace ulpbench::kernels
