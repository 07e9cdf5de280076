#include "bench/problem.hpp"

#include <fmt/format.h>

#include <functional>
#include <numeric>
#include <set>

#include "bench/binding.hpp"
#include "bench/operation.hpp"
#include "bench/user_kernel.hpp"
#include "reference/numbers/generator.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::bench {
namespace {

constexpr Named<TimingMode> kTimings[] = {{TimingMode::cold, "cold"}, {TimingMode::sustained, "sustained"}};

double elements_of(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{}); }

std::string_view source_name(const Problem& problem) {
  return problem.inputs ? "inputs" : name_of(problem.distribution);
}

}  // namespace

std::string_view name_of(TimingMode timing) { return name_in(kTimings, timing); }

TimingMode parse_timing(std::string_view name) { return parse_name(name, kTimings, "timing"); }

std::string Contender::name() const { return user ? user->name : std::string(variant->name); }

Problem problem_for(const Problem& problem, const Contender& contender) {
  Problem own = problem;
  own.quantised = problem.module->quantised_for(problem, contender);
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
  for (const Shape& shape : operand_shapes(problem)) {
    const std::size_t index = source.size();
    const bool is_transposed = problem.module->is_transposed(problem, index);
    if (problem.inputs) {
      const Tensor& given = problem.inputs->tensors.at(index);
      source.push_back(is_transposed ? given.transposed() : given);
      source.back().reshape(shape);
    } else {
      source.push_back(problem.module->draw_operand(problem, index));
    }
    is_stored &= source.back().dtype() == problem.stored;
  }
  if (problem.quantised) return problem.module->quantise(problem, std::move(source));
  if (is_stored) return {.stored = std::move(source)};
  Operands operands{.source = std::move(source)};
  for (const Tensor& tensor : operands.source) operands.stored.push_back(tensor.cast(problem.stored));
  return operands;
}

std::vector<Shape> operand_shapes(const Problem& problem) { return problem.module->operand_shapes(problem); }

Shape result_shape(const Problem& problem) { return problem.module->result_shape(problem); }

double operand_elements(const Problem& problem) {
  double count = 0;
  for (const Shape& shape : operand_shapes(problem)) count += elements_of(shape);
  return count;
}

double result_elements(const Problem& problem) { return elements_of(result_shape(problem)); }

double bytes_moved(const Problem& problem) {
  return operand_elements(problem) * size_of(problem.stored) + result_elements(problem) * size_of(problem.result);
}

std::string short_name(const Problem& problem) {
  return fmt::format("{} {}", problem.module->name(), to_string(problem.shape));
}

std::string benchmark_name(const Problem& problem, const Contender& contender) {
  std::string name = fmt::format("{}/{}/{}/{}/{}", problem.module->name(), contender.name(), to_string(problem.shape),
                                 name_of(problem.stored), source_name(problem));
  if (problem.module->heeds(Flag::layout)) name += fmt::format("/{}", name_of(problem.layout));
  if (contender.path) name += fmt::format("/{}", name_of(*contender.path));
  if (contender.split_k != kernels::kSplitAuto) name += "/split-" + split_name(contender.split_k);
  if (problem.axis) name += fmt::format("/axis{}", *problem.axis);
  if (problem.result != DType::fp32 && problem.result != DType::int64) {
    name += fmt::format("/to-{}", name_of(problem.result));
  }
  if (problem.timing != TimingMode::cold) name += fmt::format("/{}", name_of(problem.timing));
  if (problem.layer) name += fmt::format("/{}", problem.pass);
  return name;
}

Row blank_row(const Problem& problem, const Contender& contender) {
  const OperationModule& module = *problem.module;
  Row row;
  row.op = module.name();
  row.shape = to_string(problem.shape);
  row.dtype = name_of(problem.stored);
  row.result_dtype = name_of(problem.result);
  row.dist = source_name(problem);
  if (problem.inputs) {
    row.input_hash = problem.inputs->hash;
  } else {
    row.seed = problem.seed;
    if (fills_fp64(draw_of(problem))) row.generator = 2;
  }
  if (module.heeds(Flag::layout)) row.layout = name_of(problem.layout);
  row.axis = problem.axis;
  row.timing = name_of(problem.timing);
  if (problem.layer) {
    row.layer = to_string(Shape{problem.layer->in, problem.layer->out});
    row.tokens = problem.layer->tokens;
    row.pass = problem.pass;
  }
  row.variant = contender.name();
  if (contender.path) row.path = name_of(*contender.path);
  if (module.heeds(Flag::split_k)) row.split_k = split_name(contender.split_k);
  row.origin = contender.origin();
  if (!contender.user) row.deterministic = module.is_deterministic(problem, *contender.variant);
  if (module.heeds(Flag::split_k) && row.origin == Origin::ours) {
    const bool sums_exactly =
        contender.variant->gemm().multiplier == Multiplier::exact;  // No split changes those bits.
    row.batch_invariant = sums_exactly || contender.split_k != kernels::kSplitAuto;
  }
  row.peer = module.peer_of(problem, contender);
  return row;
}

}  // namespace ulpbench::bench
