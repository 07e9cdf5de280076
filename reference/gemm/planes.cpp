#include "reference/gemm/planes.hpp"

#include <algorithm>
#include <span>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Each `terms` values have the next of the scales.
ULPBENCH_VECTORISED void divide_line(std::span<float> line, std::size_t terms, const float* scales, Format format) {
  const auto top = static_cast<float>(largest_finite(format));
  for (std::size_t first = 0; first < line.size(); first += terms) {
    const float scale = *scales++;
    for (float& value : line.subspan(first, std::min(terms, line.size() - first)))
      value = over_scale(value, scale, top);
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

/// The operand that the planes stand for, in fp64.
Tensor unscaled(const Lines& lines, const Planes<float>& planes) {
  return scatter(lines, DType::fp64, [&](std::int64_t line, std::span<double> values) {
    for (std::int64_t k = 0, i = line * lines.length(); k < std::ssize(values); ++k, ++i) {
      double value = planes.values[0][i];
      for (std::size_t plane = 1; plane < planes.values.size(); ++plane) value += planes.values[plane][i];
      values[k] = value * planes.scales.at(line, k);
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
    // A block may hold lines that are not among these, so the scales come from the whole operand.
    planes.scales = gather_scales(lines, choose_scales(lines.conversion, lines.which, *lines.tensor, lines.layout));
    parallel_for(lines.count(), std::ssize(values) > kWorthThreads, [&](std::int64_t line) {
      divide_line(values.subspan(line * lines.length(), lines.length()), planes.scales.terms,
                  &planes.scales.values[line * planes.scales.per_line], lines.conversion.format);
    });
  }
  while (std::ssize(planes.values) < plane_count(decomposition)) planes.values.emplace_back(values.size());
  for_each_piece(std::ssize(values), [&](std::int64_t first, std::int64_t count) {
    decompose(planes.values, first, count, lines.conversion);
  });
  return planes;
}

template <>
Planes<double> planes_of(const Lines& lines, Decomposition decomposition) {
  const bool wide = lines.conversion.format == Format::fp64;
  const Planes<float> narrow = wide ? Planes<float>{} : planes_of<float>(lines, decomposition);
  Planes<double> planes{.scales = narrow.scales};
  if (wide) planes.values.push_back(gather<double>(lines));
  for (const std::vector<float>& plane : narrow.values) planes.values.emplace_back(plane.begin(), plane.end());
  return planes;
}

Tensor converted_operand(const GemmArithmetic& arithmetic, Operand which, const Tensor& operand, Layout layout) {
  const DefaultFloatMode mode;
  const Lines lines = all_lines(operand, which, layout, arithmetic.of(which));
  if (arithmetic.moduli > 0) {
    const std::vector<double> integers = exactly_multiplied(arithmetic, lines);
    return scatter(lines, DType::fp64, [&](std::int64_t line, std::span<double> values) {
      std::copy_n(integers.begin() + line * lines.length(), values.size(), values.begin());
    });
  }
  if (lines.conversion.format == Format::fp64) return operand.cast(DType::fp64);
  return unscaled(lines, planes_of<float>(lines, arithmetic.decomposition));
}

Quantised quantise(const Conversion& conversion, Operand which, const Tensor& operand, Layout layout) {
  const Lines lines = all_lines(operand, which, layout, conversion);
  const Planes<float> planes = planes_of<float>(lines, Decomposition::whole);
  const auto copy_line = [&](std::int64_t line, std::span<double> values) {
    std::copy_n(planes.values[0].begin() + line * lines.length(), values.size(), values.begin());
  };
  return {scatter(lines, dtype_of(conversion.format), copy_line), choose_scales(conversion, which, operand, layout)};
}

Tensor dequantise(const Conversion& conversion, Operand which, const Tensor& values, const Tensor& scales,
                  Layout layout) {
  const Lines lines = all_lines(values, which, layout, conversion, &scales);
  return unscaled(lines, planes_of<float>(lines, Decomposition::whole));
}

}  // namespace ulpbench
