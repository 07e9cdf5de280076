#include "bench/timing/turns.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <thread>

#include "bench/timing/interval.hpp"
#include "bench/timing/speed.hpp"

namespace ulpbench::bench {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

TEST(Turns, KeepFiveSustainedSamplesTogetherAndGiveEachRowOneInEveryRound) {
  std::string order;
  const auto sampler = [&](char name, int samples) {
    return RowSampler{samples, [&order, name] {
                        order += name;
                        return name == 'c' ? std::nullopt : std::optional(Timing{1, 1});
                      }};
  };
  EXPECT_THAT(take_turns(std::vector{sampler('a', 12), sampler('b', 7), sampler('z', 0)}, TimingMode::sustained),
              ElementsAre(SizeIs(12), SizeIs(7), SizeIs(0)));
  EXPECT_THAT(order, ::testing::MatchesRegex("(aaaaabbbbb|bbbbbaaaaa)(aaaaabb|bbaaaaa)aa"));
  EXPECT_THAT(take_turns(std::vector{sampler('c', 2)}, TimingMode::sustained), ElementsAre(SizeIs(0)));

  order.clear();
  take_turns(std::vector{sampler('a', 40), sampler('b', 40)}, TimingMode::cold);
  EXPECT_THAT(order, ::testing::AllOf(::testing::MatchesRegex("(ab|ba){40}"), ::testing::HasSubstr("aa")));
}

std::vector<double> kept_of(const std::vector<double>& times_us) {
  std::size_t taken = 0;
  const RowSampler sampler{5, [&] { return Timing{times_us[taken++ % times_us.size()], 1}; }};
  const auto timings = take_turns({&sampler, 1}, TimingMode::sustained);
  std::vector<double> kept;
  for (const Timing& timing : timings[0]) kept.push_back(timing.time_us);
  return kept;
}

TEST(Turns, OutlastADropOfTheClock) {
  EXPECT_THAT(kept_of({41.4, 41.4, 39.9, 37.3, 36.3, 33, 31.2, 31, 31, 30.9, 31.1, 1}),
              ElementsAre(31.2, 31, 31, 30.9, 31.1));
}

TEST(Turns, EndForARowThatNeverSettles) { EXPECT_THAT(kept_of({10, 20}), SizeIs(5)); }

TEST(Turns, GoOnUntilEachRatioIsKnown) {
  std::mt19937 random(1);
  const auto noisy = [&](double noise) {
    return [&random, noise] { return Timing{10 * std::exp(std::normal_distribution(0.0, noise)(random))}; };
  };
  const auto timings =
      take_turns(std::vector<RowSampler>{{8, noisy(1e-4)}, {8, noisy(1e-4), 0}, {8, noisy(0.05), 0}, {8, noisy(0.05)}},
                 TimingMode::cold);
  EXPECT_THAT(timings, ElementsAre(SizeIs(timings[2].size()), SizeIs(8), SizeIs(::testing::Gt(20)), SizeIs(8)));
  EXPECT_LE(interval_factor(timings[2], timings[0]), 1.015);
}

TEST(Turns, StopAtTheTimeLimit) {
  int taken = 0;
  const auto hopeless = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return Timing{++taken % 2 == 0 ? 1.0 : 2.0};
  };
  const auto timings =
      take_turns(std::vector<RowSampler>{{3, [] { return Timing{1}; }}, {3, hopeless, 0}}, TimingMode::cold);
  EXPECT_LE(taken, 8);
  EXPECT_GT(interval_factor(timings[1], timings[0]), 1.015);
}

/// Both rows feel each round's drift. A turn has noise of its own, and now and then meets a drop of the clock.
TEST(Interval, CoversTheTrueRatioNineteenTimesInTwenty) {
  std::mt19937 random(2);
  std::normal_distribution<double> normal;
  for (const int rounds : {4, 8, 31}) {
    int covered = 0;
    double widths = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::vector<Timing> rows[2];
      for (int round = 0; round < rounds; ++round) {
        const double drift = 0.002 * round;
        for (const int row : {0, 1}) {
          const double drop = random() % 20 == 0 ? 0.15 : 0;
          rows[row].push_back({.time_us = (row + 1) * std::exp(drift + drop + 0.02 * normal(random)), .round = round});
        }
      }
      const double factor = interval_factor(rows[0], rows[1]).value_or(1);
      covered += std::abs(std::log(typical_time_us(rows[1]) / typical_time_us(rows[0]) / 2)) <= std::log(factor);
      widths += factor - 1;
    }
    EXPECT_GE(covered, 1880) << rounds;
    EXPECT_LT(widths / 2000, 0.2 / std::sqrt(rounds)) << rounds;
  }
}

/// Ours, and its peer.
std::vector<Row> rows_timed_by(const std::vector<std::vector<Timing>>& timings) {
  std::vector<Row> rows(2);
  rows[0].variant = "ours";
  rows[0].peer = rows[1].variant = "vendor";
  for (const int i : {0, 1}) set_speed(rows[i], timings[i], 1, std::nullopt);
  set_ratios_and_intervals(rows, timings, {});
  return rows;
}

TEST(Interval, CoversTheTrueRatioWhenThePeerGoesOnAloneAtALowerClock) {
  std::vector<std::vector<Timing>> timings(2);
  for (int round = 0; round < 9; ++round) {
    if (round < 3) timings[0].push_back({.time_us = 1, .round = round});
    timings[1].push_back({.time_us = round < 3 ? 2 : 2.1, .round = round});
  }
  const Row row = rows_timed_by(timings).front();
  EXPECT_NEAR(row.speed_vs_peer.value_or(0), 2.07, 0.01);
  EXPECT_NEAR(row.speed_vs_peer_low.value_or(0), 1.995, 0.005);
}

TEST(Interval, LeavesOutTheSamplesThatCuptiMissed) {
  std::vector<std::vector<Timing>> timings(2);
  for (int round = 0; round < 5; ++round) {
    const double time_us = 3 + round;
    const bool is_missed = round == 1 || round == 4;
    timings[0].push_back({time_us + (is_missed ? 2 : 0), 0, is_missed ? io::kEventTimer : io::kCuptiTimer, round});
    timings[1].push_back({2 * time_us, 0, io::kCuptiTimer, round});
  }
  const Row row = rows_timed_by(timings).front();
  EXPECT_EQ(row.timer, io::kCuptiTimer);
  EXPECT_EQ(row.samples, 3);
  EXPECT_NEAR(row.time_us.value_or(0), std::cbrt(3 * 5 * 6), 1e-9);
  EXPECT_NEAR(interval_factor(timings[0], timings[1]).value_or(0), 1.01, 1e-3);
}

TEST(Interval, IsOnlyForRowsTimedTogetherAndAlike) {
  const std::vector<std::vector<Timing>> timings{{{.time_us = 1}, {.time_us = 1, .round = 1}},
                                                 {{.time_us = 2}, {.time_us = 2, .round = 1}}};
  std::vector<Row> rows = rows_timed_by(timings);
  set_peer_ratios(rows, {});
  EXPECT_NEAR(rows[0].speed_vs_peer_low.value_or(0), 1.98, 0.02);
  EXPECT_NEAR(rows[0].speed_vs_peer_high.value_or(0), 2.02, 0.02);

  rows[1].time_us = 3;  // As if --resume had measured it again.
  set_peer_ratios(rows, {});
  EXPECT_EQ(rows[0].speed_vs_peer, 3.0);
  EXPECT_EQ(rows[0].speed_vs_peer_low, std::nullopt);
  rows[1].timer = io::kCuptiTimer;
  set_peer_ratios(rows, {});
  EXPECT_EQ(rows[0].speed_vs_peer, std::nullopt);
}

}  // namespace
}  // namespace ulpbench::bench
