// The verdict on a result, and its causes.
#pragma once

#include <string>
#include <string_view>

namespace ulpbench {

enum class Verdict { exact, arithmetic, fault, inconclusive };
std::string_view name_of(Verdict verdict);
inline bool is_honest(Verdict verdict) { return verdict == Verdict::exact || verdict == Verdict::arithmetic; }

/// The kind of a cause. docs/explain.md, docs/audit.md and docs/check.md say what each means.
// clang-format off
enum class Tag {
  // Honest arithmetic: the operands, the sum, the result and the range.
  tf32_truncated, tf32_or_fp16_operands, bf16_operands, bf16x3, e4m3_operands, e5m2_operands, fixed_point_operands,
  block_quantised_operands,
  fp64_accumulator, fp32_accumulator, fp16_accumulator, bf16_accumulator, fp8_accumulator, sequential_order,
  fused_multiply_add, separate_multiply_add, narrow_intermediates, fp16_output, bf16_output, e4m3_output, e5m2_output,
  double_rounding, overflow, underflow, integer_wrap,
  // Faults of a product or a sum, from explain and audit.
  missing_terms, repeated_terms, misaligned_terms, extra_terms, scale_index, repeated_bias, scaled, offset,
  missing_activation, value_dependent, isolated_elements, unwritten_region, row_stride, operand_stride,
  transposed_result, transposed_operand, swapped_operands, other_operand_values, read_out_of_bounds, changed_operand,
  stale_state, zero_point, crash, unexplained,
  // Faults of any function, from check.
  local_error, zeros, bias, row_factors, truncated_result, narrow_type_fails, systematic_error, large_error, not_finite,
  lost_special_value, wrong_integers, wrong_shape, wrong_type, wrong_outputs,
  // Why a verdict is inconclusive.
  undeclared_activation, ill_conditioned, no_sensitivity, nothing_compared,
};
// clang-format on
/// As in the text and the JSON, such as "missing-terms".
std::string_view name_of(Tag tag);

struct Cause {
  Tag tag;
  std::string detail;  ///< one sentence, with the parameters that were fitted
  std::string advice;  ///< what to do about it, or empty
};

}  // namespace ulpbench
