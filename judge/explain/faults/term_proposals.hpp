// Changes to the terms that are too many to try one by one. A quick pass ranks them, and proposes the best few.
#pragma once

#include "judge/explain/faults/term_model.hpp"

namespace ulpbench::explain {

/// Ranges that begin and end anywhere, or that come again with a period. `gains` has, for each cell, the energy that
/// giving it this weight would remove if the cells were independent.
std::vector<TermChange> propose_runs(const TermModel& model, const Eigen::VectorXd& gains, double weight);

/// The sets of lanes that a reduction across threads may lose. Only for samples with too few elements to rank changes.
std::vector<TermChange> propose_lanes(const TermModel& model);

/// Blocks in which A, B or both come from another place along K. `left` is the residual that remains.
std::vector<TermChange> propose_moves(const TermModel& model, const Eigen::VectorXd& left);

}  // namespace ulpbench::explain
