#include "bench/problem/errors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reference/numbers/format.hpp"

namespace ulpbench::bench {

void MeasuredElements::append(const MeasuredElements& draw) {
  const std::int64_t columns = draw.results.shape().back();
  Tensor both(draw.results.dtype(), {(results.size() + draw.results.size()) / columns, columns});
  std::ranges::copy(draw.results.bytes(), std::ranges::copy(results.bytes(), both.bytes().begin()).out);
  results = std::move(both);
  values.insert(values.end(), draw.values.begin(), draw.values.end());
  source_values.insert(source_values.end(), draw.source_values.begin(), draw.source_values.end());
  bounds.insert(bounds.end(), draw.bounds.begin(), draw.bounds.end());
}

void set_errors(Row& row, const MeasuredElements& elements) {
  const auto& [results, values, source_values, bounds] = elements;
  set_errors(row, measure_error(results, values, bounds));
  if (!source_values.empty()) row.source_rel_error = measure_error(results, source_values).rel_error;
  if (results.shape().size() > 1 && results.shape().back() > 1) {  // A single element may be near zero by chance.
    row.worst_row_error = worst_row_error(results, source_values.empty() ? values : source_values);
  }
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
