// From a plan to a grid, for one type of terms.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/reduce/exact_rows.cuh"
#include "kernels/reduce/launch.hpp"
#include "kernels/reduce/parallel_sum.cuh"
#include "kernels/reduce/serial_sums.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {

template <class Kernel, class... Arguments>
void launch_blocks(std::int64_t blocks, Stream stream, Kernel kernel, const Arguments&... arguments) {
  Grid{dim3(blocks), kSumThreads, stream}.launch("launching a sum", kernel, arguments...);
}

inline SumArguments arguments_for(const Sum& problem, const SumPlan& plan, void* workspace) {
  const bool rows = plan.kernel != SumKernel::columns;
  const int width = rows ? plan.run : plan.sums_per_thread;
  const bool even_rows = rows ? problem.outer == 1 || problem.length % width == 0 : problem.inner % width == 0;
  return {
      .x = problem.x,
      .y = {problem.y, problem.result_type, problem.overflow},
      .workspace = workspace,
      .length = problem.length,
      .inner = problem.inner,
      .groups = group_count(problem, plan),
      .groups_across = ceil_div(problem.inner, plan.sums_per_thread),
      .tiles = static_cast<unsigned>(tile_count(problem, plan)),
      .parts = static_cast<int>(plan.parts),
      .part_length = static_cast<unsigned>(plan.part_length),
      .last_part_length = static_cast<unsigned>(problem.length - (plan.parts - 1) * plan.part_length),
      .lanes_log2 = std::countr_zero(static_cast<unsigned>(plan.lanes)),
      .aligned =
          even_rows && reinterpret_cast<std::uintptr_t>(problem.x) % (width * size_of(problem.operand_type)) == 0,
      .method = problem.method,
  };
}

template <class Term, class Accumulator>
void launch_parallel(const Sum& problem, const SumPlan& plan, void* workspace, Stream stream) {
  constexpr bool kExact = std::is_same_v<Accumulator, Exact>;
  constexpr int kRun = elements_per_load(SumKernel::rows, sizeof(Term), kExact);
  constexpr int kSums = elements_per_load(SumKernel::columns, sizeof(Term), kExact);
  constexpr bool kDoubleMailbox = std::is_same_v<Term, double> || std::is_same_v<Accumulator, Int128>;
  static_assert(2 * sizeof(Accumulator) <= (kDoubleMailbox ? kDoubleMailboxBytes : kMailboxBytes) || kExact);
  static_assert(2 * sizeof(Exact) == kExactMailboxBytes);

  const bool rows = plan.kernel != SumKernel::columns;
  const SumArguments args = arguments_for(problem, plan, workspace);
  const bool collected = plan.parts > 1 && !adds_atomically(problem, plan);
  auto kernel =
      rows ? parallel_sum<Term, Accumulator, Rows<Term, kRun>> : parallel_sum<Term, Accumulator, Columns<Term, kSums>>;
  if constexpr (kExact) {
    if (plan.kernel == SumKernel::exact_rows) kernel = exact_rows<Term, kRun>;
  }
  launch_blocks(std::int64_t{args.tiles} * (args.parts + collected), stream, kernel, args);
}

/// The methods that differ only in how the terms are reduced.
template <class Term>
void launch_wide(const Sum& problem, const SumPlan& plan, void* workspace, Stream stream) {
  const auto* x = static_cast<const Term*>(problem.x);
  const Result y{problem.y, problem.result_type};
  auto* totals = static_cast<Wide<Term>*>(workspace);
  const std::int64_t sums = problem.outer * problem.inner;
  const std::int64_t elements = sums * problem.length;

  if (plan.kernel == SumKernel::staged) {
    launch_blocks(sums, stream, staged_sum<Term>, x, problem.length, problem.inner, y);
  } else if (plan.kernel != SumKernel::atomic) {
    launch_parallel<Term, Wide<Term>>(problem, plan, workspace, stream);
  } else if (elements > 0) {
    launch_blocks(ceil_div(elements, kSumThreads), stream, atomic_sum<Term>, x, elements, problem.length, problem.inner,
                  totals);
  }
  if (adds_atomically(problem, plan)) {
    launch_blocks(ceil_div(sums, kSumThreads), stream, store_totals<Term>, totals, sums, y);
  }
}

}  // namespace ulpbench::kernels
