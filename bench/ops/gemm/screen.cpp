#include "bench/ops/gemm/screen.hpp"

#include <algorithm>
#include <array>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/quantiser.hpp"

namespace ulpbench::bench {
namespace {

/// The fp8 units of Ada and Hopper keep this many bits below the largest term.
constexpr int kFp8FractionBits = 13;
constexpr double kFp8Cut = power_of_two(-kFp8FractionBits);

/// cuBLAS does not say how it makes tf32. Its kernels round with ties either way, or truncate, or use fp32 after all.
std::vector<Screen> tf32_screens(DType result) {
  constexpr std::array<Conversion, 4> kWays = {{{Format::tf32, Rounding::nearest_even},
                                                {Format::tf32, Rounding::nearest_away},
                                                {Format::fp32},
                                                {Format::tf32, Rounding::toward_zero}}};
  std::vector<Screen> screens;
  for (std::size_t shift = 0; shift < kWays.size(); ++shift) {
    for (std::size_t way = 0; way < kWays.size(); ++way) {
      screens.push_back(screen_for({.a = kWays[way], .b = kWays[(way + shift) % kWays.size()]}, result));
    }
  }
  return screens;
}

bool may_hold_subnormals(const Tensor& operand, const Conversion& conversion) {
  double least = kInfinity;
  double largest = 0;
  for (std::int64_t i = 0, size = operand.size(); i < size; ++i) {
    const double magnitude = std::abs(operand.at(i));
    if (magnitude > 0) least = std::fmin(least, magnitude);
    if (magnitude < kInfinity) largest = std::fmax(largest, magnitude);
  }
  // No block has a larger scale than the one that holds the largest value.
  const float scale = block_scale(finite_magnitude(static_cast<float>(largest)), conversion);
  return least / scale < smallest_normal(conversion.format);
}

}  // namespace

Screen screen_for(const GemmArithmetic& arithmetic, DType result, std::span<const Tensor> operands) {
  // The reference sum is in fp64, so an exact product is screened as one that adds in fp64.
  if (arithmetic.multiplier == Multiplier::exact) {
    return screen_for({.a = arithmetic.a, .b = arithmetic.b, .accumulator = Format::fp64}, result);
  }
  const Format format = arithmetic.a.multiplied();
  Screen screen{.a = arithmetic.a,
                .b = arithmetic.b,
                .smallest_operand = smallest_normal(format),
                // One ulp covers a rounded product and its addition, and the cuts of every 16-bit and tf32 unit.
                .per_term = ulp_at(1, arithmetic.accumulator),
                .accumulator = arithmetic.accumulator,
                .result = format_of(result),
                .exact_sum_bits = traits_of(arithmetic.accumulator).fraction_bits + 1};
  if (arithmetic.accumulator == Format::fp16) screen.per_term /= 8;  // It rounds once in 8 or 16 terms.
  if (is_fp8(format)) {
    screen.cut = kFp8Cut;
    screen.exact_sum_bits = kFp8FractionBits + 1;
    screen.per_term += kFp8Cut / 16;                    // The running sum is cut too, once in 16 or 32 terms.
    screen.chain_length = 2 * arithmetic.chain_length;  // Room for a kernel that moves to fp32 less often than ours.
  }
  if (arithmetic.decomposition == Decomposition::high_low) {
    screen.per_term *= pass_count(arithmetic.decomposition);
    screen.exact_operand_bits = traits_of(format).fraction_bits + 1;  // The low parts are then zero.
    screen.per_product = 4 * ulp_at(1, format) * ulp_at(1, format);
  }
  if (!arithmetic.only_converts()) {
    screen.a = screen.b = {Format::fp64};
    screen.smallest_operand = 0;
    // No result need be exact under scales that round, which absmax scales do. Nor need it be where a converted value
    // was subnormal: a tensor core aligns it as a normal one, which costs the other terms their last bits.
    const auto may_round = [&](const Tensor& operand, const Conversion& conversion) {
      return conversion.scaling.rule == ScaleRule::absmax || conversion.is_decoded() ||
             may_hold_subnormals(operand, conversion);
    };
    if (operands.empty() || may_round(operands[0], arithmetic.a) || may_round(operands[1], arithmetic.b)) {
      screen.exact_operand_bits = 0;
    }
  }
  return screen;
}

ReferenceSum reference_sum(const ScreenFactor* a, const ScreenFactor* b, std::int64_t k, const Screen& screen) {
  ReferenceSum sum;
  for (std::int64_t terms = 1; terms <= k; ++terms) {
    sum.add(a[terms - 1], b[terms - 1]);
    if (terms % ReferenceSum::kTermsPerMark == 0 || terms == k) sum.mark(screen, terms, k);
  }
  return sum;
}

std::vector<Screen> screens_for(const Variant* intended, DType stored, DType result, std::span<const Tensor> operands) {
  if (intended) {
    const bool is_open = intended->peer && intended->gemm().a.format == Format::tf32;
    return is_open ? tf32_screens(result) : std::vector{screen_for(intended->gemm(), result, operands)};
  }
  // Any usual arithmetic will do, except those so coarse that they would hide a fault. They must be declared.
  const Conversion as_stored{format_of(stored)};
  std::vector<Screen> screens{screen_for({.a = as_stored, .b = as_stored}, result)};
  if (is_fp8(as_stored.format)) return screens;
  for (const Screen& screen : tf32_screens(result)) screens.push_back(screen);
  for (const char* name : {"fp16", "bf16", "bf16x3"}) {
    screens.push_back(screen_for(find_variant(Operation::gemm, name).gemm(), result, operands));
  }
  return screens;
}

}  // namespace ulpbench::bench
