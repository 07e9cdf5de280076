#include "reference/gemm/lines.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "reference/gemm/extents.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/bulk.hpp"

namespace ulpbench {
namespace {

/// Reads a band of lines side by side, so that the columns of a K×N matrix share cache lines.
template <class Real, class Read>
void copy_lines(const Lines& lines, const Read& read, std::vector<Real>& values) {
  constexpr std::int64_t kBand = 16;
  constexpr std::int64_t kStretch = 64;
  const std::int64_t length = lines.length();
  const std::int64_t stride = lines.k_last() ? 1 : lines.tensor->shape().back();
  parallel_for(piece_count(lines.count(), kBand), std::ssize(values) > kWorthThreads, [&](std::int64_t number) {
    const std::int64_t band = number * kBand;
    for (std::int64_t first = 0; first < length; first += kStretch) {
      for (std::int64_t line = band; line < std::min(band + kBand, lines.count()); ++line) {
        const std::int64_t start = lines.indices[line] / stride * stride * length + lines.indices[line] % stride;
        const std::int64_t end = std::min(first + kStretch, length);
        for (std::int64_t k = first; k < end; ++k) values[line * length + k] = read(start + k * stride);
      }
    }
  });
}

/// Adds the rows from `first` to `end`, which all meet one matrix of B.
void add_tiles(LineProduct& product, std::int64_t first, std::int64_t end) {
  for (std::int64_t row = first; row < end; row += kTileRows) {
    for (std::int64_t column = 0; column < product.columns; column += kTileColumns) {
      product.tiles.push_back({row, column, product.b.count() + column,
                               static_cast<int>(std::min<std::int64_t>(kTileRows, end - row)),
                               static_cast<int>(std::min<std::int64_t>(kTileColumns, product.columns - column))});
    }
  }
}

std::vector<double> selected_initial(const GemmOptions& options, const Shape& whole) {
  if (options.initial == nullptr) return {};
  if (options.initial->shape() != whole) {
    throw std::invalid_argument("the accumulator's first value is " + to_string(options.initial->shape()) +
                                ", but the product is " + to_string(whole));
  }
  const Tensor values = select(*options.initial, options.selection).cast(DType::fp64);
  return {values.as<double>().begin(), values.as<double>().end()};
}

}  // namespace

template <class Real>
std::vector<Real> gather(const Lines& lines) {
  std::vector<Real> values(lines.count() * lines.length());
  const Tensor& tensor = *lines.tensor;
  if (tensor.dtype() == DType::fp32) {
    copy_lines(lines, [data = tensor.as<float>()](std::int64_t index) { return data[index]; }, values);
  } else {
    copy_lines(lines, [&](std::int64_t index) { return static_cast<Real>(tensor.at(index)); }, values);
  }
  return values;
}
template std::vector<float> gather(const Lines&);
template std::vector<double> gather(const Lines&);

Lines all_lines(const Tensor& operand, Operand which, Layout layout, const Conversion& conversion,
                const Tensor* scales) {
  const std::int64_t count = element_count(scale_shape({}, which, operand.shape(), layout));  // One block is one line.
  return {&operand, which, layout, conversion, scales, chosen_or_all({}, count)};
}

Tensor scatter(const Lines& lines, DType type, const std::function<void(std::int64_t, std::span<double>)>& fill) {
  Shape shape = lines.tensor->shape();
  if (!lines.k_last()) std::swap(shape.end()[-2], shape.back());
  Tensor result(type, shape);
  parallel_for(lines.count(), result.size() > kWorthThreads, [&](std::int64_t line) {
    std::vector<double> values(lines.length());
    fill(line, values);
    store_values(values, result, line * lines.length());
  });
  if (lines.k_last()) return result;
  return result.transposed();
}

LineScales gather_scales(const Lines& lines, const Tensor& scales) {
  const BlockGrid grid = grid_of(lines.conversion.scaling, lines.which, lines.tensor->shape(), lines.layout);
  LineScales result{.per_line = grid.k_blocks, .terms = grid.block_terms};
  for (const std::int64_t line : lines.indices) {
    for (std::int64_t block = 0; block < grid.k_blocks; ++block) {
      result.values.push_back(scales.as<float>()[grid.index(line, block * grid.block_terms)]);
    }
  }
  return result;
}

std::vector<double> true_values(const Lines& lines) {
  std::vector<double> values = gather<double>(lines);
  if (lines.scales == nullptr) return values;
  const LineScales scales = gather_scales(lines, *lines.scales);
  const std::int64_t length = lines.length();
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    for (std::int64_t k = 0; k < length; ++k)
      values[line * length + k] *= double{scales.at(line, k)} * lines.tensor_scale;
  }
  return values;
}

bool LineProduct::worth_threads() const { return tiles.size() > 1 && size() > 8 * kWorthThreads / (k() + 1); }

std::vector<std::int64_t> chosen_or_all(std::span<const std::int64_t> chosen, std::int64_t size) {
  if (std::ranges::any_of(chosen, [&](std::int64_t index) { return index < 0 || index >= size; })) {
    throw std::invalid_argument("a selected row or column lies outside the product");
  }
  if (!chosen.empty()) return {chosen.begin(), chosen.end()};
  std::vector<std::int64_t> all(size);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

LineProduct line_product(const Tensor& a, const Tensor& b, const GemmOptions& options,
                         const GemmArithmetic& arithmetic) {
  const GemmExtents extents = gemm_extents(a.shape(), b.shape(), options.layout);
  check_scales(arithmetic, a, b, options);
  const bool a_shared = a.shape().size() == 2;
  const bool b_shared = b.shape().size() == 2;
  Shape whole = a_shared ? b.shape() : a.shape();
  whole.end()[-2] = extents.m;
  whole.end()[-1] = extents.n;
  LineProduct product{.a = {&a, Operand::a, options.layout, arithmetic.a, options.scale_a},
                      .b = {&b, Operand::b, options.layout, arithmetic.b, options.scale_b},
                      .result_shape = whole};
  product.b.tensor_scale = options.tensor_scale_b;
  product.initial = selected_initial(options, whole);
  if (element_count(whole) == 0) return product;

  const auto rows = chosen_or_all(options.selection.rows, extents.batch * extents.m);
  const auto columns = chosen_or_all(options.selection.columns, extents.n);
  product.columns = std::ssize(columns);
  if (!options.selection.rows.empty() || !options.selection.columns.empty()) {
    product.result_shape = {std::ssize(rows), product.columns};
  }
  for (const std::int64_t row : rows) product.a.indices.push_back(a_shared ? row % extents.m : row);
  const auto b_matrix = [&](std::int64_t row) { return b_shared ? 0 : row / extents.m; };
  for (auto first = rows.begin(); first != rows.end();) {
    const std::int64_t matrix = b_matrix(*first);
    const auto end = std::find_if(first, rows.end(), [&](std::int64_t row) { return b_matrix(row) != matrix; });
    add_tiles(product, first - rows.begin(), end - rows.begin());
    for (const std::int64_t column : columns) product.b.indices.push_back(matrix * extents.n + column);
    first = end;
  }
  return product;
}

}  // namespace ulpbench
