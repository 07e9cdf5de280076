#include "bench/runner/problem.hpp"

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "bench/runner/user_kernel.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

double elements_of(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{}); }

/// With the batch in front, if the problem's shape names one.
Shape matrices(const Problem& problem, std::int64_t rows, std::int64_t columns) {
  return problem.shape.size() == 4 ? Shape{problem.shape[0], rows, columns} : Shape{rows, columns};
}

std::string_view source_name(const Problem& problem) {
  return problem.inputs ? "inputs" : name_of(problem.distribution);
}

/// The cuBLAS precision that an arithmetic sets out to match.
std::string_view gemm_peer(const GemmArithmetic& arithmetic) {
  if (arithmetic.split) return "cublas-fp32";
  switch (arithmetic.a.format) {
    case Format::tf32: return "cublas-tf32";
    case Format::fp16: return arithmetic.scaled ? "cublas-tf32" : "cublas-fp16";
    case Format::bf16: return "cublas-bf16";
    case Format::e4m3:
    case Format::e5m2: return "cublas-e4m3";
    default: return "cublas-fp32";
  }
}

std::string_view peer_of(const Problem& problem, const Contender& contender) {
  if (problem.op == Operation::affine || problem.axis) return kCopyPeer;
  if (contender.origin() == Origin::vendor) return {};
  if (problem.op == Operation::sum) return "cub";
  return gemm_peer(contender.variant ? contender.variant->gemm() : GemmArithmetic{.a = {format_of(problem.stored)}});
}

}  // namespace

std::string Contender::name() const { return user ? user->name() : std::string(variant->name); }

GemmExtents gemm_extents(const Problem& problem) {
  const auto last = problem.shape.rbegin();
  return {.batch = problem.shape.size() == 4 ? last[3] : 1, .m = last[2], .n = last[1], .k = last[0]};
}

SumExtents sum_extents(const Problem& problem) { return ulpbench::sum_extents(problem.shape, problem.axis); }

std::vector<Shape> operand_shapes(const Problem& problem) {
  if (problem.op == Operation::sum) return {problem.shape};
  if (problem.op == Operation::affine) return {{problem.shape[0], 3, 4}, {problem.shape[0], 3}};
  const auto [batch, m, n, k] = gemm_extents(problem);
  return {matrices(problem, m, k), problem.layout == Layout::nt ? matrices(problem, n, k) : matrices(problem, k, n)};
}

Shape result_shape(const Problem& problem) {
  if (problem.op == Operation::sum) return sum_result_shape(problem.shape, problem.axis);
  if (problem.op == Operation::affine) return {problem.shape[0], 3};
  const GemmExtents extents = gemm_extents(problem);
  return matrices(problem, extents.m, extents.n);
}

double operand_elements(const Problem& problem) {
  double count = 0;
  for (const Shape& shape : operand_shapes(problem)) count += elements_of(shape);
  return count;
}

double result_elements(const Problem& problem) { return elements_of(result_shape(problem)); }

double bytes_moved(const Problem& problem) {
  return operand_elements(problem) * size_of(problem.stored) + result_elements(problem) * size_of(problem.result);
}

std::string benchmark_name(const Problem& problem, const Contender& contender) {
  std::string name = fmt::format("{}/{}/{}/{}/{}", name_of(problem.op), contender.name(), to_string(problem.shape),
                                 name_of(problem.stored), source_name(problem));
  if (problem.op == Operation::gemm) name += fmt::format("/{}", name_of(problem.layout));
  if (contender.path) name += fmt::format("/{}", name_of(*contender.path));
  if (problem.axis) name += fmt::format("/axis{}", *problem.axis);
  if (problem.result != DType::fp32 && problem.result != DType::int64) {
    name += fmt::format("/to-{}", name_of(problem.result));
  }
  return name;
}

Row blank_row(const Problem& problem, const Contender& contender) {
  Row row;
  row.op = name_of(problem.op);
  row.shape = to_string(problem.shape);
  row.dtype = name_of(problem.stored);
  row.result_dtype = name_of(problem.result);
  row.dist = source_name(problem);
  if (problem.inputs) {
    row.input_hash = problem.inputs->hash;
  } else {
    row.seed = problem.seed;
  }
  if (problem.op == Operation::gemm) row.layout = name_of(problem.layout);
  row.axis = problem.axis;
  row.variant = contender.name();
  if (contender.path) row.path = name_of(*contender.path);
  row.origin = contender.origin();
  if (!contender.user) {
    row.deterministic = problem.op != Operation::sum || is_deterministic(contender.variant->sum(), problem.stored);
  }
  row.peer = peer_of(problem, contender);
  return row;
}

}  // namespace ulpbench::bench
