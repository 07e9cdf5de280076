// Draws named sizes, learns which of them a function takes, and says when enough have been judged.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "judge/audit/calls/random.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench::function_audit {

/// So many draws are the same for every seed: remainders, whole tiles, the largest and the smallest.
inline constexpr std::size_t kOpeningDraws = 8;

/// It runs from 1 to `largest`, or else takes only `choices`.
struct Size {
  std::string name;
  std::int64_t largest = 0;
  Shape choices = {};
};

/// Such as "tokens=64, head=16".
std::string describe_sizes(const std::vector<Size>& names, const Shape& sizes);

class SizeDrawer {
 public:
  /// Throws std::invalid_argument for a size that has no value.
  SizeDrawer(std::vector<Size> sizes, std::uint64_t seed);

  Shape next();
  /// Sizes to try in place of declined ones: one of them is rounded, or is a value that was taken before.
  Shape rounder(Shape declined);
  /// Failing sizes with one at its largest or moved by a likely period of a fault, and with some changed at random.
  std::vector<Shape> steps_from(const Shape& failing) const;
  Shape neighbour(Shape failing);
  /// Whether they are within the user's limits and choices.
  bool allows(const Shape& sizes) const;

  /// Whether one is under 8, and in the lower half of its range.
  bool is_tiny(const Shape& sizes) const;
  /// The names of the sizes that have had these values in a judged trial.
  std::vector<std::string> seen_before(const Shape& sizes) const;

  void note_judged(const Shape& sizes);
  void note_declined() { has_declined_ = true; }
  std::int64_t judged() const { return std::ssize(judged_); }
  /// Why the judged sizes are too few for a verdict. Empty if they are enough.
  std::string shortfall() const;

 private:
  std::int64_t draw_one(const Size& size);
  Shape fitted(Shape sizes);

  std::vector<Size> sizes_;
  audit::Random random_;
  std::size_t drawn_ = 0;
  bool has_declined_ = false;
  std::set<Shape> judged_;
  std::vector<std::set<std::int64_t>> judged_values_;
};

}  // namespace ulpbench::function_audit
