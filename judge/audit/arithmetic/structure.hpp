// Probes for the order of a sum. Each puts +L, -L and a tiny term at three indices. The tiny term survives only if the
// large ones have cancelled before it meets either, so each answer is one fact about the tree of additions.
#pragma once

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "judge/audit/arithmetic/term_sizes.hpp"

namespace ulpbench::audit {

class Structure {
 public:
  /// `depth` is how far under the large terms the tiny one lies.
  Structure(Probe& probe, const UsableExponents& exponents, int depth)
      : probe_(probe), sizes_(probe, exponents, depth) {}

  /// Lengths into which K may be cut, the longest first. Only a replay can tell which of them are real.
  std::vector<std::int64_t> part_lengths();
  /// The length of the first part, in whatever order the parts are added.
  std::optional<std::int64_t> first_part();
  /// The levels within the first `span` terms, if those are dealt by powers of two to lanes, warps or thread blocks.
  /// The pieces are added in `total`.
  std::vector<Level> lanes_within(std::int64_t span, Format total);

 private:
  /// The first index that does not belong to the running sum of term 0.
  std::optional<std::int64_t> first_boundary();
  std::optional<std::int64_t> start_of_last_part(std::int64_t end);
  std::vector<int> bits_in_order_of_meeting(std::int64_t span);
  std::vector<Experiment> cancel(std::int64_t plus, std::int64_t minus, std::int64_t tiny) const {
    return {sizes_.cancellation(plus, minus, tiny, sizes_.depth())};
  }

  Probe& probe_;
  TermSizes sizes_;
};

}  // namespace ulpbench::audit
