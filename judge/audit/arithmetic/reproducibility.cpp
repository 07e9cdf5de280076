#include <cstring>

#include "judge/audit/arithmetic/survey.hpp"

namespace ulpbench::audit {
namespace {

constexpr int kRepeats = 4;
constexpr std::int64_t kColumns = 32;
/// Long enough for a library to split K when there are few rows.
constexpr std::int64_t kSplittableK = 4096;
/// Rows on both sides of the usual tiles.
constexpr std::int64_t kRowCounts[] = {1, 2, 5, 16, 17, 64, 65, 129, 256, 1024, 2048};
constexpr std::int64_t kMostBatchValues = 1 << 21;
/// A library's split follows the number of tiles, so with few columns it may be the same at every M. A layer has more.
constexpr Extents kLayer = {8, 1024, 8192};
constexpr std::int64_t kMostProducts = std::int64_t{1} << 28;
constexpr Extents kNarrow = {8, 8, 8200};

bool same_bits(std::span<const double> one, std::span<const double> other) {
  return std::memcmp(one.data(), other.data(), one.size_bytes()) == 0;
}

/// A shape and a kind of values to test on. Cancelling terms show the order, and ordinary values the conversions.
struct Series {
  Extents extents;
  bool cancelling = false;
};

class Checker {
 public:
  Checker(Caller& caller, const Domain& domain, const Groundwork& groundwork, std::uint64_t seed)
      : caller_(caller), domain_(domain), sampler_(Probe(caller, domain.base), groundwork, seed) {}

  /// Whether equal calls give equal bits. Nothing if the kernel declined.
  std::optional<bool> repeats_bits(const Series& series) {
    const ProbeLines lines = draw(series, std::min(series.extents.m, kColumns));
    const auto first = results(series.extents, lines);
    for (int run = 1; first && run < kRepeats; ++run) {
      const auto again = results(series.extents, lines);
      if (again && !same_bits(*first, *again)) return false;
    }
    return first ? std::optional(true) : std::nullopt;
  }

  /// Whether a row keeps its bits as M grows. Records the first change in `found`. Nothing if the kernel takes only one
  /// M.
  std::optional<bool> keeps_row(const Series& series, Reproducibility& found) {
    row_ = draw(series, 1);
    reference_.reset();
    Extents extents = series.extents;
    std::int64_t same = 0;
    std::optional<bool> kept;
    for (const std::int64_t rows : kRowCounts) {
      extents.m = rows;
      extents = domain_.fitted(extents);
      if (extents.m == same || extents.m * extents.k > kMostBatchValues) continue;
      if (extents.m * extents.n * extents.k > kMostProducts) continue;
      const std::optional<bool> here = gives_reference(extents);
      if (here.value_or(false)) {
        if (same > 0) kept = true;
        same = extents.m;
      } else if (here) {
        find_first_change(extents, same, found);
        return false;
      }
    }
    return kept;
  }

 private:
  void find_first_change(Extents changed, std::int64_t same, Reproducibility& found) {
    const std::int64_t granule = domain_.granule.m;
    found.batch_invariant = false;
    for (;;) {
      found.differs_at = changed;
      found.rows_before = same > 0 ? same : changed.m;
      if (same == 0 || changed.m - same <= granule) return;
      Extents middle = changed;
      middle.m = (same + changed.m) / granule / 2 * granule;
      (gives_reference(middle).value_or(true) ? same : changed.m) = middle.m;
    }
  }

  /// Whether the row keeps its bits as first and last row, with a larger one between that would move a shared scale.
  std::optional<bool> gives_reference(const Extents& extents) {
    constexpr double kLarger = 2.7;
    const std::int64_t k = extents.k;
    const std::int64_t rows = std::min<std::int64_t>(extents.m, 3);
    ProbeLines lines = row_;
    lines[0] = Tensor(row_[0].dtype(), {rows, k});
    for (std::int64_t i = 0; i < rows * k; ++i) {
      lines[0].set(i, i / k == 1 ? kLarger * row_[0].at(k - 1 - i % k) : row_[0].at(i % k));
    }
    const std::size_t columns = lines[1].shape()[0];
    if (!reference_) {
      const auto alone = results(extents, row_);
      if (!alone) return std::nullopt;
      reference_ = alone;
      if (rows == 1) return true;
    }
    const auto all = results(extents, lines);
    if (!all) return std::nullopt;
    return same_bits(*reference_, std::span(*all).first(columns)) &&
           (rows < 3 || same_bits(*reference_, std::span(*all).last(columns)));
  }

  ProbeLines draw(const Series& series, std::int64_t rows) {
    const std::array<std::int64_t, 2> counts = {rows, std::min(series.extents.n, kColumns)};
    const std::int64_t k = series.extents.k;
    return series.cancelling && is_float(caller_.type()) ? sampler_.cancelling(counts, k, k)
                                                         : sampler_.ordinary(counts, k);
  }

  std::optional<std::vector<double>> results(const Extents& extents, const ProbeLines& lines) {
    try {
      return Probe(caller_, {extents, domain_.base.storage}).multiply(lines);
    } catch (const Unreadable&) {
      return std::nullopt;
    }
  }

  Caller& caller_;
  const Domain& domain_;
  Sampler sampler_;
  ProbeLines row_;
  std::optional<std::vector<double>> reference_;
};

}  // namespace

void read_reproducibility(Caller& caller, const Domain& domain, const Groundwork& groundwork, std::uint64_t seed,
                          Reproducibility& found) {
  if (!found.deterministic.value_or(true)) return;
  const Extents& base = domain.base.extents;
  const Series all_series[] = {{base, false},
                               {base, true},
                               {domain.fitted({8, kColumns, kSplittableK}), true},
                               {domain.fitted(kNarrow), true},
                               {domain.fitted(kLayer), true}};
  Checker checker(caller, domain, groundwork, seed);
  for (const Series& series : all_series) {
    const std::optional<bool> repeats = checker.repeats_bits(series);
    if (repeats) found.deterministic = repeats;
    if (repeats.value_or(true)) continue;
    found.differs_at = series.extents;
    return;
  }
  std::optional<bool> invariant;
  for (const Series& series : all_series) {
    // A sum has one result for each row, which may keep its bits by luck. So it gets more rows to try.
    for (std::int64_t row = 0; row < (series.extents.n == 1 ? 3 : 1); ++row) {
      const std::optional<bool> kept = checker.keeps_row(series, found);
      if (!kept.value_or(true)) return;
      if (kept) invariant = true;
    }
  }
  found.batch_invariant = invariant;
}

}  // namespace ulpbench::audit
