#include "bench/ops/affine/operation.hpp"

#include "bench/ops/affine/truth.hpp"
#include "io/tensors/tensor_file.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::bench {
namespace {

class AffineModule final : public OperationModule {
 public:
  AffineModule()
      : OperationModule({.operation = Operation::affine,
                         .operand_count = 2,
                         .min_rank = 1,
                         .max_rank = 1,
                         .min_extent = 1,
                         .shape_rule = "an affine shape is the batch size",
                         .headline_shape = "16777216",
                         .vendor = "CUDA",
                         .descriptor = "Affine"}) {}

  std::vector<DType> stored_types() const override { return {DType::fp32}; }
  std::vector<DType> result_types(DType) const override { return {DType::fp32}; }
  DType usual_result(DType) const override { return DType::fp32; }

  /// The first size is about latency, the second about bandwidth.
  std::vector<Shape> usual_shapes(const Venue& venue, bool) const override {
    if (venue.on_gpu) return {{100}, {1 << 22}};
    return {{100}};
  }

  Shape fit_inputs(std::span<io::TensorFile> files) const override { return io::fit_affine(files[0], files[1]); }
  bool keeps_input_type(DType type) const override { return type == DType::fp32; }

  Problem problem_of(std::span<const View> operands) const override {
    return {.module = this, .shape = {operands[0].shape[0]}};
  }

  std::vector<Shape> operand_shapes(const Problem& problem) const override {
    return {{problem.shape[0], 3, 4}, {problem.shape[0], 3}};
  }

  Shape result_shape(const Problem& problem) const override { return {problem.shape[0], 3}; }

  Tensor draw_operand(const Problem& problem, std::size_t operand) const override {
    const Shape shape = operand_shapes(problem)[operand];
    return draw_values(product_input(draw_of(problem), operand == 0 ? Operand::a : Operand::b, shape.back()), shape);
  }

  /// A result and a replay.
  double extra_host_bytes(const Problem& problem) const override { return 8 * result_elements(problem); }

  std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                               std::int64_t) const override {
    return solve_affine(problem, operands, arch);
  }

  explain::Report explain(const Problem&, const Operands& operands, const Tensor& result,
                          const explain::Options& options) const override {
    return explain::affine({operands.stored[0]}, {operands.stored[1]}, {{result}}, options);
  }

  std::string_view peer_of(const Problem&, const Contender&) const override { return kCopyPeer; }

  // The kernel takes any batch, and has no plan.
  std::optional<std::string> why_no_kernel(const Problem&, const Contender&, Arch) const override { return {}; }
  std::optional<std::string> why_no_replay(const Problem&, const Contender&, Arch) const override { return {}; }
  std::string describe_plan(const Problem&, const Contender&, Arch) const override { return {}; }

  Tensor replay(const Problem&, const Contender& ours, const Operands& operands, Arch,
                const Selection&) const override {
    return replay_affine(operands.stored[0], operands.stored[1], ours.variant->affine());
  }
};

}  // namespace

const OperationModule& affine_module() {
  static const AffineModule module;
  return module;
}

}  // namespace ulpbench::bench
