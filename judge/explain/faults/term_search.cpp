// A sparse regression: it adds the change that saves most bits, fits the earlier ones again, and stops when no change
// pays for its parameters.
#include "judge/explain/faults/term_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/explain/faults/term_proposals.hpp"
#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Changes = std::vector<TermChange>;

constexpr std::size_t kMaxAddedChanges = 8;
constexpr int kMaxSearchesForMoves = 4;
constexpr int kMaxRoundsOfEnds = 4;
/// How many terms an end of a range moves at a time.
constexpr std::int64_t kMostEndShift = 128;
/// An energy that is found by subtraction is good only to this share of the energy before.
constexpr double kCancellation = 0x1p-44;

VectorXd prefix_sums(const VectorXd& values) {
  VectorXd sums = VectorXd::Zero(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  return sums;
}

/// The cells that a kernel most often gets wrong together: every tail and head of K, and every aligned block.
struct UsualRanges {
  explicit UsualRanges(const MatrixXd& cells) {
    const Index count = cells.rows();
    for (Index begin = 1; begin < count; ++begin) ranges.emplace_back(begin, count);
    for (Index end = 1; end < count; ++end) ranges.emplace_back(0, end);
    for (Index length = 1; length < count; length *= 2) {
      for (Index begin = 0; begin < count; begin += length) ranges.emplace_back(begin, std::min(begin + length, count));
    }
    energies.resize(ranges.size());
    for (const auto column : cells.colwise()) {
      const VectorXd sums = prefix_sums(column);
      for (std::size_t at = 0; at < ranges.size(); ++at) {
        const double sum = sums[ranges[at].second] - sums[ranges[at].first];
        energies[at] += sum * sum;
      }
    }
  }

  std::vector<std::pair<int, int>> ranges;
  /// For each range, the sum of squares of what it contributes to the elements.
  std::vector<double> energies;
};

/// Of the changes that it is offered, keeps the one of minimum description length: its residual plus its parameters.
class BestChange {
 public:
  BestChange(const TermModel& model, double elements, double energy, bool any_weight)
      : model_(model),
        any_weight_(any_weight),
        elements_(elements),
        energy_(energy),
        floor_(model.floor() + kCancellation * energy),
        energy_left_(energy) {
    set_bits(cost(energy) - kTieBits);
  }

  /// `along` is the dot product of the residual and the range's unit effect, and `own` is that effect's sum of squares.
  void offer(TermChange change, double along, double own) {
    if (!(own > 0) || energy_ - along * along / own >= energy_to_beat_) return;
    if (change.is_moved()) return enter(change, energy_ - 2 * along + own);
    if (change.end - change.begin == model_.k()) return;  // That is a factor, or an unwritten result.
    const double fitted = 1 + along / own;
    for (const double weight : {0.0, 2.0, round_weight(fitted), fitted}) {
      change.weight = weight;
      if (weight != 1) enter(change, energy_ + (weight - 1) * ((weight - 1) * own - 2 * along));
      if (weight == 2 && !any_weight_) break;
    }
  }

  const std::optional<TermChange>& winner() const { return winner_; }
  double energy_left() const { return energy_left_; }

 private:
  double cost(double energy) const { return std::log2(std::max(energy, 0.0) + floor_) * elements_ / 2; }

  void set_bits(double bits) {
    bits_ = bits;
    energy_to_beat_ = std::exp2(2 * bits / elements_) - floor_;
  }

  void enter(const TermChange& change, double energy) {
    if (energy >= energy_to_beat_) return;
    const double bits = cost(energy) + change.bits(model_.k());
    if (bits >= bits_) return;
    set_bits(bits);
    winner_ = change;
    energy_left_ = energy;
  }

  const TermModel& model_;
  bool any_weight_;
  double elements_;
  double energy_;
  double floor_;
  double energy_left_;
  double bits_ = 0;
  double energy_to_beat_ = 0;
  std::optional<TermChange> winner_;
};

/// A weight that misses a round one by less than a 16-bit rounding is that one, disturbed by noise.
Changes with_round_weights(Changes changes) {
  for (TermChange& change : changes) {
    const double whole = std::round(change.weight);
    for (const double rounded : {whole, round_weight(change.weight)}) {
      if (std::abs(change.weight - rounded) <= unit_roundoff({Format::fp16})) change.weight = rounded;
    }
  }
  std::erase_if(changes, [](const TermChange& change) { return change.weight == 1 && !change.is_moved(); });
  return changes;
}

class Search {
 public:
  /// When all terms have one sign, losing any of them shrinks every element alike. That common shift tells how many
  /// were lost, but hides which ones. A `centred` search projects it out.
  Search(const TermModel& model, const UsualRanges& usual, bool centred)
      : model_(model), usual_(usual), ignored_(VectorXd::Zero(model.size())) {
    if (centred) ignored_ = model.unit_effect({0, model.k()}).normalized();
    const VectorXd common = model.cells() * ignored_;
    common_sums_ = prefix_sums(common);
    cell_energies_ = model.cells().rowwise().squaredNorm() - common.cwiseAbs2();
    elements_ = model.distinct() - (centred ? 1 : 0);
  }

  VectorXd left_by(const Changes& changes) const {
    VectorXd left = model_.residuals();
    for (const TermChange& change : changes) left -= model_.effect(change);
    return visible(left);
  }

  /// Whether the changes leave no more than rounding, or next to nothing of what there was.
  bool is_done(const Changes& changes) const {
    const double energy = left_by(changes).squaredNorm();
    return energy <= kCollapse * model_.floor() ||
           energy * std::pow(kOverwhelmingCollapse, 4) <= model_.residuals().squaredNorm();
  }

  /// Before this is called, a term counts 0, 1 or 2 times. A free weight would absorb the error of a range whose ends
  /// are not yet right.
  void allow_any_weight() { any_weight_ = true; }

  Changes extend(Changes changes, std::size_t most, bool with_moves) {
    refit(changes);
    for (std::size_t added = 0; added < most; ++added) {
      const VectorXd left = left_by(changes);
      if (!changes.empty() && left.squaredNorm() <= kCollapse * model_.floor()) break;
      const std::optional<TermChange> next = best_change(left, with_moves && !is_done(changes));
      if (!next) break;
      changes.push_back(*next);
      if (changes.size() > 1) refit(changes);
    }
    return with_round_weights(std::move(changes));
  }

 private:
  VectorXd visible(const VectorXd& vector) const { return vector - ignored_ * ignored_.dot(vector); }

  void offer(const TermChange& change, const VectorXd& effect, const VectorXd& left, BestChange& best_change) const {
    best_change.offer(change, left.dot(effect), effect.squaredNorm() - std::pow(ignored_.dot(effect), 2));
  }

  /// Tries one end of the change at each index within kMostEndShift, or one cell, updating its effect one term at a
  /// time.
  void move_end(TermChange change, bool upper, const VectorXd& left, BestChange& best_change) const {
    const std::int64_t reach = std::max(kMostEndShift, model_.cell());
    const std::int64_t first =
        upper ? std::max(change.end - reach, change.begin) : std::max<std::int64_t>(change.begin - reach, 0);
    const std::int64_t last =
        upper ? std::min(change.end + reach, model_.k()) : std::min(change.begin + reach, change.end);
    MatrixXd terms(last - first, model_.size());
    for (Index element = 0; element < model_.size(); ++element) {
      model_.unit_effects(change, element, first, {terms.col(element).data(), static_cast<std::size_t>(last - first)});
    }
    terms.transposeInPlace();
    (upper ? change.end : change.begin) = upper ? first : last;
    VectorXd effect = model_.unit_effect(change);
    for (std::int64_t step = 0; step < last - first; ++step) {
      effect += terms.col(upper ? change.end++ - first : --change.begin - first);
      offer(change, effect, left, best_change);
    }
  }

  void move_ends(const VectorXd& left, BestChange& best_change) const {
    for (int round = 0; round < kMaxRoundsOfEnds && best_change.winner() && best_change.winner()->period == 0;
         ++round) {
      const TermChange before = *best_change.winner();
      for (const bool upper : {false, true}) move_end(*best_change.winner(), upper, left, best_change);
      if (best_change.winner()->begin == before.begin && best_change.winner()->end == before.end) return;
    }
  }

  /// Fits each change again with the others in place, and drops those that no longer pay.
  void refit(Changes& changes) const {
    VectorXd left = left_by(changes);
    for (int round = 0; round < 2; ++round) {
      for (std::size_t at = 0; at < changes.size();) {
        const VectorXd effect = model_.unit_effect(changes[at]);
        left += visible(model_.effect(changes[at]));
        BestChange best_change(model_, elements_, left.squaredNorm(), any_weight_);
        offer(changes[at], effect, left, best_change);
        if (best_change.energy_left() > kCollapse * model_.floor()) move_ends(left, best_change);
        if (!best_change.winner()) {
          changes.erase(changes.begin() + static_cast<std::ptrdiff_t>(at));
          continue;
        }
        changes[at++] = *best_change.winner();
        left -= visible(model_.effect(*best_change.winner()));
      }
    }
  }

  std::optional<TermChange> best_change(const VectorXd& left, bool with_moves) {
    BestChange best_change(model_, elements_, left.squaredNorm(), any_weight_);
    const auto offer_all = [&](const Changes& proposals) {
      for (const TermChange& change : proposals) offer(change, model_.unit_effect(change), left, best_change);
    };
    const VectorXd along = model_.cells() * left;
    const VectorXd along_sums = prefix_sums(along);
    for (std::size_t at = 0; at < usual_.ranges.size(); ++at) {
      const auto [begin, end] = usual_.ranges[at];
      const double common = common_sums_[end] - common_sums_[begin];
      best_change.offer({begin * model_.cell(), std::min(end * model_.cell(), model_.k())},
                        along_sums[end] - along_sums[begin], usual_.energies[at] - common * common);
    }
    if (model_.cell() > 1) move_end({model_.k(), model_.k()}, false, left, best_change);
    for (const double weight : {0.0, 2.0})
      offer_all(propose_runs(model_, 2 * (weight - 1) * along - cell_energies_, weight));
    offer_all(propose_lanes(model_));
    move_ends(left, best_change);
    if (with_moves && best_change.energy_left() * kOverwhelmingCollapse > left.squaredNorm() &&
        searches_for_moves_++ < kMaxSearchesForMoves) {
      const std::optional<TermChange> unmoved = best_change.winner();
      offer_all(propose_moves(model_, left));
      if (best_change.winner() != unmoved) move_ends(left, best_change);
    }
    return best_change.winner();
  }

  const TermModel& model_;
  const UsualRanges& usual_;
  /// The direction that a centred search projects out, as a unit vector over the elements. Otherwise zero.
  VectorXd ignored_;
  VectorXd common_sums_;
  VectorXd cell_energies_;
  double elements_ = 0;
  int searches_for_moves_ = 0;
  bool any_weight_ = false;
};

/// Whether honest arithmetic leaves far less than one typical term, so that no term can be hiding in it.
bool is_below_one_term(const ElementSample& sample, const Fit& honest) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const Profile& terms = honest.terms->profiles[at];
    const auto error =
        static_cast<double>(std::abs(sample.elements[at].implied_sum() - honest.residuals[at].predicted));
    if (error * terms.count * kOverwhelmingCollapse > terms.magnitudes) return false;
  }
  return true;
}

}  // namespace

std::vector<Changes> search_terms(const ElementSample& sample, const Fit& honest) {
  if (honest.holds_finely() && is_below_one_term(sample, honest)) return {};
  const TermModel model(sample, honest);
  if (model.size() == 0 || model.residuals().squaredNorm() == 0) return {};
  std::vector<Changes> found;
  const auto add = [&](const Changes& changes) {
    if (!changes.empty() && std::ranges::count(found, changes) == 0) found.push_back(changes);
    return changes;
  };
  const UsualRanges usual(model.cells());
  Search search(model, usual, false);
  const bool with_moves = !honest.holds_finely() && model.distinct() > 1;
  const Changes first = add(search.extend({}, 1, with_moves));
  if (!first.empty() && search.is_done(add(search.extend(first, kMaxAddedChanges, with_moves)))) return found;
  if (model.distinct() < kHandfulOfElements) return found;

  const auto is_one_sided = [](const Profile& terms) { return 2 * std::abs(terms.sum) > terms.magnitudes; };
  if (std::ranges::all_of(honest.terms->profiles, is_one_sided)) {
    const Changes centred = Search(model, usual, true).extend({}, kMaxAddedChanges, false);
    if (!centred.empty() && search.is_done(add(centred))) return found;
    if (!centred.empty() && search.is_done(add(search.extend(centred, 1, false)))) return found;
  }
  double least = model.residuals().squaredNorm();
  for (const Changes& changes : found) least = std::min(least, search.left_by(changes).squaredNorm());
  const auto add_if_clearly_better = [&](const Changes& changes) {
    if (search.left_by(changes).squaredNorm() * kCollapse * kCollapse < least) add(changes);
    return search.is_done(changes);
  };
  const Changes blocks = with_round_weights(model.regress_on_blocks());
  if (!blocks.empty() &&
      (add_if_clearly_better(blocks) || add_if_clearly_better(search.extend(blocks, kMaxAddedChanges, false))))
    return found;
  search.allow_any_weight();
  add_if_clearly_better(search.extend({}, kMaxAddedChanges / 2, false));
  return found;
}

}  // namespace ulpbench::explain
