// Eigen's product is limited to the vectors that the build targets, which is too slow at 4096³. This one is compiled
// for each generation of vector units.
#include "judge/explain/arithmetic/predict.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "judge/explain/arithmetic/casting.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

/// The blocking: a tile of sums fills the vector registers, a k-tile of B's panel the first-level cache, and a k-tile
/// of a band of A's rows the second.
constexpr std::int64_t kTileRows = 6;
constexpr std::int64_t kTileColumns = 8;
constexpr std::int64_t kSlice = 256;
constexpr std::int64_t kBandRows = 16 * kTileRows;
/// Up to this many rows or columns would leave most of a tile empty.
constexpr std::int64_t kThin = 4;
/// About a tenth of a second's work.
constexpr std::int64_t kTermsBetweenReports = std::int64_t{1} << 31;

using Quad [[gnu::vector_size(32)]] = double;

/// `a` and `b` are panels: their lines are interleaved, with k running slowest.
ULPBENCH_VECTORISED void add_tile(const double* a, const double* b, std::int64_t length, double* sums,
                                  std::int64_t pitch, std::int64_t rows, std::int64_t columns) {
  Quad tile[kTileRows][2] = {};
  for (std::int64_t k = 0; k < length; ++k, a += kTileRows, b += kTileColumns) {
    const Quad left = {b[0], b[1], b[2], b[3]};
    const Quad right = {b[4], b[5], b[6], b[7]};
#pragma GCC unroll 6
    for (int row = 0; row < kTileRows; ++row) {
      tile[row][0] += a[row] * left;
      tile[row][1] += a[row] * right;
    }
  }
  double done[kTileRows][kTileColumns];
  std::memcpy(done, tile, sizeof(done));
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) sums[row * pitch + column] += done[row][column];
  }
}

std::int64_t round_up(std::int64_t value, std::int64_t step) { return (value + step - 1) / step * step; }

class Multiplication {
 public:
  Multiplication(const Observed& observed, const Casts& casts)
      : observed_(observed), formula_(observed.formula), casts_(casts) {
    whole_.sums.resize(formula_.size());
    whole_.a_sizes.resize(formula_.batch * formula_.m);
    whole_.b_sizes.resize(formula_.batch * formula_.n, 1);
  }

  Prediction run() && {
    const std::int64_t each = formula_.m * formula_.n * formula_.k;
    if (formula_.batch >= 4 * thread_count() && each < kTermsBetweenReports) {
      in_rounds(formula_.batch, each, kAllBatches,
                [&](std::int64_t batch, std::vector<double>& line) { multiply(batch, line, false); });
    } else {
      std::vector<double> line;
      for (std::int64_t batch = 0; batch < formula_.batch; ++batch) multiply(batch, line, true);
    }
    return std::move(whole_);
  }

 private:
  static constexpr std::int64_t kAllBatches = -1;

  /// Calls `body(item, buffer)` on threads. Progress is reported between rounds, on this thread, since that may throw.
  template <class Body>
  void in_rounds(std::int64_t items, std::int64_t terms_each, std::optional<std::int64_t> reported_batch,
                 const Body& body) {
    const std::int64_t round = std::max<std::int64_t>(kTermsBetweenReports / (terms_each + 1), 4 * thread_count());
    for (std::int64_t first = 0; first < items; first += round) {
      const std::int64_t end = std::min(first + round, items);
      const bool worth_threads = (end - first) * terms_each > 32 * kWorthThreads;
      parallel_ranges(end - first, worth_threads, [&](std::int64_t from, std::int64_t to) {
        std::vector<double> buffer;
        for (std::int64_t item = first + from; item < first + to; ++item) body(item, buffer);
      });
      const double done = static_cast<double>(end) / static_cast<double>(items);
      if (reported_batch)
        observed_.report("multiplying in fp64",
                         *reported_batch == kAllBatches ? done : (*reported_batch + done) / formula_.batch);
    }
  }

  /// On threads if the matrix is `large`, and else in this one.
  template <class Body>
  void for_each(bool large, std::int64_t items, std::int64_t terms_each, std::optional<std::int64_t> reported_batch,
                std::vector<double>& buffer, const Body& body) {
    if (large) return in_rounds(items, terms_each, reported_batch, body);
    for (std::int64_t item = 0; item < items; ++item) body(item, buffer);
  }

  void read(Operand which, std::int64_t batch, std::int64_t number, std::span<double> line) {
    const OperandView& view = which == Operand::a ? formula_.a : formula_.b;
    view.read(batch, number, line);
    cast_line(line, which, casts_, view, view.maxima_along(batch, number));
    const double size = std::sqrt(dot(line.data(), line.data(), formula_.k) /
                                  static_cast<double>(std::max<std::int64_t>(formula_.k, 1)));
    (which == Operand::a ? whole_.a_sizes : whole_.b_sizes)[batch * view.lines + number] = size;
  }

  void multiply(std::int64_t batch, std::vector<double>& buffer, bool large) {
    if (std::min(formula_.m, formula_.n) <= kThin) return multiply_thin(batch, buffer, large);
    const std::int64_t k = formula_.k;
    std::vector<double> b(round_up(formula_.n, kTileColumns) * k);
    for_each(large, formula_.n, k, std::nullopt, buffer, [&](std::int64_t column, std::vector<double>& line) {
      line.resize(k);
      read(Operand::b, batch, column, line);
      interleave(line, column, kTileColumns, b.data());
    });
    const std::int64_t bands = round_up(formula_.m, kBandRows) / kBandRows;
    for_each(large, bands, kBandRows * formula_.n * k, batch, buffer,
             [&](std::int64_t band, std::vector<double>& a) { multiply_band(batch, band * kBandRows, a, b); });
  }

  /// For a thin result: holds the few lines of one operand, and streams the lines of the other past them.
  void multiply_thin(std::int64_t batch, std::vector<double>& buffer, bool large) {
    const std::int64_t k = formula_.k;
    const bool keeps_b = formula_.n <= formula_.m;
    const std::int64_t kept_count = keeps_b ? formula_.n : formula_.m;
    std::vector<double> kept(formula_.has_b() ? kept_count * k : 0);
    for (std::int64_t at = 0; at < kept_count && formula_.has_b(); ++at)
      read(keeps_b ? Operand::b : Operand::a, batch, at, std::span(kept).subspan(at * k, k));
    for_each(
        large, keeps_b ? formula_.m : formula_.n, kept_count * k, batch, buffer,
        [&](std::int64_t number, std::vector<double>& line) {
          line.resize(k);
          read(keeps_b ? Operand::a : Operand::b, batch, number, line);
          for (std::int64_t at = 0; at < kept_count; ++at) {
            whole_.sums[formula_.position_of(keeps_b ? Position{batch, number, at} : Position{batch, at, number})] =
                formula_.has_b() ? dot(line.data(), kept.data() + at * k, k) : total(line.data(), k);
          }
        });
  }

  void interleave(std::span<const double> line, std::int64_t place, std::int64_t width, double* panels) const {
    double* first = panels + place / width * width * formula_.k + place % width;
    for (std::int64_t k = 0; k < formula_.k; ++k) first[k * width] = line[k];
  }

  void multiply_band(std::int64_t batch, std::int64_t first_row, std::vector<double>& a, const std::vector<double>& b) {
    const std::int64_t k = formula_.k;
    const std::int64_t n = formula_.n;
    const std::int64_t rows = std::min(kBandRows, formula_.m - first_row);
    std::vector<double> line(k);
    a.resize(round_up(rows, kTileRows) * k);  // What an earlier band left in the rows of padding is never stored.
    for (std::int64_t row = 0; row < rows; ++row) {
      read(Operand::a, batch, first_row + row, line);
      interleave(line, row, kTileRows, a.data());
    }
    double* sums = &whole_.sums[formula_.position_of({batch, first_row})];
    for (std::int64_t slice = 0; slice < k; slice += kSlice) {
      for (std::int64_t column = 0; column < n; column += kTileColumns) {
        for (std::int64_t row = 0; row < rows; row += kTileRows) {
          add_tile(&a[row * k + slice * kTileRows], &b[column * k + slice * kTileColumns], std::min(kSlice, k - slice),
                   sums + row * n + column, n, std::min(kTileRows, rows - row), std::min(kTileColumns, n - column));
        }
      }
    }
  }

  const Observed& observed_;
  const Formula& formula_;
  const Casts& casts_;
  Prediction whole_;
};

}  // namespace

Prediction predict(const Observed& observed, const Casts& casts) {
  Prediction prediction = Multiplication(observed, casts).run();
  if (observed.positions.empty()) return prediction;
  std::vector<double> shown;
  shown.reserve(observed.positions.size());
  for (const std::int64_t position : observed.positions) shown.push_back(prediction.sums[position]);
  prediction.sums = std::move(shown);
  return prediction;
}

}  // namespace ulpbench::explain
