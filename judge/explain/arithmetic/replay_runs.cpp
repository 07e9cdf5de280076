// Runs the reference's replays on a sample.
#include <algorithm>
#include <cmath>

#include "judge/explain/arithmetic/replays.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/reduce/ordered_sum.hpp"

namespace ulpbench::explain {
namespace {

/// Replaying all pairs of lines at once is vectorised, and so this many times cheaper for each pair than one by one.
constexpr std::int64_t kGainOfGrid = 16;

/// Terms `first` to `first + length` of some of an operand's lines.
struct Segment {
  const LinePair& lines;
  std::int64_t first;
  std::int64_t length;
  /// Which of the segments with one scale this is, and how many there are.
  std::int64_t number = 0;
  std::int64_t count = 1;

  double scale(const LineSet& set, std::int64_t line) const {
    return set.scales.empty() ? 1 : set.scales[line * count + number];
  }

  /// As they were stored, and so without their block's scale.
  Tensor tensor(Operand which, std::span<const std::int64_t> chosen, DType type) const {
    const LineSet& set = which == Operand::a ? *lines.a : *lines.b;
    const bool weighted = which == Operand::a && lines.weights;
    Tensor values(type, {std::ssize(chosen), length});
    std::vector<double> changed;
    for (std::int64_t row = 0; row < std::ssize(chosen); ++row) {
      std::span<const double> line = std::span(set.values).subspan(chosen[row] * lines.k + first, length);
      if (const double divisor = scale(set, chosen[row]); weighted || divisor != 1) {
        changed.assign(line.begin(), line.end());
        for (std::int64_t k = 0; k < length; ++k) {
          changed[k] = (divisor == 0 ? 0 : changed[k] / divisor) * (weighted ? (*lines.weights)[first + k] : 1);
        }
        line = changed;
      }
      store_values(line, values, row * length);
    }
    return values;
  }
};

std::vector<std::int64_t> own_lines(const ElementSample& sample, std::int64_t SampledElement::* line) {
  std::vector<std::int64_t> lines(sample.size());
  std::ranges::transform(sample.elements, lines.begin(), line);
  return lines;
}

Sums replay_segment(const ElementSample& sample, const Segment& segment, const GemmArithmetic& arithmetic,
                    const GemmOrder& order) {
  const std::int64_t rows = std::ssize(sample.lines.a->values) / sample.lines.k;
  const std::int64_t columns = std::ssize(sample.lines.b->values) / sample.lines.k;
  const bool grid = rows * columns <= kGainOfGrid * std::ssize(sample.elements);
  const DType type = arithmetic.accumulator == Format::fp64 ? DType::fp64 : DType::fp32;
  Tensor a =
      segment.tensor(Operand::a, grid ? spread_over(rows, rows) : own_lines(sample, &SampledElement::a_line), type);
  Tensor b = segment.tensor(Operand::b,
                            grid ? spread_over(columns, columns) : own_lines(sample, &SampledElement::b_line), type);
  if (!grid) {
    for (Tensor* operand : {&a, &b}) operand->reshape({std::ssize(sample.elements), 1, segment.length});
  }
  const Tensor result =
      replay_gemm(arithmetic, a, b, {.order = order, .layout = Layout::nt, .result_type = DType::fp64});
  Sums sums;
  for (const SampledElement& element : sample.elements)
    sums.push_back(result.at(grid ? element.a_line * columns + element.b_line : std::ssize(sums)));
  return sums;
}

}  // namespace

Sums replay_product(const ElementSample& sample, const GemmArithmetic& arithmetic, const GemmOrder& order) {
  const LinePair& lines = sample.lines;
  Sums totals(sample.size());
  if (lines.k == 0) return totals;
  if (!sample.formula().has_block_scales()) return replay_segment(sample, {lines, 0, lines.k}, arithmetic, order);
  GemmArithmetic unscaled = arithmetic;
  if (arithmetic.scales_chains()) unscaled.a.scaling = unscaled.b.scaling = {};
  const std::int64_t length = sample.formula().scale_segment();
  for (std::int64_t first = 0; first < lines.k; first += length) {
    const Segment segment{lines, first, std::min(length, lines.k - first), first / length,
                          (lines.k + length - 1) / length};
    const Sums parts = replay_segment(sample, segment, unscaled, order);
    for (std::size_t at = 0; at < sample.size(); ++at) {
      const SampledElement& element = sample.elements[at];
      const auto scale =
          static_cast<float>(segment.scale(*lines.a, element.a_line) * segment.scale(*lines.b, element.b_line));
      totals[at] = std::fma(static_cast<float>(parts[at]), scale, static_cast<float>(totals[at]));
    }
  }
  return totals;
}

Sums replay_sums(const ElementSample& sample, DType type, Accumulator accumulator, const Levels& levels) {
  const Tensor terms =
      Segment{sample.lines, 0, sample.lines.k}.tensor(Operand::a, own_lines(sample, &SampledElement::a_line), type);
  const Tensor result = replay_sum_in_order(terms, 1, accumulator, levels, DType::fp64);
  return {result.as<double>().begin(), result.as<double>().end()};
}

}  // namespace ulpbench::explain
