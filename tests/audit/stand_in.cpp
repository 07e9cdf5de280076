#include "tests/audit/stand_in.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::audit::testing {

Tensor Call::product(std::int64_t first, std::int64_t end) const {
  const auto [m, n, k, batch] = extents;
  const Tensor wide_a = a.cast(DType::fp64);
  const Tensor wide_b = b.cast(DType::fp64);
  Tensor c(DType::fp64, batch > 0 ? Shape{batch, m, n} : Shape{m, n});
  for (std::int64_t row = 0; row < extents.matrices() * m; ++row) {
    double* const sums = &c.as<double>()[row * n];
    for (std::int64_t place = first; place < end; ++place) {
      const double factor = wide_a.as<double>()[row * k + place];
      const double* const line = &wide_b.as<double>()[(row / m * k + place) * n];
      for (std::int64_t column = 0; factor != 0 && column < n; ++column) sums[column] += factor * line[column];
    }
  }
  return c;
}

Tensor quantised(const Tensor& values, double levels) {
  Tensor result = values.cast(DType::fp64);
  double largest = 1e-30;
  for (const double value : result.as<double>())
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const double scale = round_to(largest / levels, Format::bf16);
  for (double& value : result.as<double>()) value = std::nearbyint(value / scale) * scale;
  return result;
}

Outcome StandIn::call(std::span<const Array> operands) {
  const Shape& shape = operands[0].shape;
  const bool product = operands.size() > 1;
  Call call{{shape.end()[-2], product ? operands[1].shape.back() : 1, shape.back(), shape.size() > 2 ? shape[0] : 0},
            operands,
            dense_copy(operands[0].view())};
  calls_.push_back(call.extents);
  if (product) {
    call.b = dense_copy(operands[1].view());
  } else {
    call.b = Tensor(DType::fp64, {call.extents.matrices(), call.extents.k, 1});
    std::ranges::fill(call.b.as<double>(), 1);
  }
  call.outcome.result = function_(call).cast(result_);
  return std::move(call.outcome);
}

}  // namespace ulpbench::audit::testing
