#include "ulpbench/replay.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/guarded_elements.hpp"
#include "reference/gemm/multipliers.hpp"
#include "reference/gemm/planes.hpp"
#include "reference/gemm/scaling.hpp"
#include "reference/numbers/threads.hpp"
#include "reference/order/k_loop.hpp"

namespace ulpbench {
namespace {

/// A product of int8 is at most 2^14.
constexpr std::int64_t kLongestIntegerSum = INT32_MAX >> 14;

/// What all the tiles of one product share.
template <class Real>
struct Job {
  const GemmArithmetic& arithmetic;
  const LineProduct& product;
  TensorCore core;
  Planes<Real> a;
  Planes<Real> b;
};

template <class Real>
class Tile {
 public:
  Tile(const Job<Real>& job, const TileSpan& span)
      : job_(job), span_(span), operands_{.line_stride = job.product.k(), .rows = span.rows, .columns = span.columns} {
    for (TileSums<Real>* sums : {&chain_, &part_, &total_}) std::fill_n(sums->begin(), span.rows, TileRow<Real>{});
    if (job.product.initial.empty() || job.arithmetic.has_scales()) return;
    TileSums<Real>& first = job.arithmetic.chain_length > 0 ? part_ : chain_;
    for_each_element([&](int row, int column) { first[row][column] = initial(row, column); });
  }

  void add_chain(std::int64_t first, std::int64_t end) {
    const GemmArithmetic& arithmetic = job_.arithmetic;
    operands_.length = end - first;
    for (int pass = 0; pass < pass_count(arithmetic.decomposition); ++pass) {
      const PlanePair planes = planes_of_pass(arithmetic.decomposition, pass);
      operands_.a = job_.a.values[planes.a].data() + span_.row * job_.product.k() + first;
      operands_.b = job_.b.values[planes.b].data() + span_.b_line * job_.product.k() + first;
      if constexpr (std::is_same_v<Real, double>) {
        add_on_cuda_cores(arithmetic.multiplier, operands_, chain_);
      } else if (arithmetic.multiplier == Multiplier::tensor_core) {
        add_on_tensor_cores(job_.core, arithmetic.accumulator, operands_, chain_);
      } else {
        add_on_cuda_cores(arithmetic.multiplier, arithmetic.accumulator, operands_, chain_);
      }
    }
    if (!arithmetic.scales_chains()) return move_into(part_, chain_);
    for_each_element([&](int row, int column) {
      part_[row][column] = add_scaled_chain(part_[row][column], std::exchange(chain_[row][column], 0),
                                            scale_a(row, first), scale_b(column, first));
    });
  }
  void end_part() { move_into(total_, part_); }

  void write(Tensor& result) const {
    for_each_element([&](int row, int column) {
      Real value = total_[row][column];
      if (job_.arithmetic.has_scales()) {
        if (!job_.arithmetic.scales_chains()) value = times_scales(value, scale_a(row, 0), scale_b(column, 0));
        if (!job_.product.initial.empty()) value += initial(row, column);
      }
      result.set(job_.product.index_of(span_, row, column), value);
    });
  }

 private:
  template <class Body>
  void for_each_element(const Body& body) const {
    for (int row = 0; row < span_.rows; ++row) {
      for (int column = 0; column < span_.columns; ++column) body(row, column);
    }
  }

  void move_into(TileSums<Real>& to, TileSums<Real>& from) const {
    for_each_element([&](int row, int column) { to[row][column] += std::exchange(from[row][column], 0); });
  }

  float scale_a(int row, std::int64_t k) const { return job_.a.scales.at(span_.row + row, k); }
  float scale_b(int column, std::int64_t k) const { return job_.b.scales.at(span_.b_line + column, k); }

  Real initial(int row, int column) const {
    const double value = job_.product.initial[job_.product.index_of(span_, row, column)];
    return static_cast<Real>(round_to(value, job_.arithmetic.accumulator));
  }

  const Job<Real>& job_;
  TileSpan span_;
  TileOperands<Real> operands_;
  TileSums<Real> chain_;
  TileSums<Real> part_;
  TileSums<Real> total_;
};

template <class Real>
void replay_tiles(const GemmArithmetic& arithmetic, const LineProduct& product, const GemmOrder& order,
                  Tensor& result) {
  const Job<Real> job{arithmetic, product, tensor_core_of(arithmetic, order),
                      planes_of<Real>(product.a, arithmetic.decomposition),
                      planes_of<Real>(product.b, arithmetic.decomposition)};
  const KLoop loop(arithmetic, product.initial.empty() ? order.k_per_split : 0, product.k());
  parallel_for(std::ssize(product.tiles), product.worth_threads(), [&](std::int64_t number) {
    const TileSpan& span = product.tiles[number];
    Tile<Real> tile(job, span);
    loop.run(tile);
    tile.write(result);
  });
}

ULPBENCH_VECTORISED std::int32_t dot_of_codes(const std::int16_t* a, const std::int16_t* b, std::int64_t length) {
  std::int32_t sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t k = 0; k < length; ++k) sum += a[k] * b[k];
  return sum;
}

void replay_integers(const LineProduct& product, Tensor& result) {
  const std::int64_t k = product.k();
  if (k > kLongestIntegerSum) {
    throw std::invalid_argument("int32 holds the sum of at most " + std::to_string(kLongestIntegerSum) +
                                " products of int8, but K is " + std::to_string(k));
  }
  const Planes<float> a = planes_of<float>(product.a, Decomposition::whole);
  const Planes<float> b = planes_of<float>(product.b, Decomposition::whole);
  const std::vector<std::int16_t> rows(a.values[0].begin(), a.values[0].end());
  const std::vector<std::int16_t> columns(b.values[0].begin(), b.values[0].end());
  product.for_each_element([&](std::int64_t index, std::int64_t row, std::int64_t column) {
    const std::int32_t sum = dot_of_codes(rows.data() + row * k, columns.data() + column * k, k);
    const double initial = product.initial.empty() ? -0.0 : product.initial[index];
    if (result.dtype() == DType::int32) return result.set_integer(index, sum + nearest_integer(initial));
    const float value = times_scales(static_cast<float>(sum), a.scales.at(row, 0), b.scales.at(column, 0));
    result.set(index, value + static_cast<float>(initial));
  });
}

}  // namespace

Tensor replay_gemm(const GemmArithmetic& declared, const Tensor& a, const Tensor& b, const GemmOptions& options) {
  const DefaultFloatMode mode;
  const GemmArithmetic arithmetic = on_operands(declared, a.dtype());
  if (const auto reason = why_unsupported(arithmetic, options.order)) throw std::invalid_argument(*reason);
  const bool is_plain_int8 = arithmetic.multiplier == Multiplier::integer && a.dtype() == DType::int8 &&
                             b.dtype() == DType::int8 && options.scale_b == nullptr;
  if (!is_float(options.result_type) && (!is_plain_int8 || options.result_type != DType::int32))
    throw std::invalid_argument("a product's result must have a float type, or int32 for int8 operands without scales");
  const LineProduct product = line_product(a, b, options, arithmetic);
  Tensor result(options.result_type, product.result_shape);
  if (arithmetic.multiplier == Multiplier::exact) {
    const std::vector<double> values = replay_exactly(arithmetic, product, format_of(options.result_type));
    for (std::int64_t i = 0; i < result.size(); ++i) result.set(i, values[i]);
  } else if (arithmetic.multiplier == Multiplier::integer) {
    replay_integers(product, result);
  } else if (arithmetic.accumulator == Format::fp64) {
    replay_tiles<double>(arithmetic, product, options.order, result);
  } else {
    replay_tiles<float>(arithmetic, product, options.order, result);
    for_each_guarded(arithmetic, product,
                     [&](std::int64_t index, double sum) { result.set(index, static_cast<float>(sum)); });
  }
  return result;
}

}  // namespace ulpbench
