#include "judge/explain/faults/foreign_values.hpp"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "judge/explain/report/advice.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/wording.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::int64_t kMaxExtraTerms = 256;
/// The most values that are fitted freely for one line, and how many more elements than values it gets.
constexpr std::int64_t kMaxFreeValues = 512;
constexpr std::int64_t kSpareElements = 64;
constexpr std::int64_t kMaxFittedLines = 8;
constexpr std::int64_t kMaxTerms = 1 << 22;

/// The least-squares residual of some columns, as directions are projected out of them one by one.
class Remainder {
 public:
  Remainder(MatrixXd columns, Index most_directions)
      : left_(std::move(columns)), basis_(left_.rows(), most_directions) {}

  /// By Gram and Schmidt's method, done twice since once loses digits.
  void remove(VectorXd direction) {
    const double before = direction.norm();
    for (int pass = 0; pass < 2; ++pass)
      direction -= basis_.leftCols(rank_) * VectorXd(basis_.leftCols(rank_).transpose() * direction);
    if (!(direction.norm() > before * unit_roundoff({Format::fp32}))) return;
    basis_.col(rank_) = direction.normalized();
    for (auto column : left_.colwise()) column -= basis_.col(rank_) * basis_.col(rank_).dot(column);
    ++rank_;
  }

  /// How many independent numbers are left, and their root mean square.
  double freedom() const { return static_cast<double>((left_.rows() - rank_) * left_.cols()); }
  double size() const { return std::sqrt(left_.squaredNorm() / freedom()); }

 private:
  MatrixXd left_;
  MatrixXd basis_;
  Index rank_ = 0;
};

/// A grid of result elements: the `known` lines of one operand times the `fitted` lines of the other, in one matrix of
/// the batch. `observed` and `errors` have a row for each known line.
struct Grid {
  ElementSample sample;
  MatrixXd observed;
  MatrixXd errors;
};

std::optional<Grid> grid_of(const Observed& observed, std::int64_t batch, Operand which,
                            std::span<const std::int64_t> known, std::span<const std::int64_t> fitted) {
  std::vector<std::int64_t> indices;
  for (const std::int64_t other : fitted) {
    for (const std::int64_t line : known) {
      indices.push_back(observed.index_at(observed.formula.position_of(
          which == Operand::a ? Position{batch, line, other} : Position{batch, other, line})));
    }
  }
  if (indices.empty() || std::ranges::count(indices, -1) > 0) return std::nullopt;
  Grid grid{draw(observed, indices), MatrixXd(known.size(), fitted.size()), MatrixXd(known.size(), fitted.size())};
  const Sums sums = rough_sums(grid.sample, grid.sample.lines);
  for (Index at = 0; at < grid.observed.size(); ++at) {
    grid.observed(at) = static_cast<double>(grid.sample.elements[at].implied_sum());
    grid.errors(at) = static_cast<double>(grid.sample.elements[at].implied_sum() - sums[at]);
  }
  return grid.errors.allFinite() ? std::optional(std::move(grid)) : std::nullopt;
}

/// The length of the blocks whose last one would reach this far past K, or zero.
std::int64_t unmasked_block(std::int64_t k, std::int64_t extra) {
  for (std::int64_t block = 2; block <= kMaxExtraTerms; block *= 2) {
    if (extra <= block && (k + extra) % block == 0) return block;
  }
  return 0;
}

Cause extra_terms(const Observed& observed, std::int64_t extra, std::string_view source) {
  const Formula& formula = observed.formula;
  const std::int64_t block = unmasked_block(formula.k, extra);
  return cause_for(
      observed, Tag::extra_terms,
      fmt::format("{} from past the end of {} {} {} added{}; {}", counted(extra, "term"),
                  formula.has_b() ? "K =" : "the", formula.k, extra == 1 ? "is" : "are",
                  block >= kSmallestTile ? fmt::format(", as by an unmasked block of {}", block) : "", source));
}

/// The value `extra` terms past the end of a line, if the file holds it. The kernel's layout may have differed from the
/// file's, so `next_line` chooses between the start of the next line and whatever follows in the file.
std::optional<double> value_past(const OperandView& view, std::int64_t k, std::int64_t batch, std::int64_t line,
                                 std::int64_t extra, bool next_line) {
  if (view.values == nullptr) return 1;
  const std::int64_t later = line + 1 + extra / k;
  const std::int64_t offset =
      next_line ? view.offset(batch, later % view.lines, extra % k) + later / view.lines * view.batch_step
                : view.offset(batch, line, k + extra);
  return offset < view.values->size() ? std::optional(view.values->at(offset)) : std::nullopt;
}

void suspect_known_extra_terms(const ElementSample& sample, const Fit& honest, bool next_line, Suspicions& suspicions) {
  const Formula& formula = sample.formula();
  // The sums of the first few terms past the end, for each element, as far as the files reach.
  std::vector<std::vector<double>> sums(sample.size());
  std::vector<double> before(kMaxExtraTerms);
  std::vector<double> after(kMaxExtraTerms);
  const auto fill = [&](std::int64_t at, std::int64_t count) {
    const Position place = sample.observed->place(sample.elements[at].index);
    for (std::int64_t extra = std::ssize(sums[at]); extra < count; ++extra) {
      const auto a = value_past(formula.a, formula.k, place.batch, place.row, extra, next_line);
      const auto b = value_past(formula.b, formula.k, place.batch, place.column, extra, next_line);
      if (!a || !b) break;
      sums[at].push_back((extra == 0 ? 0 : sums[at].back()) + *a * *b);
    }
  };
  for (const std::int64_t at : spread_over(std::ssize(sample.elements), kSpareElements)) {
    const auto error = static_cast<double>(sample.elements[at].implied_sum() - honest.residuals[at].predicted);
    fill(at, std::isfinite(error) ? kMaxExtraTerms : 0);
    for (std::size_t extra = 0; extra < sums[at].size(); ++extra) {
      before[extra] += error * error;
      after[extra] += std::pow(error - sums[at][extra], 2);
    }
  }
  std::int64_t count = 0;
  double least = 1 / (kCollapse * kCollapse);
  for (std::int64_t extra = 0; extra < kMaxExtraTerms; ++extra) {
    if (!(after[extra] < least * before[extra])) continue;
    least = after[extra] / before[extra];
    count = extra + 1;
  }
  if (count == 0) return;
  ElementSample changed = sample;
  std::vector<std::int64_t> known;
  for (std::int64_t at = 0; at < std::ssize(sample.elements); ++at) {
    fill(at, count);
    if (std::ssize(sums[at]) < count) continue;
    changed.elements[at].bias += sums[at][count - 1] * changed.elements[at].scale;
    known.push_back(at);
  }
  const double bits = kLostBlockBits +
                      (count == 1 || unmasked_block(formula.k, count) >= kSmallestTile ? 0 : std::log2(kMaxExtraTerms));
  suspicions.push_back({{extra_terms(*sample.observed, count, "they are the values that follow in memory")},
                        part_of(changed, known),
                        bits});
}

std::optional<Finding> extra_terms_of(const Observed& observed, Operand which) {
  const Formula& formula = observed.formula;
  const OperandView& view = which == Operand::a ? formula.a : formula.b;
  const std::int64_t usable = view.lines - (kMaxExtraTerms + formula.k - 1) / formula.k / 2 - 1;
  if (usable < kHandfulOfElements || view.block_scales) return std::nullopt;
  const auto known = spread_over(usable, std::min(kMaxExtraTerms / 2 + kSpareElements, kMaxTerms / formula.k));
  const auto grid =
      grid_of(observed, 0, which, known, spread_over(which == Operand::a ? formula.n : formula.m, kMaxFittedLines));
  if (!grid || std::ssize(known) < kHandfulOfElements) return std::nullopt;
  // Extra terms reach every element. A few wrong ones could be fitted by anything.
  const double mean_error = grid->errors.cwiseAbs().mean();
  if (2 * (grid->errors.array().abs() * kClearCollapse > mean_error).count() < grid->errors.size()) return std::nullopt;
  const std::int64_t most = std::ssize(known) * 3 / 4 - 2;
  // Many faults add a constant to each line, so that is removed first and is no evidence for this one.
  Remainder left(grid->errors, most + 1);
  left.remove(VectorXd::Ones(std::ssize(known)));
  const double before = left.size();
  std::optional<Finding> best;
  for (std::int64_t extra = 0; extra < most; ++extra) {
    VectorXd values(known.size());
    for (Index at = 0; at < values.size(); ++at)
      values[at] = value_past(view, formula.k, 0, known[at], extra, true).value_or(0);
    left.remove(values);
    const double collapse = before / std::max(left.size(), before * unit_roundoff({Format::fp32}));
    const double gain = left.freedom() * std::log2(collapse);
    if (collapse < kClearCollapse || gain < kBitsAgainstSound || (best && gain <= best->gain_bits)) continue;
    const std::string source = which == Operand::a ? "A's come from its next row, and B's from outside it"
                                                   : "B's come from its next column, and A's from outside it";
    best =
        Finding{{extra_terms(observed, extra + 1, source)},
                fmt::format("Fitting the {} unknown values shrinks the residual {:.3g}-fold on the {} elements tried.",
                            (extra + 1) * grid->errors.cols(), collapse, grid->errors.size()),
                gain};
  }
  return best;
}

/// The rows, or the columns, of the first wrong matrix that are mostly wrong.
std::vector<std::int64_t> wrong_lines(const Observed& observed, std::span<const std::int64_t> wrong, bool rows) {
  const Formula& formula = observed.formula;
  const std::int64_t batch = observed.place(wrong.front()).batch;
  std::vector<std::int64_t> counts(rows ? formula.m : formula.n);
  Position place;
  for (std::size_t at = 0; at < wrong.size(); ++at) {
    place = observed.place_after(place, wrong[at], at > 0 && wrong[at] == wrong[at - 1] + 1);
    if (place.batch == batch) ++counts[rows ? place.row : place.column];
  }
  std::vector<std::int64_t> lines;
  for (std::int64_t line = 0; line < std::ssize(counts); ++line) {
    if (2 * counts[line] > (rows ? formula.n : formula.m)) lines.push_back(line);
  }
  return lines;
}

/// A row of the result is a combination of B's rows, whatever A is. That is a constraint only if N exceeds K.
std::optional<Finding> other_values_of(const Observed& observed, std::span<const std::int64_t> wrong, bool rows) {
  const Formula& formula = observed.formula;
  const std::int64_t extent = rows ? formula.n : formula.m;
  if (extent <= formula.k) return std::nullopt;
  const std::vector<std::int64_t> lines = wrong_lines(observed, wrong, rows);
  const std::vector<std::int64_t> known = spread_over(extent, formula.k + kSpareElements);
  const auto grid = grid_of(observed, observed.place(wrong.front()).batch, rows ? Operand::b : Operand::a, known,
                            spread_among(lines, kMaxFittedLines));
  if (!grid) return std::nullopt;
  const LineSet& values = rows ? *grid->sample.lines.b : *grid->sample.lines.a;
  const Eigen::Map<const MatrixXd> operand(values.values.data(), formula.k, std::ssize(known));
  Remainder left(grid->observed, formula.k);
  for (const auto& direction : operand.rowwise()) left.remove(direction.transpose());
  const auto size_around_means = [](const MatrixXd& matrix) {
    return std::sqrt((matrix.rowwise() - matrix.colwise().mean()).squaredNorm() / static_cast<double>(matrix.size()));
  };
  const double before = std::min(size_around_means(grid->observed), size_around_means(grid->errors));
  const double collapse = before / std::max(left.size(), before * unit_roundoff({Format::fp32}));
  const double gain = left.freedom() * std::log2(collapse);
  if (std::isnan(gain) || collapse < kClearCollapse * kCollapse || gain < kBitsAgainstSound) return std::nullopt;
  const std::string detail =
      fmt::format("{} {} an honest product of {} with values that are not {}'s", listed(rows ? "row" : "column", lines),
                  lines.size() == 1 ? "is" : "are", rows ? "B" : "A", rows ? "A" : "B");
  return Finding{{cause_for(observed, Tag::other_operand_values, detail)},
                 fmt::format("Fitting {} values for each shrinks the residual {:.3g}-fold on the {} elements tried.",
                             formula.k, collapse, grid->errors.size()),
                 gain};
}

}  // namespace

void suspect_extra_terms(const ElementSample& sample, const Fit& honest, Suspicions& suspicions) {
  const Formula& formula = sample.formula();
  if (formula.operation == Operation::affine || formula.has_block_scales()) return;
  suspect_known_extra_terms(sample, honest, true, suspicions);
  if (formula.a.k_step != 1 || formula.b.k_step != 1) suspect_known_extra_terms(sample, honest, false, suspicions);
}

std::optional<Finding> find_extra_terms(const Observed& observed) {
  if (observed.formula.operation != Operation::gemm || observed.formula.k == 0) return std::nullopt;
  const std::optional<Finding> through_a = extra_terms_of(observed, Operand::a);
  return through_a ? through_a : extra_terms_of(observed, Operand::b);
}

std::optional<Finding> find_other_operand(const Observed& observed, std::span<const std::int64_t> wrong) {
  const Formula& formula = observed.formula;
  if (formula.operation != Operation::gemm || formula.k == 0 || formula.k > kMaxFreeValues) return std::nullopt;
  const std::optional<Finding> rows = other_values_of(observed, wrong, true);
  const std::optional<Finding> columns = other_values_of(observed, wrong, false);
  // If both fit, A and B are right and their terms are mixed up in some way that was not tried.
  return rows && columns ? std::nullopt : rows ? rows : columns;
}

}  // namespace ulpbench::explain
