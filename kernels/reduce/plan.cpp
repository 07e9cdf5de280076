#include "kernels/reduce/plan.hpp"

#include <algorithm>
#include <bit>

#include "kernels/reduce/double_bins.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

/// Keeps the grid and the length of a part within 31 bits, and an exact sum within its 320.
constexpr int kMaxElementsLog2 = 38;
/// A block of `exact_doubles` takes only 32 sums, so its grid reaches 31 bits sooner.
constexpr int kMaxExactDoubleSumsLog2 = 35;
/// Each addition of `sequential` and `atomic` waits for the one before, which takes about 2 ns.
constexpr int kMaxSerialLengthLog2 = 28;
/// From this many sums on, a thread for each keeps the GPU busier than a block for each.
constexpr std::int64_t kManySequentialSums = 4096;

bool is_integer(Type type) {
  return type == Type::int8 || type == Type::int16 || type == Type::int32 || type == Type::int64;
}

/// Whether an exact sum of integers either fits its result, whatever the terms, or reports that it does not.
bool cannot_wrap_silently(const Sum& problem) {
  if (reports_overflow(problem)) return problem.result_type == Type::int64;
  const int result_bits = 8 * size_of(problem.result_type);
  if (problem.operand_type == Type::boolean) return problem.length >> (result_bits - 1) == 0;
  const int spare_bits = result_bits - 8 * size_of(problem.operand_type);
  return spare_bits >= 0 && problem.length <= std::int64_t{1} << spare_bits;
}

int power_of_two_within(std::int64_t value, int most) {
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, 1, most))));
}

/// Every lane gets at least a batch of loads, so short rows share a warp and need few shuffles.
int lanes_along_rows(const Sum& problem, const SumPlan& plan) {
  return power_of_two_within(ceil_div(problem.length, plan.run) / kLoadsPerBatch, kSumThreads);
}

/// A warp's load covers as much of one row as it can. The block's other threads are stacked along the axis.
int lanes_along_columns(const Sum& problem, const SumPlan& plan) {
  const int across = power_of_two_within(2 * ceil_div(problem.inner, plan.sums_per_thread) - 1, 32);
  return power_of_two_within(problem.length / (4 * kLoadsPerBatch), kSumThreads / across);
}

/// Many short blocks share the memory's bandwidth evenly and end together, but each pays for a tree and for handing
/// its sums on. That price is highest for columns and for exact sums.
void cut_into_parts(const Sum& problem, bool exact, SumPlan& plan) {
  const bool rows = plan.kernel == SumKernel::rows;
  // Up to the first count, more blocks are better than longer ones.
  const std::int64_t enough_blocks = rows && !exact ? 4096 : 512;
  const std::int64_t most_blocks = !rows ? 1024 : exact ? kMaxExactParts : 8192;
  Sum planned = problem;
  if (problem.invariant && !exact) planned.outer = 1;  // An exact sum has the same bits in any order.
  const std::int64_t tiles = std::max<std::int64_t>(tile_count(planned, plan), 1);
  const std::int64_t batch_terms = std::int64_t{plan.lanes} * plan.run * kLoadsPerBatch;
  const std::int64_t batches = ceil_div(problem.length, batch_terms);

  const std::int64_t preferred = std::clamp<std::int64_t>(batches * tiles / enough_blocks, rows ? 1 : 4, 8);
  const std::int64_t batches_per_part = std::max(preferred, ceil_div(batches, ceil_div(most_blocks, tiles)));
  if (batches <= 2 * batches_per_part) return;
  plan.part_length = batches_per_part * batch_terms;
  plan.parts = ceil_div(problem.length, plan.part_length);
  plan.part_lanes = plan.lanes;
}

/// Clearing and carrying its bins costs a block the same however few terms it has, so short sums share a block.
SumPlan plan_exact_doubles(const Sum& problem) {
  constexpr int kLeastTermsPerLane = 16;
  // More sums than this fill the GPU without parts, and their tallies would take over 8.5 MiB.
  constexpr std::int64_t kMostTallies = 16384;
  const int across = power_of_two_within(2 * problem.inner - 1, DoubleBins::kColumns);
  SumPlan plan{.kernel = SumKernel::exact_doubles};
  plan.lanes = std::max(power_of_two_within(problem.length / kLeastTermsPerLane, kSumThreads / across),
                        kSumThreads / DoubleBins::kColumns);
  const std::int64_t parts = std::min(problem.length / (2 * kLeastTermsPerLane * plan.lanes),
                                      kMaxExactParts / std::max<std::int64_t>(tile_count(problem, plan), 1));
  if (parts < 2 || problem.outer * problem.inner > kMostTallies) return plan;
  plan.part_length = round_up(ceil_div(problem.length, parts), plan.lanes);
  plan.parts = ceil_div(problem.length, plan.part_length);
  return plan;
}

}  // namespace

std::optional<std::string> why_unsupported(const Sum& problem) {
  if (problem.outer < 0 || problem.length < 0 || problem.inner < 0) return "the extents of a sum cannot be negative";
  std::int64_t room = std::int64_t{1} << kMaxElementsLog2;
  for (const std::int64_t extent : {problem.outer, problem.length, problem.inner}) {
    room /= std::max<std::int64_t>(extent, 1);
  }
  if (room == 0) return "a sum takes at most 2^" + std::to_string(kMaxElementsLog2) + " elements";

  if (problem.operand_type == Type::fp64) {
    if (!is_summed_float(problem.result_type)) return "the sum of fp64 is fp64, fp32, fp16 or bf16";
    if (is_exact_float_sum(problem) && problem.outer * problem.inner > std::int64_t{1} << kMaxExactDoubleSumsLog2) {
      return "an exact sum of fp64 has at most 2^" + std::to_string(kMaxExactDoubleSumsLog2) + " results";
    }
  } else if (is_narrow_float(problem.operand_type)) {
    if (!is_narrow_float(problem.result_type)) return "the sum of fp32, fp16 or bf16 is one of those three";
  } else if (is_integer(problem.operand_type) || problem.operand_type == Type::boolean) {
    if (!is_integer(problem.result_type)) return "the sum of integers or bool is int8, int16, int32 or int64";
    if (problem.method == SumMethod::exact && !cannot_wrap_silently(problem)) {
      return problem.result_type == Type::int64
                 ? "so many terms might overflow int64, and an exact sum does not wrap; store them as int64"
                 : "these terms might overflow the result, and an exact sum does not wrap; ask for int64";
    }
  } else {
    return "the sum kernels take fp64, fp32, fp16, bf16, int8, int16, int32, int64 or bool";
  }

  const bool serial = problem.method == SumMethod::sequential || problem.method == SumMethod::atomic;
  if (serial && problem.length > std::int64_t{1} << kMaxSerialLengthLog2) {
    return "adding one term at a time would take seconds; the limit is 2^" + std::to_string(kMaxSerialLengthLog2) +
           " terms in each sum";
  }
  return std::nullopt;
}

SumPlan plan_sum(const Sum& problem) {
  const bool sequential = problem.method == SumMethod::sequential;
  if (problem.method == SumMethod::atomic) return {.kernel = SumKernel::atomic};
  if (sequential && problem.outer * problem.inner < kManySequentialSums) return {.kernel = SumKernel::staged};

  const bool rows = problem.inner == 1;
  const bool exact = is_exact_float_sum(problem);
  if (exact && problem.operand_type == Type::fp64) return plan_exact_doubles(problem);
  SumPlan plan{.kernel = rows ? SumKernel::rows : SumKernel::columns};
  (rows ? plan.run : plan.sums_per_thread) = elements_per_load(plan.kernel, size_of(problem.operand_type), exact);
  if (sequential) return plan;

  plan.lanes = rows ? lanes_along_rows(problem, plan) : lanes_along_columns(problem, plan);
  cut_into_parts(problem, exact, plan);
  if (rows && exact && plan.parts > 1 && plan.part_length <= kMaxExactRowsPart) plan.kernel = SumKernel::exact_rows;
  return plan;
}

std::int64_t group_count(const Sum& problem, const SumPlan& plan) {
  return problem.outer * ceil_div(problem.inner, plan.sums_per_thread);
}

std::int64_t tile_count(const Sum& problem, const SumPlan& plan) {
  return ceil_div(group_count(problem, plan), kSumThreads / plan.lanes);
}

std::string describe(const SumPlan& plan) {
  if (plan.kernel == SumKernel::atomic) return "an atomic add for each term";
  if (plan.kernel == SumKernel::staged) return "one thread adds what its block fetches";
  std::string text = plan.kernel == SumKernel::exact_doubles ? "shared bins: "
                     : plan.kernel == SumKernel::columns     ? "columns: "
                                                             : "rows: ";
  text += plan.lanes == 1 ? "1 lane" : std::to_string(plan.lanes) + " lanes";
  if (plan.lanes > 1 && plan.run > 1) text += " in runs of " + std::to_string(plan.run);
  if (plan.parts > 1) text += ", " + std::to_string(plan.parts) + " parts of " + std::to_string(plan.part_length);
  return text;
}

}  // namespace ulpbench::kernels
