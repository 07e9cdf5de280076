// The guard of fp16x3, inside the thin kernels. They have no Prepare to measure the lines and no launch to spare, so
// they assume the worst of every line, and the thread that holds an element in doubt walks through its terms.
#pragma once

#include "kernels/gemm/guard/rule.cuh"
#include "kernels/gemm/thin/fragments.cuh"

namespace ulpbench::kernels::thin {

/// A scaled Σ|a||b| that satisfies the rule even if all K values of both lines are small.
__device__ inline float ample_magnitude(int k) {
  constexpr float kPerTerm = 2 * guard::loss_of_small(Element::fp16) * 0x1p15 / guard::kToleratedLoss;
  return guard::margin_for(k) * kPerTerm * static_cast<float>(k);
}

/// `magnitude` is any lower bound on the scaled Σ|a||b|, and is not finite if a line holds an infinity or NaN. Beside a
/// line of zeros, whose inverse scale is zero, the result is already right.
__device__ inline bool is_in_doubt(float magnitude, int k, float long_inverse, float short_inverse) {
  const bool is_ample = magnitude >= ample_magnitude(k) && magnitude < INFINITY;
  return !is_ample && fminf(long_inverse, short_inverse) > 0.0f;
}

/// One line as a thread walks through it.
class LineWalk {
 public:
  __device__ LineWalk(const Operand& operand, std::int64_t matrix, int row, float inverse_scale)
      : next_(operand.data + matrix * operand.matrix_bytes + row * (operand.k_major ? operand.pitch_bytes : 4)),
        step_bytes_(operand.k_major ? 4 : operand.pitch_bytes),
        inverse_scale_(inverse_scale) {}

  /// The next values, with zeros after the first `left`.
  template <int Count>
  __device__ void load(float (&values)[Count], int left) {
#pragma unroll
    for (int i = 0; i < Count; ++i, next_ += step_bytes_) {
      values[i] = i < left ? __ldg(reinterpret_cast<const float*>(next_)) : 0.0f;
    }
  }

  __device__ double measured(float value) {
    range_.largest = fmaxf(range_.largest, fabsf(value));
    range_.small += guard::is_small(value, inverse_of(inverse_scale_), Element::fp16);
    return value;
  }

  __device__ guard::Line line() const { return {range_, inverse_scale_, Element::fp16}; }

 private:
  const std::byte* next_;
  std::int64_t step_bytes_;
  float inverse_scale_;
  LineRange range_{};
};

/// Applies the rule to an element in doubt that this thread has stored. Inlined, it would take registers from
/// the loop around it.
template <int AtOnce>
__device__ __noinline__ void guard_element(const ThinProduct& job, int matrix, int long_row, int short_row,
                                           float long_inverse, float short_inverse) {
  const bool has_infinity = fmaxf(long_inverse, short_inverse) == Scale(INFINITY).inverse();
  LineWalk along_long(job.long_operand, matrix, long_row, long_inverse);
  LineWalk along_short(job.short_operand, matrix, short_row, short_inverse);
  const double ample = has_infinity ? NAN : double{ample_magnitude(job.k)} * long_inverse * short_inverse;
  double sum = 0;
  double magnitude = 0;
#pragma unroll 1
  for (int k = 0; k < job.k; k += AtOnce) {
    float of_long[AtOnce];
    float of_short[AtOnce];
    along_long.load(of_long, job.k - k);
    along_short.load(of_short, job.k - k);
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) {
      const double term = along_long.measured(of_long[i]) * along_short.measured(of_short[i]);  // This is exact.
      sum += term;
      magnitude += fabs(term);
    }
    if (magnitude >= ample) return;
  }
  if (has_infinity || magnitude < guard::least_magnitude(along_long.line(), along_short.line())) {
    store_one(job, matrix, long_row, short_row, static_cast<float>(sum));
  }
}

}  // namespace ulpbench::kernels::thin
