#include "reference/numbers/view.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Copies the last two axes in bands of columns, so that a transposed view reads each cache line once.
template <std::int64_t kBytes>
void gather_axes(const std::byte* from, std::byte*& to, std::span<const std::int64_t> shape,
                 std::span<const std::int64_t> strides) {
  constexpr std::int64_t kBand = 16;
  if (shape.size() > 2) {
    for (std::int64_t i = 0; i < shape[0]; ++i) {
      gather_axes<kBytes>(from + i * strides[0] * kBytes, to, shape.subspan(1), strides.subspan(1));
    }
    return;
  }
  const std::int64_t rows = shape[0], columns = shape[1], row_stride = strides[0], column_stride = strides[1];
  const std::int64_t band = column_stride > 1 ? kBand : columns;
  std::byte* const matrix = to;
  for (std::int64_t first = 0; first < columns; first += band) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = first; column < std::min(first + band, columns); ++column) {
        std::memcpy(matrix + (row * columns + column) * kBytes,
                    from + (row * row_stride + column * column_stride) * kBytes, kBytes);
      }
    }
  }
  to += rows * columns * kBytes;
}

}  // namespace

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

View view_of(const Tensor& tensor) {
  return {tensor.bytes().data(), tensor.dtype(), tensor.shape(), row_major_strides(tensor.shape())};
}

bool is_dense(const View& view) {
  if (element_count(view.shape) == 0) return true;
  const Shape dense = row_major_strides(view.shape);
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != dense[axis]) return false;
  }
  return true;
}

Tensor dense_copy(const View& view) {
  if (view.gpu) throw std::invalid_argument("the array is on a GPU, and the host cannot read it");
  Tensor result(view.type, view.shape);
  if (result.size() == 0) return result;
  const auto* from = static_cast<const std::byte*>(view.data);
  std::byte* to = result.bytes().data();
  if (is_dense(view)) {
    const std::int64_t bytes = std::ssize(result.bytes());
    parallel_ranges(bytes, bytes > 64 * kWorthThreads,
                    [&](std::int64_t first, std::int64_t end) { std::memcpy(to + first, from + first, end - first); });
    return result;
  }
  Shape shape{1};
  Shape strides{0};
  shape.insert(shape.end(), view.shape.begin(), view.shape.end());
  strides.insert(strides.end(), view.strides.begin(), view.strides.end());
  switch (size_of(view.type)) {
    case 1: gather_axes<1>(from, to, shape, strides); break;
    case 2: gather_axes<2>(from, to, shape, strides); break;
    case 4: gather_axes<4>(from, to, shape, strides); break;
    default: gather_axes<8>(from, to, shape, strides);
  }
  return result;
}

}  // namespace ulpbench
