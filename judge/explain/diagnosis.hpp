// The diagnosis of one result.
#pragma once

#include "judge/explain/arithmetic/predict.hpp"

namespace ulpbench::explain {

/// The products that all results of one formula share.
class Predictions {
 public:
  /// Empty if the sample has every element.
  const Prediction& under(const ElementSample& sample, const Casts& casts);
  /// Empty too if it would take long.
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
  /// Whether ordinary arithmetic or a replay accounts for the result, so that no other reading is worth trying.
  bool is_certain = false;
};

/// `contested` are indices at which other results differ from this one. A claim about its bits is tested there too.
Diagnosed diagnose(const Observed& observed, Predictions& predictions, std::vector<std::int64_t> contested = {});

}  // namespace ulpbench::explain
