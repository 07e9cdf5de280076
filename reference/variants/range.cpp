// Where a variant's accuracy ends.
#include <cmath>
#include <sstream>

#include "reference/numbers/format.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench {
namespace {

bool has_less_range(Format format, Format other) {
  return traits_of(format).max_exponent < traits_of(other).max_exponent;
}

std::string normal_numbers_of(Format format) {
  std::ostringstream text;
  text.precision(2);
  text << std::scientific << smallest_normal(format) << " to " << largest_finite(format);
  return text.str();
}

std::optional<std::string> limit_of(const Conversion& operand, Format data) {
  if (!has_less_range(operand.format, data)) return std::nullopt;
  if (!operand.is_scaled()) return "values from " + normal_numbers_of(operand.format);
  const FormatTraits traits = traits_of(operand.format);
  const int binades = traits.max_exponent - std::max(operand.scaling.headroom, 1) - traits.min_exponent;
  return "values within 2^" + std::to_string(binades) + " of the largest in their " +
         (operand.scaling.lines == 1 && operand.scaling.terms == kWhole ? "row or column" : "block");
}

std::optional<std::string> limit_of(const GemmArithmetic& arithmetic, Format data) {
  if (arithmetic.guard != Guard::none) return std::nullopt;
  if (arithmetic.moduli > 0) return "rows and columns whose values are of like size";
  if (arithmetic.has_weight_format()) {
    return arithmetic.b.scaling.terms == kWhole ? "rows and columns whose values are of like size"
                                                : "blocks whose values are of like size";
  }
  if (has_less_range(arithmetic.accumulator, Format::fp32)) {
    return "values and sums from " + normal_numbers_of(arithmetic.accumulator);
  }
  return limit_of(has_less_range(arithmetic.b.format, arithmetic.a.format) ? arithmetic.b : arithmetic.a, data);
}

}  // namespace

std::optional<std::string> range_limit(const Variant& variant, DType stored, DType data) {
  if (!is_float(stored) || !is_float(data)) return std::nullopt;
  const Format format = format_of(stored);
  switch (variant.operation()) {
    case Operation::gemm:
      if (auto limit = limit_of(variant.gemm(), format_of(data))) return limit;
      break;
    case Operation::sum:
      if (variant.sum().accumulator == Accumulator::narrow && has_less_range(format, Format::fp32)) {
        return "values and sums from " + normal_numbers_of(format);
      }
      break;
    case Operation::affine: break;
  }
  if (has_less_range(format, format_of(data))) return "values from " + normal_numbers_of(format);
  return std::nullopt;
}

}  // namespace ulpbench
