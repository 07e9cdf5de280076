// The replay of a sum and its true value: one small running sum for each accumulator, over ordered_sum.
#include <bit>
#include <cmath>
#include <stdexcept>
#include <string>

#include "reference/numbers/format.hpp"
#include "reference/numbers/long_accumulator.hpp"
#include "reference/reduce/ordered_sum.hpp"
#include "reference/reduce/truth.hpp"

namespace ulpbench {
namespace {

template <class Float>
struct PlainSum {
  Float sum = 0;
  void add(double term) { sum += static_cast<Float>(term); }
  void merge(const PlainSum& other) { sum += other.sum; }
  double value() const { return sum; }
};

/// A double has more than twice the bits of these formats, so rounding to it first changes nothing.
template <Format kFormat>
struct NarrowSum {
  double sum = 0;
  void add(double term) { sum = round_to(sum + term, kFormat); }
  void merge(const NarrowSum& other) { add(other.sum); }
  double value() const { return sum; }
};

template <class Float>
struct CompensatedSum {
  Float sum = 0;
  Float lost = 0;
  void add(double wide_term) {
    const auto term = static_cast<Float>(wide_term);
    const bool sum_is_larger = std::abs(sum) >= std::abs(term);
    const Float larger = sum_is_larger ? sum : term;
    const Float smaller = sum_is_larger ? term : sum;
    sum = larger + smaller;
    lost += (larger - sum) + smaller;
  }
  void merge(const CompensatedSum& other) {
    lost += other.lost;
    add(other.sum);
  }
  double value() const { return std::isfinite(sum) ? double{sum} + double{lost} : sum; }
};

/// No tensor has terms enough to overflow it.
struct IntegerSum {
  __int128_t sum = 0;
  void add(std::int64_t term) { sum += term; }
  void merge(const IntegerSum& other) { sum += other.sum; }
};

/// The exact sum of at most kPiece terms is `high` + `low`, unless `is_exact` is false.
struct PieceSum {
  double high = 0;
  double low = 0;
  double magnitude = 0;
  bool is_exact = false;
};

/// Rump, Ogita and Oishi's error-free extraction, twice. Adding and subtracting a large power of two leaves a term's
/// leading bits, and such parts add up without rounding in any order. So this runs on vectors.
ULPBENCH_VECTORISED PieceSum sum_piece(std::span<const double> terms) {
  const std::int64_t count = std::ssize(terms);
  double magnitude = 0;
#pragma omp simd reduction(+ : magnitude)
  for (std::int64_t i = 0; i < count; ++i) magnitude += std::abs(terms[i]);
  if (!std::isfinite(magnitude) || magnitude < 0x1p-900 || magnitude > 0x1p900) return {};
  const double coarse = power_of_two(exponent_of(magnitude) + 3);
  const double fine = coarse * 0x1p-51 * kPiece;
  double high = 0;
  double low = 0;
  double left = 0;
#pragma omp simd reduction(+ : high, low, left)
  for (std::int64_t i = 0; i < count; ++i) {
    const double term = terms[i];
    const double first = (coarse + term) - coarse;
    const double second = (fine + (term - first)) - fine;
    high += first;
    low += second;
    left += std::abs(term - first - second);
  }
  return {high, low, magnitude, left == 0};
}

struct TrueSum {
  ExactSum sum;
  double magnitude = 0;
  template <class Term>
  void add(Term term) {
    sum.add(term);
    magnitude += std::abs(static_cast<double>(term));
  }
  bool add_all(std::span<const double> terms) {
    const PieceSum piece = sum_piece(terms);
    if (!piece.is_exact) return false;
    sum.add(piece.high);
    sum.add(piece.low);
    magnitude += piece.magnitude;
    return true;
  }
  void merge(const TrueSum& other) {
    sum.merge(other.sum);
    magnitude += other.magnitude;
  }
};

/// For sums whose order does not matter: just enough parts to keep the cores busy.
Levels quickest_order(const SumExtents& extents) {
  constexpr std::int64_t kTasks = 256;
  constexpr std::int64_t kShortestPart = 4096;
  const std::int64_t parts = std::max<std::int64_t>(1, kTasks / std::max<std::int64_t>(1, strip_count(extents)));
  return {{.length = std::max(kShortestPart, piece_count(extents.length, parts))}};
}

/// Wrapping at every step gives what wrapping once at the end does.
void replay_integers(const Tensor& x, const SumExtents& extents, Accumulator accumulator, Tensor& y) {
  const int unused_bits = accumulator == Accumulator::narrow ? 64 - 8 * static_cast<int>(size_of(x.dtype())) : 0;
  ordered_sum<std::int64_t, IntegerSum>(
      x, extents, quickest_order(extents), [&](std::int64_t index, const IntegerSum& total) {
        y.set_integer(index, static_cast<std::int64_t>(total.sum) << unused_bits >> unused_bits);
        if (accumulator == Accumulator::exact && y.integer_at(index) != total.sum) throw SumOverflow(y.dtype());
      });
}

void replay_exact(const Tensor& x, const SumExtents& extents, Tensor& y) {
  const int bits = y.dtype() == DType::fp64 ? 64 : 53;
  ordered_sum<double, ExactSum>(x, extents, quickest_order(extents), [&](std::int64_t index, const ExactSum& total) {
    y.set(index, static_cast<double>(total.rounded_to_odd(bits)));
  });
}

void replay_rounded(const Tensor& x, const SumExtents& extents, Accumulator accumulator, const Levels& levels,
                    Tensor& y) {
  const auto replay = [&]<class Running>(Running) {
    ordered_sum<double, Running>(x, extents, levels,
                                 [&](std::int64_t index, const Running& total) { y.set(index, total.value()); });
  };
  const Format format = accumulator_format(accumulator, x.dtype());
  if (accumulator == Accumulator::compensated) {
    return format == Format::fp64 ? replay(CompensatedSum<double>{}) : replay(CompensatedSum<float>{});
  }
  switch (format) {
    case Format::fp64: return replay(PlainSum<double>{});
    case Format::fp16: return replay(NarrowSum<Format::fp16>{});
    case Format::bf16: return replay(NarrowSum<Format::bf16>{});
    case Format::e4m3: return replay(NarrowSum<Format::e4m3>{});
    case Format::e5m2: return replay(NarrowSum<Format::e5m2>{});
    default: return replay(PlainSum<float>{});
  }
}

}  // namespace

Levels levels_of(const SumOrder& order, Schedule schedule, std::int64_t length) {
  const auto is_power_of_two = [](int lanes) { return lanes > 0 && std::has_single_bit(static_cast<unsigned>(lanes)); };
  if (order.part_length < 0 || order.run < 1 || !is_power_of_two(order.lanes) || !is_power_of_two(order.part_lanes)) {
    throw std::invalid_argument(
        "a sum's order needs lanes that are powers of two, a run of at least 1 and a part length of at least 0");
  }
  if (schedule == Schedule::sequential || schedule == Schedule::atomic) return {};
  const Reduction tree = schedule == Schedule::tree ? Reduction::halves : Reduction::neighbours;
  Levels levels;
  if (order.part_length > 0 && order.part_length < length) {
    if (schedule != Schedule::shuffle_atomic && order.part_lanes > 1)
      levels.push_back({Level::Kind::lanes, order.part_length, order.part_lanes, tree});
    levels.push_back({Level::Kind::parts, order.part_length});
  }
  if (order.lanes > 1) levels.push_back({Level::Kind::lanes, order.run, order.lanes, tree});
  return levels;
}

Tensor replay_sum(const Tensor& x, std::optional<int> axis, const SumArithmetic& arithmetic, const SumOrder& order,
                  DType result) {
  const Levels levels = levels_of(order, arithmetic.schedule, sum_extents(x.shape(), axis).length);
  return replay_sum_in_order(x, axis, arithmetic.accumulator, levels, result);
}

Tensor replay_sum_in_order(const Tensor& x, std::optional<int> axis, Accumulator accumulator, const Levels& levels,
                           DType result) {
  if (is_float(x.dtype()) != is_float(result)) {
    throw std::invalid_argument("a sum of " + std::string(name_of(x.dtype())) + " cannot have a result in " +
                                std::string(name_of(result)));
  }
  const SumExtents extents = sum_extents(x.shape(), axis);
  Tensor y(result, sum_result_shape(x.shape(), axis));
  if (!is_float(x.dtype())) {
    replay_integers(x, extents, accumulator, y);
  } else if (accumulator == Accumulator::exact) {
    replay_exact(x, extents, y);
  } else {
    replay_rounded(x, extents, accumulator, levels, y);
  }
  return y;
}

TrueSums true_sums(const Tensor& x, std::optional<int> axis) {
  const SumExtents extents = sum_extents(x.shape(), axis);
  const std::int64_t count = extents.outer * extents.inner;
  TrueSums truth{std::vector<long double>(count), std::vector<double>(count)};
  const auto finish = [&](std::int64_t index, const TrueSum& total) {
    truth.values[index] = total.sum.rounded_to_odd(64);
    truth.magnitudes[index] = total.magnitude;
  };
  if (is_float(x.dtype())) {
    ordered_sum<double, TrueSum>(x, extents, quickest_order(extents), finish);
  } else {
    ordered_sum<std::int64_t, TrueSum>(x, extents, quickest_order(extents), finish);
  }
  return truth;
}

}  // namespace ulpbench
