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
  product.for_each_element([&](std::int64_t index, std::int64_t row, std::int64_t column) {
    const std::optional<double> sum = guarded_sum(a.line(row), a.ranges[row], b.line(column), b.ranges[column]);
    if (sum) replace(index, product.initial.empty() ? *sum : *sum + product.initial[index]);
  });
}

}  // namespace ulpbench
