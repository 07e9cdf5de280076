// The order in which the terms of a sum or a dot product are added, as a plain value.
//
// An order is a list of levels. The first divides the terms into pieces, the second divides each of those, and so on. A
// piece that is not divided again is one running sum, in index order and from zero. Each level also says how the sums
// of its pieces are added. So a split-K product is one level of parts, promotion to fp32 is a second, and a warp's
// reduction is 32 lanes that are added as a tree.
//
// `add_in_order` walks the levels, and leaves the arithmetic to an `Accumulators`. `replay_sum`, `explain` and `audit`
// each have their own. `k_loop.hpp` is the special case that our products need, in a form that also runs on a GPU.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reference/order/term_range.hpp"
#include "ulpbench/arithmetic.hpp"

namespace ulpbench {

/// How the sums of a level's pieces are added.
enum class Reduction {
  forward,
  backward,
  neighbours,  ///< a tree: 0+1, 2+3, ...
  halves,      ///< a tree that adds the upper half onto the lower
};

struct Level {
  enum class Kind {
    parts,            ///< consecutive pieces of `length`
    lanes,            ///< runs of `length`, dealt in turn to so many `lanes`
    remainder_first,  ///< one piece, in tiles of `length`, of which the first is the short one
    /// NumPy's order, and always the innermost level. Anything longer than `length` is cut in half at a multiple of
    /// `lanes`. A piece deals its whole rounds to the lanes, adds those as neighbours, and then adds its last terms.
    pairwise,
  };
  Kind kind = Kind::parts;
  std::int64_t length = 1;
  std::int64_t lanes = 1;
  Reduction reduction = Reduction::forward;
  Format total = Format::fp32;         ///< in which the pieces are added
  std::optional<Format> rounded = {};  ///< to which each piece is rounded before that
  bool operator==(const Level&) const = default;

  // For parts and lanes. Empty pieces do not count, but there is always one.
  std::int64_t piece_count(const TermRange& terms) const;
  TermRange piece(const TermRange& terms, std::int64_t index) const;
};

/// The outermost first.
using Levels = std::vector<Level>;

/// The orders of `numpy.sum` along a contiguous axis: pairwise throughout, and pairwise within each of its buffers,
/// which it uses when it casts and, in older releases, always.
std::vector<Levels> numpy_orders(std::int64_t length, Format accumulator);

/// Numbered slots, each of which holds a partial sum. They are used as a stack, so few are in use at a time.
class Accumulators {
 public:
  virtual ~Accumulators() = default;
  /// Sets the slot to the running sum of these terms.
  virtual void sum(int slot, const TermRange& terms) = 0;
  /// An optional shortcut: sets the slots from `first` on to the running sums of all the level's lanes, in one pass.
  virtual bool sum_lanes(int /*first*/, const TermRange&, const Level&) { return false; }
  virtual void add(int into, int from, Format total) = 0;
  virtual void round(int slot, Format format) = 0;
};

/// Returns the slot that holds the total. The slots below `free` are left as they are.
int add_in_order(std::span<const Level> levels, const TermRange& terms, Accumulators& sums, int free = 0);
/// The same for a level whose pieces are already summed, in the `count` slots from `first` on.
int add_slots(const Level& level, int first, std::int64_t count, Accumulators& sums);

/// Accumulators that round as the levels say. Each slot has one value for each of several sums with the same order.
class RoundingAccumulators : public Accumulators {
 public:
  /// Totals narrower than `adder` are widened to it for each addition, as in an epilogue, and so are rounded twice.
  explicit RoundingAccumulators(Format adder) : adder_(adder) {}
  void add(int into, int from, Format total) override;
  void round(int slot, Format format) override;
  std::vector<double>& operator[](int slot);

 private:
  Format adder_;
  std::vector<std::vector<double>> slots_;
};

}  // namespace ulpbench
