// Errors that are pooled over draws, on the replay.
#include "bench/runner/draws.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/bench/rows.hpp"

namespace ulpbench::bench {
namespace {

std::vector<Row> replayed(const Request& request) { return measure_on(*make_model_backend(Arch::hopper), request); }

int draws_in(const Request& request, bool on_gpu) {
  const Platform platform{Arch::hopper, on_gpu};
  return draws_for(plan_jobs(request, platform)[0].problem, platform);
}

TEST(Draws, GiveSixtyFourElementsWithinALimitOfWork) {
  EXPECT_EQ(draws_in({.shapes = {"2^20"}}, false), 64);
  EXPECT_EQ(draws_in({.shapes = {"2^24"}}, false), 16);
  EXPECT_EQ(draws_in({.shapes = {"2^30"}}, false), 1);
  EXPECT_EQ(draws_in({.shapes = {"2^28"}}, true), 32);
  EXPECT_EQ(draws_in({.shapes = {"5x100"}, .axes = {1}}, true), 13);
  EXPECT_EQ(draws_in({.shapes = {"4x4x100"}}, true), 4);
  EXPECT_EQ(draws_in({.shapes = {"1x1x2^20"}}, false), 4);
  EXPECT_EQ(draws_in({.shapes = {"8x8x100"}}, true), 1);
}

TEST(Draws, AreOneWhereAnotherWouldShowNothingNew) {
  EXPECT_EQ(draws_in({.shapes = {"100"}, .distributions = {"ones"}}, true), 1);
  EXPECT_EQ(draws_in({.shapes = {"100"}, .stored_types = {"int32"}}, true), 1);
  EXPECT_EQ(draws_in({.shapes = {"0x5"}, .axes = {1}}, true), 1);
  EXPECT_EQ(draws_in({.shapes = {"100"}, .inputs = std::make_shared<UserOperands>()}, true), 1);
}

TEST(Draws, PoolTheNormsOfTheErrorAndOfTheTrueResult) {
  const Shape shape{500};
  double error_squares = 0;
  double true_squares = 0;
  double source_error_squares = 0;
  double source_squares = 0;
  for (std::uint64_t draw = 0; draw < 64; ++draw) {
    const Draw drawn{Distribution::normal, DType::fp16, 5 + (draw << 32)};
    const Tensor source = generate_source(sum_input(drawn, shape, std::nullopt), shape);
    const Tensor stored = source.cast(DType::fp16);
    float running = 0;
    double sum = 0;
    double source_sum = 0;
    for (std::int64_t i = 0; i < stored.size(); ++i) {
      running += static_cast<float>(stored.at(i));
      sum += stored.at(i);
      source_sum += source.at(i);
    }
    error_squares += std::pow(running - sum, 2);
    true_squares += sum * sum;
    source_error_squares += std::pow(running - source_sum, 2);
    source_squares += source_sum * source_sum;
  }
  const Row row = replayed({.variants = {"sequential"}, .shapes = {"500"}, .stored_types = {"fp16"}, .seed = 5})[0];
  EXPECT_EQ(row.draws, 64);
  EXPECT_EQ(row.seed, 5U);
  EXPECT_NEAR(*row.rel_error / std::sqrt(error_squares / true_squares), 1, 1e-6);
  EXPECT_NEAR(*row.source_rel_error / std::sqrt(source_error_squares / source_squares), 1, 1e-6);
}

TEST(Draws, MakeTheErrorOfAWholeSumRepeat) {
  std::vector<double> errors(40);
  for (std::uint64_t seed = 0; seed < errors.size(); ++seed) {
    errors[seed] = *replayed({.variants = {"tree"}, .shapes = {"4096"}, .seed = seed})[0].rel_error;
  }
  std::ranges::sort(errors);
  EXPECT_GT(errors[2], errors[20] / 1.35);
  EXPECT_LT(errors[37], errors[20] * 1.35);
}

TEST(Draws, QuantiseEachDrawAnew) {
  // Another draw's scales, on inputs of so wide a range, would leave no digit right.
  const Row row = replayed(
      {.variants = {"e4m3-block"}, .shapes = {"2x2x256"}, .stored_types = {"e4m3"}, .distributions = {"wide"}})[0];
  EXPECT_EQ(row.draws, 16);
  EXPECT_EQ(row.checked_elements, 64);
  EXPECT_LT(row.rel_error.value_or(1), 1e-3);
}

}  // namespace
}  // namespace ulpbench::bench
