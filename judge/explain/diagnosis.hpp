// The diagnosis of one result.
#pragma once

#include "judge/explain/arithmetic/predict.hpp"

namespace ulpbench::explain {

/// Caches the fp64 product of the whole operands, which all results of one formula share.
class Predictions {
 public:
  /// The product under these casts. Empty if the sample has every element, so that none is needed.
  const Prediction& under(const ElementSample& sample, const Casts& casts);
  /// The product of the stored operands. It is also empty if it is not yet known and would take long.
  const Prediction& truth(const ElementSample& sample);

 private:
  struct Known {
    Casts casts;
    std::vector<std::int64_t> positions;
    Prediction prediction;
  };
  Known stored_;
  Known cast_;
  Prediction none_;
};

struct Diagnosed {
  Explanation explanation;
  /// Whether ordinary arithmetic or a replay accounts for the result, so that no other activation is worth trying.
  bool is_certain = false;
};

/// `contested` are indices at which other results differ from this one. A claim about its bits is tested there too.
Diagnosed diagnose(const Observed& observed, Predictions& predictions, std::vector<std::int64_t> contested = {});

}  // namespace ulpbench::explain
