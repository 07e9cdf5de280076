// The float arguments of a call, and copies of them in which each value is moved by a random rounding error.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench::check {

/// The narrowest format in which a function may honestly keep its intermediate values.
struct Precision {
  Format format = Format::fp64;
  /// int8 rounds to equal steps across an array. For all else `format` is then e4m3, which errs alike on normal values.
  bool is_int8 = false;

  bool is_narrow() const;
};

/// From a name such as "tf32" or "int8". Throws std::invalid_argument, listing the names.
Precision parse_precision(std::string_view name);

/// The relative error of rounding to nearest, at most.
double roundoff_of(Format format);
/// The root mean square of a rounding's relative error, in unit roundoffs, over values spread across many binades.
inline constexpr double kTypicalRoundoff = 0.425;
/// A move in fp32 or fp64 is this many roundings large, so that it survives a reference that casts to that type.
inline constexpr double kRoundingsOfWideMove = 16;

struct Move {
  std::uint64_t seed = 0;
  /// The size of each value's random change, in typical rounding errors.
  double roundings = 1;
  /// Multiplies every value as well.
  double factor = 1;
  /// The copies have the arguments' own types, or fp32, or else fp64.
  enum class Types { own, fp32, fp64 } types = Types::fp64;
};

/// How the values of one array move. `moved_value` in arguments.cpp has the formula.
struct Mover {
  double roundings = 0, largest = 0, lean = 0, fixed_reach = 0, relative_reach = 0, factor = 1;
  /// Seeds the random changes.
  std::uint64_t key = 0;
  DType type = DType::fp64;
};

/// An argument's new values, or for one that stays on its device, how the caller is to move it there.
using Replacement = std::variant<Tensor, Mover>;

class Arguments {
 public:
  /// An array that does not have its entry of `shapes` is a sample of an argument that stays on its device. It includes
  /// the largest finite value, and a NaN and a fraction if there are any. The last `upstream_gradients` arrays were
  /// drawn for a backward pass.
  Arguments(std::vector<Tensor> arrays, std::vector<Shape> shapes, std::size_t upstream_gradients);

  const std::vector<Tensor>& arrays() const { return arrays_; }
  bool hold_nan() const { return hold_nan_; }
  /// The coarsest of the arrays' formats. An fp8 array counts as bf16, since nobody computes in fp8.
  Format format() const;
  /// An estimate of the longest sum in a function that computes this many output elements from the arrays.
  std::int64_t longest_sum(std::int64_t elements) const;

  /// Each array moves by roundings to its own format, or to `declared` if that is coarser.
  std::vector<Replacement> moved(const Move& move, Precision declared) const;
  /// Copies in which ties are broken the result's way. `chosen` and `truth` are read as indices along an array's last
  /// axis. Where both pick equal values, the chosen value moves slightly up or down: further, the earlier its index
  /// stands in the row of `chosen`. Empty if there is no such tie, or an array is a sample.
  std::vector<Replacement> with_ties_broken(std::span<const long double> chosen, std::span<const long double> truth,
                                            bool upward) const;

 private:
  std::vector<Tensor> arrays_;
  std::vector<Shape> shapes_;
  std::vector<double> largest_;  ///< each array's largest finite magnitude
  std::vector<bool> stays_;
  bool hold_nan_ = false;
};

}  // namespace ulpbench::check
