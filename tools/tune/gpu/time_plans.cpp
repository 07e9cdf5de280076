// Times the likely plans of bf16 products of random shapes, back to back and at the card's full clock, for fit_cost.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <thread>

#include "bench/timing/gpu/launch_graph.hpp"
#include "bench/timing/gpu/rotating_operands.hpp"
#include "kernels/gemm/wgmma/cost.hpp"
#include "kernels/gemm/wgmma/plan.hpp"
#include "kernels/runtime/integers.hpp"
#include "tools/tune/timing.hpp"

namespace ulpbench::tools {
namespace {

using kernels::Gemm;
using kernels::GemmPlan;
namespace hopper = kernels::hopper;

constexpr std::int64_t kLargestArray = 1 << 27;  // In elements.
/// Longer products teach nothing new.
constexpr double kMostMultiplications = 6e10;

/// Like a model's layers: any number of tokens, and a weight whose sides are multiples of 128.
Gemm draw_problem(std::mt19937_64& random) {
  const auto draw = [&](double least, double most, std::int64_t multiple) {
    const double exponent = std::uniform_real_distribution(std::log(least), std::log(most))(random);
    return kernels::round_up(static_cast<std::int64_t>(std::exp(exponent)), multiple);
  };
  for (Gemm problem = PlanTiming().problem;;) {
    problem.m = draw(8, 12000, random() % 2 == 0 ? 1 : 64);
    problem.n = draw(384, 30000, random() % 2 == 0 ? 128 : 512);
    problem.k = draw(384, 16000, 128);
    const bool fits = std::max({problem.m * problem.n, problem.m * problem.k, problem.n * problem.k}) <= kLargestArray;
    if (fits && static_cast<double>(problem.m * problem.n * problem.k) <= kMostMultiplications) return problem;
  }
}

/// Half are the cheapest by today's costs, and half are drawn from the next cheapest.
std::vector<GemmPlan> likely_plans(const Gemm& problem, std::size_t count, std::mt19937_64& random) {
  const auto parts_if_invariant = [](Gemm invariant) {
    invariant.split_k = kernels::kSplitInvariant;
    return hopper::plan_layer(invariant).splits;
  }(problem);
  std::vector<GemmPlan> plans = hopper::candidate_plans(problem, parts_if_invariant);
  for (const std::int64_t parts : hopper::candidate_parts(problem)) {
    std::ranges::copy_if(hopper::candidate_plans(problem, parts), std::back_inserter(plans), [&](const GemmPlan& plan) {
      return plan.splits != parts_if_invariant && plan.reduction != kernels::SplitKReduction::registers;
    });
  }
  std::ranges::sort(plans, {}, [&](const GemmPlan& plan) { return hopper::cost_of(problem, plan); });
  plans.resize(std::min(plans.size(), 2 * count));
  if (plans.size() > count) {
    std::shuffle(plans.begin() + static_cast<std::ptrdiff_t>(count / 2), plans.end(), random);
    plans.resize(count);
  }
  return plans;
}

/// The power that a product draws depends on its values.
bench::DeviceBuffer normal_values() {
  constexpr std::int64_t kDrawn = 1 << 22;
  const Tensor drawn = generate({.draw = {.type = DType::bf16}}, {kDrawn});
  bench::DeviceBuffer values(2 * kLargestArray * size_of(DType::bf16));
  for (std::size_t at = 0; at < values.size(); at += drawn.bytes().size())
    bench::upload(values.data() + at, drawn.bytes());
  return values;
}

void time_plans(int shapes, std::size_t plans_for_each, std::uint64_t seed) {
  constexpr double kGraphUs = 300;
  constexpr double kRestForWork = 3;  // This keeps the card below its power limit.
  std::mt19937_64 random(seed);
  bench::Stopwatch stopwatch;
  const bench::DeviceBuffer values = normal_values();
  const bench::DeviceBuffer result(values.size() / 2);
  const bench::DeviceBuffer workspace(values.size());
  const bench::Problem unused;
  std::cout << kTimingColumns << '\n';
  for (int shape = 0; shape < shapes; ++shape) {
    const Gemm problem = draw_problem(random);
    const bench::RotatingOperands operands(
        {.problem = unused,
         .operands = {{values.data(), DType::bf16, problem.m * problem.k},
                      {values.data() + result.size(), DType::bf16, problem.n * problem.k}}});
    for (const GemmPlan& plan : likely_plans(problem, plans_for_each, random)) {
      const bench::Launch launch = [&](const bench::DeviceProblem& arrays, kernels::Stream stream) {
        Gemm bound = problem;
        std::tie(bound.a, bound.b, bound.c) =
            std::tuple(arrays.operands[0].data, arrays.operands[1].data, result.data());
        gemm(bound, plan, {workspace.data(), workspace.size()}, stream);
      };
      launch(operands.copies().front(), bench::kBenchStream);
      const double time_us = bench::LaunchGraph(launch, operands.copies(), stopwatch, kGraphUs).time(0, 0).time_us;
      std::cout << PlanTiming{problem, plan, time_us} << '\n';
      if (problem.m > kernels::kFewRows) {
        std::this_thread::sleep_for(
            std::chrono::duration<double, std::micro>(kRestForWork * std::max(kGraphUs, time_us)));
      }
    }
    std::cout.flush();
  }
}

}  // namespace
}  // namespace ulpbench::tools

int main(int argc, char** argv) try {
  CLI::App app("Prints the times of likely plans for products of random shapes. It needs a Hopper GPU.");
  int shapes = 150;
  std::size_t plans = 70;
  std::uint64_t seed = 1;
  app.option_defaults()->always_capture_default();
  app.add_option("--shapes", shapes, "How many shapes");
  app.add_option("--plans", plans, "The most plans for each");
  app.add_option("--seed", seed, "Of the shapes");
  CLI11_PARSE(app, argc, argv);
  ulpbench::tools::time_plans(shapes, plans, seed);
} catch (const std::exception& error) {
  std::cerr << "time_plans: " << error.what() << '\n';
  return 2;
}
