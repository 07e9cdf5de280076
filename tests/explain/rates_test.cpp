// A small run of explain_rates, held to rates near those in docs/explain.md.
#include <gtest/gtest.h>

#include "tests/explain/rates/trials.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::uint64_t kSeed = 0;
constexpr std::int64_t kLongest = 1024;
constexpr int kTrials = 300;

TEST(Rates, NoDefaultCallOfALibraryIsRefused) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Outcome outcome = default_call(kSeed, trial, kLongest);
    EXPECT_TRUE(passes(outcome.found)) << outcome.text << ": " << one_line(outcome.found);
  }
}

TEST(Rates, AtMostTwoPercentOfHonestResultsOfRandomValuesAreDoubted) {
  int random = 0;
  int doubted = 0;
  for (int trial = 0; random < kTrials; ++trial) {
    const Outcome outcome = honest_trial(kSeed, trial, kLongest);
    if (outcome.values == Values::ones) continue;
    EXPECT_NE(outcome.found.verdict, Verdict::fault) << outcome.text << ": " << one_line(outcome.found);
    ++random;
    doubted += outcome.is_plainly_honest() ? 0 : 1;
  }
  EXPECT_LE(doubted, 0.02 * kTrials);
}

TEST(Rates, NoHonestSingleElementLacksTheUsualAccuracy) {
  for (const auto& [trials, lengths] :
       {std::pair{5000, Lengths{1, 1 << 10}}, std::pair{60, Lengths{1 << 10, 1 << 16}}}) {
    for (int trial = 0; trial < trials; ++trial) {
      const Outcome outcome = single_element(kSeed, trial, lengths);
      EXPECT_TRUE(passes(outcome.found)) << outcome.text << ": " << one_line(outcome.found);
    }
  }
}

TEST(Rates, UnderOnePercentOfFaultsPassWithoutAWarning) {
  int missed = 0;
  for (int trial = 0; trial < kTrials; ++trial)
    missed += faulty_trial(kSeed, trial, kLongest).is_plainly_honest() ? 1 : 0;
  EXPECT_LT(missed, 0.01 * kTrials);
}

}  // namespace
}  // namespace ulpbench::explain
