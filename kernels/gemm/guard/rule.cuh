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

/// An estimate of Σ|a||b| decides only if it is this factor from the limit, which covers its own rounding.
__device__ inline float margin_for(int k) { return 1.0625f + 0x1p-27f * static_cast<float>(k); }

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

/// Counts a line's small values, and the terms that it "spends". A value is minor up to 2^-9 of the line's largest.
/// Each term in which neither value is minor adds 2^-18 of the largest values' product to Σ|a||b|. A line spends its
/// minor values, and as many of those terms as outweigh its loss. If two lines spend no more than K, the rule is
/// satisfied.
template <Element To>
class Counter {
 public:
  Counter() = default;
  __device__ Counter(float largest, float scale) : largest_(largest), scale_(scale) {}

  /// Padding counts as minor, which can only make the guard look more closely.
  template <int Count>
  __device__ void count(const float (&values)[Count]) {
    float least = INFINITY;
#pragma unroll
    for (const float value : values) {
      minor_ += fabsf(value) <= largest_ * kMinorShare;
      least = fminf(least, fabsf(value));
    }
    if (__fmul_rn(least, scale_) >= small_limit(To)) return;
#pragma unroll
    for (const float value : values) small_ += is_small(value, scale_, To);
  }

  /// So many neighbouring lanes must call it together, for one line.
  template <int Lanes = 32>
  __device__ void add_to(LineRange& range) const {
    constexpr auto kTermsForSmall =
        static_cast<float>(2 * loss_of_small(To) / kToleratedLoss / kMinorShare / kMinorShare);
    const unsigned lanes = ~0U >> (32 - Lanes) << (threadIdx.x % 32 / Lanes * Lanes);
    const std::uint32_t small = __reduce_add_sync(lanes, small_);
    unsigned long long spent = __reduce_add_sync(lanes, minor_);
    if (threadIdx.x % Lanes != 0 || largest_ == 0.0f) return;
    if (small != 0) {
      atomicAdd(&range.small, small);
      spent += 1ULL + __float2uint_ru(small * (kTermsForSmall / (largest_ * scale_)));
    }
    if (spent != 0) atomicAdd(reinterpret_cast<unsigned long long*>(&range.spent_terms), spent);
  }

 private:
  static constexpr float kMinorShare = 0x1p-9f;

  float largest_ = 0.0f;
  float scale_ = 1.0f;
  std::uint32_t small_ = 0;
  std::uint32_t minor_ = 0;
};

/// What the rule needs to know of a line, in the units of the stored values.
struct Line {
  Line() = default;
  __device__ Line(const LineRange& range, float inverse_scale, Element element)
      : largest(range.largest), loss(range.small * loss_of_small(element) * inverse_scale) {}

  double largest;  // No initialisers: it lies in shared memory.
  double loss;
};

/// An element is computed again if its Σ|a||b| is below this.
__device__ inline double least_magnitude(const Line& a, const Line& b) {
  return __dadd_rn(__dmul_rn(a.loss, b.largest), __dmul_rn(b.loss, a.largest)) / kToleratedLoss;
}

/// Whether the mainloop may meet an infinity or NaN, from the lines' largest scaled values.
__device__ inline bool may_overflow(float a, float b, int k) {
  const bool has_room = double{a} * b * k < 0x1p126 && fmaxf(a, b) < 0x1p127f;
  return !has_room;
}

}  // namespace ulpbench::kernels::guard
