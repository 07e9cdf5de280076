#include "judge/explain/faults/term_model.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <cmath>

#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::int64_t kMaxCells = 1 << 16;
constexpr std::int64_t kMaxModelElements = 1024;
constexpr std::int64_t kMaxBlocks = 128;
/// A regression wants this many elements for each weight that it fits.
constexpr std::int64_t kElementsOfWeight = 3;

std::int64_t power_from(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

ULPBENCH_VECTORISED void change_of_products(const double* a, const double* b, const double* moved_a,
                                            const double* moved_b, double weight, double* changes,
                                            std::int64_t length) {
#pragma omp simd
  for (std::int64_t at = 0; at < length; ++at) changes[at] = weight * (moved_a[at] * moved_b[at] - a[at] * b[at]);
}

}  // namespace

TermModel::TermModel(const ElementSample& sample, const Fit& honest)
    : lines_(honest.terms->lines), cell_(std::max<std::int64_t>(power_from(lines_.k) / kMaxCells, 1)) {
  std::vector<double> weights;
  std::vector<double> residuals;
  for (const std::int64_t at : spread_over(std::ssize(sample.elements), kMaxModelElements)) {
    const Profile& terms = honest.terms->profiles[at];
    const Residual& residual = honest.residuals[at];
    const double weight = 1 / std::sqrt(terms.squares);
    const auto error = static_cast<double>(sample.elements[at].implied_sum() - residual.predicted) * weight;
    if (!std::isfinite(error)) continue;
    elements_.push_back(sample.elements[at]);
    weights.push_back(weight);
    residuals.push_back(error);
    if (terms.grid >= 1 || terms.is_constant()) continue;  // Those can be summed with no rounding at all.
    const double rounding = residual.resolution;
    const double finest =
        unit_roundoff({honest.hypothesis.precision == SumPrecision::fp64 ? Format::fp64 : Format::fp32}) * terms.peak;
    floor_ += weight * weight * (rounding * rounding / 3 + finest * finest);
  }
  weights_ = Eigen::Map<VectorXd>(weights.data(), std::ssize(weights));
  residuals_ = Eigen::Map<VectorXd>(residuals.data(), std::ssize(residuals));
  distinct_ = static_cast<double>(std::min(distinct_elements(sample, honest), size()));
  cells_.resize((k() + cell_ - 1) / cell_, size());
  for (Index element = 0; element < size(); ++element) {
    if (cell_ == 1) unit_effects({}, element, 0, {cells_.col(element).data(), static_cast<std::size_t>(k())});
    for (Index at = 0; at < cells_.rows() && cell_ > 1; ++at) {
      cells_(at, element) =
          weights_[element] * sum_of_terms(lines_, elements_[element], at * cell_, std::min((at + 1) * cell_, k()));
    }
  }
}

void TermModel::unit_effects(const TermChange& kind, Index element, std::int64_t first,
                             std::span<double> effects) const {
  if (!kind.is_moved()) {
    terms_of(lines_, elements_[element], first, effects);
    Eigen::Map<VectorXd>(effects.data(), std::ssize(effects)) *= weights_[element];
    return;
  }
  const double* a = &lines_.a->values[elements_[element].a_line * k()];
  const double* b = &lines_.b->values[elements_[element].b_line * k()];
  for (std::int64_t done = 0, length = 0; done < std::ssize(effects); done += length) {
    const std::int64_t term = first + done;
    length = std::min({std::ssize(effects) - done, kind.a.run(term, k()), kind.b.run(term, k())});
    change_of_products(a + term, b + term, a + kind.a.of(term, k()), b + kind.b.of(term, k()), weights_[element],
                       &effects[done], length);
  }
}

VectorXd TermModel::unit_effect(const TermChange& change) const {
  VectorXd sums = VectorXd::Zero(size());
  std::array<double, kStretch> effects;
  for (Index element = 0; element < size(); ++element) {
    change.for_each_range(k(), [&](std::int64_t begin, std::int64_t end) {
      if (!change.is_moved()) {
        const std::int64_t first_cell = (begin + cell_ - 1) / cell_;
        const std::int64_t cell_count = std::max<std::int64_t>(end / cell_ - first_cell, 0);
        if (cell_count > 0) sums[element] += cells_.col(element).segment(first_cell, cell_count).sum();
        if (cell_ == 1) return;
        const std::int64_t covered = std::min(first_cell * cell_, end);
        sums[element] +=
            weights_[element] * (sum_of_terms(lines_, elements_[element], begin, covered) +
                                 sum_of_terms(lines_, elements_[element], covered + cell_count * cell_, end));
        return;
      }
      for (std::int64_t first = begin; first < end; first += kStretch) {
        const std::int64_t length = std::min(kStretch, end - first);
        unit_effects(change, element, first, std::span(effects).first(length));
        sums[element] += total(effects.data(), length);
      }
    });
  }
  return sums;
}

VectorXd TermModel::effect(const TermChange& change) const {
  return (change.is_moved() ? 1 : change.weight - 1) * unit_effect(change);
}

std::vector<TermChange> TermModel::regress_on_blocks() const {
  const std::int64_t affordable = std::min(static_cast<std::int64_t>(distinct_) / kElementsOfWeight, kMaxBlocks);
  if (affordable < 2) return {};
  const std::int64_t length = power_from((k() + affordable - 1) / affordable);
  const std::int64_t count = (k() + length - 1) / length;
  MatrixXd blocks(size(), count);
  for (Index block = 0; block < count; ++block)
    blocks.col(block) = unit_effect({block * length, std::min((block + 1) * length, k())});
  MatrixXd gram(count, count);
  for (Index block = 0; block < count; ++block) gram.col(block).noalias() = blocks.transpose() * blocks.col(block);
  const Eigen::LDLT<MatrixXd> solver(gram);
  const VectorXd fitted = solver.solve(VectorXd(blocks.transpose() * residuals_));
  const double left = (residuals_ - blocks * fitted).squaredNorm();
  if (!(left * kCollapse * kCollapse < residuals_.squaredNorm())) return {};

  // A weight stays as it was fitted only if it is surely not a round one, and the blocks explain nearly everything.
  const bool is_aligned = left * kOverwhelmingCollapse < residuals_.squaredNorm();
  std::vector<TermChange> changes;
  for (Index block = 0; block < count; ++block) {
    const VectorXd inverse = solver.solve(VectorXd(VectorXd::Unit(count, block)));
    const double reach =
        kSnapSigmas * std::sqrt((left + floor_) / static_cast<double>(size() - count) * std::abs(inverse[block]));
    double weight = 1 + fitted[block];
    if (!is_aligned || std::abs(weight - std::round(weight)) <= reach) {
      weight = std::round(weight);
    } else if (std::abs(weight - round_weight(weight)) <= reach) {
      weight = round_weight(weight);
    }
    const std::int64_t end = std::min((block + 1) * length, k());
    if (weight == 1 || inverse[block] == 0) continue;
    const bool continues = !changes.empty() && changes.back().end == block * length &&
                           std::abs(changes.back().weight - weight) <= (weight == std::round(weight) ? 0 : reach);
    if (continues) changes.back().end = end;
    if (!continues) changes.push_back({.begin = block * length, .end = end, .weight = weight});
  }
  return changes;
}

}  // namespace ulpbench::explain
