#include "bench/ops/affine/operation.hpp"

#include "io/tensors/tensor_file.hpp"

namespace ulpbench::bench {
namespace {

class AffineModule final : public OperationModule {
 public:
  AffineModule()
      : OperationModule({.operation = Operation::affine,
                         .operand_count = 2,
                         .stored_types = {DType::fp32},
                         .result_types = {DType::fp32},
                         .min_rank = 1,
                         .max_rank = 1,
                         .min_extent = 1,
                         .shape_rule = "an affine shape is the batch size",
                         // The small size measures latency, and the large one bandwidth.
                         .usual_shapes = {.on_gpu = {Shape{100}, Shape{1 << 22}}, .replayed = {Shape{100}}}}) {}

  Shape fit_inputs(std::span<io::TensorFile> files) const override { return io::fit_affine(files[0], files[1]); }

  ProblemSizes sizes(const Problem& problem) const override {
    const std::int64_t batch = problem.shape[0];
    const Shape vectors{batch, 3};
    return {.operands = {{Shape{batch, 3, 4}}, {vectors}},
            .result = vectors,
            .extra_host_bytes = 8 * elements_of(vectors)};  // for a result and a replay
  }

  Tensor draw_operand(const Problem& problem, std::size_t operand) const override {
    const Shape shape = sizes(problem).operands[operand].shape;
    return draw_values(product_input(draw_of(problem), operand == 0 ? Operand::a : Operand::b, shape.back()), shape);
  }

  std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                               std::int64_t) const override {
    return solve_affine(problem, operands, arch);
  }

  void describe(const Problem&, const Contender&, Row& row) const override { row.peer = kCopyPeer; }

  // The kernel takes any batch, and has no plan.
  std::optional<std::string> why_unsupported(const Problem&, const Contender&, const Platform&) const override {
    return std::nullopt;
  }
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
