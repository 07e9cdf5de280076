#include "bench/runner/operands.hpp"

#include <algorithm>
#include <cmath>

namespace ulpbench::bench {
namespace {

Tensor draw_operand(const Problem& problem, Operand operand, Shape shape) {
  const Draw draw{problem.distribution, problem.stored, problem.seed};
  const auto make = is_float(problem.stored) ? generate_source : generate;
  if (problem.op == Operation::sum) return make(sum_input(draw, shape, problem.axis), shape);
  if (problem.op == Operation::affine) return make(product_input(draw, operand, shape.back()), shape);
  // B is drawn with K last, so that both layouts multiply the same values.
  const Input input = product_input(draw, operand, gemm_extents(problem).k);
  if (operand == Operand::a || problem.layout == Layout::nt) return make(input, shape);
  std::swap(shape.rbegin()[0], shape.rbegin()[1]);
  return make(input, shape).transposed();
}

Tensor copy_operand(const Problem& problem, Operand operand, const Shape& shape) {
  const Tensor& given = problem.inputs->tensors.at(operand == Operand::b);
  const bool transposes = problem.op == Operation::gemm && operand == Operand::b && problem.layout == Layout::nt;
  Tensor copy = transposes ? given.transposed() : given;
  copy.reshape(shape);
  return copy;
}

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

}  // namespace

Selection measured_elements(const Problem& problem, const Operands& operands, std::int64_t max_products) {
  const GemmExtents extents = gemm_extents(problem);
  Selection selection = sample_product(extents, problem.seed, max_products);
  if (!problem.inputs || selection.rows.empty()) return selection;
  const auto [batch, m, n, k] = extents;
  const std::int64_t in_b = index_of_largest(operands.stored[1]);
  insert_sorted(selection.rows, index_of_largest(operands.stored[0]) / k);
  insert_sorted(selection.rows, in_b / (n * k) * m);  // A row of that matrix of the batch.
  insert_sorted(selection.columns, (problem.layout == Layout::nt ? in_b / k : in_b) % n);
  return selection;
}

Operands make_operands(const Problem& problem) {
  std::vector<Tensor> source;
  bool is_stored = true;
  for (const Shape& shape : operand_shapes(problem)) {
    const Operand operand = source.empty() ? Operand::a : Operand::b;
    source.push_back(problem.inputs ? copy_operand(problem, operand, shape) : draw_operand(problem, operand, shape));
    is_stored &= source.back().dtype() == problem.stored;
  }
  if (is_stored) return {.stored = std::move(source)};
  Operands operands{.source = std::move(source)};
  for (const Tensor& tensor : operands.source) operands.stored.push_back(tensor.cast(problem.stored));
  return operands;
}

}  // namespace ulpbench::bench
