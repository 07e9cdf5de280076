// What each method asks of the three stages of a product: prepare, mainloop and epilogue.
#pragma once

#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels {

/// The values that a mainloop multiplies. The three kinds of tf32 differ in how they are made from fp32.
enum class Element { fp32, tf32_cut, tf32_away, tf32_even, fp16, bf16, e4m3, e5m2 };

constexpr int size_of(Element element) {
  if (element == Element::e4m3 || element == Element::e5m2) return 1;
  return element == Element::fp16 || element == Element::bf16 ? 2 : 4;
}

/// The tensor-core pipelines walk K in slices of this many bytes: one row of a 128-byte swizzle.
constexpr int kSliceBytes = 128;
/// One tensor-core instruction takes this much of a slice.
constexpr int kStepBytes = 32;
constexpr int kSteps = kSliceBytes / kStepBytes;

struct Recipe {
  Element element = Element::fp32;
  /// Two planes hold the high and the low part of each value, and give three products.
  int planes = 1;
  /// Each slice of K is summed from zero and then added into fp32 registers. The tensor core rounds toward
  /// zero, so this keeps its error from growing with K.
  bool promotes = false;
  /// Each row of A and column of B is scaled by a power of two.
  bool scaled = false;
  bool fp16_accumulator = false;
};

constexpr Recipe recipe_of(GemmMethod method) {
  switch (method) {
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
    case GemmMethod::fp16_scaled: return {.element = Element::fp16, .scaled = true};
    case GemmMethod::e4m3_scaled: return {.element = Element::e4m3, .promotes = true, .scaled = true};
    case GemmMethod::fp16x3: return {.element = Element::fp16, .planes = 2, .promotes = true, .scaled = true};
    case GemmMethod::bf16x3: return {.element = Element::bf16, .planes = 2, .promotes = true};
    case GemmMethod::tf32x3: return {.element = Element::tf32_even, .planes = 2, .promotes = true};
  }
  return {};
}

}  // namespace ulpbench::kernels
