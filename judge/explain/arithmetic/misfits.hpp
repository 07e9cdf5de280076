// Tests a hypothesis that was fitted to the sample on every element of the result.
#pragma once

#include <cstdint>
#include <vector>

#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/arithmetic/predict.hpp"

namespace ulpbench::explain {

/// Elements of a result, by their indices.
struct Misfits {
  /// The misfits, in rising order: the elements that the hypothesis cannot account for.
  std::vector<std::int64_t> wrong;
  /// Some of those furthest from an exact sum, wrong or not. Orders of addition differ most there.
  std::vector<std::int64_t> furthest = {};
};

/// `prediction` is under the fit's casts, and may be empty if the sample has every element.
Misfits find_misfits(const ElementSample& sample, const Fit& fit, const Prediction& prediction);

struct ReplayCheck {
  std::vector<Replay> matches;
  /// How many elements they were compared on.
  std::int64_t elements = 0;
  /// Set only if no match is left: one of the replays that gave the whole sample and then failed on other elements.
  std::optional<Replay> refuted = {};
};

/// The fit's matching replays, less those that fail on the rest of the result. A large result is tested only at
/// `contested`: where it differs from other results, or from an exact sum.
ReplayCheck confirm_replays(const ElementSample& sample, const Fit& fit, std::vector<std::int64_t> contested);

}  // namespace ulpbench::explain
