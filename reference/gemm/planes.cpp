#include "reference/gemm/planes.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/quantised.hpp"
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

ULPBENCH_VECTORISED void scale_blocks_of_line(std::span<float> line, const float* scales) {
  for (std::size_t first = 0; first < line.size(); first += kScaleBlock) {
    const float scale = scales[first / kScaleBlock];
    const std::size_t end = std::min(first + kScaleBlock, line.size());
    for (std::size_t k = first; k < end; ++k) line[k] = over_scale(line[k], scale);
  }
}

/// Plane 0 holds the values on entry. Each plane hands what its conversion lost to the next.
void decompose(std::span<std::vector<float>> planes, std::int64_t first, std::int64_t count, Conversion conversion) {
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    const std::span<float> values = std::span(planes[plane]).subspan(first, count);
    float* rest = plane + 1 < planes.size() ? &planes[plane + 1][first] : nullptr;
    if (rest != nullptr) std::ranges::copy(values, rest);
    convert_values(values, conversion);
    for (std::int64_t i = 0; rest != nullptr && i < count; ++i) rest[i] -= values[i];
  }
}

/// With the scales undone.
void add_planes(const Lines& lines, const Planes<float>& planes, std::span<double> values) {
  const std::int64_t length = lines.length();
  parallel_for(lines.count(), std::ssize(values) > kWorthThreads, [&](std::int64_t line) {
    for (std::int64_t i = line * length; i < (line + 1) * length; ++i) {
      double value = planes.values[0][i];
      for (std::size_t plane = 1; plane < planes.values.size(); ++plane) value += planes.values[plane][i];
      values[i] = value * planes.unscale(line, i - line * length);
    }
  });
}

}  // namespace

template <>
Planes<float> planes_of(const Lines& lines, const GemmArithmetic& arithmetic, Conversion conversion) {
  Planes<float> planes{.shifts = std::vector<int>(lines.count())};
  const std::span<float> values = planes.values.emplace_back(gather<float>(lines));
  if (lines.scales != nullptr) {
    planes.scales = gather_scales(lines, *lines.scales);
  } else if (arithmetic.scaling() == Scaling::per_block && !values.empty()) {
    // A block of B also holds columns that are not among these lines.
    planes.scales = gather_scales(lines, choose_scales(Scaling::per_block, lines.which, *lines.tensor, lines.layout));
    parallel_for(lines.count(), std::ssize(values) > kWorthThreads, [&](std::int64_t line) {
      scale_blocks_of_line(values.subspan(line * lines.length(), lines.length()),
                           &planes.scales.factors[line * planes.scales.per_line]);
    });
  } else if (arithmetic.scaling() == Scaling::per_line) {
    parallel_for(lines.count(), std::ssize(values) > kWorthThreads, [&](std::int64_t line) {
      planes.shifts[line] = scale_line(values.subspan(line * lines.length(), lines.length()), conversion.format);
    });
  }
  while (std::ssize(planes.values) < plane_count(arithmetic.decomposition())) planes.values.emplace_back(values.size());
  for_each_piece(std::ssize(values),
                 [&](std::int64_t first, std::int64_t count) { decompose(planes.values, first, count, conversion); });
  return planes;
}

template <>
Planes<double> planes_of(const Lines& lines, const GemmArithmetic& arithmetic, Conversion conversion) {
  Planes<double> planes{.shifts = std::vector<int>(lines.count())};
  if (conversion.format == Format::fp64) {
    planes.values.push_back(gather<double>(lines));
    return planes;
  }
  const Planes<float> narrow = planes_of<float>(lines, arithmetic, conversion);
  for (const std::vector<float>& plane : narrow.values) planes.values.emplace_back(plane.begin(), plane.end());
  planes.shifts = narrow.shifts;
  planes.scales = narrow.scales;
  return planes;
}

Tensor converted_operand(const GemmArithmetic& arithmetic, Operand which, const Tensor& operand, Layout layout) {
  const DefaultFloatMode mode;
  const Conversion conversion = which == Operand::a ? arithmetic.a : arithmetic.b;
  if (operand.shape().size() < 2) throw std::invalid_argument("an operand needs at least two dimensions");
  if ((conversion.format == Format::fp64 && arithmetic.moduli == 0) || operand.size() == 0)
    return operand.cast(DType::fp64);

  Lines lines{&operand, which, layout};
  lines.indices = chosen_or_all({}, operand.size() / lines.length());
  Shape shape = operand.shape();
  if (!lines.k_last()) std::swap(shape.end()[-2], shape.end()[-1]);
  Tensor result(DType::fp64, shape);
  if (arithmetic.moduli > 0) {
    std::ranges::copy(exactly_multiplied(arithmetic, lines), result.as<double>().begin());
  } else {
    add_planes(lines, planes_of<float>(lines, arithmetic, conversion), result.as<double>());
  }
  if (lines.k_last()) return result;
  return result.transposed();
}

}  // namespace ulpbench
