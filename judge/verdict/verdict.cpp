#include "ulpbench/verdict.hpp"

#include "reference/numbers/names.hpp"

namespace ulpbench {

std::string_view name_of(Verdict verdict) {
  using enum Verdict;
  static constexpr Named<Verdict> kNames[] = {
      {exact, "exact"}, {arithmetic, "arithmetic"}, {fault, "fault"}, {inconclusive, "inconclusive"}};
  return name_in(kNames, verdict);
}

std::string_view name_of(Tag tag) {
  using enum Tag;
  // clang-format off
  static constexpr Named<Tag> kNames[] = {
    {tf32_truncated, "tf32-truncated"}, {tf32_or_fp16_operands, "tf32-or-fp16-operands"},
    {bf16_operands, "bf16-operands"}, {bf16x3, "bf16x3"}, {e4m3_operands, "e4m3-operands"},
    {e5m2_operands, "e5m2-operands"}, {fixed_point_operands, "fixed-point-operands"},
    {block_quantised_operands, "block-quantised-operands"}, {zero_point, "zero-point"},
    {fp64_accumulator, "fp64-accumulator"}, {fp32_accumulator, "fp32-accumulator"},
    {fp16_accumulator, "fp16-accumulator"}, {bf16_accumulator, "bf16-accumulator"},
    {fp8_accumulator, "fp8-accumulator"}, {sequential_order, "sequential-order"},
    {fused_multiply_add, "fused-multiply-add"}, {separate_multiply_add, "separate-multiply-add"},
    {narrow_intermediates, "narrow-intermediates"}, {fp16_output, "fp16-output"}, {bf16_output, "bf16-output"},
    {e4m3_output, "e4m3-output"}, {e5m2_output, "e5m2-output"}, {double_rounding, "double-rounding"},
    {overflow, "overflow"}, {underflow, "underflow"}, {integer_wrap, "integer-wrap"}, {missing_terms, "missing-terms"},
    {repeated_terms, "repeated-terms"}, {misaligned_terms, "misaligned-terms"}, {extra_terms, "extra-terms"},
    {scale_index, "scale-index"}, {repeated_bias, "repeated-bias"}, {scaled, "scaled"}, {offset, "offset"},
    {missing_activation, "missing-activation"}, {value_dependent, "value-dependent"},
    {isolated_elements, "isolated-elements"}, {unwritten_region, "unwritten-region"}, {row_stride, "row-stride"},
    {operand_stride, "operand-stride"}, {transposed_result, "transposed-result"},
    {transposed_operand, "transposed-operand"}, {swapped_operands, "swapped-operands"},
    {other_operand_values, "other-operand-values"}, {read_out_of_bounds, "read-out-of-bounds"},
    {changed_operand, "changed-operand"}, {stale_state, "stale-state"}, {crash, "crash"}, {unexplained, "unexplained"},
    {local_error, "local-error"}, {zeros, "zeros"}, {bias, "bias"}, {row_factors, "row-factors"},
    {truncated_result, "truncated-result"}, {narrow_type_fails, "narrow-type-fails"},
    {systematic_error, "systematic-error"}, {large_error, "large-error"}, {not_finite, "not-finite"},
    {lost_special_value, "lost-special-value"}, {wrong_integers, "wrong-integers"}, {wrong_shape, "wrong-shape"},
    {wrong_type, "wrong-type"}, {wrong_outputs, "wrong-outputs"}, {undeclared_activation, "undeclared-activation"},
    {ill_conditioned, "ill-conditioned"}, {no_sensitivity, "no-sensitivity"}, {nothing_compared, "nothing-compared"},
  };
  // clang-format on
  return name_in(kNames, tag);
}

}  // namespace ulpbench
