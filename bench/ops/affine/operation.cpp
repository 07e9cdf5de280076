#include "bench/ops/affine/operation.hpp"

#include <cmath>

#include "bench/problem/truth.hpp"
#include "io/tensors/tensor_file.hpp"
#include "reference/gemm/extents.hpp"
#include "reference/reduce/truth.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::bench {
namespace {

std::vector<Tensor> select_maps(const std::vector<Tensor>& operands, const Selection& selection) {
  Selection matrix_rows;
  for (const std::int64_t row : selection.rows) {
    matrix_rows.rows.insert(matrix_rows.rows.end(), {3 * row, 3 * row + 1, 3 * row + 2});
  }
  std::vector<Tensor> selected{select(operands[0], matrix_rows), select(operands[1], selection)};
  selected[0].reshape({selected[1].shape()[0], 3, 4});
  return selected;
}

class AffineTruth final : public Truth {
 public:
  AffineTruth(const Problem& problem, const Operands& operands, Arch arch) : Truth(problem, operands, arch) {
    select_rows(problem.shape[0], 3);
    const std::vector<Tensor> maps = select_maps(operands.stored, selection_);
    selected_ = true_affine(maps[0], maps[1]);
    values_ = selected_.values;
    fused_ = replay_affine(maps[0], maps[1], AffineArithmetic::fma);
    if (operands.source.empty()) return;
    const std::vector<Tensor> source = select_maps(operands.source, selection_);
    source_values_ = true_affine(source[0], source[1]).values;
  }

  CheckResult check(const Tensor& result, const Contender& contender) const override {
    const std::vector<Tensor>& stored = operands_.stored;
    if (contender.origin() == Origin::ours) {
      return compare_with_replay(result, replay_affine(stored[0], stored[1], contender.variant->affine()));
    }
    // No way to write the map in fp32 errs more than the one that rounds every product and every sum.
    const ReductionBound bound = affine_bound(AffineArithmetic::nofma);
    const TrueSums whole = true_affine(stored[0], stored[1]);
    Mismatches found;
    for (std::int64_t i = result.size() - 1; i >= 0; --i) {
      const bool may_overflow = !std::isfinite(static_cast<float>(whole.magnitudes[i]));
      if (may_overflow || std::abs(result.at(i) - whole.values[i]) <= bound.at(whole, i)) continue;
      found = {found.count + 1, static_cast<unsigned long long>(i)};
    }
    if (found.count == 0) return {};
    return {describe_mismatches(found, result.size(), result.shape(), result.at(found.first),
                                "are further off than fp32 can be in any order")};
  }

  void add_own_fields(const Tensor& selected, const Contender& contender, Row& row) const override {
    if (contender.origin() == Origin::ours && contender.variant->affine() == AffineArithmetic::fma) return;
    row.differing_share =
        static_cast<double>(differing_elements(selected, fused_).count) / static_cast<double>(selected.size());
    row.differs_from = "fma";
  }

 private:
  explain::Report explain(const Tensor& result) const override {
    return explain::affine({operands_.stored[0]}, {operands_.stored[1]}, {{result}}, {.arch = arch_});
  }

  std::vector<double> bounds(const Contender& contender) const override {
    const ReductionBound bound = affine_bound(contender.variant->affine());
    std::vector<double> each(values_.size());
    for (std::int64_t i = 0; i < std::ssize(each); ++i) each[i] = bound.at(selected_, i);
    return each;
  }

  TrueSums selected_;
  Tensor fused_;  ///< the result of `fma`, with which the other variants' bits are compared
};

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
    return std::make_unique<AffineTruth>(problem, operands, arch);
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
