#include "bench/ops/sum/operation.hpp"

#include "bench/ops/sum/binding.hpp"
#include "bench/ops/sum/truth.hpp"
#include "io/tensors/tensor_file.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::bench {
namespace {

class SumModule final : public OperationModule {
 public:
  SumModule()
      : OperationModule({.operation = Operation::sum,
                         .operand_count = 1,
                         .flags = {Flag::axis},
                         .shape_rule = "a sum's shape is its tensor's",
                         .headline_shape = "268435456",
                         .order_may_vary = true,
                         .vendor = "CUDA",
                         .descriptor = "Sum",
                         .python_call = "sum(x"}) {}

  std::vector<DType> stored_types() const override {
    using enum DType;
    return {fp64, fp32, fp16, bf16, e4m3, e5m2, int8, int16, int32, int64, boolean};
  }

  std::vector<DType> result_types(DType stored) const override {
    if (is_float(stored)) return {DType::fp64, DType::fp32, DType::fp16, DType::bf16};
    return {DType::int8, DType::int16, DType::int32, DType::int64};
  }

  DType usual_result(DType stored) const override { return default_sum_result(stored); }

  /// Of a whole tensor, the first size is about latency and the order of terms, the second about bandwidth.
  std::vector<Shape> usual_shapes(const Venue& venue, bool over_an_axis) const override {
    if (over_an_axis) return {Shape(2, venue.on_gpu ? 8192 : 1024)};
    if (venue.on_gpu) return {{1 << 20}, {1 << 26}};
    return {{1 << 20}};
  }

  Shape fit_inputs(std::span<io::TensorFile> files) const override {
    return files[0].tensor.shape().empty() ? Shape{1} : files[0].tensor.shape();
  }

  bool keeps_input_type(DType type) const override {
    return !is_float(type) || kernels::is_summed_float(kernel_type(type));
  }

  Problem problem_of(std::span<const View> operands) const override {
    const View& x = operands[0];
    Problem problem{.module = this, .shape = x.shape, .stored = x.type, .result = usual_result(x.type)};
    problem.axis = static_cast<int>(x.shape.size()) - (is_dense(x) ? 1 : 2);
    std::swap(problem.shape[*problem.axis], problem.shape.back());
    return problem;
  }

  std::vector<Shape> operand_shapes(const Problem& problem) const override { return {problem.shape}; }

  Shape result_shape(const Problem& problem) const override { return sum_result_shape(problem.shape, problem.axis); }

  Tensor draw_operand(const Problem& problem, std::size_t) const override {
    return draw_values(sum_input(draw_of(problem), problem.shape, problem.axis), problem.shape);
  }

  /// Two true values and magnitudes for each element, a result and a replay.
  double extra_host_bytes(const Problem& problem) const override { return 64 * result_elements(problem); }

  std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                               std::int64_t) const override {
    return solve_sum(problem, operands, arch);
  }

  explain::Report explain(const Problem& problem, const Operands& operands, const Tensor& result,
                          const explain::Options& options) const override {
    return explain::sum({operands.stored[0]}, problem.axis, {{result}}, options);
  }

  bool is_deterministic(const Problem& problem, const Variant& variant) const override {
    return ulpbench::is_deterministic(variant.sum(), problem.stored);
  }

  std::string_view peer_of(const Problem& problem, const Contender& contender) const override {
    if (problem.axis) return kCopyPeer;
    return contender.origin() == Origin::vendor ? "" : "cub";
  }

  std::optional<std::string> why_no_kernel(const Problem& problem, const Contender& ours, Arch) const override {
    return kernels::why_unsupported(bind_sum(problem, *ours.variant));
  }

  std::optional<std::string> why_no_replay(const Problem& problem, const Contender& ours, Arch arch) const override {
    if (ours.variant->sum().accumulator == Accumulator::exact) return why_no_kernel(problem, ours, arch);
    return why_no_kernel(problem, {&find_variant(Operation::sum, "shuffle")}, arch);
  }

  std::string describe_plan(const Problem& problem, const Contender& ours, Arch) const override {
    return kernels::describe(kernels::plan_sum(bind_sum(problem, *ours.variant)));
  }

  Tensor replay(const Problem& problem, const Contender& ours, const Operands& operands, Arch,
                const Selection&) const override {
    return replay_row(problem, ours, operands.stored[0]);
  }
};

}  // namespace

const OperationModule& sum_module() {
  static const SumModule module;
  return module;
}

}  // namespace ulpbench::bench
