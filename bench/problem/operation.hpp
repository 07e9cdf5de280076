// What the benchmark needs to know of an operation. Each folder of bench/ops implements this, and its gpu/ folder
// implements bench/gpu/operation.hpp. How an operation's rows are shown is in report/rows/presentation.hpp.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/problem/problem.hpp"

namespace ulpbench::io {
struct TensorFile;
}

namespace ulpbench::bench {

class Truth;

/// The flags of `run` that only some operations take.
enum class Flag { layout, path, split_k, cublas, axis, layer };

/// The shapes that `run` takes without --shape. The replay gets smaller ones, since it is slow.
struct UsualShapes {
  std::vector<Shape> on_gpu;
  std::vector<Shape> replayed;
};

/// What a request for the operation may say.
struct OperationTraits {
  Operation operation{};
  std::size_t operand_count = 0;
  std::vector<Flag> flags;

  /// The choices of --dtype. A kernel may still not support one, and its row then says so.
  std::vector<DType> stored_types;
  /// The choices of --result-dtype: its floats for float operands, and its integers for the others.
  std::vector<DType> result_types;
  /// Files of --inputs keep these types, and any other is stored in fp32. fp64 is never listed: text and NumPy hold
  /// it by default, whatever type the user's kernel has.
  std::vector<DType> kept_input_types;

  std::size_t min_rank = 0;
  std::size_t max_rank = SIZE_MAX;
  std::int64_t min_extent = 0;
  std::string_view shape_rule;  ///< such as "a gemm shape is MxNxK or BxMxNxK"
  UsualShapes usual_shapes;
  UsualShapes usual_shapes_over_axis;  ///< with --axis
};

class OperationModule {
 public:
  explicit OperationModule(OperationTraits its_traits) : traits(std::move(its_traits)) {}
  virtual ~OperationModule() = default;

  const OperationTraits traits;
  std::string_view name() const { return name_of(traits.operation); }
  bool takes(Flag flag) const { return std::ranges::count(traits.flags, flag) > 0; }
  bool takes_rank(std::size_t rank) const { return rank >= traits.min_rank && rank <= traits.max_rank; }
  std::vector<DType> result_types(DType stored) const {
    std::vector<DType> types = traits.result_types;
    std::erase_if(types, [&](DType type) { return is_float(type) != is_float(stored); });
    return types;
  }
  virtual DType usual_result(DType /*stored*/) const { return DType::fp32; }

  // Its problems.

  /// Reshapes the user's operands as the formula has them, and returns the problem's shape. Throws
  /// std::invalid_argument, naming the files, if they do not fit together.
  virtual Shape fit_inputs(std::span<io::TensorFile> files) const = 0;
  /// Throws std::invalid_argument if the problem has too many axes, or lacks the one that it names.
  virtual ProblemSizes sizes(const Problem& problem) const = 0;
  /// Generates an operand's values before they are stored, shaped as they lie in memory.
  virtual Tensor draw_operand(const Problem& problem, std::size_t operand) const = 0;
  /// The result refers to `problem` and `operands`. If all of it would take more than `max_products`
  /// multiplications, it may cover only a sample of the elements.
  virtual std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                                       std::int64_t max_products) const = 0;

  // Its contenders.

  /// Fills in the row's peer, and the other fields that depend on the operation and need no measurement.
  virtual void describe(const Problem& problem, const Contender& contender, Row& row) const = 0;
  /// Why our kernel, or without a GPU its replay, would refuse the problem. The replay has the kernels' limits on
  /// types and sizes, but not those that a variant has only because it would be slow.
  virtual std::optional<std::string> why_unsupported(const Problem& problem, const Contender& ours,
                                                     const Platform& platform) const = 0;
  /// Such as "wgmma 128x256".
  virtual std::string describe_plan(const Problem& problem, const Contender& ours, Arch arch) const = 0;
  /// The bits that our kernel gives: the whole result, or the selected elements of it.
  virtual Tensor replay(const Problem& problem, const Contender& ours, const Operands& operands, Arch arch,
                        const Selection& selection) const = 0;
};

}  // namespace ulpbench::bench
