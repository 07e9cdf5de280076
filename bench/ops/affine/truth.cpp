// The affine map's true answer, and the check of a result against it.
#include <cmath>

#include "bench/ops/affine/operation.hpp"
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

  void add_own_fields(const Tensor& selected, const Contender& contender, Row& row) const override {
    if (contender.origin() == Origin::ours && contender.variant->affine() == AffineArithmetic::fma) return;
    row.differing_share =
        static_cast<double>(differing_elements(selected, fused_).count) / static_cast<double>(selected.size());
    row.differs_from = "fma";
  }

  TrueSums selected_;
  Tensor fused_;  ///< the result of `fma`, with which the other variants' bits are compared
};

}  // namespace

std::unique_ptr<Truth> solve_affine(const Problem& problem, const Operands& operands, Arch arch) {
  return std::make_unique<AffineTruth>(problem, operands, arch);
}

}  // namespace ulpbench::bench
