// What each method asks of the three stages of a product: prepare, mainloop and epilogue.
#pragma once

#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels {

/// The values that a mainloop multiplies. The three kinds of tf32 differ in how they are made from fp32.
enum class Element { fp32, tf32_cut, tf32_away, tf32_even, fp16, bf16, e4m3, e5m2, int8, fp64 };

constexpr bool is_fp8(Element element) { return element == Element::e4m3 || element == Element::e5m2; }

constexpr int size_of(Element element) {
  if (is_fp8(element) || element == Element::int8) return 1;
  if (element == Element::fp64) return 8;
  return element == Element::fp16 || element == Element::bf16 ? 2 : 4;
}

/// The tensor-core pipelines walk K in k-tiles of this many bytes: one row of a 128-byte swizzle.
constexpr int kKTileBytes = 128;
/// One tensor-core instruction takes this much of a k-tile.
constexpr int kStepBytes = 32;
constexpr int kSteps = kKTileBytes / kStepBytes;

/// The factors that bring operands into their element's range. Prepare applies them, and the epilogue undoes them.
enum class Scaling {
  none,
  per_line,   ///< a power of two for each row of A and column of B
  per_block,  ///< any factor, for each 1×128 of A and 128×128 of B. The mainloop applies these as it promotes.
};

/// The side of those blocks. In e4m3 it is one k-tile of K.
constexpr int kScaleBlock = 128;

/// The planes that stand for an operand. A plane holds one element for each stored value.
enum class Decomposition {
  whole,     ///< one plane, of the converted values
  high_low,  ///< a second plane holds what the first conversion lost
  residues,  ///< a plane for each modulus. The mainloop takes each as a product of its own.
};

/// The planes of A and B that one product of the mainloop takes.
struct PlanePair {
  int a = 0;
  int b = 0;
};

constexpr int plane_count(Decomposition decomposition) { return decomposition == Decomposition::high_low ? 2 : 1; }
constexpr int product_count(Decomposition decomposition) { return decomposition == Decomposition::high_low ? 3 : 1; }

/// The order is lo·hi, hi·lo, hi·hi. The small terms go first: added to a large sum they would be cut off.
constexpr PlanePair planes_of_product(Decomposition decomposition, int product) {
  if (decomposition != Decomposition::high_low) return {0, 0};
  return {product == 0 ? 1 : 0, product == 1 ? 1 : 0};
}

struct Recipe {
  Element element = Element::fp32;
  Scaling scaling = Scaling::none;
  Decomposition decomposition = Decomposition::whole;
  /// Each k-tile of K is summed from zero and then added into fp32 registers. The tensor core rounds toward
  /// zero, so this keeps its error from growing with K.
  bool promotes = false;
  bool fp16_accumulator = false;
  /// The formats that codes/ brings the operands to. Unless the element is int8, it decodes them again to the element.
  WeightFormat a_codes = WeightFormat::none;
  WeightFormat b_codes = WeightFormat::none;
};

constexpr Recipe recipe_of(GemmMethod method) {
  using Codes = WeightFormat;
  switch (method) {
    case GemmMethod::fp64_fma: return {.element = Element::fp64};
    case GemmMethod::fp32_fma:
    case GemmMethod::fp32_nofma: return {.element = Element::fp32};
    case GemmMethod::tf32_trunc: return {.element = Element::tf32_cut};
    case GemmMethod::tf32_rna: return {.element = Element::tf32_away};
    case GemmMethod::tf32_rne: return {.element = Element::tf32_even};
    case GemmMethod::fp16: return {.element = Element::fp16};
    case GemmMethod::bf16: return {.element = Element::bf16};
    case GemmMethod::fp16_acc16: return {.element = Element::fp16, .fp16_accumulator = true};
    case GemmMethod::e4m3: return {.element = Element::e4m3, .promotes = true};
    case GemmMethod::e5m2: return {.element = Element::e5m2, .promotes = true};
    case GemmMethod::e4m3_fast: return {.element = Element::e4m3};
    case GemmMethod::e5m2_fast: return {.element = Element::e5m2};
    case GemmMethod::fp16_scaled: return {.element = Element::fp16, .scaling = Scaling::per_line};
    case GemmMethod::e4m3_scaled: return {.element = Element::e4m3, .scaling = Scaling::per_line, .promotes = true};
    case GemmMethod::e4m3_block: return {.element = Element::e4m3, .scaling = Scaling::per_block, .promotes = true};
    case GemmMethod::fp16x3:
      return {.element = Element::fp16,
              .scaling = Scaling::per_line,
              .decomposition = Decomposition::high_low,
              .promotes = true};
    case GemmMethod::bf16x3:
      return {.element = Element::bf16, .decomposition = Decomposition::high_low, .promotes = true};
    case GemmMethod::tf32x3:
      return {.element = Element::tf32_even, .decomposition = Decomposition::high_low, .promotes = true};
    case GemmMethod::exact:
    case GemmMethod::fp64_int8: return {.element = Element::int8, .decomposition = Decomposition::residues};
    case GemmMethod::int8: return {.element = Element::int8, .a_codes = Codes::int8, .b_codes = Codes::int8};
    case GemmMethod::int4_weights: return {.element = Element::bf16, .b_codes = Codes::int4};
    case GemmMethod::mxfp4_weights: return {.element = Element::bf16, .b_codes = Codes::mxfp4};
    case GemmMethod::nvfp4_weights: return {.element = Element::bf16, .b_codes = Codes::nvfp4};
    case GemmMethod::int8_weights: return {.element = Element::bf16, .b_codes = Codes::int8};
    case GemmMethod::mxfp8_weights: return {.element = Element::bf16, .b_codes = Codes::mxfp8};
    case GemmMethod::mxfp8: return {.element = Element::bf16, .a_codes = Codes::mxfp8, .b_codes = Codes::mxfp8};
    case GemmMethod::mxfp4: return {.element = Element::bf16, .a_codes = Codes::mxfp4, .b_codes = Codes::mxfp4};
    case GemmMethod::nvfp4: return {.element = Element::bf16, .a_codes = Codes::nvfp4, .b_codes = Codes::nvfp4};
  }
  return {};
}

/// A stays as it is beside it.
constexpr bool has_4_bit_weight(const Recipe& recipe) {
  using enum WeightFormat;
  return recipe.a_codes == none && (recipe.b_codes == int4 || recipe.b_codes == mxfp4 || recipe.b_codes == nvfp4);
}

/// A k-tile of such a weight stands beside one of A in 16 bits.
constexpr int kCodesInKTile = kKTileBytes / 2;

/// The method whose mainloop runs. One that decodes its codes has that of bf16, or of fp16 if A stays in fp16.
constexpr GemmMethod mainloop_method(const Gemm& problem) {
  const Recipe recipe = recipe_of(problem.method);
  if (recipe.b_codes == WeightFormat::none || recipe.element == Element::int8) return problem.method;
  const bool stays_in_fp16 = recipe.a_codes == WeightFormat::none && problem.operand_type == Type::fp16;
  return stays_in_fp16 ? GemmMethod::fp16 : GemmMethod::bf16;
}

/// Whether the guard follows its mainloop: see guard/rule.cuh.
constexpr bool is_guarded(const Recipe& recipe) { return recipe.decomposition == Decomposition::high_low; }

constexpr bool is_modular(GemmMethod method) { return recipe_of(method).decomposition == Decomposition::residues; }

}  // namespace ulpbench::kernels
