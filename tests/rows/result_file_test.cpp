#include "io/results/result_file.hpp"
#include "io/whole_file.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <array>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "io/results/fields.hpp"
#include "io/results/formats.hpp"
#include "tests/rows/sample_rows.hpp"
#include "tests/support/mutator.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::io {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::run_of;

// These two files are never changed: they stand for what users already have.
const fs::path kOldJson = "tests/rows/data/schema-1.json";
const fs::path kOldCsv = "tests/rows/data/schema-1.csv";

class ResultFile : public ::testing::Test {
 protected:
  io::Run load(std::string_view text) const { return load_runs(scratch_.write("in", text)).at(0); }
  void expect_refused(std::string_view text, const std::string& cause) const {
    EXPECT_THAT([&] { load_runs(scratch_.write("bad.txt", text)); },
                ThrowsMessage<std::invalid_argument>(AllOf(HasSubstr("bad.txt"), HasSubstr(cause))))
        << text;
  }

  ulpbench::testing::Scratch scratch_;
};

TEST_F(ResultFile, SchemaOneFilesStillOpen) {
  const io::Run run = load_runs(kOldJson).at(0);
  ASSERT_EQ(run.rows.size(), 4);
  EXPECT_EQ(run.context.copy_gbytes_per_s, 3000.5);
  EXPECT_EQ(run.rows[0].time_us, 1234.5);
  EXPECT_EQ(run.rows[0].result_hash, Hash{0x12e3});
  EXPECT_EQ(run.rows[1].status, Status::unsupported);
  EXPECT_EQ(run.rows[1].message, "needs layout \"nt\"; see the docs");
  EXPECT_EQ(run.rows[2].seed, UINT64_MAX);
  EXPECT_EQ(run.rows[2].axis, 0);
  EXPECT_EQ(run.rows[3].axis, std::nullopt);
  EXPECT_EQ(load_runs(kOldCsv), std::vector{run});
}

TEST_F(ResultFile, EveryFieldOfSchemaOneIsStillWrittenWithItsType) {
  const auto old = nlohmann::json::parse(read_text(kOldJson)).flatten();
  const auto written = nlohmann::json::parse(to_json(load_runs(kOldJson).at(0))).flatten();
  for (const auto& [place, value] : old.items()) EXPECT_EQ(written.at(place), value) << place;
}

TEST_F(ResultFile, TheDocsNameEveryField) {
  const std::string page = read_text("docs/result-files.md");
  for (const auto& field : row_fields()) EXPECT_THAT(page, HasSubstr("`" + std::string(field.name) + "`"));
  for (const auto& field : context_fields()) EXPECT_THAT(page, HasSubstr("`" + std::string(field.name) + "`"));
}

TEST_F(ResultFile, AnyTextAndFigureComesBackFromBothFormats) {
  std::mt19937_64 random(1);
  const std::array pieces{"a", "\"", ",", ";", "\n", "\r\n", "\t", " ", "'", "=", "-", "1", "é", "\\", "</script>"};
  io::Run run = load_runs(kOldJson).at(0);
  for (int count = 0; count < 500; ++count) {
    Row& row = run.rows.emplace_back(product_row("", std::ldexp(random() % 100'000, -7), 1.0 / (random() | 1)));
    for (std::size_t length = 1 + random() % 5; length > 0; --length) row.variant += pieces[random() % pieces.size()];
    row.seed = random() >> (random() % 64);
    row.result_hash = Hash{random()};
  }
  for (const char* name : {"run.json", "run.CSV"}) {
    save_run(run, scratch_ / name);
    EXPECT_TRUE(load_runs(scratch_ / name) == std::vector{run}) << name;
  }
}

TEST_F(ResultFile, JsonStaysStrictWithNanAndBytesThatAreNotText) {
  const auto json = nlohmann::json::parse(to_json(run_of({product_row("\xFF", INFINITY, NAN)})));
  EXPECT_TRUE(json["results"][0]["time_us"].is_null());
  EXPECT_TRUE(json["results"][0]["rel_error"].is_null());
}

TEST_F(ResultFile, NoCsvCellBecomesAFormulaOrLosesDigits) {
  Row row = product_row("=1+1", 1, 1);
  row.message = "@SUM(A1)";
  row.peer = "1e5";
  row.seed = 123456789012345678;
  row.bias = -0.5;
  EXPECT_THAT(to_csv(run_of({row})), AllOf(HasSubstr(",'=1+1,"), HasSubstr(",'@SUM(A1),"), HasSubstr(",'1e5,"),
                                           HasSubstr(",0x1b69b4ba630f34e,"), HasSubstr(",-0.5,")));
}

TEST_F(ResultFile, ACsvThatASpreadsheetSavedGivesTheSameRow) {
  const io::Run clean = load(
      "op,variant,shape,status,deterministic,seed,time_us,rel_error,bias\n"
      "sum,tree,1048576,ok,true,7,1234.5,2.5e-07,-0.125\n");
  for (const char* saved : {
           "\xEF\xBB\xBFop;variant;shape;status;deterministic;seed;time_us;rel_error;bias\r\n"
           "sum;tree;1048576;ok;TRUE;7;1234,5;2,50E-07;-0,125\r\n;;;;;;;;\r\n",
           "sep=;\nop;variant;shape;status;deterministic;seed;time_us;rel_error;bias;\n"
           "sum;tree;1.048.576;ok;TRUE;7;1.234,50;0,00000025;−0,125;",
           "My results\r\rBias\tRel error\tTime_us\tSeed\tDeterministic\tStatus\tShape\tVariant\tOp\tMine\r"
           "-0.125\t2.5E-7\t1,234.5\t7.0\tTrue\tOK\t1.048576E+06\t tree \tsum\tgood\r",
           R"("op", "variant", "shape", "status", "deterministic", "seed", "time_us", "rel_error", "bias"

              "sum", "tree", "1 048 576", "ok", "1", "7", "1234,5", "2,5e-7", "-0,125")",
       }) {
    EXPECT_EQ(load(saved), clean) << saved;
  }
}

TEST_F(ResultFile, CsvFilesJoinedTogetherKeepTheirOwnContexts) {
  const std::vector runs{run_of(product_rows(), "first"), run_of(product_rows(), "second")};
  EXPECT_EQ(load_runs(scratch_.write("both.csv", to_csv(runs[0]) + to_csv(runs[1]))), runs);
}

TEST_F(ResultFile, FieldsOfALaterVersionAreIgnored) {
  const io::Run run = load(R"({"results": [{"new": {"op": ["x"]}, "op": "sum", "variant": "cub", "shape": 8}],
                                  "more": [1], "schema": 1})");
  EXPECT_EQ(run.rows, (std::vector{Row{.op = "sum", .shape = "8", .variant = "cub", .origin = Origin::vendor}}));
}

TEST_F(ResultFile, ANewerSchemaIsRefusedWhateverElseItHolds) {
  expect_refused(R"({"results": [{"time_us": [1, 2]}], "schema": 2})", "schema 2 is newer");
  expect_refused("op,kernel,time_us,schema\nsum,a,soon,2\n", "schema 2 is newer");
}

TEST_F(ResultFile, ABrokenFileIsRefusedWithThePlaceAndTheCause) {
  const std::string header = "op,variant,shape,status,seed,time_us\n";
  expect_refused("", "empty");
  expect_refused("a,b\n1,2\n", "not a file of ulpbench results");
  expect_refused(R"({"benchmarks": []})", "no \"schema\"");
  expect_refused(R"({"schema": 1})", "no \"results\"");
  expect_refused(R"({"schema": 1, "results": [3]})", "result 1: expected an object");
  expect_refused(R"({"schema": 1, "results": [{"op": "sum", "shape": "8"}]})", "result 1: the row has no variant");
  expect_refused(R"({"schema": 1, "results": [{"time_us": NaN}]})", "broken JSON");
  expect_refused(std::string("\xFF\xFEo\0p\0", 6), "CSV UTF-8");
  expect_refused(header + "\nsum,a,8,ok,1,#VALUE!\n", "line 3: time_us: '#VALUE!'");
  expect_refused(header + "sum,a,8,ok,1,\"1,250\"\n", "time_us: '1,250'");
  expect_refused(header + "sum,a,8,ok,1,-3\n", "time_us is negative");
  expect_refused(header + "sum,a,8,ok,1,12,5\n", "more cells than the header");
  expect_refused(header + "sum,a,8,ok,1.23457E+17,1\n", "a seed with all of its digits");
  expect_refused(header + "sum,\"a,8,ok,1,1\nsum,b,8,ok,1,1\n", "line 2: the row ends before");
  expect_refused(header + "sum,a,8x,ok,1,1\n", "not a shape");
  expect_refused("op,variant,shape\nsum,a,8\n", "no status");
  expect_refused("op,variant,op\n", "two columns are named op");
}

TEST_F(ResultFile, AFileCutAnywhereInsideARowIsRefused) {
  const std::string json = read_text(kOldJson);
  const std::string csv = read_text(kOldCsv);
  for (std::size_t size = 1; size + 1 < json.size(); size += 7) {
    EXPECT_THROW(parse_json(json.substr(0, size)), std::invalid_argument) << size;
  }
  for (std::size_t size = csv.find('\n') + 2; size < csv.size(); ++size) {
    if (csv[size] == '\n' || csv[size - 1] == '\n') continue;
    EXPECT_THROW(parse_csv(csv.substr(0, size)), std::invalid_argument) << size;
  }
}

// Under AddressSanitizer this also finds reads out of bounds.
TEST_F(ResultFile, AFileWithRandomEditsIsReadOrRefusedByName) {
  constexpr int kMutants = 1000;
  constexpr std::array kPieces{",", ";", "\n", "\r", "\"", "'", "{", "]", "null", "-", "9999999999", "e400", "0x"};
  ulpbench::testing::Mutator mutator;
  for (const std::string& sample : {read_text(kOldJson), read_text(kOldCsv)}) {
    int read = 0;
    for (int count = 0; count < kMutants; ++count) {
      const std::string mutant = mutator.mutated(sample, kPieces);
      try {
        load_runs(scratch_.write("mutant", mutant));
        ++read;
      } catch (const std::invalid_argument& error) {
        ASSERT_THAT(error.what(), HasSubstr("mutant")) << mutant;
      }
    }
    EXPECT_GT(read, 0);
    EXPECT_LT(read, kMutants);
  }
}

TEST_F(ResultFile, AFolderStandsForItsResultFilesInOrder) {
  scratch_.write("shards/1.csv", to_csv(run_of(product_rows(), "one")));
  scratch_.write("shards/0.json", to_json(run_of({}, "zero")));
  scratch_.write("shards/slurm-1.out", "log");
  scratch_.write("shards/._0.json", "macOS metadata");
  const std::vector<io::Run> runs = load_all_runs(std::array{scratch_ / "shards"});
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].context.device, "zero");
  EXPECT_EQ(runs[1].rows, product_rows());
  EXPECT_THAT([&] { load_all_runs(std::array{scratch_.folder()}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("no .json or .csv")));
}

TEST_F(ResultFile, AnOutputThatCannotBeWrittenIsRefusedAndTheCheckLeavesNoTrace) {
  fs::create_directory(scratch_ / "folder.json");
  for (const auto& [name, cause] : {std::pair{"absent/a.json", "folder does not exist"},
                                    {"folder.json", "is a folder"},
                                    {"a.txt", ".json or .csv"}}) {
    const fs::path file = scratch_ / name;
    EXPECT_THAT([&] { check_savable(file); }, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }
  check_savable(scratch_ / "fine.json");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch_.folder()), {}), 1);
}

TEST_F(ResultFile, AWriteThatFailsHalfWayLeavesTheOldFile) {
  const fs::path file = scratch_.write("run.json", "old");
  const auto save_on_a_full_disk = [&] {
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      save_run(run_of(product_rows()), file);
    } catch (const std::invalid_argument&) {
      std::_Exit(7);
    }
  };
  EXPECT_EXIT(save_on_a_full_disk(), ::testing::ExitedWithCode(7), "");
  EXPECT_EQ(read_text(file), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch_.folder()), {}), 1);
}

TEST_F(ResultFile, SavingKeepsALinkAndThePermissions) {
  const fs::path file = scratch_.write("real.json", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file, scratch_ / "latest.json");
  save_run(run_of(product_rows()), scratch_ / "latest.json");
  EXPECT_EQ(load_runs(file).at(0).rows, product_rows());
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace ulpbench::io
