#include "reference/gemm/guarded_elements.hpp"

#include "reference/gemm/guard.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

struct MeasuredLines {
  explicit MeasuredLines(const Lines& lines) : k(lines.length()), ranges(lines.count()) {
    const std::vector<float> stored = gather<float>(lines);
    values.assign(stored.begin(), stored.end());
    parallel_for(lines.count(), std::ssize(values) > kWorthThreads,
                 [&](std::int64_t i) { ranges[i] = range_of_line(line(i), lines.conversion); });
  }

  StridedLine line(std::int64_t index) { return {values.data() + index * k, 1, k}; }

  std::int64_t k;
  std::vector<double> values;
  std::vector<LineRange> ranges;
};

}  // namespace

void for_each_guarded(const GemmArithmetic& arithmetic, const LineProduct& product,
                      const std::function<void(std::int64_t, double)>& replace) {
  if (arithmetic.guard == Guard::none) return;
  MeasuredLines a(product.a);
  MeasuredLines b(product.b);
  parallel_for(std::ssize(product.tiles), product.worth_threads(), [&](std::int64_t number) {
    const TileSpan& tile = product.tiles[number];
    for (int row = 0; row < tile.rows; ++row) {
      for (int column = 0; column < tile.columns; ++column) {
        const std::int64_t i = tile.row + row;
        const std::int64_t j = tile.b_line + column;
        const std::optional<double> sum = guarded_sum(a.line(i), a.ranges[i], b.line(j), b.ranges[j]);
        if (!sum) continue;
        const std::int64_t index = product.index_of(tile, row, column);
        replace(index, product.initial.empty() ? *sum : *sum + product.initial[index]);
      }
    }
  });
}

}  // namespace ulpbench
