// The spellings of r0·b0 + r1·b1 + r2·b2 + t that a programmer or a compiler may arrive at.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/arithmetic/replays.hpp"
#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

constexpr int kTranslation = 3;

struct Spelling {
  std::array<int, 4> order = {0, 1, 2, 3};
  /// ((w + x) + (y + z)) in place of (((w + x) + y) + z).
  bool paired = false;
  /// Bit i says that the term at place i is fused into its addition.
  unsigned fused = 0;

  bool is_fused(int place) const { return (fused >> place & 1) != 0; }

  /// Leaves out the spellings that repeat another.
  bool is_distinct() const {
    for (int place = 0; place < 4; ++place) {
      const bool starts_a_sum = place == 0 || (paired && place == 2);
      if (is_fused(place) && (starts_a_sum || order[place] == kTranslation)) return false;
    }
    if (!is_fused(1) && order[0] > order[1]) return false;
    return !paired || ((is_fused(3) || order[2] < order[3]) && std::min(order[0], order[1]) == 0);
  }

  /// Evaluates the spelling with the given operations, which serves both for its value and for its text.
  template <class Term, class Add, class Fuse>
  auto walk(const Term& term, const Add& add, const Fuse& fuse) const {
    const auto next = [&](const auto& sum, int place) {
      return is_fused(place) ? fuse(order[place], sum) : add(sum, term(order[place]));
    };
    const auto first = next(term(order[0]), 1);
    return paired ? add(first, next(term(order[2]), 3)) : next(next(first, 2), 3);
  }

  template <class Real>
  Real value(const double* r, const double* b) const {
    return walk([&](int k) { return static_cast<Real>(r[k]) * static_cast<Real>(b[k]); }, std::plus<Real>(),
                [&](int k, Real sum) { return std::fma(static_cast<Real>(r[k]), static_cast<Real>(b[k]), sum); });
  }

  std::string text() const {
    return walk([](int k) { return k == kTranslation ? std::string("t") : fmt::format("r{0}*b{0}", k); },
                [](const std::string& left, const std::string& right) { return fmt::format("({} + {})", left, right); },
                [](int k, const std::string& sum) { return fmt::format("fma(r{0}, b{0}, {1})", k, sum); });
  }
};

Replay replay_of(const Spelling& spelling, SumPrecision precision, const Casts& casts) {
  const auto run = [=](const ElementSample& sample) {
    const LinePair lines = cast_lines(sample, casts);
    Sums sums;
    for (const SampledElement& element : sample.elements) {
      const double* r = &lines.a->values[4 * element.a_line];
      const double* b = &lines.b->values[4 * element.b_line];
      sums.push_back(precision == SumPrecision::fp64 ? spelling.value<double>(r, b) : spelling.value<float>(r, b));
    }
    return sums;
  };
  return {.description = spelling.text(),
          .casts = casts,
          .precision = precision,
          .run = run,
          .penalty_bits = kVariantOrderBits,
          .fused = spelling.fused != 0};
}

}  // namespace

std::vector<Replay> affine_replays(const Formula& formula, const Casts& likely) {
  const bool wide = formula.a.values->dtype() == DType::fp64;
  std::vector<Replay> replays;
  Spelling spelling;
  do {
    for (const bool paired : {false, true}) {
      spelling.paired = paired;
      for (spelling.fused = 0; spelling.fused < 16; ++spelling.fused) {
        if (!spelling.is_distinct()) continue;
        replays.push_back(replay_of(spelling, SumPrecision::fp32, likely));
        if (wide) replays.push_back(replay_of(spelling, SumPrecision::fp64, likely));
      }
    }
  } while (std::ranges::next_permutation(spelling.order).found);
  return replays;
}

}  // namespace ulpbench::explain
