// Moves a loaded tensor's elements, with their half-widths, into the shape that an operation needs.
#include <algorithm>

#include "reference/numbers/broadcast.hpp"
#include "tools/files/refusal.hpp"
#include "tools/files/stored_array.hpp"

namespace ulpbench::tools {
namespace {

template <class Move>
void move_elements(TensorFile& file, const Move& move) {
  if (!file.half_widths.empty()) {
    Tensor widths(DType::fp64, file.tensor.shape());
    std::ranges::copy(file.half_widths, widths.as<double>().begin());
    widths = move(widths);
    file.half_widths.assign(widths.as<double>().begin(), widths.as<double>().end());
  }
  file.tensor = move(file.tensor);
}

void require_whole(const TensorFile& file) {
  if (!file.elisions.empty())
    refuse("{}: this print leaves elements out with \"...\", and all are needed", file.argument);
}

Shape leading_axes(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

std::int64_t rows_of(const TensorFile& file) { return file.tensor.shape().end()[-2]; }
std::int64_t columns_of(const TensorFile& file) { return file.tensor.shape().back(); }

}  // namespace

void transpose(TensorFile& file) {
  const int rank = static_cast<int>(file.tensor.shape().size());
  if (rank < 2) return;
  move_elements(file, [](const Tensor& tensor) { return tensor.transposed(); });
  for (Elision& elision : file.elisions) {
    if (elision.axis >= rank - 2) elision.axis = 2 * rank - 3 - elision.axis;
  }
  if (file.stated_shape) std::swap((*file.stated_shape)[rank - 2], (*file.stated_shape)[rank - 1]);
}

void broadcast(TensorFile& file, const Shape& shape) {
  require_whole(file);
  Shape own = file.tensor.shape();
  if (file.is_table && broadcast_shape(own, shape) != shape && (own[0] == 1 || own[1] == 1)) own = {file.tensor.size()};
  while (own.size() > shape.size() && own.front() == 1) own.erase(own.begin());
  if (broadcast_shape(own, shape) != shape) {
    refuse("{}: its shape {} does not broadcast to {}", file.argument, to_string(file.tensor.shape()),
           to_string(shape));
  }
  file.is_table = false;
  if (element_count(shape) == file.tensor.size()) return file.tensor.reshape(shape);
  own.insert(own.begin(), shape.size() - own.size(), 1);
  Shape strides = row_major_strides(own);
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (own[axis] == 1) strides[axis] = 0;
  }
  move_elements(file, [&](const Tensor& tensor) { return gather(tensor, shape, strides); });
}

ProductShape fit_product(TensorFile& a, TensorFile& b) {
  for (const TensorFile* file : {&a, &b}) {
    require_whole(*file);
    if (file->tensor.shape().empty()) refuse("{}: it holds a scalar, not a matrix or a vector", file->argument);
  }
  const std::string shapes = fmt::format("{} is {} and {} is {}", a.argument, to_string(a.tensor.shape()), b.argument,
                                         to_string(b.tensor.shape()));
  const auto b_fits = [&](std::int64_t k) {
    return b.tensor.shape().size() == 1 ? b.tensor.size() == k : rows_of(b) == k || columns_of(b) == k;
  };
  // Text holds a vector as one column, whichever side it multiplies.
  if (a.is_table && columns_of(a) == 1 && !b_fits(1)) a.tensor.reshape({a.tensor.size()});
  if (!b_fits(columns_of(a)))
    refuse("the shapes do not fit a product of MxK and KxN: {}; a last :T transposes a file", shapes);

  const bool a_is_vector = a.tensor.shape().size() == 1, b_is_vector = b.tensor.shape().size() == 1;
  if (a_is_vector) a.tensor.reshape({1, a.tensor.size()});
  if (b_is_vector) b.tensor.reshape({b.tensor.size(), 1});
  ProductShape product{.m = rows_of(a), .k = columns_of(a), .b_was_transposed = rows_of(b) != columns_of(a)};
  if (product.b_was_transposed) {
    b.notes.push_back(fmt::format("{}: its shape {} fits only as NxK, so it was transposed.", b.argument,
                                  to_string(b.tensor.shape())));
    transpose(b);
  }
  product.n = columns_of(b);

  const std::optional<Shape> batch = broadcast_shape(leading_axes(a.tensor.shape()), leading_axes(b.tensor.shape()));
  if (!batch) refuse("the batch dimensions do not fit: {}", shapes);
  product.result = *batch;
  if (!a_is_vector) product.result.push_back(product.m);
  if (!b_is_vector) product.result.push_back(product.n);
  if (element_count(leading_axes(b.tensor.shape())) == 1) {
    product.m *= element_count(*batch);
  } else {
    product.batch = element_count(*batch);
    broadcast(a, with_matrix(*batch, product.m, product.k));
    broadcast(b, with_matrix(*batch, product.k, product.n));
  }
  a.tensor.reshape({product.batch, product.m, product.k});
  b.tensor.reshape({product.batch, product.k, product.n});
  a.is_table = b.is_table = false;
  return product;
}

}  // namespace ulpbench::tools
