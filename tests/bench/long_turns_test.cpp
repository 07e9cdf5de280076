#include "bench/timing/turns.hpp"

#include <gmock/gmock.h>

namespace ulpbench::bench {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

TEST(LongTurns, KeepFiveSamplesOfARowTogetherAndGiveEachRowATurnInEveryRound) {
  std::string order;
  const auto turn = [&](char name, int samples) {
    return RowSampler{{name}, samples, [&order, name] {
                        order += name;
                        return name == 'c' ? std::nullopt : std::optional(Timing{1, 1});
                      }};
  };
  EXPECT_THAT(take_long_turns(std::vector{turn('a', 12), turn('b', 7), turn('z', 0)}),
              ElementsAre(SizeIs(12), SizeIs(7), SizeIs(0)));
  EXPECT_THAT(order, ::testing::MatchesRegex("(aaaaabbbbb|bbbbbaaaaa)(aaaaabb|bbaaaaa)aa"));
  EXPECT_THAT(take_long_turns(std::vector{turn('c', 2)}), ElementsAre(SizeIs(0)));
}

std::vector<double> kept_of(const std::vector<double>& times_us) {
  std::size_t taken = 0;
  const RowSampler turn{"row", 5, [&] { return Timing{times_us[taken++ % times_us.size()], 1}; }};
  const auto timings = take_long_turns({&turn, 1});
  std::vector<double> kept;
  for (const Timing& timing : timings[0]) kept.push_back(timing.time_us);
  return kept;
}

TEST(LongTurns, OutlastADropOfTheClock) {
  EXPECT_THAT(kept_of({41.4, 41.4, 39.9, 37.3, 36.3, 33, 31.2, 31, 31, 30.9, 31.1, 1}),
              ElementsAre(31.2, 31, 31, 30.9, 31.1));
}

TEST(LongTurns, EndForARowThatNeverSettles) { EXPECT_THAT(kept_of({10, 20}), SizeIs(5)); }

/// Of a row that starts with ten samples at 1250 MHz, beside a rival at 1600.
double time_beside_a_rival(Timing afterwards) {
  int taken = 0;
  const std::vector<RowSampler> turns{{"row", 5, [&] { return ++taken <= 10 ? Timing{300, 1250} : afterwards; }},
                                      {"rival", 5, [] { return Timing{233, 1600}; }}};
  return take_long_turns(turns)[0].at(2).time_us;
}

TEST(LongTurns, RepeatATurnAtTheBottomOfADrop) { EXPECT_EQ(time_beside_a_rival({236, 1610}), 236); }
TEST(LongTurns, GiveNoSecondChanceToAKernelThatDrawsMorePower) { EXPECT_EQ(time_beside_a_rival({297, 1260}), 300); }

}  // namespace
}  // namespace ulpbench::bench
