// Sums and the affine map: their arithmetic as plain values, and their bit-exact replay on the CPU.
// Which NaN a result holds is not part of the promise: compare NaNs as equal.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// What holds a running sum. Integers and bool use a wrapping int64 under all but `narrow` and `exact`.
enum class Accumulator {
  wide,         ///< fp32, or fp64 for terms stored in fp64
  narrow,       ///< the terms' own type, so floats stall and integers wrap; bool counts as int8
  compensated,  ///< as `wide`, with a second value that collects each addition's rounding error
  fp64,
  exact,  ///< no rounding before the result's, and no wrapping at all
};

/// How the terms meet.
enum class Schedule {
  sequential,      ///< one running sum in index order
  atomic,          ///< one atomic add for each term, in no fixed order
  shuffle_atomic,  ///< as `shuffle` within a part; the parts meet by atomic adds, in no fixed order
  shuffle,         ///< the lanes of SumOrder meet in a tree that adds neighbours first: 0+1, 2+3, ...
  tree,            ///< they meet in a tree that adds the upper half onto the lower: 0+128, 1+129, ...
};

struct SumArithmetic {
  Accumulator accumulator = Accumulator::wide;
  Schedule schedule = Schedule::shuffle;
  bool operator==(const SumArithmetic&) const = default;
};

/// What the plan adds to a sum's arithmetic. The default is index order. Every running sum starts at +0.
struct SumOrder {
  /// The axis is cut into parts of this length, each summed on its own. Zero means one part.
  std::int64_t part_length = 0;
  /// A part's terms are dealt in turn to this many running sums, which then meet in a tree. A power of two.
  int lanes = 1;
  /// How many neighbouring terms a lane is dealt at a time.
  int run = 1;
  /// The parts' sums are dealt one at a time to this many running sums, which meet in a tree too. A power of two.
  int part_lanes = 1;
};

/// A tensor seen as outer × length × inner, to be summed over the middle axis.
struct SumExtents {
  std::int64_t outer = 1;
  std::int64_t length = 0;
  std::int64_t inner = 1;
};

constexpr int kMaxSumRank = 8;

/// No axis means the whole tensor, and a negative one counts from the end. Both functions throw
/// std::invalid_argument, naming the limit, for an axis out of range or more than kMaxSumRank dimensions.
SumExtents sum_extents(const Shape& shape, std::optional<int> axis);
/// The shape without the axis. That of a whole sum is empty: a scalar.
Shape sum_result_shape(const Shape& shape, std::optional<int> axis);

/// int64 for integers and bool, fp64 for fp64, and fp32 for the other floats.
DType default_sum_result(DType terms);

/// Whether every run gives the same bits. Integer sums do, in any order.
bool is_deterministic(const SumArithmetic& arithmetic, DType terms);
std::string describe(const SumArithmetic& arithmetic);

/// An exact sum of integers lies outside the range of its result's type.
struct SumOverflow : std::invalid_argument {
  explicit SumOverflow(DType result)
      : std::invalid_argument("the true sum does not fit " + std::string(name_of(result)) +
                              ", and `exact` does not wrap") {}
};

/// The result is the accumulator rounded once to nearest even, or wrapped. For the two atomic schedules it is one
/// of the possible results. Throws std::invalid_argument unless terms and result are both floats or both not,
/// and SumOverflow where `exact` would wrap.
Tensor replay_sum(const Tensor& x, std::optional<int> axis, const SumArithmetic& arithmetic, const SumOrder& order,
                  DType result);

/// The ways to spell one element of y = R·b + t.
enum class AffineArithmetic {
  fma,            ///< fma(r2, b2, fma(r1, b1, r0·b0)) + t
  nofma,          ///< ((r0·b0 + r1·b1) + r2·b2) + t, with every product rounded
  fma_reordered,  ///< fma(r2, b2, fma(r1, b1, fma(r0, b0, t)))
  fp64,           ///< as `nofma` in fp64, then rounded to fp32
};

std::string describe(AffineArithmetic arithmetic);

/// `a` is N×3×4 and `b` is N×3, both fp32, as is the N×3 result. Throws std::invalid_argument otherwise.
Tensor replay_affine(const Tensor& a, const Tensor& b, AffineArithmetic arithmetic);

}  // namespace ulpbench
