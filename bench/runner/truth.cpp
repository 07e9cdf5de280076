#include "bench/runner/truth.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bench/runner/hash.hpp"
#include "bench/runner/plans.hpp"
#include "reference/gemm/bound.hpp"
#include "reference/gemm/product.hpp"
#include "reference/numbers/metrics.hpp"

namespace ulpbench::bench {
namespace {

/// Of a sum's or an affine map's result.
constexpr std::int64_t kMaxMeasuredRows = 1 << 18;

Selection sample_rows(std::int64_t rows, std::uint64_t seed) {
  if (rows <= kMaxMeasuredRows) return {};
  return {.rows = sample_product({.m = rows, .n = 1, .k = 1}, seed, kMaxMeasuredRows).rows};
}

template <class T>
std::vector<T> take(const std::vector<T>& values, const Selection& selection) {
  if (selection.rows.empty()) return values;
  std::vector<T> taken;
  taken.reserve(selection.rows.size());
  for (const std::int64_t row : selection.rows) taken.push_back(values[row]);
  return taken;
}

std::vector<Tensor> select_maps(const std::vector<Tensor>& operands, const Selection& selection) {
  Selection matrix_rows;
  for (const std::int64_t row : selection.rows) {
    matrix_rows.rows.insert(matrix_rows.rows.end(), {3 * row, 3 * row + 1, 3 * row + 2});
  }
  std::vector<Tensor> selected{select(operands[0], matrix_rows), select(operands[1], selection)};
  selected[0].reshape({selected[1].shape()[0], 3, 4});
  return selected;
}

double differing_share(const Tensor& first, const Tensor& second) {
  std::int64_t differing = 0;
  for (std::int64_t i = 0; i < first.size(); ++i) {
    differing += canonical_bits(first.bytes().data(), first.dtype(), i) !=
                 canonical_bits(second.bytes().data(), second.dtype(), i);
  }
  return static_cast<double>(differing) / static_cast<double>(first.size());
}

}  // namespace

Truth::Truth(const Problem& problem, const Operands& operands, Arch arch, std::int64_t max_products)
    : problem_(problem), operands_(operands), arch_(arch) {
  switch (problem.op) {
    case Operation::gemm: solve_gemm(max_products); break;
    case Operation::sum: solve_sum(); break;
    case Operation::affine: solve_affine(); break;
  }
}

void Truth::solve_gemm(std::int64_t max_products) {
  selection_ = measured_elements(problem_, operands_, max_products);
  const GemmOptions options{.layout = problem_.layout, .selection = selection_};
  selected_.values = reference_product(operands_.stored[0], operands_.stored[1], options);
  if (!operands_.source.empty()) source_values_ = reference_product(operands_.source[0], operands_.source[1], options);
}

void Truth::solve_sum() {
  whole_sum_ = true_sums(operands_.stored[0], problem_.axis);
  selection_ = sample_rows(std::ssize(whole_sum_.values), problem_.seed);
  selected_ = {take(whole_sum_.values, selection_), take(whole_sum_.magnitudes, selection_)};
  condition_number_ = condition_number(selected_);
  if (!operands_.source.empty())
    source_values_ = take(true_sums(operands_.source[0], problem_.axis).values, selection_);
}

void Truth::solve_affine() {
  selection_ = sample_rows(problem_.shape[0], problem_.seed);
  const std::vector<Tensor> maps = select_maps(operands_.stored, selection_);
  selected_ = true_affine(maps[0], maps[1]);
  fused_affine_ = replay_affine(maps[0], maps[1], AffineArithmetic::fma);
  if (operands_.source.empty()) return;
  const std::vector<Tensor> source = select_maps(operands_.source, selection_);
  source_values_ = true_affine(source[0], source[1]).values;
}

Tensor Truth::select(Tensor result) const {
  if (problem_.op == Operation::sum) result.reshape({result.size(), 1});
  return ulpbench::select(result, selection_);
}

double Truth::largest_value() const {
  long double largest = 0;
  for (const long double value : selected_.values) largest = std::fmax(largest, std::abs(value));
  return static_cast<double>(largest);
}

/// Index order, which stands in for an unknown one, has the longest chain and so the largest bound.
ReductionBound Truth::bound_of_sum(const Contender& contender) const {
  const SumArithmetic arithmetic = contender.sum_arithmetic();
  return sum_bound(arithmetic, sum_order(problem_, contender), sum_extents(problem_).length, problem_.stored,
                   problem_.result);
}

std::vector<double> Truth::bounds(const Contender& contender) const {
  if (!contender.variant || !is_float(problem_.result)) return {};
  if (problem_.op == Operation::gemm) {
    const GemmOptions options = gemm_options(problem_, contender, arch_, selection_);
    if (why_unsupported(contender.variant->gemm(), options.order)) return {};
    return error_bounds(contender.variant->gemm(), operands_.stored[0], operands_.stored[1], options);
  }
  const ReductionBound bound =
      problem_.op == Operation::sum ? bound_of_sum(contender) : affine_bound(contender.variant->affine());
  std::vector<double> each(selected_.values.size());
  for (std::int64_t i = 0; i < std::ssize(each); ++i) each[i] = bound.at(selected_, i);
  return each;
}

void Truth::measure(const Tensor& selected, const Contender& contender, Row& row) const {
  const ErrorMetrics error = measure_error(selected, selected_.values, bounds(contender));
  row.rel_error = error.rel_error;
  row.source_rel_error = source_values_.empty() ? error.rel_error : measure_error(selected, source_values_).rel_error;
  row.max_abs_error = error.max_abs_error;
  row.max_ulp_error = error.max_ulp_error;
  row.mean_ulp_error = error.mean_ulp_error;
  row.bias = error.bias;
  row.bound_used = error.bound_used;
  row.nonfinite = error.nonfinite;
  row.checked_elements = error.checked_elements;
  row.condition_number = condition_number_;
  if (problem_.op == Operation::affine && contender.variant->affine() != AffineArithmetic::fma) {
    row.differing_share = differing_share(selected, fused_affine_);
    row.differs_from = "fma";
  }
}

std::optional<std::string> Truth::screen_sum(const Tensor& result, const Contender& contender) const {
  const SumArithmetic arithmetic = contender.sum_arithmetic();
  const bool narrow = arithmetic.accumulator == Accumulator::narrow;
  const Format accumulator = narrow ? format_of(problem_.stored) : Format::fp32;
  const Format format = format_of(problem_.result);
  const ReductionBound worst_case = bound_of_sum(contender);
  // The worst case of a long sum exceeds the sum itself. Unless one running sum may stall, rounding errors add up
  // like a random walk, with a wide margin.
  const bool may_stall =
      narrow || arithmetic.schedule == Schedule::sequential || arithmetic.schedule == Schedule::atomic;
  const double walk = std::sqrt(static_cast<double>(sum_extents(problem_).length));
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const auto value = static_cast<double>(whole_sum_.values[i]);
    const double magnitude = whole_sum_.magnitudes[i];
    const double likely = 0x1p-20 * (walk * std::abs(value) + magnitude) + ulp_at(value, format) + worst_case.underflow;
    const double tolerance = std::fmin(worst_case.at(whole_sum_, i), may_stall ? kInfinity : likely);
    const bool may_overflow = !(magnitude < largest_finite(accumulator)) ||
                              (std::abs(value) + tolerance > largest_finite(format) && result.at(i) * value > 0);
    if (std::isfinite(result.at(i)) ? std::abs(result.at(i) - whole_sum_.values[i]) <= tolerance : may_overflow)
      continue;
    return fmt::format("element {} is {:.9g}, but the true sum is {:.9g} and rounding explains at most {:.3g}", i,
                       result.at(i), value, tolerance);
  }
  return std::nullopt;
}

}  // namespace ulpbench::bench
