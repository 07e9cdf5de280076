#include "reference/gemm/exact.hpp"

#include <cmath>

#include "reference/gemm/integer_lines.hpp"
#include "reference/gemm/planes.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Gathered lines, and with moduli their integers.
struct Rows {
  std::vector<double> values;
  std::int64_t length = 0;
  std::vector<int> shifts;

  StridedLine operator[](std::int64_t line) { return {values.data() + line * length, 1, length}; }
};

Rows rows_of(const GemmArithmetic& arithmetic, const Lines& lines) {
  Rows rows{std::move(planes_of<double>(lines, Decomposition::whole).values[0]), lines.length()};
  if (arithmetic.moduli == 0) return rows;
  rows.shifts.resize(lines.count());
  parallel_for(lines.count(), std::ssize(rows.values) > kWorthThreads,
               [&](std::int64_t line) { rows.shifts[line] = round_to_integers(rows[line], arithmetic.moduli); });
  return rows;
}

ExactDot dot_of_doubles(StridedLine a, StridedLine b, double initial) {
  ExactDot sum;
  sum.add(initial);
  for (std::int64_t k = 0; k < a.length; ++k) sum.add_product(a[k], b[k]);
  return sum;
}

/// The product of two floats is exact in a double.
ExactFloatDot dot_of_floats(StridedLine a, StridedLine b, double initial) {
  ExactFloatDot sum;
  sum.add(initial);
  for (std::int64_t k = 0; k < a.length; ++k) sum.add(a[k] * b[k]);
  return sum;
}

}  // namespace

std::vector<double> replay_exactly(const GemmArithmetic& arithmetic, const LineProduct& product, Format result) {
  Rows a = rows_of(arithmetic, product.a);
  Rows b = rows_of(arithmetic, product.b);
  const bool has_doubles = arithmetic.a.format == Format::fp64 || arithmetic.b.format == Format::fp64 ||
                           arithmetic.accumulator == Format::fp64;
  std::vector<double> sums(product.size());
  product.for_each_element([&](std::int64_t index, std::int64_t row, std::int64_t column) {
    const double initial = product.initial.empty() ? 0 : round_to(product.initial[index], arithmetic.accumulator);
    if (arithmetic.moduli == 0) {
      sums[index] = has_doubles ? dot_of_doubles(a[row], b[column], initial).rounded(result)
                                : dot_of_floats(a[row], b[column], initial).rounded(result);
      return;
    }
    const double dot = integer_dot(a[row], a.shifts[row], b[column], b.shifts[column],
                                   product.initial.empty() ? result : Format::fp64);
    sums[index] = product.initial.empty() ? dot : round_to(dot + initial, result);
  });
  return sums;
}

std::vector<double> exactly_multiplied(const GemmArithmetic& arithmetic, const Lines& lines) {
  Rows rows = rows_of(arithmetic, lines);
  for (std::int64_t line = 0; line < std::ssize(rows.shifts); ++line) {
    for (std::int64_t k = 0; k < rows.length && rows.shifts[line] != kNotFinite; ++k) {
      rows[line][k] = std::ldexp(std::trunc(rows[line][k]), -rows.shifts[line]);
    }
  }
  return std::move(rows.values);
}

std::vector<long double> exact_product(const Tensor& a, const Tensor& b, const GemmOptions& options,
                                       const GemmArithmetic& quantised) {
  const LineProduct product = line_product(a, b, options, quantised);
  Rows rows{true_values(product.a), product.k()};
  Rows columns{true_values(product.b), product.k()};
  std::vector<long double> sums(product.size());
  product.for_each_element([&](std::int64_t index, std::int64_t row, std::int64_t column) {
    sums[index] = dot_of_doubles(rows[row], columns[column], product.initial.empty() ? 0 : product.initial[index])
                      .rounded_to_odd(64);
  });
  return sums;
}

}  // namespace ulpbench
