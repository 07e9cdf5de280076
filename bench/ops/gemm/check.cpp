#include "bench/ops/gemm/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/ops/gemm/operation.hpp"
#include "reference/gemm/lines.hpp"
#include "reference/gemm/quantised.hpp"

namespace ulpbench::bench {
namespace {

CheckResult screen_product(ProductInspector& inspector, const Problem& problem, const Operands& operands,
                           const Variant* intended) {
  std::vector<Tensor> converted;
  if (!operands.scales.empty()) {
    converted.push_back(true_operand(problem, operands, 0));
    converted.push_back(true_operand(problem, operands, 1));
  } else if (intended != nullptr && !intended->gemm().only_converts() && intended->gemm().guard == Guard::none) {
    converted.push_back(converted_operand(intended->gemm(), Operand::a, operands.stored[0], problem.layout));
    converted.push_back(converted_operand(intended->gemm(), Operand::b, operands.stored[1], problem.layout));
  }
  if (!converted.empty()) inspector.use_operands(converted);
  const std::vector<Tensor>& screened = converted.empty() ? operands.stored : converted;
  std::optional<Mismatches> fewest;
  for (const Screen& screen : screens_for(intended, problem.stored, problem.result, screened)) {
    const Mismatches mismatches = inspector.screen(screen);
    if (mismatches.count == 0) return {};
    if (!fewest || mismatches.count < fewest->count) fewest = mismatches;
  }
  const std::string_view arithmetic = intended != nullptr ? intended->name : "fp32, tf32, fp16 or bf16";
  return {inspector.describe(*fewest, fmt::format("are further off than {} can be in any order", arithmetic))};
}

class HostInspector final : public ProductInspector {
 public:
  HostInspector(const Tensor& result, const Problem& problem, const Operands& operands, Arch arch)
      : result_(result),
        problem_(problem),
        operands_(operands),
        stored_(operands.stored),
        arch_(arch),
        selection_(sample_product(gemm_extents(problem), problem.seed)),
        selected_(select(result, selection_)) {}

  /// If only a sample was compared and it is equal, `matches_replay` stays unknown.
  CheckResult compare_with_replay(const Contender& contender) override {
    const GemmOptions options = with_scales(gemm_options(problem_, contender, arch_, selection_), operands_);
    CheckResult found =
        bench::compare_with_replay(selected_, replay_gemm(contender.variant->gemm(), stored_[0], stored_[1], options));
    if (!found.failure && !selection_.rows.empty()) found.matches_replay.reset();
    return found;
  }

  void use_operands(std::span<const Tensor> converted) override { converted_ = converted; }

  Mismatches screen(const Screen& screen) override {
    const std::span<const Tensor> operands = converted_.empty() ? std::span(stored_) : converted_;
    const LineProduct product =
        line_product(operands[0], operands[1], {.layout = problem_.layout, .selection = selection_});
    const std::vector<ScreenFactor> a = factors_of(product.a, screen.a, screen);
    const std::vector<ScreenFactor> b = factors_of(product.b, screen.b, screen);
    const std::int64_t k = product.k();
    Mismatches found;
    for (const TileSpan& tile : product.tiles) {
      for (int row = 0; row < tile.rows; ++row) {
        for (int column = 0; column < tile.columns; ++column) {
          const std::int64_t index = product.index_of(tile, row, column);
          const ReferenceSum sum = reference_sum(&a[(tile.row + row) * k], &b[(tile.b_line + column) * k], k, screen);
          if (sum.admits(selected_.at(index), screen)) continue;
          found = {found.count + 1, std::min<unsigned long long>(found.first, index_in_result(index))};
        }
      }
    }
    return found;
  }

  std::string describe(const Mismatches& mismatches, std::string_view fault) override {
    return describe_mismatches(mismatches, selected_.size(), result_.shape(), result_.at(mismatches.first), fault);
  }

 private:
  static std::vector<ScreenFactor> factors_of(const Lines& lines, Conversion conversion, const Screen& screen) {
    const std::vector<double> values = gather<double>(lines);
    std::vector<ScreenFactor> factors(values.size());
    std::ranges::transform(values, factors.begin(),
                           [&](double value) { return make_factor(value, conversion, screen); });
    return factors;
  }

  std::int64_t index_in_result(std::int64_t selected) const {
    if (selection_.rows.empty()) return selected;
    const std::int64_t columns = std::ssize(selection_.columns);
    return selection_.rows[selected / columns] * result_.shape().back() + selection_.columns[selected % columns];
  }

  const Tensor& result_;
  const Problem& problem_;
  const Operands& operands_;
  const std::vector<Tensor>& stored_;
  Arch arch_;
  Selection selection_;
  Tensor selected_;
  std::span<const Tensor> converted_;
};

}  // namespace

Tensor true_operand(const Problem& problem, const Operands& operands, std::size_t operand) {
  if (operands.scales.empty()) return operands.stored[operand];
  const Operand which = operand == 0 ? Operand::a : Operand::b;
  return dequantise(problem.quantised->of(which), which, operands.stored[operand], operands.scales[operand],
                    problem.layout);
}

CheckResult check_product(ProductInspector& inspector, const Problem& problem, const Operands& operands,
                          const Contender& contender) {
  if (contender.origin() == Origin::ours) return inspector.compare_with_replay(contender);
  CheckResult screened = screen_product(inspector, problem, operands, contender.variant);
  if (screened.failure || contender.variant == nullptr || contender.variant->peer) return screened;
  try {
    // A user's kernel may also equal the replay, which its row then says. If it differs, it may just add in another
    // order.
    CheckResult replayed = inspector.compare_with_replay(contender);
    return replayed.failure ? screened : replayed;
  } catch (const std::invalid_argument&) {  // This architecture has no replay of the intended arithmetic.
    return screened;
  }
}

CheckResult check_product_on_host(const Tensor& result, const Problem& problem, const Operands& operands,
                                  const Contender& contender, Arch arch) {
  HostInspector inspector(result, problem, operands, arch);
  return check_product(inspector, problem, operands, contender);
}

}  // namespace ulpbench::bench
