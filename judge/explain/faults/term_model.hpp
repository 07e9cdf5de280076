// The regression behind every fault of the terms. The residuals of a sample's elements are one vector, and each change
// to the terms would move that vector by what those terms contribute.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/faults/term_change.hpp"

namespace ulpbench::explain {

/// Each element is divided by the norm of its terms, so that all count alike.
class TermModel {
 public:
  TermModel(const ElementSample& sample, const Fit& honest);

  std::int64_t k() const { return lines_.k; }
  Eigen::Index size() const { return residuals_.size(); }
  /// How many of the elements differ from each other.
  double distinct() const { return distinct_; }
  bool has_b() const { return lines_.has_b(); }
  const Eigen::VectorXd& residuals() const { return residuals_; }
  /// The energy, or sum of squares, that rounding alone leaves in the residuals.
  double floor() const { return floor_; }

  /// Long lines are cut into cells of this many terms, and short ones into single terms.
  std::int64_t cell() const { return cell_; }
  /// What each cell contributes, with a column for each element.
  const Eigen::MatrixXd& cells() const { return cells_; }

  /// What one element's terms from `first` on contribute, or for a moved change, how much they would change.
  void unit_effects(const TermChange& kind, Eigen::Index element, std::int64_t first, std::span<double> effects) const;
  /// The sum of those over the change's ranges, for each element.
  Eigen::VectorXd unit_effect(const TermChange& change) const;
  /// What the change does to the elements.
  Eigen::VectorXd effect(const TermChange& change) const;

  /// The least-squares weights of all blocks of K at once, with as many blocks as the number of elements allows.
  std::vector<TermChange> regress_on_blocks() const;

 private:
  const LinePair& lines_;
  std::vector<SampledElement> elements_;
  Eigen::VectorXd weights_;
  Eigen::VectorXd residuals_;
  double floor_ = 0;
  double distinct_ = 0;
  std::int64_t cell_ = 1;
  Eigen::MatrixXd cells_;
};

}  // namespace ulpbench::explain
