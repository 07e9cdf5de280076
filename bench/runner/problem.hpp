// What a run has to do, as plain values: problems, and who competes on each.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/rows/row.hpp"
#include "reference/gemm/extents.hpp"
#include "reference/numbers/distribution.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {

class UserKernel;

/// Operands from the user's files, in the files' own types.
struct UserOperands {
  /// A as batch×M×K and B as batch×K×N; or the terms of a sum; or N×3×4 matrices and N×3 vectors.
  std::vector<Tensor> tensors;
  Hash hash{};
};

struct Problem {
  Operation op = Operation::gemm;
  Shape shape;  ///< as --shape takes it
  DType stored = DType::fp32;
  DType result = DType::fp32;
  Layout layout = Layout::nt;
  std::optional<int> axis;  ///< never negative
  Distribution distribution = Distribution::normal;
  std::uint64_t seed = 0;
  std::shared_ptr<const UserOperands> inputs;  ///< These take the place of the distribution.
};

struct Contender {
  /// For a user's kernel, the variant whose arithmetic it intends, or null if it names none.
  const Variant* variant = nullptr;
  std::optional<Path> path;  ///< for our tensor-core kernels
  std::shared_ptr<const UserKernel> user;

  Origin origin() const { return user ? Origin::user : variant->peer ? Origin::vendor : Origin::ours; }
  std::string name() const;
  SumArithmetic sum_arithmetic() const { return variant != nullptr ? variant->sum() : SumArithmetic{}; }
};

/// The contenders of one problem share its operands and take turns, so they always stay in one run.
struct Job {
  Problem problem;
  std::vector<Contender> contenders;
};

GemmExtents gemm_extents(const Problem& problem);
SumExtents sum_extents(const Problem& problem);
/// As they lie in memory, so B's follows the layout.
std::vector<Shape> operand_shapes(const Problem& problem);
Shape result_shape(const Problem& problem);

/// Counts are doubles, so that an absurd shape can be sized and refused without overflow.
double operand_elements(const Problem& problem);
double result_elements(const Problem& problem);
/// The operands and the result, once each.
double bytes_moved(const Problem& problem);

/// Such as "gemm/fp16/4096x4096x4096/fp32/normal/nt/wgmma". Benchmarks and NVTX ranges have this name.
std::string benchmark_name(const Problem& problem, const Contender& contender);

/// All that is known of a row before it is measured, except where it runs.
Row blank_row(const Problem& problem, const Contender& contender);

}  // namespace ulpbench::bench
