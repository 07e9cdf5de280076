// The files of `run --out`: shards, resuming, and runs that end badly.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/cli/run_command.hpp"

namespace ulpbench::bench {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Two problems that no kernel takes end at once, one right after the other. The third would take hours.
const std::string kEndlessRun =
    "ulpbench run sum --backend model --variant kahan --dtype e5m2,e4m3,fp32 --benchmark_repetitions=100000 "
    "--out rows.json";
const std::string kUntilTheThird = "until grep -qs 3/3 log || ! kill -0 $!; do sleep 0.02; done; ";

TEST_F(RunCommand, ShardsCoverASweepOnceAndKeepEachProblemWhole) {
  const std::string sweep = "gemm --variant fp16,bf16 --shape 4x4x1..64";
  const std::vector<Row> whole = rows(sweep);
  std::vector<Row> joined;
  for (const char* shard : {"1/3", "2/3", "3/3"}) {
    const std::vector<Row> part = rows(sweep + " --shard " + shard);
    for (const Row& row : part) EXPECT_EQ(std::ranges::count(part, row.shape, &Row::shape), 2);
    joined.insert(joined.end(), part.begin(), part.end());
  }
  EXPECT_THAT(joined, ::testing::UnorderedElementsAreArray(whole));
  EXPECT_EQ(rows(sweep + " --shard 0/3"), rows(sweep + " --shard 3/3"));
  EXPECT_THAT(rows(sweep + " --shard 9/9"), ::testing::IsEmpty());
}

TEST_F(RunCommand, ResumesWithOnlyTheMissingRows) {
  const std::vector<Row> whole = rows("--variant fp16 --shape 4x4x1..8");
  output("--variant fp16 --shape 4x4x1..2 --out part.csv --resume");
  EXPECT_THAT(output("--variant fp16 --shape 4x4x1..8 --out part.csv --resume"), HasSubstr("[1/2] gemm 4x4x4"));
  EXPECT_EQ(saved("part.csv"), whole);
}

TEST_F(RunCommand, ResumingMeasuresAgainOnlyTheRowsOfAnotherGenerator) {
  const std::string sweep = "sum --variant exact --shape 100 --dtype fp64 --dist ones,normal";
  const std::vector<Row> whole = rows(sweep);
  EXPECT_EQ(whole.at(0).generator, std::nullopt);
  EXPECT_EQ(whole.at(1).generator, 2);
  io::Run old = io::load_runs(scratch / "rows.json").at(0);
  old.rows[1].generator.reset();
  io::save_run(old, scratch / "old.csv");
  EXPECT_THAT(output(sweep + " --resume --out old.csv"), HasSubstr("[1/1]"));
  EXPECT_EQ(saved("old.csv"), whole);
}

TEST_F(RunCommand, WillNotResumeABrokenFileOrOneFromAnotherDevice) {
  scratch.write("broken.json", "{\"schema\": 1, ");
  io::save_run({.context = {.device = "Another GPU"}}, scratch / "other.json");
  EXPECT_THAT(output("affine --resume --out broken.json", 2), HasSubstr("broken.json"));
  EXPECT_THAT(output("affine --resume --out other.json", 2), HasSubstr("Another GPU"));
  EXPECT_EQ(io::load_runs(scratch / "other.json").at(0).context.device, "Another GPU");
}

TEST_F(RunCommand, ResumesACsvFileThatHasOnlyItsHeader) {
  io::save_run({}, scratch / "empty.csv");
  output("affine --resume --out empty.csv");
  EXPECT_EQ(saved("empty.csv"), rows("affine"));
}

TEST_F(RunCommand, WillNotResumeRowsOfAnotherCublasVersionOrMode) {
  rows("affine");
  io::Run run = io::load_runs(scratch / "rows.json").at(0);
  run.rows[0].cublas_mode = "heuristic";
  io::save_run(run, scratch / "mode.json");
  EXPECT_THAT(output("affine --resume --out mode.json", 2), HasSubstr("--cublas heuristic"));
  run.context.cublas_emulation = "CUBLAS_EMULATE_SINGLE_PRECISION=1";
  io::save_run(run, scratch / "emulated.csv");
  EXPECT_THAT(output("affine --resume --out emulated.csv", 2), HasSubstr("CUBLAS_EMULATE_SINGLE_PRECISION=1"));
  run.context.cublas_version = "11.0.0";
  io::save_run(run, scratch / "version.json");
  EXPECT_THAT(output("affine --resume --out version.json", 2), HasSubstr("cuBLAS 11.0.0"));
}

TEST_F(RunCommand, KeepsEveryFinishedRowWhateverSignalEndsIt) {
  for (const auto& [signal, exit_status] : {std::pair{"INT", 130}, {"TERM", 143}, {"HUP", 129}, {"KILL", 137}}) {
    // Some shells deliver a signal twice.
    const testing::Outcome outcome =
        // NOLINTNEXTLINE(performance-inefficient-string-concatenation): once for each signal
        shell("rm -f log rows.json; env --default-signal " + kEndlessRun + " 2>log &\n" + kUntilTheThird + "kill -" +
              signal + " $! $!; wait $!; s=$?; cat log; exit $s");
    EXPECT_EQ(outcome.exit_status, exit_status) << outcome.output;
    EXPECT_EQ(outcome.output.find("--resume") == std::string::npos, exit_status == 137) << outcome.output;
    ASSERT_GE(saved("rows.json").size(), 2U) << signal;
    EXPECT_EQ(saved("rows.json")[1].dtype, "e4m3");
  }
}

TEST_F(RunCommand, FinishesItsFilesAfterItsReaderHasGone) {
  shell("ulpbench run gemm --backend model --shape 64x64x1..2048 --variant fp16 --out rows.csv 2>&1 | head -c 1");
  EXPECT_EQ(saved("rows.csv").size(), 12U);
}

TEST_F(RunCommand, RefusesAFileThatAnotherRunIsWritingUnderAnyName) {
  const testing::Outcome outcome = shell(kEndlessRun + " 2>log &\n" + kUntilTheThird +
                                         "ln -s rows.json link.json; ulpbench run affine --backend model --out "
                                         "link.json; s=$?; kill -KILL $!; wait; exit $s");
  EXPECT_EQ(outcome.exit_status, 2);
  EXPECT_THAT(outcome.output, HasSubstr("link.json: another run is writing it"));
  EXPECT_EQ(saved("rows.json").size(), 2U);

  output("affine --out rows.json --out ./rows.json");  // A run that was killed holds nothing.
  EXPECT_EQ(shell("ls -A").output, "link.json\nlog\nrows.json\nrows.json~\n");
}

TEST_F(RunCommand, SavesEveryRowOfManyQuickProblems) {
  EXPECT_EQ(rows("sum --variant shuffle,tree --shape 1..512,1..512x2,1..512x3 --dtype fp32,fp16,bf16,int8 "
                 "--dist normal,uniform,ones,wide")
                .size(),
            2U * 30 * 4 * 4);
}

TEST_F(RunCommand, KeepsAFileWhoseRowsItDoesNotReplaceAndNeverOverAnEarlierOne) {
  const std::vector<Row> first = rows("--variant fp16 --shape 4x4x1..4");
  EXPECT_THAT(output("--variant fp16 --shape 4x4x2 --out rows.json"), HasSubstr("kept as rows.json~."));
  EXPECT_THAT(output("affine --out rows.json"), HasSubstr("kept as rows.json~2."));
  EXPECT_EQ(saved("rows.json~"), first);
  EXPECT_EQ(saved("rows.json~2"), std::vector{first.at(1)});

  scratch.write("notes.csv", "mine");
  output("affine --out notes.csv");
  EXPECT_EQ(shell("cat notes.csv~").output, "mine");
}

TEST_F(RunCommand, LeavesNoBackupOfRowsThatItHasReplaced) {
  scratch.write("rows.json", "");
  for (const char* arguments : {"4x4x1..4", "4x4x1..4", "4x4x1..8", "4x4x16 --resume"}) {
    EXPECT_THAT(output(std::string("--variant fp16 --out rows.json --shape ") + arguments), Not(HasSubstr("~")));
    EXPECT_EQ(shell("ls -A").output, "rows.json\n");
  }
}

TEST_F(RunCommand, KeepsRowsFromAGpuThatTheReplayStandsInFor) {
  rows("affine");
  io::Run measured = io::load_runs(scratch / "rows.json").at(0);
  measured.context.device = "A GPU";
  io::save_run(measured, scratch / "rows.json");
  rows("affine");
  EXPECT_EQ(io::load_runs(scratch / "rows.json~").at(0), measured);
}

TEST_F(RunCommand, KeepsTheRowsThatAKilledRunHadNotReplacedYet) {
  const std::vector<Row> whole = rows("sum --variant kahan --dtype e5m2,e4m3,fp32");
  shell(kEndlessRun + " 2>log &\n" + kUntilTheThird + "kill -KILL $!; wait");
  EXPECT_EQ(saved("rows.json").size(), 2U);
  EXPECT_EQ(saved("rows.json~"), whole);
}

TEST_F(RunCommand, NeverReplacesAnInput) {
  scratch.write("x.csv", "1.5,2.5\n");
  std::filesystem::create_symlink("x.csv", scratch / "link.json");
  for (const std::string out : {"x.csv", "link.json"}) {
    EXPECT_THAT(output("sum --inputs x.csv:fp32 --out " + out, 2), HasSubstr("would replace the input x.csv"));
  }
  EXPECT_EQ(shell("cat x.csv").output, "1.5,2.5\n");
}

}  // namespace
}  // namespace ulpbench::bench
