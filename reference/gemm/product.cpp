#include "reference/gemm/product.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

template <class Scalar>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Scalar>
void add_tiles(const LineProduct& product, std::span<const double> a, std::span<const double> b, Scalar* sums) {
  constexpr Eigen::Index kStretch = 256;  // of K, so that the lines stay in the cache
  const Eigen::Index k = product.k();
  const Eigen::Map<const Matrix<double>> rows(a.data(), product.a.count(), k);
  const Eigen::Map<const Matrix<double>> columns(b.data(), product.b.count(), k);
  Eigen::Map<Matrix<Scalar>> result(sums, product.a.count(), product.columns);
  parallel_for(std::ssize(product.tiles), product.worth_threads(), [&](std::int64_t number) {
    const TileSpan& tile = product.tiles[number];
    for (Eigen::Index first = 0; first < k; first += kStretch) {
      const Eigen::Index length = std::min(kStretch, k - first);
      const auto left = rows.block(tile.row, first, tile.rows, length).template cast<Scalar>();
      const auto right = columns.block(tile.b_line, first, tile.columns, length).template cast<Scalar>();
      // Dot products that widen as they read: a long double is slow to load from memory.
      for (int row = 0; row < tile.rows; ++row) {
        for (int column = 0; column < tile.columns; ++column) {
          result(tile.row + row, tile.column + column) += left.row(row).dot(right.row(column));
        }
      }
    }
  });
}

}  // namespace

std::vector<long double> reference_product(const Tensor& a, const Tensor& b, const GemmOptions& options,
                                           const GemmArithmetic& quantised) {
  const LineProduct product = line_product(a, b, options, quantised);
  std::vector<long double> sums(product.size());
  std::ranges::copy(product.initial, sums.begin());
  add_tiles(product, true_values(product.a), true_values(product.b), sums.data());
  return sums;
}

void add_dot_products(const LineProduct& product, std::span<const double> a, std::span<const double> b,
                      std::span<double> sums) {
  add_tiles(product, a, b, sums.data());
}

}  // namespace ulpbench
