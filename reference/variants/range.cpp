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

std::optional<std::string> limit_of(const GemmArithmetic& arithmetic, Format data) {
  const Format format = arithmetic.a.format;
  if (arithmetic.guarded) return std::nullopt;
  if (arithmetic.moduli > 0) return "rows and columns whose values are of like size";
  if (has_less_range(arithmetic.accumulator, Format::fp32)) {
    return "values and sums from " + normal_numbers_of(arithmetic.accumulator);
  }
  if (!has_less_range(format, data)) return std::nullopt;
  if (arithmetic.scaling() == Scaling::none) return "values from " + normal_numbers_of(format);
  const int binades = traits_of(format).max_exponent - 1 - traits_of(format).min_exponent;
  return "values within 2^" + std::to_string(binades) + " of the largest in their " +
         (arithmetic.scaling() == Scaling::per_line ? "row or column" : "block");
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
