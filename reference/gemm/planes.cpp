#include "reference/gemm/planes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/gemm/quantiser.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Calls `body(values, index of the block's scale in the operand's grid, index in LineScales)` for each block.
template <class Body>
void for_each_block(const Lines& lines, const BlockGrid& grid, std::span<float> values, const Body& body) {
  parallel_for(lines.count(), std::ssize(values) > kWorthThreads, [&](std::int64_t line) {
    for (std::int64_t block = 0, first = 0; first < grid.k; ++block, first += grid.block_terms) {
      body(values.subspan(line * grid.k + first, std::min(grid.block_terms, grid.k - first)),
           grid.index(lines.indices[line], first), line * grid.k_blocks + block);
    }
  });
}

/// Codes have no infinity and no NaN, so a block that holds one gets codes of zero under an infinite scale.
float to_codes_or_nan(const BlockQuantiser& quantiser, std::span<float> block) {
  if (std::ranges::all_of(block, [](float value) { return std::isfinite(value); })) {
    quantiser.to_codes(block);
    return quantiser.stored_scale();
  }
  std::ranges::fill(block, 0);
  return std::numeric_limits<float>::infinity();
}

/// Brings the values under the scales that the conversion chooses, and returns the second scale.
float scale_down(const Lines& lines, const BlockGrid& grid, std::span<float> values, LineScales& scales) {
  const Conversion& conversion = lines.conversion;
  // A block may hold lines that are not among these, so the scales come from the whole operand.
  const std::vector<std::uint32_t> maxima = block_maxima(*lines.tensor, grid, lines.k_last());
  const float tensor_scale = tensor_scale_of(std::bit_cast<float>(std::ranges::max(maxima)), conversion);
  scales = {std::vector<float>(lines.count() * grid.k_blocks), grid.k_blocks, grid.block_terms};
  for_each_block(lines, grid, values, [&](std::span<float> block, std::int64_t in_grid, std::int64_t at) {
    const BlockQuantiser quantiser(conversion, {0, std::bit_cast<float>(maxima[in_grid])}, tensor_scale);
    if (conversion.is_decoded() || is_integer(conversion.format)) {
      scales.values[at] = to_codes_or_nan(quantiser, block);
    } else {
      quantiser.over_scale(block);
      scales.values[at] = quantiser.scale();
    }
  });
  return tensor_scale;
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
  const Conversion& conversion = lines.conversion;
  const BlockGrid grid = grid_of(conversion.scaling, lines.which, lines.tensor->shape(), lines.layout);
  const bool is_own_codes = conversion.multiplied() == Format::int8 && lines.tensor->dtype() == DType::int8;
  float tensor_scale = lines.tensor_scale;
  if (lines.scales != nullptr) {
    planes.scales = gather_scales(lines, *lines.scales);
  } else if (conversion.is_scaled() && !values.empty() && !is_own_codes) {
    tensor_scale = scale_down(lines, grid, values, planes.scales);
  }
  if (conversion.is_decoded()) {
    for_each_block(lines, grid, values, [&](std::span<float> block, std::int64_t, std::int64_t at) {
      for (float& code : block) code *= planes.scales.values[at];
    });
    planes.scales = {std::vector<float>(lines.count(), tensor_scale), 1};
  }
  while (std::ssize(planes.values) < plane_count(decomposition)) planes.values.emplace_back(values.size());
  for_each_piece(std::ssize(values), [&](std::int64_t first, std::int64_t count) {
    decompose(planes.values, first, count, {conversion.multiplied(), conversion.rounding});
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
  const Lines lines = all_lines(operand, which, layout, on_operands(arithmetic, operand.dtype()).of(which));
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
