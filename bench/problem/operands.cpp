// A problem's operands: drawn or given by the user, and then cast to the stored type or quantised with scales.
#include <set>

#include "bench/problem/operation.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

Operands quantise_operands(const Problem& problem, std::vector<Tensor> source) {
  Operands operands{.source = std::move(source)};
  for (const Operand which : {Operand::a, Operand::b}) {
    const Tensor& values = operands.source[operands.stored.size()];
    Quantised quantised = quantise(problem.quantised->of(which), which, values, problem.layout);
    operands.stored.push_back(std::move(quantised.values));
    operands.scales.push_back(std::move(quantised.scales));
  }
  return operands;
}

}  // namespace

Problem problem_for(const Problem& problem, const Contender& contender) {
  Problem own = problem;
  // A user's kernel cannot be given scales.
  const auto* product = contender.user ? nullptr : std::get_if<GemmArithmetic>(&contender.variant->arithmetic);
  const bool has_scales =
      product != nullptr && product->takes_scales() && problem.stored == dtype_of(product->a.format);
  own.quantised = has_scales ? Quantisation(GemmArithmetic{product->a, product->b}) : std::nullopt;
  return own;
}

int operand_sets(const Job& job) {
  std::set<Quantisation> scalings;
  for (const Contender& contender : job.contenders) scalings.insert(problem_for(job.problem, contender).quantised);
  return static_cast<int>(scalings.size());
}

Operands make_operands(const Problem& problem) {
  std::vector<Tensor> source;
  bool is_stored = true;
  for (const auto& [shape, is_transposed] : sizes_of(problem).operands) {
    const std::size_t index = source.size();
    if (problem.inputs) {
      const Tensor& given = problem.inputs->tensors.at(index);
      source.push_back(is_transposed ? given.transposed() : given);
      source.back().reshape(shape);
    } else {
      source.push_back(problem.module->draw_operand(problem, index));
    }
    is_stored &= source.back().dtype() == problem.stored;
  }
  if (problem.quantised) return quantise_operands(problem, std::move(source));
  if (is_stored) return {.stored = std::move(source)};
  Operands operands{.source = std::move(source)};
  for (const Tensor& tensor : operands.source) operands.stored.push_back(tensor.cast(problem.stored));
  return operands;
}

Tensor draw_values(const Input& input, const Shape& shape) {
  return is_float(input.draw.type) ? generate_source(input, shape) : generate(input, shape);
}

}  // namespace ulpbench::bench
