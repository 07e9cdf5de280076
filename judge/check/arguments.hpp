// The float arguments of a call, and copies of them in which each value is moved by a random rounding error.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench::check {

/// The narrowest format in which a function may honestly keep its intermediate values.
struct Precision {
  Format format = Format::fp64;
  /// int8 rounds to even steps across an array. Elsewhere it counts as e4m3, whose error on normal values is alike.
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
  /// The size of the random part.
  double roundings = 1;
  /// Multiplies every value as well.
  double factor = 1;
  /// The copies have the arguments' own types, or fp32, or else fp64.
  enum class Types { own, fp32, fp64 } types = Types::fp64;
};

class Arguments {
 public:
  explicit Arguments(std::vector<Tensor> arrays);

  const std::vector<Tensor>& arrays() const { return arrays_; }
  bool hold_nan() const { return hold_nan_; }
  /// The coarsest of their formats. Nobody computes in fp8, so there bf16 stands in.
  Format format() const;
  /// About how many terms a sum may have, in a function that makes this many elements from them.
  std::int64_t longest_sum(std::int64_t elements) const;

  /// Each array moves by roundings to its own format, or to `declared` if that is coarser.
  std::vector<Tensor> moved(const Move& move, Precision declared) const;
  /// Takes `chosen` and `truth` for indices along an array's last axis. Where both pick equal values, the chosen one
  /// moves slightly up or down, and the further the earlier it stands in its row. Empty if there is no such tie.
  std::vector<Tensor> with_ties_broken(std::span<const long double> chosen, std::span<const long double> truth,
                                       bool upward) const;

 private:
  std::vector<Tensor> arrays_;
  std::vector<double> largest_;  ///< each array's largest finite magnitude
  std::vector<bool> stays_;
  bool hold_nan_ = false;
};

std::vector<double> values_of(const Tensor& tensor);

}  // namespace ulpbench::check
