// Whether an element of a product can have come from honest arithmetic in an unknown order. The CPU and the GPU
// both compile this.
//
// The textbook bound charges every addition for Σ|a||b|, and at K = 4096 that hides a dropped term. But an addition
// errs only in proportion to the running sum, so this follows the running sum in fp64 and charges for its excursion:
// the distance from its lowest value to its highest. On random signs that is √K times less. And where the terms make
// every order exact, it charges nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/ops/exactness.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {

/// One hypothesis about a kernel's arithmetic.
struct Screen {
  Conversion a;
  Conversion b;
  double smallest_operand = 0;  ///< A tensor core aligns a subnormal operand as if it were this large.
  double per_term = 0;          ///< the most that one term's addition errs, over the running sum's excursion
  /// The same for the coarse cut of fp8 units. Its worst case hides too much, so it is taken statistically: cuts go
  /// toward zero, and those of positive and negative terms offset each other.
  double cut = 0;
  double per_product = 0;         ///< the relative error of a product of split operands
  std::int64_t chain_length = 0;  ///< of a running sum; zero is all of K
  Format accumulator = Format::fp32;
  Format result = Format::fp32;
  // What every order adds without rounding: operands, and sums within a chain, of so many significant bits.
  int exact_operand_bits = 53;
  int exact_sum_bits = 24;
};

/// For operands that are scaled or split, this expects those of `converted_operand`, and converts nothing.
/// It demands exact results of them only if it is shown them, as `operands`.
Screen screen_for(const GemmArithmetic& arithmetic, DType result, std::span<const Tensor> operands = {});

/// The hypotheses, likeliest first, of which one must explain every element of a vendor's or a user's product.
/// `intended` may be null.
std::vector<Screen> screens_for(const Variant* intended, DType stored, DType result,
                                std::span<const Tensor> operands = {});

/// A converted operand, with what each of its terms needs.
struct ScreenFactor {
  double value = 0;
  double size = 0;  ///< its magnitude as a tensor core aligns it
  float sign = 0;
  int lowest = 0;  ///< its lowest bit, or far below if it is too wide to be multiplied exactly
};

ULPBENCH_HOST_DEVICE inline ScreenFactor make_factor(double stored, Conversion conversion, const Screen& screen) {
  if (conversion.format == Format::tf32) stored = round_to(stored, Format::fp32);  // A tf32 unit is fed fp32.
  const double value = round_to(stored, conversion.format, conversion.rounding);
  const double size = value == 0 ? 0 : std::fmax(std::fabs(value), screen.smallest_operand);
  const int lowest = lowest_bit(value);
  const bool is_wide = exponent_of(value) - lowest >= screen.exact_operand_bits;
  return {value, size, value == 0 ? 0.F : value > 0 ? 1.F : -1.F, is_wide ? -kNoBit / 2 : lowest};
}

/// The fp64 sum of one element's terms, and how far an honest result may lie from it.
class ReferenceSum {
 public:
  /// Call `mark` after each run of this many terms, and after the last term.
  static constexpr int kTermsPerMark = 16;

  ULPBENCH_HOST_DEVICE void add(const ScreenFactor& a, const ScreenFactor& b) {
    sum_ += a.value * b.value;
    const double size = a.size * b.size;
    sizes_ += size;
    squares_ += size * size;
    lowest_ = std::min(lowest_, a.lowest + b.lowest);
    balance_ += a.sign * b.sign;
  }

  ULPBENCH_HOST_DEVICE void mark(const Screen& screen, std::int64_t terms_so_far, std::int64_t k) {
    high_ = std::fmax(high_, sum_);
    low_ = std::fmin(low_, sum_);
    if (terms_so_far - chain_start_ == screen.chain_length || terms_so_far == k) close_chain(screen, terms_so_far);
  }

  ULPBENCH_HOST_DEVICE double tolerance(const Screen& screen) const {
    if (is_exact_in_any_order(screen)) return rounding_distance(sum_, screen.result);
    const double accumulation = drift_ + 4 * std::sqrt(variance_);
    return accumulation + ulp_at(std::fabs(sum_) + accumulation, screen.result) / 2;
  }

  ULPBENCH_HOST_DEVICE bool admits(double result, const Screen& screen) const {
    const bool finite = std::fabs(result) < kInfinity;
    if (!(std::fabs(sum_) < kInfinity)) return !finite;
    if (finite) return std::fabs(result - sum_) <= tolerance(screen);
    if (largest_excursion_ > largest_finite(screen.accumulator)) return true;
    return result * sum_ > 0 && std::fabs(sum_) + tolerance(screen) > largest_finite(screen.result);
  }

 private:
  ULPBENCH_HOST_DEVICE bool is_exact_in_any_order(const Screen& screen) const {
    // A kernel's chain may straddle two of ours. Chains are added in fp32 or better.
    const double in_a_chain = std::fmin(all_sizes_, 2 * largest_chain_);
    const Format total = screen.accumulator == Format::fp64 ? Format::fp64 : Format::fp32;
    return sums_exactly(in_a_chain, lowest_, screen.exact_sum_bits, screen.accumulator) &&
           sums_exactly(all_sizes_, lowest_, traits_of(total).fraction_bits + 1, total);
  }

  ULPBENCH_HOST_DEVICE void close_chain(const Screen& screen, std::int64_t end) {
    const auto terms = static_cast<double>(end - chain_start_ + kTermsPerMark);  // A short block rounds as a whole one.
    // No run of neighbouring terms sums to more than high - low. The 2-norm covers what happens between two marks,
    // and kernels that deal the terms to several lanes.
    const double norm = std::sqrt(squares_);
    const double excursion = high_ - low_ + norm;
    const double underflow = smallest_normal(screen.accumulator);
    drift_ += terms * (screen.per_term * excursion + underflow) + screen.cut * excursion * std::fabs(balance_) +
              screen.per_product * (excursion + 3 * norm);
    variance_ += terms * (screen.cut * excursion) * (screen.cut * excursion);
    largest_excursion_ = std::fmax(largest_excursion_, excursion + norm);
    high_ = low_ = sum_;
    all_sizes_ += sizes_;
    largest_chain_ = std::fmax(largest_chain_, sizes_);
    sizes_ = squares_ = balance_ = 0;
    chain_start_ = end;
  }

  double sum_ = 0;
  int lowest_ = kNoBit;
  // Of the current chain.
  std::int64_t chain_start_ = 0;
  double high_ = 0;
  double low_ = 0;
  double sizes_ = 0;
  double squares_ = 0;
  float balance_ = 0;  ///< positive terms less negative ones
  // Of the closed chains.
  double largest_excursion_ = 0;
  double drift_ = 0;
  double variance_ = 0;
  double all_sizes_ = 0;
  double largest_chain_ = 0;
};

/// Of one element, from the K factors of its row and its column.
ReferenceSum reference_sum(const ScreenFactor* a, const ScreenFactor* b, std::int64_t k, const Screen& screen);

}  // namespace ulpbench::bench
