#include "reference/gemm/quantised.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "reference/gemm/quantiser.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench {
namespace {

/// Each `run` of neighbouring values is of one block, and the maxima of those blocks lie `stride` apart.
ULPBENCH_VECTORISED void raise_maxima(std::span<const double> values, std::size_t run, std::uint32_t* maxima,
                                      std::int64_t stride) {
  if (run == 1 && stride == 1) {  // The same, on vectors.
    for (std::size_t i = 0; i < values.size(); ++i) maxima[i] = std::max(maxima[i], finite_magnitude(values[i]));
    return;
  }
  for (std::size_t first = 0, block = 0; first < values.size(); first += run, block += stride) {
    std::uint32_t largest = maxima[block];
    for (const double value : values.subspan(first, std::min(run, values.size() - first))) {
      largest = std::max(largest, finite_magnitude(value));
    }
    maxima[block] = largest;
  }
}

void check_scale(const Conversion& conversion, const Tensor* scales, Operand which, const Tensor& operand,
                 Layout layout) {
  const auto refusal = [&](const std::string& cause) {
    return std::invalid_argument((which == Operand::a ? "scale_a " : "scale_b ") + cause);
  };
  if (!conversion.is_scaled() && scales == nullptr) return;
  if (!conversion.is_scaled()) throw refusal("was given, but this arithmetic does not scale that operand");
  if (scales == nullptr) throw std::invalid_argument("give both scale_a and scale_b, or neither");
  if (!conversion.is_decoded() && operand.dtype() != dtype_of(conversion.format)) {
    throw refusal("needs an operand in " + std::string(name_of(conversion.format)) + ", not in " +
                  std::string(name_of(operand.dtype())));
  }
  if (scales->dtype() != DType::fp32) throw refusal("must be in fp32, not in " + std::string(name_of(scales->dtype())));
  const Shape wanted = scale_shape(conversion.scaling, which, operand.shape(), layout);
  Shape without_k = wanted;
  without_k.erase(without_k.end() - (which == Operand::a ? 1 : 2));
  if (scales->shape() != wanted && (conversion.scaling.terms != kWhole || scales->shape() != without_k)) {
    throw refusal("is " + to_string(scales->shape()) + ", but this variant needs " + to_string(wanted));
  }
}

}  // namespace

BlockGrid grid_of(const Scaling& scaling, Operand which, const Shape& operand, Layout layout) {
  if (operand.size() < 2) throw std::invalid_argument("an operand needs at least two dimensions");
  if (scaling.lines < 0 || scaling.terms < 0) throw std::invalid_argument("a block has a negative side");
  const bool k_last = has_k_last(which, layout);
  return {scaling, operand.end()[k_last ? -2 : -1], operand.end()[k_last ? -1 : -2], which == Operand::a};
}

Shape scale_shape(const Scaling& scaling, Operand which, const Shape& operand, Layout layout) {
  const BlockGrid grid = grid_of(scaling, which, operand, layout);
  Shape shape = operand;
  shape.end()[which == Operand::a ? -2 : -1] = grid.line_blocks;
  shape.end()[which == Operand::a ? -1 : -2] = grid.k_blocks;
  return shape;
}

std::vector<std::uint32_t> block_maxima(const Tensor& operand, const BlockGrid& grid, bool k_last) {
  if (operand.size() == 0) return {};
  // The operand is read as it is stored. One thread takes a band of rows as high as a block.
  const std::int64_t rows = k_last ? grid.lines : grid.k;
  const std::int64_t columns = k_last ? grid.k : grid.lines;
  const std::int64_t band = k_last ? grid.block_lines : grid.block_terms;
  const std::int64_t bands = piece_count(rows, band);
  const std::int64_t matrices = operand.size() / (rows * columns);
  std::vector<std::uint32_t> maxima(matrices * grid.per_matrix());
  parallel_for(matrices * bands, operand.size() > kWorthThreads, [&](std::int64_t number) {
    const std::int64_t matrix = number / bands;
    const std::int64_t top = number % bands * band;
    std::uint32_t* first = &maxima[grid.index(matrix * grid.lines + (k_last ? top : 0), k_last ? 0 : top)];
    std::vector<double> values(columns);
    for (std::int64_t row = top; row < std::min(top + band, rows); ++row) {
      load_values(operand, (matrix * rows + row) * columns, values);
      raise_maxima(values, k_last ? grid.block_terms : grid.block_lines, first,
                   k_last ? grid.k_stride : grid.line_stride);
    }
  });
  return maxima;
}

Tensor choose_scales(const Conversion& conversion, Operand which, const Tensor& operand, Layout layout) {
  Tensor scales(DType::fp32, scale_shape(conversion.scaling, which, operand.shape(), layout));
  const BlockGrid grid = grid_of(conversion.scaling, which, operand.shape(), layout);
  std::vector<std::uint32_t> maxima = block_maxima(operand, grid, has_k_last(which, layout));
  maxima.resize(scales.size());  // An empty line still has its scale.
  std::ranges::transform(maxima, scales.as<float>().begin(),
                         [&](std::uint32_t largest) { return block_scale(largest, conversion); });
  return scales;
}

bool GemmArithmetic::takes_scales() const {
  const auto may_come_quantised = [](const Conversion& operand) {
    return !operand.is_scaled() || (!operand.is_decoded() && size_of(dtype_of(operand.format)) == 1);
  };
  return has_scales() && decomposition == Decomposition::whole && may_come_quantised(a) && may_come_quantised(b);
}

std::string variants_that_take_scales() {
  std::string names;
  for (const Variant& variant : variants(Operation::gemm)) {
    if (!variant.peer && variant.gemm().takes_scales()) names.append(names.empty() ? "" : ", ").append(variant.name);
  }
  return names.replace(names.rfind(','), 1, " and");
}

void check_scales(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b, const GemmOptions& options) {
  if (options.scale_a == nullptr && options.scale_b == nullptr) return;
  if (options.scale_a == nullptr && arithmetic.has_weight_format())
    return check_scale(arithmetic.b, options.scale_b, Operand::b, b, options.layout);
  if (!arithmetic.takes_scales()) {
    throw std::invalid_argument("only " + variants_that_take_scales() + " take scale_a and scale_b");
  }
  check_scale(arithmetic.a, options.scale_a, Operand::a, a, options.layout);
  check_scale(arithmetic.b, options.scale_b, Operand::b, b, options.layout);
}

}  // namespace ulpbench
