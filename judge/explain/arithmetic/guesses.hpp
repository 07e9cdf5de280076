// Chooses the casts and the epilogue, leaving the order of the additions open.
#pragma once

#include "judge/explain/arithmetic/fit.hpp"

namespace ulpbench::explain {

/// A sample with its targets under each possible epilogue.
struct Evidence {
  Evidence(ElementSample chosen, std::vector<Epilogue> possible);

  ElementSample sample;
  std::vector<Epilogue> epilogues;
  std::vector<std::vector<Target>> targets;
};

/// `candidates` begins with the casts that change nothing.
Fit fit_without_order(const Evidence& evidence, std::vector<Casts> candidates);

}  // namespace ulpbench::explain
