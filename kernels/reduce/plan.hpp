// What the shape of a sum decides. A plan is a pure function of method, shape and type: the GPU, its number of
// SMs and the alignment of a pointer never change it, and so never change the bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ulpbench/sum.hpp"

namespace ulpbench::kernels {

enum class SumKernel {
  rows,     ///< the terms of a sum are neighbours in memory, and a thread loads several of them at once
  columns,  ///< neighbours in memory belong to different sums, and a thread works on several sums at once
  atomic,   ///< one atomic add for each term
};

/// The first four fields are the order of the additions, and mean what they do in the replay's SumOrder.
struct SumPlan {
  std::int64_t part_length = 0;  ///< Zero when the axis is not cut into parts.
  int lanes = 1;
  int run = 1;
  int part_lanes = 1;

  SumKernel kernel = SumKernel::rows;
  std::int64_t parts = 1;
  int columns_per_thread = 1;
  int threads_across = 1;  ///< Threads of a block that stand side by side, on neighbouring columns.
};

/// Why this problem cannot run, or nothing if it can. The pointers are not looked at.
std::optional<std::string> why_unsupported(const Sum& problem);

/// Also plans what would be refused as too slow, so that the replay has an order for it.
SumPlan plan_sum(const Sum& problem);

/// Such as "rows: 4096 parts of 65536, 256 lanes in runs of 4".
std::string describe(const SumPlan& plan);

}  // namespace ulpbench::kernels
