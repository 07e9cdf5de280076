// Says what the failing calls have in common that the passing ones lack.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ulpbench/tensor.hpp"

namespace ulpbench::audit {

/// All that a condition can say of one call.
struct CallFacts {
  Shape sizes;
  /// Whatever else is true of it, such as "A is transposed".
  std::vector<std::string> traits;
};

struct SizeName {
  std::string name;
  /// It takes a few listed values, whose remainders mean nothing.
  bool is_listed = false;
};

/// How far the failing calls can be trusted to stand for all that would fail.
struct Sampling {
  /// How many independent draws they are worth.
  double draws = 0;
  /// A clause about a tile of over 64 needs this many different failing values.
  std::size_t values_for_large_tile = 0;
};

/// Such as "only where K mod 64 is 8 and K >= 11528; 12 of 230 such calls failed". It holds for every failing call,
/// of which there must be one. Sizes beyond `names` get no clause.
std::string what_is_common(std::span<const SizeName> names, std::span<const CallFacts> failing,
                           std::span<const CallFacts> passing, Sampling sampling);

}  // namespace ulpbench::audit
