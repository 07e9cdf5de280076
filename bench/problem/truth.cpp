#include "bench/problem/truth.hpp"

#include <cmath>
#include <stdexcept>

#include "reference/gemm/extents.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::bench {

Tensor Truth::select(Tensor result) const {
  result.reshape(matrix_shape_);
  return ulpbench::select(result, selection_);
}

void Truth::select_rows(std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kMaxMeasuredRows = 1 << 18;
  matrix_shape_ = {rows, columns};
  if (rows <= kMaxMeasuredRows) return;
  selection_.rows = sample_product({.m = rows, .n = 1, .k = 1}, problem_.seed, kMaxMeasuredRows).rows;
}

double Truth::largest_value() const {
  long double largest = 0;
  for (const long double value : values_) largest = std::fmax(largest, std::abs(value));
  return static_cast<double>(largest);
}

MeasuredElements Truth::measure(const Tensor& selected, const Contender& contender) const {
  const bool has_bounds = contender.variant != nullptr && is_float(problem_.result);
  return {selected, values_for(contender, measure_error(selected, values_).rel_error), source_values_,
          has_bounds ? bounds(contender) : std::vector<double>()};
}

std::string Truth::diagnose(const Tensor& result, Origin origin) const try {
  const explain::Explanation found = explain(result).results.at(0);
  const bool may_be_meant = origin == Origin::user && found.verdict != explain::Verdict::fault;
  return explain::one_line(found) + (may_be_meant ? "; if that is meant, name its variant with --intended" : "");
} catch (const std::invalid_argument& error) {
  return std::string("none, since ") + error.what();  // The failure itself must still be reported.
}

}  // namespace ulpbench::bench
