// Which elements of a split product are computed again in fp64.
//
// A high and a low part hold a value to about twice the format's digits, unless the low part is subnormal. Such a
// "small" value loses up to half of the format's smallest number. Each line (a row of A or a column of B) counts its
// small values, and their loss times the other line's largest value bounds what an element has lost. The element is
// computed again if that bound is over 2^-20 of Σ|a||b|, or if a value or a sum may not be finite.
//
// The rule reads nothing but the element's own two lines, so a row's bits do not depend on its neighbours.
#pragma once

#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::guard {

/// The loss that is tolerated, as a share of Σ|a||b|. Splitting loses about as much of any value.
inline constexpr double kToleratedLoss = 0x1p-20;
/// An estimate of Σ|a||b| decides only if it is this far from the limit, which covers its own rounding.
inline constexpr double kMargin = 2;
/// A value is "minor" up to this share of its line's largest. Two lines with few of them have a large Σ|a||b|.
inline constexpr float kMinorShare = 0x1p-9f;

/// A scaled value is small below this.
constexpr float small_limit(Element element) {
  return element == Element::fp16 ? 0x1p-3f : element == Element::bf16 ? 0x1p-118f : 0x1p-115f;
}

constexpr double loss_of_small(Element element) {
  return element == Element::fp16 ? 0x1p-25 : element == Element::bf16 ? 0x1p-134 : 0x1p-137;
}

__device__ inline bool is_small(float value, float scale, Element element) {
  return value != 0.0f && __fmul_rn(fabsf(value), scale) < small_limit(element);
}

/// What the rule needs to know of a line, in the units of the stored values.
struct Line {
  Line() = default;
  __device__ Line(const LineRange& range, float inverse_scale, Element element)
      : largest(range.largest), loss(range.small * loss_of_small(element) * inverse_scale) {}

  double largest = 0;
  double loss = 0;
};

/// An element is computed again if its Σ|a||b| is below this.
__device__ inline double least_magnitude(const Line& a, const Line& b) {
  return __dadd_rn(__dmul_rn(a.loss, b.largest), __dmul_rn(b.loss, a.largest)) / kToleratedLoss;
}

/// Whether the mainloop may meet an infinity or NaN, from the lines' largest scaled values.
__device__ inline bool may_overflow(float a, float b, int k) {
  return !(a < 0x1p127f && b < 0x1p127f && double{a} * b * k < 0x1p126);
}

}  // namespace ulpbench::kernels::guard
