// The product's true answer, and the check of a result against it.
#include <algorithm>
#include <cmath>

#include "bench/ops/gemm/check.hpp"
#include "bench/ops/gemm/operation.hpp"
#include "reference/gemm/bound.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/product.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::bench {
namespace {

/// A NaN counts as the largest.
std::int64_t index_of_largest(const Tensor& tensor) {
  std::int64_t index = 0;
  double largest = 0;
  for (std::int64_t i = 0, size = tensor.size(); i < size && !std::isnan(largest); ++i) {
    const double magnitude = std::abs(tensor.at(i));
    if (magnitude <= largest) continue;
    index = i;
    largest = magnitude;
  }
  return index;
}

void insert_sorted(std::vector<std::int64_t>& indices, std::int64_t index) {
  if (!std::ranges::binary_search(indices, index)) indices.insert(std::ranges::lower_bound(indices, index), index);
}

/// A seeded sample of the result. For a user's operands it also holds the row and the column with the largest value,
/// since one such value is enough to overflow a narrow format.
Selection measured_elements(const Problem& problem, const Operands& operands, std::int64_t max_products) {
  const GemmExtents extents = gemm_extents(problem);
  Selection selection = sample_product(extents, problem.seed, max_products);
  if (!problem.inputs || selection.rows.empty()) return selection;
  const auto [batch, m, n, k] = extents;
  const std::vector<Tensor>& values = operands.scales.empty() ? operands.stored : operands.source;
  const std::int64_t in_a = index_of_largest(values[0]);
  const std::int64_t in_b = index_of_largest(values[1]);
  insert_sorted(selection.rows, problem.layout == Layout::tn ? in_a / (m * k) * m + in_a % m : in_a / k);
  insert_sorted(selection.rows, in_b / (n * k) * m);  // A row of that matrix of the batch.
  insert_sorted(selection.columns, (problem.layout == Layout::nt ? in_b / k : in_b) % n);
  return selection;
}

class GemmTruth final : public Truth {
 public:
  GemmTruth(const Problem& problem, const Operands& operands, Arch arch, std::int64_t max_products)
      : Truth(problem, operands, arch) {
    matrix_shape_ = result_shape(problem);
    selection_ = measured_elements(problem, operands, max_products);
    const GemmOptions options{.layout = problem.layout, .selection = selection_};
    values_ = reference_product(operands.stored[0], operands.stored[1], with_scales(options, operands),
                                problem.quantised.value_or(GemmArithmetic{}));
    if (!operands.source.empty()) source_values_ = reference_product(operands.source[0], operands.source[1], options);
  }

  CheckResult check(const Tensor& result, const Contender& contender) const override {
    return check_product_on_host(result, problem_, operands_, contender, arch_);
  }

  bool replays_only_the_selection() const override { return !selection_.rows.empty(); }

 private:
  explain::Report explain(const Tensor& result) const override {
    const auto in_formula = [&](std::size_t operand) {
      Tensor values = true_operand(problem_, operands_, operand);
      return sizes_of(problem_).operands[operand].is_transposed ? values.transposed() : values;
    };
    return explain::gemm({in_formula(0)}, {in_formula(1)}, {{result}}, {.arch = arch_});
  }

  std::vector<double> bounds(const Contender& contender) const override {
    const GemmOptions options = with_scales(gemm_options(problem_, contender, arch_, selection_), operands_);
    if (why_unsupported(contender.variant->gemm(), options.order)) return {};
    return error_bounds(contender.variant->gemm(), operands_.stored[0], operands_.stored[1], options);
  }

  /// The usual true values are sums in long double, which has only 11 bits more than fp64. That is too few to measure
  /// an fp64 result, or to hold an exact product to half an ulp where terms cancel. Those get exact values.
  const std::vector<long double>& values_for(const Contender& contender, double rel_error) const override {
    constexpr double kAsFineAsFp64 = 0x1p-30;  // fp64's sums stay below it even when they cancel, and fp32's above.
    const bool is_exact = contender.variant != nullptr && contender.variant->gemm().multiplier == Multiplier::exact;
    if (!is_exact && (problem_.result != DType::fp64 || rel_error > kAsFineAsFp64)) return values_;
    if (exact_values_.empty()) {
      exact_values_ = exact_product(operands_.stored[0], operands_.stored[1],
                                    with_scales({.layout = problem_.layout, .selection = selection_}, operands_),
                                    problem_.quantised.value_or(GemmArithmetic{}));
    }
    return exact_values_;
  }

  mutable std::vector<long double> exact_values_;  ///< made when they are first needed
};

}  // namespace

std::unique_ptr<Truth> solve_gemm(const Problem& problem, const Operands& operands, Arch arch,
                                  std::int64_t max_products) {
  return std::make_unique<GemmTruth>(problem, operands, arch, max_products);
}

}  // namespace ulpbench::bench
