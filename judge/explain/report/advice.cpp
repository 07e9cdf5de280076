// The advice for each cause. How to ask a library for a variant is not written here, but quoted from the variants'
// table.
#include "judge/explain/report/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "judge/verdict/wording.hpp"

namespace ulpbench::explain {
namespace {

struct Cure {
  std::string_view text;
  /// The variant that follows this advice, if any.
  std::string_view variant = {};
};

struct ArithmeticCure {
  Tag tag;
  Cure for_product;
  /// Set only where a sum needs other advice than a product.
  Cure for_sum = {};
};

constexpr Cure kFullFp32{"Multiply in full fp32", "fp32-fma"};
constexpr Cure kKeepTerms{"For more digits, do not cast the inputs first; look for autocast."};
constexpr Cure kLeaveFp8{"This is the price of fp8. For more digits, multiply 16-bit operands", "bf16"};
constexpr std::string_view kWidenParts = "Keep the partial sums in fp32";
constexpr std::string_view kWidenResult = "For more digits, store the result in fp32";

constexpr ArithmeticCure kArithmeticCures[] = {
    {Tag::tf32_truncated,
     {"Truncation is biased; rounding to tf32 first has under half the error. Or multiply in full fp32", "fp32-fma"}},
    {Tag::tf32_or_fp16_operands, kFullFp32, kKeepTerms},
    {Tag::bf16_operands, kFullFp32, kKeepTerms},
    {Tag::bf16x3, kFullFp32},
    {Tag::e4m3_operands, kLeaveFp8},
    {Tag::e5m2_operands, kLeaveFp8},
    {Tag::fixed_point_operands,
     {"Small values lose digits beside a large one in their row or column. Use more bits, or floating point."}},
    {Tag::block_quantised_operands,
     {"This is the price of the format. For more digits, use shorter blocks, more bits, or 16-bit operands."}},
    {Tag::fp16_accumulator, {kWidenParts, "fp16"}, {kWidenParts, "shuffle"}},
    {Tag::bf16_accumulator, {kWidenParts, "bf16"}, {kWidenParts, "shuffle"}},
    {Tag::fp8_accumulator, {"If the kernel does not yet, move the partial sums to fp32 every 128 terms", "e4m3"}},
    {Tag::sequential_order, {}, {kShortenTheSum}},
    {Tag::fp16_output, {kWidenResult, "fp16"}, {kWidenResult, "shuffle"}},
    {Tag::bf16_output, {kWidenResult, "bf16"}, {kWidenResult, "shuffle"}},
    {Tag::double_rounding,
     {"Round once, from fp32 straight to the result's type. Look for a cast or a buffer of the other type."}},
    {Tag::overflow, {"Scale the inputs down, or use a format with more range, such as bf16 or fp32."}},
    {Tag::underflow,
     {"Scale the inputs up, as loss scaling does, or use a format with more range, such as bf16 or fp32."}},
    {Tag::integer_wrap, {"Accumulate and store in a type that holds the sum, such as int64."}},
};

constexpr Named<Tag> kFaultCures[] = {
    {Tag::missing_terms,
     "Check the loop's bounds: the number of blocks must be rounded up, and the last block masked."},
    {Tag::repeated_terms,
     "Check that each block is loaded before it is used (a missing wait leaves the last one in the buffer), and that "
     "splits do not overlap."},
    {Tag::extra_terms, "Mask the loads of the last block, of both operands, and fill what is masked with zeros."},
    {Tag::misaligned_terms,
     "Check that both operands advance together, and that each one's block is waited for before it is used."},
    {Tag::scale_index, "Check the index and the strides of the scales, and their offset in each part of a split K."},
    {Tag::zero_point, "Check what is subtracted from each code, and whether the codes are signed."},
    {Tag::repeated_bias, "With a split of K, only one part may add the bias."},
    {Tag::scaled, "Check alpha and the epilogue."},
    {Tag::missing_activation, "Check the kernel's epilogue."},
    {Tag::isolated_elements,
     "Run it again. Elements that move point to a race or to bad memory, and ones that stay to a stray write; try "
     "compute-sanitizer."},
    {Tag::unwritten_region,
     "Check that the grid is rounded up and covers the result, that the store's mask is right, and that the launch did "
     "not fail."},
    {Tag::row_stride, "Check ldc, or the strides of the store, and that the result was saved with the same."},
    {Tag::operand_stride, "Check lda and ldb, or the strides of the loads, and that the operand is contiguous."},
    {Tag::other_operand_values,
     "Check the operand's strides if it is a view of a larger array, that its buffer was filled before the kernel ran, "
     "and that the files come from the same run."},
    {Tag::transposed_result, "Check the strides of the store."},
    {Tag::transposed_operand, "Check the transpose flags and the strides of the loads."},
    {Tag::swapped_operands,
     "cuBLAS is column-major: for row-major data pass B first, as gemm(N, M, K, B, N, A, K, C, N)."},
    {Tag::unexplained, "Check that the files come from the same run."},
};

/// Such as "PyTorch: ... Triton: ...", for each library that has the variant's arithmetic.
std::string recipes_for(Operation operation, std::string_view variant) {
  const Equivalents& elsewhere = find_variant(operation, variant).elsewhere;
  std::vector<std::string> recipes;
  for (const auto& [library, recipe] :
       {std::pair{"PyTorch", elsewhere.pytorch}, std::pair{"Triton", elsewhere.triton}, std::pair{"JAX", elsewhere.jax},
        std::pair{operation == Operation::gemm ? "cuBLAS" : "CUDA", elsewhere.cublas}}) {
    if (!recipe.empty()) recipes.push_back(fmt::format("In {}: {}.", library, recipe));
  }
  return fmt::format("{}", fmt::join(recipes, " "));
}

std::string arithmetic_advice(Operation operation, Tag tag) {
  if (tag == Tag::separate_multiply_add || (tag == Tag::fused_multiply_add && operation == Operation::affine)) {
    const bool is_fused = tag == Tag::fused_multiply_add;
    return fmt::format("Fused or not, both are right. The variant {} {}. {}", is_fused ? "nofma" : "fma",
                       is_fused ? "does not fuse" : "fuses",
                       recipes_for(Operation::affine, is_fused ? "nofma" : "fma"));
  }
  const auto* found = std::ranges::find(kArithmeticCures, tag, &ArithmeticCure::tag);
  if (found == std::end(kArithmeticCures)) return "";
  const bool as_sum = operation != Operation::gemm && !found->for_sum.text.empty();
  const Cure& cure = as_sum ? found->for_sum : found->for_product;
  if (cure.variant.empty()) return std::string(cure.text);
  return fmt::format("{}, as the variant {} does. {}", cure.text, cure.variant,
                     recipes_for(as_sum ? Operation::sum : Operation::gemm, cure.variant));
}

/// What the user may have forgotten to declare, or how a file may have been saved.
std::string hint_for(const Observed& observed, Tag tag) {
  const Formula& formula = observed.formula;
  const Options& options = formula.options;
  const bool is_product = formula.operation == Operation::gemm;
  const std::string_view free_scale = !is_product                  ? ""
                                      : options.scale_a == nullptr ? "--scale-a"
                                      : options.scale_b == nullptr ? "--scale-b"
                                                                   : "";
  const auto has_suffix = [](std::string_view name) { return name.ends_with(":T"); };
  if (tag == Tag::scaled) {
    if (!free_scale.empty()) return fmt::format(" If the factor is meant, give it with {}.", free_scale);
    return formula.operation == Operation::sum && !options.mean ? " If the result is a mean, say so with --mean." : "";
  }
  if (tag == Tag::transposed_result) {
    return has_suffix(observed.input.name)
               ? " If the kernel is right, take :T off the file's name."
               : " If the file is a column-major dump and the kernel is right, add :T to its name.";
  }
  if (tag == Tag::transposed_operand || tag == Tag::swapped_operands) {
    return has_suffix(formula.a.name) || has_suffix(formula.b.name)
               ? " Check too which files need :T after their names."
               : " If a file holds the transpose, as a layer's weight or a column-major dump does, add :T to its name.";
  }
  if (tag != Tag::unexplained) return "";
  std::vector<std::string> undeclared;
  if (options.add == nullptr) undeclared.emplace_back("a bias (--add)");
  if (!free_scale.empty()) undeclared.push_back(fmt::format("a scale ({})", free_scale));
  if (is_product && options.activation == Activation::none) undeclared.emplace_back("an activation (--activation)");
  return undeclared.empty() ? "" : fmt::format(" Declare {} if one was applied.", joined(undeclared, "or"));
}

}  // namespace

Cause cause_for(const Observed& observed, Tag tag, std::string detail) {
  const std::string fault(name_in(kFaultCures, tag));
  return {tag, std::move(detail),
          fault.empty() ? arithmetic_advice(observed.formula.operation, tag) : fault + hint_for(observed, tag)};
}

Cause cause_for(const Observed& observed, Tag tag, std::string detail, Conversion conversion) {
  Cause cause = cause_for(observed, tag, std::move(detail));
  // Truncation to tf32 is what the hardware does, and has a tag and advice of its own.
  if (conversion.rounding == Rounding::toward_zero && conversion.format != Format::tf32) {
    cause.advice = fmt::format(
        "Truncation is biased, and has twice the error of rounding. Round to nearest when converting to {}, and do "
        "not just drop the low bits. {}",
        name_of(conversion.format), cause.advice);
  }
  return cause;
}

Cause nothing_compared(std::string detail) {
  return {Tag::nothing_compared, std::move(detail), "Check the operands, and test on ones that give a finite result."};
}

bool is_fault(const Cause& cause) { return !name_in(kFaultCures, cause.tag).empty(); }

std::string advice_on_ties(const Observed& observed) {
  if (observed.formula.operation == Operation::affine) return "This result cannot tell them apart. Try more elements.";
  return "This result cannot tell them apart. `ulpbench audit` can: it runs the kernel on inputs that have one right "
         "answer.";
}

std::string advice_on_guess(const Observed& observed, SumPrecision accumulator) {
  const Formula& formula = observed.formula;
  const std::string audit = "`ulpbench audit` runs the kernel on inputs that have one right answer.";
  const bool names_variant = !formula.options.expect.empty() && formula.options.expect != kUsualAccuracy;
  if (names_variant) return "The expected variant does far better, so look for a fault. " + audit;
  std::string_view coarse;
  if (formula.operation == Operation::sum) coarse = accumulator == SumPrecision::fp32 ? "sequential" : "shuffle-narrow";
  if (formula.operation == Operation::gemm && accumulator == SumPrecision::fp16) coarse = "fp16-acc16";
  if (formula.operation == Operation::gemm && accumulator == SumPrecision::fp8) coarse = "e4m3-fast";
  if (formula.operation == Operation::gemm && accumulator == SumPrecision::fp32 &&
      formula.a.values->dtype() == DType::fp32)
    coarse = "fp32-fma";
  const std::string such_as = coarse.empty() ? "" : fmt::format(", such as --expect {}", coarse);
  return fmt::format(
      "If the kernel should be more accurate than that, this is a fault. If not, name the arithmetic that you mean "
      "with --expect{}. {}",
      such_as, audit);
}

}  // namespace ulpbench::explain
