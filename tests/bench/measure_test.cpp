// How samples become rows, with a scripted device in place of a GPU.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "bench/runner/resume.hpp"
#include "bench/timing/speed.hpp"
#include "report/rows/table.hpp"
#include "tests/bench/rows.hpp"

namespace ulpbench::bench {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

/// Run number n of a variant, counted from 0, takes 10·n µs. `script` may change the sample, or throw.
class ScriptedDevice : public Backend {
 public:
  std::function<void(const std::string& variant, int run, KernelRun&)> script = [](auto&&...) {};
  std::vector<std::string> launches;
  bool alive = true;
  bool contended = false;
  std::int64_t nonfinite = 0;

  Platform platform() const override { return {Arch::hopper, true}; }
  void describe(Context&) override {}
  Figure measure_copy_gbytes_per_s() override { return 1; }
  std::optional<std::string> why_unsupported(const Problem&, const Contender&) const override { return {}; }
  void require_memory(const Job&) override {}
  bool is_alive() override { return alive; }
  std::unique_ptr<LoadedProblem> load(const Problem& problem, const Operands&) override {
    return std::make_unique<Opened>(*this, problem);
  }

 private:
  /// Its result is all zeros, except that the first element is the hash. A hash of 13 is a wrong result.
  struct Scripted : PreparedKernel {
    Scripted(ScriptedDevice& owner, std::string name, Tensor zeros)
        : device(owner), variant(std::move(name)), result(std::move(zeros)) {}
    void launch_once() override {}
    Tensor whole_result() override { return result; }
    std::int64_t count_nonfinite() override { return device.nonfinite; }
    KernelRun run(const Truth&) override {
      device.launches.push_back(variant);
      KernelRun sample{.timing = Timing{10.0 * runs, 1500}};
      device.script(variant, runs++, sample);
      result.set(0, static_cast<double>(sample.hash));
      return sample;
    }
    CheckResult check_every_element(const Truth&) override {
      return result.at(0) == 13 ? CheckResult{"wrong"} : CheckResult{};
    }
    Tensor selected_elements(const Truth& truth) override { return truth.select(result); }

    ScriptedDevice& device;
    std::string variant;
    Tensor result;
    int runs = 0;
  };

  struct Opened : LoadedProblem {
    Opened(ScriptedDevice& owner, const Problem& given) : device(owner), problem(given) {}
    std::unique_ptr<PreparedKernel> prepare(const Contender& contender) override {
      return std::make_unique<Scripted>(device, contender.name(), Tensor(problem.result, result_shape(problem)));
    }
    std::optional<bool> was_contended() override { return device.contended; }
    ScriptedDevice& device;
    const Problem& problem;
  };
};

class Measure : public ::testing::Test {
 protected:
  std::vector<Row> three_sums(int repetitions) {
    return measure_on(device, {.variants = {"shuffle", "tree", "kahan"}, .shapes = {"8"}, .distributions = {"ones"}},
                      repetitions);
  }
  ScriptedDevice device;
};

auto has_status(Status status) { return Field(&Row::status, status); }

TEST_F(Measure, SpeedComesFromTheTrimmedGeometricMeanOfTheSamplesAfterTheFirstRun) {
  const Row row = measure_on(device, {.variants = {"fp16"}, .shapes = {"2x10x20x30"}}, 6)[0];
  const double time_us = std::pow(20 * 30 * 40 * 50, 0.25);
  EXPECT_EQ(row.samples, 6);
  EXPECT_NEAR(*row.time_us, time_us, 1e-9);
  EXPECT_NEAR(*row.time_spread_us, 47.5 - 22.5, 1e-9);
  EXPECT_EQ(row.sm_clock_mhz, 1500);
  EXPECT_NEAR(*row.tflops, 2.0 * 2 * 10 * 20 * 30 / time_us / 1e6, 1e-12);
  EXPECT_NEAR(*row.gbytes_per_s, 4.0 * 2 * (300 + 600 + 200) / time_us / 1e3, 1e-9);
}

TEST_F(Measure, VariantsTakeTurns) {
  three_sums(30);
  ASSERT_EQ(device.launches.size(), 3U * 31);
  EXPECT_GT(std::unique(device.launches.begin(), device.launches.end()) - device.launches.begin(), 20);
}

TEST_F(Measure, ASlowVariantGetsFewSamples) {
  device.script = [](const std::string& variant, int, KernelRun& sample) {
    sample.timing->time_us = variant == "sequential" ? 2e6 : 5;
  };
  const Job job = plan_jobs({.variants = {"sequential", "shuffle"}, .shapes = {"8"}}, device.platform())[0];
  EXPECT_THAT(rows_of(job, device, std::nullopt), ElementsAre(Field(&Row::samples, 3), Field(&Row::samples, 31)));
}

TEST_F(Measure, DistinctResultsAndTheirSpreadCoverAllRuns) {
  device.script = [](const std::string&, int run, KernelRun& sample) { sample.hash = Hash(7 + run % 3); };
  const Row row = three_sums(9)[0];
  EXPECT_EQ(row.distinct_results, 3);
  EXPECT_EQ(row.repeated_runs, 10);
  EXPECT_EQ(row.result_spread, (9.0 - 7) / 8);
}

TEST_F(Measure, OneWrongRepetitionFailsItsRowAlone) {
  device.script = [](const std::string& variant, int run, KernelRun& sample) {
    if (variant == "tree" && run == 4) sample.hash = Hash{13};
    if (variant == "kahan" && run == 2) sample.stayed_in_bounds = false;
  };
  const std::vector<Row> rows = three_sums(6);
  EXPECT_THAT(rows, ElementsAre(has_status(Status::ok), has_status(Status::failed), has_status(Status::failed)));
  EXPECT_THAT(rows[1].message, HasSubstr("a repeated run"));
  EXPECT_THAT(rows[2].message, HasSubstr("guard band"));
}

TEST_F(Measure, AnErrorOrARefusalCostsOnlyItsRow) {
  device.script = [](const std::string& variant, int, KernelRun&) {
    if (variant == "shuffle") throw std::runtime_error("too many registers");
    if (variant == "tree") throw Unsupported("not this shape");
  };
  const std::vector<Row> rows = three_sums(4);
  EXPECT_THAT(rows, ElementsAre(has_status(Status::failed), has_status(Status::unsupported), Field(&Row::samples, 4)));
  EXPECT_EQ(rows[0].message, "too many registers");
}

TEST_F(Measure, AFaultKeepsTheRowsBeforeItWithTheTimeOfTheirFirstRun) {
  device.script = [&](const std::string& variant, int, KernelRun&) {
    device.alive = variant != "tree";
    if (!device.alive) throw std::runtime_error("illegal address");
  };
  const std::vector<Row> rows = three_sums(4);
  ASSERT_THAT(rows, ElementsAre(has_status(Status::ok), has_status(Status::failed)));
  EXPECT_EQ(rows[0].samples, 1);
  EXPECT_THAT(rows[0].message, HasSubstr("few samples"));
}

TEST_F(Measure, AnInterruptDropsRowsWhoseSamplesAreIncomplete) {
  const Job job = plan_jobs({.variants = {"shuffle", "tree"}, .shapes = {"8"}}, device.platform())[0];
  EXPECT_THAT(rows_of(job, device, 20, [&] { return device.launches.size() >= 6; }), ::testing::IsEmpty());
  EXPECT_EQ(device.launches.size(), 6U);
}

TEST_F(Measure, FurtherDrawsLeaveTheHashTheTimesAndTheCheckAlone) {
  device.script = [](const std::string&, int run, KernelRun& sample) { sample.hash = Hash(run <= 1 ? 7 : 13); };
  const Row row = measure_on(device, {.variants = {"tree"}, .shapes = {"8"}})[0];
  EXPECT_EQ(row.status, Status::ok);
  EXPECT_EQ(row.draws, 64);
  EXPECT_EQ(row.result_hash, Hash{7});
  EXPECT_EQ(row.distinct_results, 1);
  EXPECT_NEAR(*row.time_us, 10, 1e-9);
}

TEST_F(Measure, AnInterruptDropsRowsWhoseDrawsAreIncomplete) {
  const Job job = plan_jobs({.variants = {"tree"}, .shapes = {"8"}}, device.platform())[0];
  EXPECT_THAT(rows_of(job, device, 1, [&] { return device.launches.size() >= 6; }), ::testing::IsEmpty());
  EXPECT_EQ(device.launches.size(), 6U);
}

TEST_F(Measure, AnOverflowInALaterDrawCounts) {
  device.script = [&](const std::string&, int run, KernelRun&) { device.nonfinite = run == 9 ? 1 : 0; };
  const Row row = measure_on(device, {.variants = {"tree"}, .shapes = {"8"}})[0];
  EXPECT_EQ(row.message, "1 of 64 elements are infinite or NaN");
  EXPECT_EQ(row.rel_error, std::numeric_limits<double>::infinity());
}

TEST_F(Measure, EveryRowOfTheDefaultVariantsHasABoundAndAPeerThatIsRun) {
  for (const Request& request : {Request{.shapes = {"4x4x4"}}, Request{.operation = "sum", .shapes = {"4"}}}) {
    const std::vector<Row> rows = measure_on(device, request);
    for (const Row& row : rows) {
      EXPECT_TRUE(row.status == Status::ok && row.bound_used) << row;
      EXPECT_EQ(std::ranges::count(rows, row.peer, &Row::variant), row.origin == Origin::ours) << row;
    }
  }
}

TEST_F(Measure, RowsTimedOnASharedGpuAreMarkedAndGetNoRatioOrStar) {
  const Request request{.variants = {"shuffle", "cub"}, .shapes = {"8"}};
  for (const bool contended : {false, true}) {
    device.contended = contended;
    std::vector<Row> rows = measure_on(device, request, 3);
    set_peer_ratios(rows, {});
    EXPECT_THAT(rows, ::testing::Each(Field(&Row::contended, contended)));
    EXPECT_EQ(rows[0].speed_vs_peer.has_value(), !contended);
    EXPECT_EQ(report::format_tables(rows).find('*') == std::string::npos, contended);
    EXPECT_EQ(report::format_legend(rows).find("another process") != std::string::npos, contended);

    std::vector<Job> jobs = plan_jobs(request, device.platform());
    drop_finished_rows(jobs, rows, device.platform());
    EXPECT_EQ(jobs.size(), contended ? 1U : 0U) << "--resume measures such rows again";
    EXPECT_EQ(rows.size(), contended ? 0U : 2U);
  }
}

TEST_F(Measure, ANanOutsideTheMeasuredElementsTakesAwayTheErrors) {
  device.nonfinite = 1;
  const Row row = measure_on(device, {.variants = {"fp16"}, .shapes = {"512x512x1024"}})[0];
  EXPECT_LT(row.checked_elements, 512 * 512);
  EXPECT_EQ(row.nonfinite, 1);
  EXPECT_EQ(row.message, "1 of 262144 elements are infinite or NaN");
  EXPECT_EQ(row.rel_error, std::numeric_limits<double>::infinity());
  EXPECT_FALSE(row.bias || row.max_ulp_error || row.mean_ulp_error || row.max_abs_error || row.bound_used);
}

TEST_F(Measure, AVendorsWrongResultIsDiagnosedButNotAskedForItsIntent) {
  device.script = [](const std::string&, int, KernelRun& run) { run.hash = Hash{13}; };
  const Row row = measure_on(device, {.variants = {"cub"}, .shapes = {"16"}, .distributions = {"ones"}})[0];
  EXPECT_EQ(row.status, Status::failed);
  EXPECT_THAT(row.message, ::testing::AllOf(HasSubstr("Diagnosis: "), ::testing::Not(HasSubstr("--intended"))));
}

TEST_F(Measure, AHostWithoutMemoryIsNoRowsFault) {
  device.script = [](const std::string&, int run, KernelRun&) {
    if (run == 2) throw std::bad_alloc();
  };
  EXPECT_THROW(three_sums(4), std::bad_alloc);
}

std::string diagnosis_of(const Problem& problem, const Operands& operands, const Tensor& result) {
  return problem.module->solve(problem, operands, Arch::hopper, 1 << 20)->diagnose(result, Origin::user);
}

TEST(Diagnosis, NamesTheDroppedTermOfAProductInEveryLayout) {
  for (const Layout layout : {Layout::nt, Layout::nn, Layout::tn}) {
    const Problem problem{.module = &module_of(Operation::gemm), .shape = {48, 64, 64}, .layout = layout};
    const Operands operands = make_operands(problem);
    Tensor a = operands.stored[0];
    for (int row = 0; row < 48; ++row) a.set(layout == Layout::tn ? 63 * 48 + row : row * 64 + 63, 0);
    const Tensor result = replay_gemm({}, a, operands.stored[1], {.layout = layout});
    EXPECT_THAT(diagnosis_of(problem, operands, result), HasSubstr("missing-terms"));
  }
}

TEST(Diagnosis, PointsToIntendedWhenTheArithmeticIsHonest) {
  const Problem problem{.module = &module_of(Operation::sum), .shape = {64, 500}, .stored = DType::bf16, .axis = 1};
  const Operands operands = make_operands(problem);
  const Tensor result = replay_sum(operands.stored[0], 1, {Accumulator::narrow, Schedule::sequential}, {}, DType::fp32);
  EXPECT_THAT(diagnosis_of(problem, operands, result),
              ::testing::AllOf(HasSubstr("bf16-accumulator"), HasSubstr("--intended")));
}

}  // namespace
}  // namespace ulpbench::bench
