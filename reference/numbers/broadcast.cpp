#include "reference/numbers/broadcast.hpp"

#include <stdexcept>
#include <string>
#include <utility>

namespace ulpbench {

std::optional<Shape> broadcast_shape(Shape first, Shape second) {
  if (first.size() < second.size()) std::swap(first, second);
  second.insert(second.begin(), first.size() - second.size(), 1);
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    if (first[axis] == 1) first[axis] = second[axis];
    if (second[axis] != 1 && second[axis] != first[axis]) return std::nullopt;
  }
  return first;
}

MatmulShape matmul_shape(const Shape& a, const Shape& b, std::string_view operands) {
  const auto misfit = [&](const char* why) {
    return std::invalid_argument(std::string(operands) + " do not fit a product: " + why);
  };
  if (a.empty() || b.empty()) throw misfit("a scalar is neither a matrix nor a vector");
  MatmulShape product{.k = a.back()};
  const bool k_first = b[b.size() > 1 ? b.size() - 2 : 0] == product.k;
  if (!k_first && b.back() != product.k) throw misfit("A must be MxK, and B KxN or NxK; a last :T transposes a file");
  product.b_is_n_by_k = !k_first;
  if (a.size() > 1) {
    product.m = a.end()[-2];
    product.a_batch.assign(a.begin(), a.end() - 2);
  }
  if (b.size() > 1) {
    product.n = k_first ? b.back() : b.end()[-2];
    product.b_batch.assign(b.begin(), b.end() - 2);
  }
  const std::optional<Shape> batch = broadcast_shape(product.a_batch, product.b_batch);
  if (!batch) throw misfit("their batch axes differ");
  product.result = product.batch = *batch;
  if (a.size() > 1) product.result.push_back(product.m);
  if (b.size() > 1) product.result.push_back(product.n);
  return product;
}

}  // namespace ulpbench
