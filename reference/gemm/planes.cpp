#include "reference/gemm/planes.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Divides each block of `terms` values by its scale. With `choose`, it first sets that scale from those values.
ULPBENCH_VECTORISED void scale_line(std::span<float> line, std::size_t terms, float* scales, bool choose,
                                    const Conversion& conversion) {
  const auto top = static_cast<float>(largest_finite(conversion.format));
  for (std::size_t first = 0; first < line.size(); first += terms, ++scales) {
    const std::span<float> block = line.subspan(first, std::min(terms, line.size() - first));
    std::uint32_t largest = 0;
    for (const float value : block) largest = std::max(largest, finite_magnitude(value));
    const float scale = *scales = choose ? block_scale(largest, conversion) : *scales;
    for (float& value : block) value = over_scale(value, scale, top);
  }
}

/// Divides the gathered lines by their scales, and returns those.
LineScales scale_lines(const Lines& lines, std::span<float> values) {
  const Conversion& conversion = lines.conversion;
  const BlockGrid grid = grid_of(conversion.scaling, lines.which, lines.tensor->shape(), lines.layout);
  // A block of several lines may hold some that were not gathered, so its scale comes from the whole operand.
  const bool within_lines = grid.block_lines == 1;
  LineScales scales =
      within_lines ? LineScales{std::vector<float>(lines.count() * grid.k_blocks), grid.k_blocks, grid.block_terms}
                   : gather_scales(lines, choose_scales(conversion, lines.which, *lines.tensor, lines.layout));
  parallel_for(lines.count(), std::ssize(values) > kWorthThreads, [&](std::int64_t line) {
    scale_line(values.subspan(line * grid.k, grid.k), scales.terms, &scales.values[line * scales.per_line],
               within_lines, conversion);
  });
  return scales;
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
      values[i] = value * planes.scales.at(line, i - line * length);
    }
  });
}

}  // namespace

template <>
Planes<float> planes_of(const Lines& lines, Decomposition decomposition) {
  Planes<float> planes;
  const std::span<float> values = planes.values.emplace_back(gather<float>(lines));
  if (lines.scales != nullptr) {
    planes.scales = gather_scales(lines, *lines.scales);
  } else if (lines.conversion.is_scaled() && !values.empty()) {
    planes.scales = scale_lines(lines, values);
  }
  while (std::ssize(planes.values) < plane_count(decomposition)) planes.values.emplace_back(values.size());
  for_each_piece(std::ssize(values), [&](std::int64_t first, std::int64_t count) {
    decompose(planes.values, first, count, lines.conversion);
  });
  return planes;
}

template <>
Planes<double> planes_of(const Lines& lines, Decomposition decomposition) {
  Planes<double> planes;
  if (lines.conversion.format == Format::fp64) {
    planes.values.push_back(gather<double>(lines));
    return planes;
  }
  const Planes<float> narrow = planes_of<float>(lines, decomposition);
  for (const std::vector<float>& plane : narrow.values) planes.values.emplace_back(plane.begin(), plane.end());
  planes.scales = narrow.scales;
  return planes;
}

Tensor converted_operand(const GemmArithmetic& arithmetic, Operand which, const Tensor& operand, Layout layout) {
  const DefaultFloatMode mode;
  const Conversion conversion = arithmetic.of(which);
  if (operand.shape().size() < 2) throw std::invalid_argument("an operand needs at least two dimensions");
  if ((conversion.format == Format::fp64 && arithmetic.moduli == 0) || operand.size() == 0)
    return operand.cast(DType::fp64);

  Lines lines{&operand, which, layout, conversion};
  lines.indices = chosen_or_all({}, operand.size() / lines.length());
  Shape shape = operand.shape();
  if (!lines.k_last()) std::swap(shape.end()[-2], shape.end()[-1]);
  Tensor result(DType::fp64, shape);
  if (arithmetic.moduli > 0) {
    std::ranges::copy(exactly_multiplied(arithmetic, lines), result.as<double>().begin());
  } else {
    add_planes(lines, planes_of<float>(lines, arithmetic.decomposition), result.as<double>());
  }
  if (lines.k_last()) return result;
  return result.transposed();
}

}  // namespace ulpbench
