// One way in which some terms of K went wrong. Every fault of the terms is a list of these.
#pragma once

#include <cstdint>

namespace ulpbench::explain {

/// Where along K an operand's factor of a term was taken from.
struct Source {
  /// The factor of term k is taken from k + shift, wrapping around at the ends of K.
  std::int64_t shift = 0;
  /// Unless zero, it is taken from k mod cycle, as when a pointer is never advanced.
  std::int64_t cycle = 0;

  bool operator==(const Source&) const = default;
  std::int64_t of(std::int64_t term, std::int64_t k) const {
    return cycle > 0 ? term % cycle : ((term + shift) % k + k) % k;
  }
  /// How many terms from this one on are taken from consecutive indices.
  std::int64_t run(std::int64_t term, std::int64_t k) const { return (cycle > 0 ? cycle : k) - of(term, k); }
};

struct TermChange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// Unless zero, the range comes again every so many terms.
  std::int64_t period = 0;
  /// How often each term counts: 0 for missing, 2 for repeated. Moved terms count once.
  double weight = 0;
  Source a = {};
  Source b = {};

  bool operator==(const TermChange&) const = default;
  bool is_moved() const { return a != Source{} || b != Source{}; }
  /// The description length of this change. The ends of K and round numbers cost fewest bits.
  double bits(std::int64_t k) const;

  /// Calls `body(begin, end)` on each of its ranges.
  template <class Body>
  void for_each_range(std::int64_t k, const Body& body) const {
    for (std::int64_t first = begin; first < k; first += period > 0 ? period : k) {
      body(first, first + end - begin < k ? first + end - begin : k);
    }
  }
};

/// The nearest whole number or power of two.
double round_weight(double weight);

}  // namespace ulpbench::explain
