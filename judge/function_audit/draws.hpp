// Draws the views and the values of a trial.
#pragma once

#include "judge/audit/calls/random.hpp"
#include "judge/function_audit/trial.hpp"

namespace ulpbench::function_audit {

/// Empty if no argument can be a view.
std::map<std::string, audit::Storage> draw_views(const Sample& sample, double share_spent, audit::Random& random);

/// Changes values only within what the user's own samples suggest that each argument may hold.
class ChangeDrawer {
 public:
  void learn_from(const Sample& sample);
  /// Empty if no argument can be changed.
  std::map<std::string, Change> draw(const Sample& sample, audit::Random& random) const;
  bool allows(const Argument& argument, Change change) const;
  /// The arrays of floats that have held only whole numbers. They are taken for masks, labels or empty outputs.
  std::vector<std::string> left_alone() const;

 private:
  struct Seen {
    bool negative = false;
    bool positive = false;
    bool fraction = false;
  };
  std::map<std::string, Seen> seen_;
};

}  // namespace ulpbench::function_audit
