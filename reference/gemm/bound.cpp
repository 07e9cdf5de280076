// Worst-case errors of products. With S = |c| + Σ|a||b|, a chain of n blocks of a tensor core errs by at most γ·S:
//
//   fp32 accumulator   n·((L+1)·2^−F + 2^−23), with 2^−13 as the last term if F is 13
//   fp16 accumulator   2n·((L+1)·2^−F + 2^−11), since rounding to nearest can at most double a running sum
//   K fused terms      K·2^−24 in fp32 and K·2^−53 in fp64; with rounded products, (K+1)·2^−24
//
// step.hpp defines L and F. Split operands run three times as many blocks. Each fp32 addition of a chain or a part adds
// 2^−24, as does each multiplication by a scale that need not be a power of two. An element's own bound charges each
// operand the error that its conversion really made, and adds the omitted low-by-low products, sums in the subnormal
// range and the result's rounding. No bound holds once something overflows.
#include "reference/gemm/bound.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/guarded_elements.hpp"
#include "reference/gemm/planes.hpp"
#include "reference/gemm/product.hpp"
#include "reference/gemm/step.hpp"
#include "reference/order/k_loop.hpp"

namespace ulpbench {
namespace {

double pieces(std::int64_t length, std::int64_t piece) {
  return std::ceil(static_cast<double>(length) / static_cast<double>(piece));
}

/// The relative error of one relative error after another.
double compound(double first, double second) { return first + second + first * second; }

/// The format of the sums that chains and parts are added into.
Format total_format(const GemmArithmetic& arithmetic) {
  return arithmetic.accumulator == Format::fp64 ? Format::fp64 : Format::fp32;
}

/// The error of a chain of this length, relative to the sum of its terms' magnitudes. Sums that round to nearest err
/// by at most n·u for any n (Jeannerod and Rump, 2013), and sums that are cut toward zero never grow.
double chain_bound(const GemmArithmetic& arithmetic, const GemmOrder& order, std::int64_t length) {
  const double passes = pass_count(arithmetic.decomposition);
  const double roundoff = unit_roundoff({arithmetic.accumulator});
  if (arithmetic.multiplier == Multiplier::integer) return roundoff;
  if (arithmetic.multiplier != Multiplier::tensor_core) {
    return (passes * static_cast<double>(length) + (arithmetic.multiplier == Multiplier::separate)) * roundoff;
  }
  const TensorCore core = tensor_core_of(arithmetic, order);
  const double cuts = (core.block_length + 1) * power_of_two(-core.aligned_bits);
  const double block =
      arithmetic.accumulator == Format::fp16 ? 2 * (cuts + roundoff) : cuts + power_of_two(-core.kept_bits);
  if (core.fp8_on_fp16_unit) return compound(2 * block, passes * pieces(length, 2 * core.block_length) * roundoff);
  return passes * pieces(length, core.block_length) * block;
}

/// The error of all the chains and of adding them up, relative to the sum of the magnitudes of all products.
double summing_bound(const GemmArithmetic& arithmetic, const GemmOrder& order, std::int64_t k) {
  const KLoop loop(arithmetic, order.k_per_split, k);
  const double chains = arithmetic.chain_length > 0 ? pieces(loop.part_length, loop.chain_length) : 0;
  const double additions = chains + std::max(pieces(k, loop.part_length) - 1, 0.0) + arithmetic.has_scales();
  return compound(chain_bound(arithmetic, order, loop.chain_length),
                  additions * unit_roundoff({total_format(arithmetic)}));
}

/// The error of undoing scales that are no powers of two: a chain rounds sa·sb, and a finished sum rounds twice.
double unscaling_bound(const GemmArithmetic& arithmetic, const GemmOptions& options) {
  const double roundoff = unit_roundoff({Format::fp32});
  if (arithmetic.scales_chains()) return roundoff;
  const auto is_any_number = [](const Conversion& operand) {
    return operand.scaling.rule == (operand.is_decoded() ? ScaleRule::two_level : ScaleRule::absmax);
  };
  const bool rounds = options.scale_a != nullptr || options.scale_b != nullptr || is_any_number(arithmetic.a) ||
                      is_any_number(arithmetic.b);
  return rounds ? compound(roundoff, roundoff) : 0;
}

/// What the bound needs to know of each value of an operand, with the scale undone.
struct Magnitudes {
  std::vector<double> stored;
  /// At least the stored value's magnitude, and that of its parts as the multiplier sees them.
  std::vector<double> size;
  /// The conversion's error, and this operand's half of the accumulation's.
  std::vector<double> error;
  std::vector<std::vector<double>> planes;  ///< the magnitudes in each plane
  std::vector<double> largest_unscale;      ///< of each line
};

Magnitudes magnitudes_of(const Lines& lines, const GemmArithmetic& arithmetic, double accumulation) {
  Planes<double> planes = planes_of<double>(lines, arithmetic.decomposition);
  Magnitudes result{.stored = true_values(lines), .largest_unscale = std::vector<double>(lines.count())};
  // A tensor core aligns a subnormal operand as if it were the smallest normal one.
  const double least =
      arithmetic.multiplier == Multiplier::tensor_core ? smallest_normal(lines.conversion.multiplied()) : 0;
  const auto aligned = [&](double part) { return part == 0 ? 0 : std::max(std::abs(part), least); };
  result.error.resize(result.stored.size());
  result.size.resize(result.stored.size());
  const std::int64_t length = lines.length();
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    result.largest_unscale[line] = planes.scales.at(line, 0);
    for (std::int64_t i = line * length; i < (line + 1) * length; ++i) {
      const double unscale = planes.scales.at(line, i - line * length);
      result.largest_unscale[line] = std::max(result.largest_unscale[line], unscale);
      double aligned_parts = 0;
      double lost = result.stored[i];
      for (std::vector<double>& plane : planes.values) {
        aligned_parts += aligned(plane[i]);
        lost -= plane[i] * unscale;
        plane[i] = std::abs(plane[i]) * unscale;
      }
      result.size[i] = std::max(std::abs(result.stored[i]), aligned_parts * unscale);
      result.error[i] = std::abs(lost) + accumulation / 2 * result.size[i];
    }
  }
  result.planes = std::move(planes.values);
  return result;
}

/// Sums near zero err by an absolute amount: as much as if each chain held the smallest normal number.
void add_underflow(const GemmArithmetic& arithmetic, const GemmOrder& order, const LineProduct& product,
                   const Magnitudes& a, const Magnitudes& b, std::span<double> bounds) {
  const KLoop loop(arithmetic, order.k_per_split, product.k());
  const double chains = pieces(loop.k, loop.part_length) * pieces(loop.part_length, loop.chain_length);
  const double in_chains =
      2 * chains * chain_bound(arithmetic, order, loop.chain_length) * smallest_normal(arithmetic.accumulator);
  const double in_unscaling = arithmetic.has_scales() ? ulp_at(0, Format::fp32) : 0;
  // A block's sa·sb may be subnormal, and so may the total that its chain joins.
  const double largest_product = largest_finite(arithmetic.a.format) * largest_finite(arithmetic.b.format);
  const double in_blocks =
      arithmetic.scales_chains() ? in_unscaling * (static_cast<double>(loop.k) * largest_product + chains) : 0;
  product.for_each_element([&](std::int64_t index, std::int64_t row, std::int64_t column) {
    const double unscale_a = a.largest_unscale[row];
    const double unscale_b = b.largest_unscale[column];
    bounds[index] +=
        in_chains * unscale_a * unscale_b + in_unscaling * std::max({unscale_a, unscale_b, 1.0}) + in_blocks;
  });
}

/// An element that the guard computes again has the error of a sum in fp64, and one rounding to fp32.
void bound_guarded_elements(const GemmArithmetic& arithmetic, const LineProduct& product, Magnitudes a, Magnitudes b,
                            std::span<double> bounds) {
  for (double& value : a.stored) value = std::abs(value);
  for (double& value : b.stored) value = std::abs(value);
  std::vector<double> magnitudes(bounds.size());
  add_dot_products(product, a.stored, b.stored, magnitudes);
  const double share = (static_cast<double>(product.k()) + 2) * ulp_at(1, Format::fp64);
  for_each_guarded(arithmetic, product, [&](std::int64_t index, double sum) {
    bounds[index] = share * (magnitudes[index] + std::abs(sum)) + ulp_at(sum, Format::fp32) / 2;
  });
}

void add_result_rounding(Format format, const LineProduct& product, const Magnitudes& a, const Magnitudes& b,
                         std::span<double> bounds) {
  std::vector<double> exact = product.initial;
  exact.resize(bounds.size());
  add_dot_products(product, a.stored, b.stored, exact);
  // The bound so far also covers this product's own error, hence twice.
  for (std::size_t i = 0; i < bounds.size(); ++i) bounds[i] += ulp_at(std::abs(exact[i]) + 2 * bounds[i], format) / 2;
}

/// Only the operands and the result are rounded. With a' for a rounded a, ab - a'b' is (a - a')b + a'(b - b').
std::vector<double> exact_multiplier_bounds(const GemmArithmetic& arithmetic, const LineProduct& product,
                                            Format result) {
  const auto magnitudes_of_lines = [&](const Lines& lines) {
    Magnitudes of{.stored = true_values(lines), .size = exactly_multiplied(arithmetic, lines)};
    for (std::size_t i = 0; i < of.stored.size(); ++i) {
      of.error.push_back(std::abs(of.stored[i] - of.size[i]));
      of.size[i] = std::max(std::abs(of.stored[i]), std::abs(of.size[i]));
    }
    return of;
  };
  const Magnitudes a = magnitudes_of_lines(product.a);
  const Magnitudes b = magnitudes_of_lines(product.b);
  std::vector<double> bounds(product.size());
  std::vector<double> sums(product.size());
  std::vector<double> sizes(product.size());
  add_dot_products(product, a.error, b.size, bounds);
  add_dot_products(product, a.size, b.error, bounds);
  add_dot_products(product, a.stored, b.stored, sums);
  add_dot_products(product, a.size, b.size, sizes);
  // These four sums are in fp64 themselves, so they may be off by this share, or by a subnormal in each term.
  const double terms = static_cast<double>(product.k()) + 2;
  const double doubt = terms * ulp_at(1, Format::fp64);
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const double initial = product.initial.empty() ? 0 : product.initial[i];
    bounds[i] += bounds[i] * doubt + 2 * terms * ulp_at(0, Format::fp64) +
                 std::abs(initial - round_to(initial, arithmetic.accumulator));
    if (!product.initial.empty()) bounds[i] += ulp_at(sizes[i] + std::abs(initial), Format::fp64);
    const double largest = std::abs(sums[i] + initial) + doubt * sizes[i] + bounds[i];
    // A tie uses all of the half ulp. The true value that it is measured against has 64 bits, and may lie just beyond.
    bounds[i] += ulp_at(largest, result) / 2 + largest * 0x1p-62;
  }
  return bounds;
}

std::vector<double> with_nan_as_infinity(std::vector<double> bounds) {
  std::ranges::replace_if(bounds, [](double bound) { return std::isnan(bound); }, kInfinity);
  return bounds;
}

}  // namespace

std::vector<double> error_bounds(const GemmArithmetic& declared, const Tensor& a, const Tensor& b,
                                 const GemmOptions& options) {
  const GemmArithmetic arithmetic = on_operands(declared, a.dtype());
  if (const auto reason = why_unsupported(arithmetic, options.order)) throw std::invalid_argument(*reason);
  const LineProduct product = line_product(a, b, options, arithmetic);
  if (arithmetic.multiplier == Multiplier::exact) {
    return with_nan_as_infinity(exact_multiplier_bounds(arithmetic, product, format_of(options.result_type)));
  }
  GemmOrder order = options.order;
  if (options.initial != nullptr) order.k_per_split = 0;
  const double accumulation =
      compound(summing_bound(arithmetic, order, product.k()), unscaling_bound(arithmetic, options));
  const Magnitudes rows = magnitudes_of(product.a, arithmetic, accumulation);
  const Magnitudes columns = magnitudes_of(product.b, arithmetic, accumulation);

  std::vector<double> bounds(product.size());
  std::ranges::transform(product.initial, bounds.begin(), [&](double initial) {
    const double rounded = round_to(initial, arithmetic.accumulator);
    return std::abs(initial - rounded) + accumulation * std::abs(rounded);
  });
  add_dot_products(product, rows.error, columns.size, bounds);
  add_dot_products(product, rows.size, columns.error, bounds);
  if (arithmetic.decomposition == Decomposition::high_low)
    add_dot_products(product, rows.planes[1], columns.planes[1], bounds);
  add_underflow(arithmetic, order, product, rows, columns, bounds);
  if (arithmetic.guard != Guard::none) bound_guarded_elements(arithmetic, product, rows, columns, bounds);
  if (size_of(options.result_type) < size_of(dtype_of(total_format(arithmetic)))) {
    add_result_rounding(format_of(options.result_type), product, rows, columns, bounds);
  }
  return with_nan_as_infinity(std::move(bounds));
}

}  // namespace ulpbench
