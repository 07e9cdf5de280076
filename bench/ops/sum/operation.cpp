#include "bench/ops/sum/operation.hpp"

#include "io/tensors/tensor_file.hpp"

namespace ulpbench::bench {
namespace {

class SumModule final : public OperationModule {
  using enum DType;

 public:
  SumModule()
      : OperationModule(
            {.operation = Operation::sum,
             .operand_count = 1,
             .flags = {Flag::axis},
             .stored_types = {fp64, fp32, fp16, bf16, e4m3, e5m2, int8, int16, int32, int64, boolean},
             .result_types = {fp64, fp32, fp16, bf16, int8, int16, int32, int64},
             .kept_input_types = {fp16, bf16, int8, int16, int32, int64, boolean},
             .shape_rule = "a sum's shape is its tensor's",
             // The small size shows latency and the effect of the terms' order, and the large one bandwidth.
             .usual_shapes = {.on_gpu = {Shape{1 << 20}, Shape{1 << 26}}, .replayed = {Shape{1 << 20}}},
             .usual_shapes_over_axis = {.on_gpu = {Shape(2, 8192)}, .replayed = {Shape(2, 1024)}}}) {}

  DType usual_result(DType stored) const override { return default_sum_result(stored); }

  Shape fit_inputs(std::span<io::TensorFile> files) const override {
    return files[0].tensor.shape().empty() ? Shape{1} : files[0].tensor.shape();
  }

  ProblemSizes sizes(const Problem& problem) const override {
    const Shape result = sum_result_shape(problem.shape, problem.axis);
    // Each element has two true values and magnitudes, a result and a replay.
    return {.operands = {{problem.shape}}, .result = result, .extra_host_bytes = 64 * elements_of(result)};
  }

  Tensor draw_operand(const Problem& problem, std::size_t) const override {
    return draw_values(sum_input(draw_of(problem), problem.shape, problem.axis), problem.shape);
  }

  std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                               std::int64_t) const override {
    return solve_sum(problem, operands, arch);
  }

  void describe(const Problem& problem, const Contender& contender, Row& row) const override {
    row.peer = problem.axis ? kCopyPeer : contender.origin() == Origin::vendor ? "" : "cub";
    if (!contender.user) row.deterministic = is_deterministic(contender.variant->sum(), problem.stored);
  }

  std::optional<std::string> why_unsupported(const Problem& problem, const Contender& ours,
                                             const Platform& platform) const override {
    // `shuffle` has only the limits that all kernels have.
    const bool has_own_limits = platform.on_gpu || ours.variant->sum().accumulator == Accumulator::exact;
    const Variant& limited = has_own_limits ? *ours.variant : find_variant(Operation::sum, "shuffle");
    return kernels::why_unsupported(bind_sum(problem, limited));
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

kernels::Sum bind_sum(const Problem& problem, const Variant& variant) {
  return launch::bind_sum(variant, sum_extents(problem), problem.stored, problem.result);
}

SumExtents sum_extents(const Problem& problem) { return ulpbench::sum_extents(problem.shape, problem.axis); }

Tensor replay_row(const Problem& problem, const Contender& contender, const Tensor& x) try {
  return replay_sum(x, problem.axis, sum_arithmetic(contender), sum_order(problem, contender), problem.result);
} catch (const SumOverflow& reason) {
  throw Unsupported(reason.what());
}

SumArithmetic sum_arithmetic(const Contender& contender) {
  return contender.variant != nullptr ? contender.variant->sum() : SumArithmetic{};
}

SumOrder sum_order(const Problem& problem, const Contender& contender) {
  return contender.origin() == Origin::ours ? launch::replay_order(bind_sum(problem, *contender.variant)) : SumOrder{};
}

}  // namespace ulpbench::bench
