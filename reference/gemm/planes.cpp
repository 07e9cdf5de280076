#include "reference/gemm/planes.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "reference/gemm/scaling.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Returns the scale's exponent.
ULPBENCH_VECTORISED int scale_line(std::span<float> line, Format format) {
  std::uint32_t largest = 0;
  for (const float value : line) largest = std::max(largest, finite_magnitude(value));
  const int shift = scale_shift(largest, format);
  for (float& value : line) value = shifted(value, shift);
  return shift;
}

/// `low` is null unless the values are split.
void convert_and_split(std::span<float> values, float* low, Conversion conversion) {
  if (low != nullptr) std::ranges::copy(values, low);
  convert_values(values, conversion);
  if (low == nullptr) return;
  for (std::size_t i = 0; i < values.size(); ++i) low[i] -= values[i];
  convert_values({low, values.size()}, conversion);
}

}  // namespace

template <>
Planes<float> planes_of(const Lines& lines, const GemmArithmetic& arithmetic, Conversion conversion) {
  Planes<float> planes{.high = gather<float>(lines), .shifts = std::vector<int>(lines.count())};
  const std::span<float> values = planes.high;
  if (arithmetic.scaled) {
#pragma omp parallel for if (std::ssize(values) > kWorthThreads)
    for (std::int64_t line = 0; line < lines.count(); ++line) {
      planes.shifts[line] = scale_line(values.subspan(line * lines.length(), lines.length()), conversion.format);
    }
  }
  if (arithmetic.split) planes.low.resize(values.size());
  for_each_piece(std::ssize(values), [&](std::int64_t first, std::int64_t count) {
    convert_and_split(values.subspan(first, count), arithmetic.split ? &planes.low[first] : nullptr, conversion);
  });
  return planes;
}

template <>
Planes<double> planes_of(const Lines& lines, const GemmArithmetic& arithmetic, Conversion conversion) {
  if (conversion.format == Format::fp64) return {gather<double>(lines), {}, std::vector<int>(lines.count())};
  const Planes<float> narrow = planes_of<float>(lines, arithmetic, conversion);
  return {{narrow.high.begin(), narrow.high.end()}, {narrow.low.begin(), narrow.low.end()}, narrow.shifts};
}

Tensor converted_operand(const GemmArithmetic& arithmetic, Operand which, const Tensor& operand, Layout layout) {
  const Conversion conversion = which == Operand::a ? arithmetic.a : arithmetic.b;
  if (operand.shape().size() < 2) throw std::invalid_argument("an operand needs at least two dimensions");
  if (conversion.format == Format::fp64 || operand.size() == 0) return operand.cast(DType::fp64);

  Lines lines{&operand, which == Operand::a || layout == Layout::nt};
  const std::int64_t length = lines.length();
  lines.indices = chosen_or_all({}, operand.size() / length);
  const Planes<float> planes = planes_of<float>(lines, arithmetic, conversion);
  Shape shape = operand.shape();
  if (!lines.k_last) std::swap(shape.end()[-2], shape.end()[-1]);
  Tensor result(DType::fp64, shape);
  const std::span<double> values = result.as<double>();
#pragma omp parallel for if (operand.size() > kWorthThreads)
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    for (std::int64_t i = line * length; i < (line + 1) * length; ++i) {
      const double high = planes.high[i];
      values[i] = (arithmetic.split ? high + planes.low[i] : high) * power_of_two(-planes.shifts[line]);
    }
  }
  if (lines.k_last) return result;
  return result.transposed();
}

}  // namespace ulpbench
