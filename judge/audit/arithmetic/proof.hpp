// Compares guesses with the kernel's own results at one shape, the cheapest test first.
#pragma once

#include <map>

#include "judge/audit/arithmetic/element.hpp"
#include "judge/audit/arithmetic/samples.hpp"

namespace ulpbench::audit {

class Proof {
 public:
  Proof(Probe& probe, const Groundwork& groundwork, std::uint64_t seed);

  bool holds_for(const Arithmetic& arithmetic);
  /// Whether the kernel gives the same bits for the same sample again.
  bool kernel_repeats_bits();

  /// How many elements were compared for the latest arithmetic that held.
  std::int64_t compared() const { return compared_; }
  /// The guess that passed the most tests without passing all.
  const std::string& nearest_miss() const { return nearest_miss_; }

 private:
  /// One call, and what it gave.
  struct Sample {
    ProbeLines lines;
    std::vector<double> results;
  };
  /// As many calls as a thin shape needs for a fair number of elements.
  struct Samples {
    std::vector<Sample> calls;
    std::vector<ProbedElement> elements;
  };

  /// Samples whose terms cancel within stretches of `span`, or of ordinary values if that is zero. Drawn on first use.
  const Samples& samples(std::int64_t span);
  bool miss(const Arithmetic& arithmetic, int passed, std::int64_t span);

  Probe& probe_;
  Sampler sampler_;
  std::map<std::int64_t, Samples> samples_;
  int replays_ = 0;
  std::int64_t compared_ = 0;
  int most_passed_ = 0;
  std::string nearest_miss_;
};

}  // namespace ulpbench::audit
