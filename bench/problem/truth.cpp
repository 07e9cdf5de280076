#include "bench/problem/truth.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "reference/gemm/extents.hpp"
#include "reference/numbers/format.hpp"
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

void Truth::measure(const Tensor& selected, const Contender& contender, Row& row) const {
  const bool has_bounds = contender.variant != nullptr && is_float(problem_.result);
  const std::vector<double> limits = has_bounds ? bounds(contender) : std::vector<double>();
  const ErrorMetrics error = measure_error(selected, values_, limits);
  const std::vector<long double>& values = values_for(contender, error.rel_error);
  set_errors(row, &values == &values_ ? error : measure_error(selected, values, limits));
  if (!source_values_.empty()) row.source_rel_error = measure_error(selected, source_values_).rel_error;
  if (selected.shape().size() > 1 && selected.shape().back() > 1) {  // A single element may be near zero by chance.
    row.worst_row_error = worst_row_error(selected, source_values_.empty() ? values : source_values_);
  }
  add_own_fields(selected, contender, row);
}

std::string Truth::diagnose(const Tensor& result, Origin origin) const try {
  const explain::Explanation found = explain(result).results.at(0);
  const bool may_be_meant = origin == Origin::user && found.verdict != explain::Verdict::fault;
  return explain::one_line(found) + (may_be_meant ? "; if that is meant, name its variant with --intended" : "");
} catch (const std::invalid_argument& error) {
  return std::string("none, since ") + error.what();  // The failure itself must still be reported.
}

void set_errors(Row& row, const ErrorMetrics& error) {
  row.rel_error = row.source_rel_error = error.rel_error;
  row.max_abs_error = error.max_abs_error;
  row.max_ulp_error = error.max_ulp_error;
  row.mean_ulp_error = error.mean_ulp_error;
  row.bias = error.bias;
  row.bound_used = error.bound_used;
  row.nonfinite = error.nonfinite;
  row.checked_elements = error.checked_elements;
}

void mark_nonfinite(Row& row, std::int64_t count, std::int64_t among, bool is_sample) {
  if (count == 0) return;
  if (row.nonfinite == 0)
    row.rel_error = row.source_rel_error = kInfinity;  // None of them was among the measured ones.
  row.nonfinite = count;
  row.worst_row_error.reset();
  row.max_abs_error = row.max_ulp_error = row.mean_ulp_error = row.bias = row.bound_used = std::nullopt;
  if (!row.message.empty()) return;
  row.message = fmt::format("{} of {} {}elements are infinite or NaN", count, among, is_sample ? "sampled " : "");
}

}  // namespace ulpbench::bench
