#include "bench/problem/problem.hpp"

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "bench/problem/operation.hpp"
#include "bench/problem/user_kernel.hpp"
#include "launch/binding.hpp"
#include "reference/gemm/weight_formats.hpp"
#include "reference/numbers/generator.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::bench {
namespace {

constexpr Named<TimingMode> kTimings[] = {{TimingMode::cold, "cold"}, {TimingMode::sustained, "sustained"}};

std::string_view source_name(const Problem& problem) {
  return problem.inputs ? "inputs" : name_of(problem.distribution);
}

}  // namespace

std::string_view name_of(TimingMode timing) { return name_in(kTimings, timing); }

TimingMode parse_timing(std::string_view name) { return parse_name(name, kTimings, "timing"); }

std::string Contender::name() const { return user ? user->name : std::string(variant->name); }

ProblemSizes sizes_of(const Problem& problem) { return problem.module->sizes(problem); }

Shape result_shape(const Problem& problem) { return sizes_of(problem).result; }

double elements_of(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{}); }

double operand_elements(const Problem& problem) {
  double count = 0;
  for (const OperandShape& operand : sizes_of(problem).operands) count += elements_of(operand.shape);
  return count;
}

double result_elements(const Problem& problem) { return elements_of(result_shape(problem)); }

double bytes_moved(const Problem& problem, const Contender& contender) {
  const auto* product = contender.user ? nullptr : std::get_if<GemmArithmetic>(&contender.variant->arithmetic);
  if (product == nullptr || !product->quantises_only_b()) return bytes_moved(problem);
  const Conversion codes = on_operands(*product, problem.stored).b;
  const Shape weight = sizes_of(problem).operands[1].shape;
  const BlockGrid grid = grid_of(codes.scaling, Operand::b, weight, problem.layout);
  const std::int64_t scale_bytes = codes.scaling.format == Format::e8m0 ? 1 : size_of(dtype_of(codes.scaling.format));
  const std::int64_t packed_line = bytes_in_row(codes.format, grid.k) + grid.k_blocks * scale_bytes;
  return bytes_moved(problem) + elements_of(weight) * (1.0 * packed_line / grid.k - size_of(problem.stored));
}

double bytes_moved(const Problem& problem) {
  return operand_elements(problem) * size_of(problem.stored) + result_elements(problem) * size_of(problem.result);
}

std::string short_name(const Problem& problem) {
  return fmt::format("{} {}", problem.module->name(), to_string(problem.shape));
}

std::string benchmark_name(const Problem& problem, const Contender& contender) {
  std::string name = fmt::format("{}/{}/{}/{}/{}", problem.module->name(), contender.name(), to_string(problem.shape),
                                 name_of(problem.stored), source_name(problem));
  if (problem.module->takes(Flag::layout)) name += fmt::format("/{}", name_of(problem.layout));
  if (contender.path) name += fmt::format("/{}", name_of(*contender.path));
  if (contender.split_k != kernels::kSplitAuto) name += "/split-" + launch::split_name(contender.split_k);
  if (problem.axis) name += fmt::format("/axis{}", *problem.axis);
  if (problem.result != DType::fp32 && problem.result != DType::int64) {
    name += fmt::format("/to-{}", name_of(problem.result));
  }
  if (problem.timing != TimingMode::cold) name += fmt::format("/{}", name_of(problem.timing));
  if (problem.layer) name += fmt::format("/{}", problem.pass);
  return name;
}

Row planned_row(const Problem& problem, const Contender& contender, const Platform& platform) {
  Row row;
  row.op = problem.module->name();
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
  row.axis = problem.axis;
  row.backend = platform.on_gpu ? "gpu" : "model";
  row.arch = name_of(platform.arch);
  row.timing = name_of(problem.timing);
  if (problem.layer) {
    row.layer = to_string(Shape{problem.layer->in, problem.layer->out});
    row.tokens = problem.layer->tokens;
    row.pass = problem.pass;
  }
  row.variant = contender.name();
  if (contender.path) row.path = name_of(*contender.path);
  row.origin = contender.origin();
  if (!contender.user) row.deterministic = true;
  problem.module->describe(problem, contender, row);
  return row;
}

}  // namespace ulpbench::bench
