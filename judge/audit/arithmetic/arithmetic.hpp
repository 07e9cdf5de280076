// What a foreign kernel computes at one shape, as a plain value from which its bits follow.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "judge/audit/form.hpp"
#include "reference/gemm/step.hpp"
#include "reference/order/order.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::audit {

struct Arithmetic {
  Operation operation = Operation::gemm;
  /// For a sum, `a` describes the terms. `chain_length` is unused, since `levels` holds any promotion interval.
  GemmArithmetic products;
  Arch arch = Arch::hopper;
  Path path = Path::wgmma;
  /// Whether each instruction fills only half of the tensor core's block, as m16n8k8 does on Hopper.
  bool half_blocks = false;
  /// Whether nothing is rounded before the result.
  bool exact = false;
  Levels levels = {};
  Conversion result = {};
  DType result_type = DType::fp32;

  TensorCore core() const { return tensor_core_of(products, {arch, path}); }
  int products_per_instruction() const { return core().block_length / (half_blocks ? 2 : 1); }
};

/// An index along K, or kPadding.
using TermIndex = std::int32_t;

/// One value for each element that is being computed.
using Sums = std::vector<double>;

/// Divides K by the levels, has `running_sum` add up each piece from zero, and adds those as the levels say.
Sums add_in_order(const Arithmetic& arithmetic, std::int64_t k,
                  const std::function<Sums(std::span<const TermIndex>)>& running_sum);

/// The same arithmetic in the terms of `replay_gemm`, if it can be said in them.
std::optional<std::pair<GemmArithmetic, GemmOrder>> as_plain(const Arithmetic& arithmetic);
/// The name of our variant that has this arithmetic, whatever the split of K. Empty if there is none.
std::string_view variant_name(const Arithmetic& arithmetic);

/// For rows of A and columns of B, both with K last and with any batch axes first. Returns batch × rows × columns.
Tensor replay_lines(const Arithmetic& arithmetic, const Tensor& rows, const Tensor& columns);
/// For the operands as the kernel takes them. Throws std::invalid_argument if they do not fit the operation.
Tensor replay(const Arithmetic& arithmetic, std::span<const Tensor> operands);

std::string describe(const Arithmetic& arithmetic);

}  // namespace ulpbench::audit
