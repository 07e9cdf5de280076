#include "reference/gemm/quantised.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench {
namespace {

/// One row of an operand as it is stored. Each `run` of neighbouring values shares a scale.
struct StoredRow {
  std::int64_t first;  ///< its index in the operand
  std::span<double> values;
  std::size_t run;
  std::int64_t first_scale;
  std::int64_t scale_stride;

  /// Calls `body(values, index of their scale)`.
  template <class Body>
  ULPBENCH_VECTORISED void for_each_run(const Body& body) const {
    std::int64_t scale = first_scale;
    for (std::size_t start = 0; start < values.size(); start += run, scale += scale_stride) {
      body(values.subspan(start, std::min(run, values.size() - start)), scale);
    }
  }
};

/// One thread takes all the rows of a block.
template <class Body>
void for_each_row(const Tensor& operand, const BlockGrid& grid, bool k_last, const Body& body) {
  if (operand.size() == 0) return;
  const std::int64_t rows = k_last ? grid.lines : grid.k;
  const std::int64_t columns = k_last ? grid.k : grid.lines;
  const std::int64_t band = k_last ? grid.block_lines : grid.block_terms;
  const std::int64_t bands = piece_count(rows, band);
  parallel_for(operand.size() / (rows * columns) * bands, operand.size() > kWorthThreads, [&](std::int64_t number) {
    std::vector<double> values(columns);
    const std::int64_t matrix = number / bands;
    const std::int64_t top = number % bands * band;
    const std::int64_t first_scale = grid.index(matrix * grid.lines + (k_last ? top : 0), k_last ? 0 : top);
    for (std::int64_t row = top; row < std::min(top + band, rows); ++row) {
      const std::int64_t first = (matrix * rows + row) * columns;
      load_values(operand, first, values);
      body(StoredRow{first, values, static_cast<std::size_t>(k_last ? grid.block_terms : grid.block_lines), first_scale,
                     k_last ? grid.k_stride : grid.line_stride});
    }
  });
}

void check_scale(const Conversion& conversion, const Tensor* scales, Operand which, const Tensor& operand,
                 Layout layout) {
  const auto refusal = [&](const std::string& cause) {
    return std::invalid_argument((which == Operand::a ? "scale_a " : "scale_b ") + cause);
  };
  if (!conversion.is_scaled() && scales == nullptr) return;
  if (!conversion.is_scaled()) throw refusal("was given, but this arithmetic does not scale that operand");
  if (scales == nullptr) throw std::invalid_argument("give both scale_a and scale_b, or neither");
  if (operand.dtype() != dtype_of(conversion.format)) {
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
  std::vector<std::uint32_t> maxima(operand.size() / std::max<std::int64_t>(grid.lines * grid.k, 1) *
                                    grid.per_matrix());
  for_each_row(operand, grid, k_last, [&](const StoredRow& row) {
    row.for_each_run([&](std::span<const double> values, std::int64_t scale) {
      std::uint32_t largest = maxima[scale];
      for (const double value : values) largest = std::max(largest, finite_magnitude(static_cast<float>(value)));
      maxima[scale] = largest;
    });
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

Quantised quantise(const Conversion& conversion, Operand which, const Tensor& operand, Layout layout) {
  Quantised result{Tensor(dtype_of(conversion.format), operand.shape()),
                   choose_scales(conversion, which, operand, layout)};
  const BlockGrid grid = grid_of(conversion.scaling, which, operand.shape(), layout);
  const auto top = static_cast<float>(largest_finite(conversion.format));
  for_each_row(operand, grid, has_k_last(which, layout), [&](const StoredRow& row) {
    std::vector<float> codes(row.values.size());
    row.for_each_run([&, scales = result.scales.as<float>()](std::span<const double> values, std::int64_t scale) {
      std::ranges::transform(
          values, codes.begin() + (values.data() - row.values.data()),
          [top, by = scales[scale]](double value) { return over_scale(static_cast<float>(value), by, top); });
    });
    convert_values(codes, conversion);
    std::ranges::copy(codes, row.values.begin());
    store_values(row.values, result.values, row.first);
  });
  return result;
}

Tensor dequantise(const Scaling& scaling, Operand which, const Tensor& values, const Tensor& scales, Layout layout) {
  Tensor result(DType::fp64, values.shape());
  const BlockGrid grid = grid_of(scaling, which, values.shape(), layout);
  for_each_row(values, grid, has_k_last(which, layout), [&](const StoredRow& row) {
    row.for_each_run([&](std::span<double> run, std::int64_t scale) {
      for (double& value : run) value *= scales.as<float>()[scale];
    });
    store_values(row.values, result, row.first);
  });
  return result;
}

bool GemmArithmetic::takes_scales() const {
  const auto may_come_quantised = [](const Conversion& operand) {
    return !operand.is_scaled() || is_fp8(operand.format);
  };
  return has_scales() && decomposition == Decomposition::whole && may_come_quantised(a) && may_come_quantised(b);
}

std::string variants_that_take_scales() {
  std::string names;
  for (const Variant& variant : variants(Operation::gemm)) {
    if (!variant.peer && variant.gemm().takes_scales()) names.append(names.empty() ? "" : " and ").append(variant.name);
  }
  return names;
}

void check_scales(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b, const GemmOptions& options) {
  if (options.scale_a == nullptr && options.scale_b == nullptr) return;
  if (!arithmetic.takes_scales()) {
    throw std::invalid_argument("only " + variants_that_take_scales() + " take scale_a and scale_b");
  }
  check_scale(arithmetic.a, options.scale_a, Operand::a, a, options.layout);
  check_scale(arithmetic.b, options.scale_b, Operand::b, b, options.layout);
}

}  // namespace ulpbench
