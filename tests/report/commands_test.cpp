#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "io/results/result_file.hpp"
#include "report/embedded.hpp"
#include "tests/rows/sample_rows.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::report {
namespace {

using ::testing::HasSubstr;
using ulpbench::testing::product_rows;
using ulpbench::testing::run_of;

class DecideCommands : public ::testing::Test {
 protected:
  void SetUp() override {
    std::vector<io::Row> rows = product_rows();
    io::save_run(run_of(rows), scratch_ / "old.json");
    std::filesystem::create_directory(scratch_ / "shards");
    io::save_run(run_of({rows.begin(), rows.begin() + 3}), scratch_ / "shards/0.json");
    io::save_run(run_of({rows.begin() + 3, rows.end()}), scratch_ / "shards/1.csv");
    rows[0].time_us = 750;
    rows[1].result_hash = io::Hash{2};
    io::save_run(run_of(rows), scratch_ / "slower.csv");
    scratch_.write("newer.json", R"({"schema": 2, "results": []})");
  }

  void expect(const std::string& arguments, int status, const std::string& words) const {
    const auto outcome = ulpbench::testing::run_shell("ulpbench " + arguments, scratch_.folder());
    EXPECT_EQ(outcome.exit_status, status) << arguments << '\n' << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(words)) << arguments;
  }

  nlohmann::json json_of(const std::string& arguments, int status) const {
    const auto outcome = ulpbench::testing::run_shell("ulpbench " + arguments + " --json", scratch_.folder());
    EXPECT_EQ(outcome.exit_status, status) << arguments << '\n' << outcome.output;
    return nlohmann::json::parse(outcome.output);
  }

  ulpbench::testing::Scratch scratch_;
};

TEST_F(DecideCommands, PickTellsAnAnswerFromNoAnswerFromNoData) {
  expect("pick shards --max-error 1e-5", 0, "is fp16x3");
  expect("pick shards/0.json shards/1.csv --max-time 0.3ms", 0, "is fp16.");
  expect("pick old.json --max-error 1e-9", 1, "The closest is fp16x3");
  expect("pick old.json --max-error 1e-5 --shape 8x8x8", 2, "ulpbench run gemm --shape 8x8x8");
  expect("pick old.json --max-error 1e-5 --shape 2^12x2^12x4096", 0, "is fp16x3");
  expect("pick old.json --shape 8x8x8..64", 2, "one shape");
  expect("pick old.json --max-error nan", 2, "--max-error nan");
  expect("pick old.json --max-time 5min", 2, "500us");
  expect("pick absent.json --max-error 1", 2, "absent.json");
}

TEST_F(DecideCommands, PickWithNoFilesUsesTheShippedProductFromAnyFolder) {
  if (shipped_result_files().empty()) GTEST_SKIP() << "results/h100 was empty when this was built";
  expect("pick --max-error 1e-5", 0, "gemm 4096x4096x4096");
  expect("pick --max-error 1e-5", 0, "shipped");
  expect("pick --max-error 1e-5 --arch ampere", 2, "ulpbench run gemm --shape 4096x4096x4096");
}

TEST_F(DecideCommands, CompareGatesOnTheThresholdsItIsGiven) {
  expect("compare old.json shards", 0, "No regression");
  expect("compare --old shards/0.json shards/1.csv --new old.json --fail-on bits", 0, "Rows in common: 7");
  expect("compare old.json shards/0.json", 1, "Missing from NEW: 4");
  expect("compare old.json slower.csv", 1, "500 us -> 750 us");
  for (const std::string limit : {"60%", "1.6x", "0.6"})
    expect("compare old.json slower.csv --max-slowdown " + limit, 0, "Slower");
  expect("compare old.json slower.csv --max-slowdown 60% --fail-on bits", 1, "Changed bits: 1");
  expect("compare old.json slower.csv --max-slowdown 2", 2, "1.1x");
  expect("compare old.json shards/0.json shards/1.csv", 2, "--old FILE");
}

TEST_F(DecideCommands, PickAnswersInJson) {
  const auto found = json_of("pick old.json --max-error 1e-5", 0);
  EXPECT_EQ(found.at("pick").at("variant"), "fp16x3");
  EXPECT_EQ(found.at("pick").at("time_us"), 500);
  EXPECT_EQ(found.at("ranking").size(), 3);
  EXPECT_EQ(found.at("advice").at("python"), R"(ulpbench.matmul(a, b, variant="fp16x3"))");
  const auto missed = json_of("pick old.json --max-error 1e-9", 1);
  EXPECT_TRUE(missed.at("pick").is_null());
  EXPECT_EQ(missed.at("closest").at("error"), 2e-7);
  EXPECT_TRUE(json_of("pick old.json", 0).at("pick").is_null());
}

TEST_F(DecideCommands, CompareAnswersInJson) {
  EXPECT_EQ(json_of("compare old.json shards", 0).at("changes"), nlohmann::json::array());
  const auto slower = json_of("compare old.json slower.csv", 1);
  EXPECT_EQ(slower.at("regressed"), true);
  const auto& change = slower.at("changes").at(0);
  EXPECT_EQ(change.at("kind"), "slower");
  EXPECT_EQ(change.at("old").at("time_us"), 500);
  EXPECT_EQ(change.at("new").at("time_us"), 750);
}

TEST_F(DecideCommands, AllThreeSayThatTheGpuWasShared) {
  std::vector<io::Row> rows = product_rows();
  rows[0].contended = true;
  io::save_run(run_of(rows), scratch_ / "shared.csv");
  const std::string warning = "another process used the GPU during 1 of 7 rows";
  expect("pick shared.csv --max-error 1e-5", 0, warning);
  expect("compare old.json shared.csv", 0, warning);
  if (!chart_library_files().empty()) expect("report shared.csv", 0, warning);
}

TEST_F(DecideCommands, AllThreeRefuseANewerSchema) {
  for (const std::string command : {"pick", "report", "compare old.json"}) {
    expect(command + " newer.json", 2, "newer.json: schema 2 is newer");
  }
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "report.html"));
}

TEST_F(DecideCommands, ReportNeverReplacesAResultFile) {
  expect("report --out shards/0.json shards/1.csv", 2, "names a result file");
  expect("report old.json --out absent/report.html", 2, "folder does not exist");
  if (!chart_library_files().empty()) expect("report shards --out page.html", 0, "7 rows");
}

TEST_F(DecideCommands, AReportNeverReplacesResults) {
  std::filesystem::copy_file(scratch_ / "old.json", scratch_ / "rows.html");
  std::filesystem::create_symlink("shards/0.json", scratch_ / "link.html");
  expect("report rows.html --out rows.html", 2, "would replace the input rows.html");
  expect("report shards --out link.html", 2, "would replace the input shards/0.json");
  expect("report old.json --out link.html", 2, "that names a result file");
  EXPECT_EQ(io::load_runs(scratch_ / "link.html").at(0).rows.size(), 3U);
}

}  // namespace
}  // namespace ulpbench::report
