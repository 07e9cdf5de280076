#include "tools/tables/figures.hpp"

#include <gmock/gmock.h>

#include <array>

#include "io/results/formats.hpp"
#include "io/whole_file.hpp"
#include "report/embedded.hpp"
#include "tests/report/special_rows.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::tools {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::run_of;

TEST(DocumentFigures, ShowTheRecordedResults) {
  if (report::shipped_result_files().empty()) GTEST_SKIP() << "results/h100 is empty";
  EXPECT_THAT(io::read_text("README.md"), AllOf(HasSubstr("\n<!-- figures:headline"), HasSubstr("docs/frontier.svg")));
  for (const StaleDocument& document : stale_documents(".")) {
    ADD_FAILURE() << document.file << " differs from results/h100; run tools/figures";
  }
}

TEST(DocumentFigures, GoStaleWhenAResultChangesAndLeaveTheProseAlone) {
  const ulpbench::testing::Scratch root;
  std::vector<io::Row> rows = product_rows();
  root.write("results/h100/gemm.json", io::to_json(run_of(rows)));
  root.write("README.md", "Before\n<!-- figures:headline -->\nold\n<!-- /figures -->\nAfter\n");
  root.write("docs/other.md", "No markers\n");
  const auto first = stale_documents(root.folder());
  ASSERT_THAT(first, SizeIs(3));
  EXPECT_THAT(first[0].fresh_content, AllOf(::testing::StartsWith("Before\n<!-- figures:headline -->\n\n| Variant"),
                                            HasSubstr("| `fp16x3` | fp32 | 200 |"), Not(HasSubstr("old")),
                                            ::testing::EndsWith("|\n\n<!-- /figures -->\nAfter\n")));
  for (const auto& [file, content] : first) io::write_atomically(file, content);
  EXPECT_THAT(stale_documents(root.folder()), IsEmpty());

  rows[0].tflops = 210;
  root.write("results/h100/gemm.json", io::to_json(run_of(rows)));
  EXPECT_THAT(stale_documents(root.folder()), SizeIs(2));
}

TEST(DocumentFigures, GiveTheShareOfThePeakAtTheRecordedClock) {
  // 100 SMs at 1.5 GHz: 4096 FLOP a clock make 614.4 TFLOP/s, a third of that 204.8, and 2048 make 307.2.
  std::array runs{run_of(product_rows())};
  runs[0].rows[2].tflops = 153.6;
  EXPECT_THAT(markdown_figures("gemm variant=fp16", runs),
              AllOf(HasSubstr("| 500 | 81% at 1500 MHz"), Not(HasSubstr("x3"))));
  EXPECT_THAT(markdown_figures("gemm variant=fp16x3,tf32-trunc", runs),
              AllOf(HasSubstr("| 98% at"), HasSubstr("| 50% at")));
}

TEST(DocumentFigures, SumUpAVariantsRatiosAndNameBothExtremes) {
  std::vector<io::Row> rows;
  for (const auto& [shape, ratio] : {std::pair{"8x8x8", 4.0}, {"8x8x16", 0.25}, {"8x8x32", 0.064}}) {
    io::Row& row = rows.emplace_back(product_row("fp16", 10, 1e-4, shape));
    row.peer = "cublas-fp16";
    row.speed_vs_peer = ratio;
  }
  rows[2].layout = "nn";
  EXPECT_THAT(markdown_figures("ratios", std::array{run_of(rows)}),
              HasSubstr("| `fp16` | cublas-fp16 | cold | 3 | 0.40× | 0.06× at 8×8×32 `nn` | 4.00× at 8×8×8 |"));
}

TEST(DocumentFigures, KeepHardInputsOutOfAVariantsMeanRatio) {
  std::vector<io::Row> rows;
  for (const auto& [dist, ratio] : {std::pair{"normal", 4.0}, {"units", 0.5}, {"uniform", 1.0}}) {
    io::Row& row = rows.emplace_back(product_row("fp16x3", 10, 1e-7));
    row.dist = dist;
    row.peer = "cublas-fp32";
    row.speed_vs_peer = ratio;
  }
  EXPECT_THAT(markdown_figures("ratios", std::array{run_of(rows)}),
              AllOf(HasSubstr("| `fp16x3` | cublas-fp32 | cold | 2 | 2.00× |"),
                    HasSubstr("| `fp16x3` on `units` inputs | cublas-fp32 | cold | 1 | 0.50× |")));
}

TEST(DocumentFigures, GiveEachStoredTypeItsOwnFrontier) {
  std::vector rows = product_rows();
  io::Row& slow = rows.emplace_back(product_row("fp64-fma", 4000, 1e-6));
  slow.dtype = slow.result_dtype = "fp64";
  EXPECT_THAT(picture_points(std::array{run_of(rows)}).at("frontier.csv"),
              AllOf(HasSubstr(",fp16x3,0,2e-07,200,1,"), HasSubstr(",cublas-fp32,1,1e-06,50,0,"),
                    HasSubstr(",fp64-fma,0,1e-06,25,1,")));
}

TEST(DocumentFigures, DrawOnlyRowsWhoseTimesAreWhatThePictureSays) {
  std::vector<io::Row> rows;
  for (const auto& [variant, time_us, error] :
       {std::tuple{"bf16", 80, 3e-3}, {"int4-weights", 40, 0.1}, {"mxfp4", 20, 0.2}}) {
    rows.push_back(product_row(variant, time_us, error));
    rows.push_back(ulpbench::testing::sustained(product_row(variant, time_us, error, "16x28672x4096")));
    rows.back().dtype = rows.back().result_dtype = "bf16";
  }
  const std::array runs{run_of(rows)};
  const auto points = picture_points(runs);
  EXPECT_THAT(points.at("frontier.csv"), AllOf(HasSubstr(",bf16,"), Not(HasSubstr("int4")), Not(HasSubstr("mxfp4"))));
  EXPECT_THAT(
      points.at("frontier-16-tokens.csv"),
      AllOf(HasSubstr(",bf16,0,0.003,1250,1,"), HasSubstr(",int4-weights,0,0.1,2500,1,"), Not(HasSubstr("mxfp4"))));
  EXPECT_THAT(markdown_figures("gemm", runs), AllOf(HasSubstr("| `mxfp4` (emulated) |"), HasSubstr("| `bf16` |")));
}

TEST(DocumentFigures, NameASweepsSplitOnce) {
  std::vector<io::Row> rows;
  for (const std::string k : {"16", "32", "64", "128", "256"}) {
    rows.push_back(ulpbench::testing::with_split(product_row("fp16", 10, 1e-4, "8x8x" + k), "1"));
    rows.push_back(product_row("cublas-fp16", 10, 1e-4, "8x8x" + k));
  }
  EXPECT_THAT(markdown_figures("gemm-error-sweeps", std::array{run_of(rows)}),
              AllOf(HasSubstr("our kernels with `--split-k 1`**"), HasSubstr("| `fp16` | 1.00e-4 |"),
                    HasSubstr("| `cublas-fp16` | 1.00e-4 |")));
}

TEST(DocumentFigures, LeaveOutFiguresThatMeanNothing) {
  std::array runs{run_of(product_rows())};
  std::vector<io::Row>& rows = runs[0].rows;
  rows[0].peer = "cublas-fp32";
  rows[0].speed_vs_peer = 8.75;
  rows[1].contended = rows[5].contended = true;
  rows[3].nonfinite = 1;
  rows[3].bias = 7e-5;
  for (const char* request : {"headline", "gemm"}) {
    EXPECT_THAT(markdown_figures(request, runs), AllOf(HasSubstr("*GPU shared*"), Not(HasSubstr("| 100 |")),
                                                       Not(HasSubstr("8.75")), Not(HasSubstr("e-5"))));
  }
  EXPECT_THAT(picture_points(runs).at("frontier.csv"), AllOf(HasSubstr("fp16x3"), Not(HasSubstr("tf32x3"))));
}

TEST(DocumentFigures, RefuseAMarkerThatIsWrong) {
  const std::array runs{run_of(product_rows())};
  for (const char* page : {"\n<!-- figures:gemm -->\n", "\n<!-- figures:conv -->\n<!-- /figures -->",
                           "\n<!-- figures:gemm size=1 -->\n<!-- /figures -->",
                           "\n<!-- figures:gemm -->\nProse\n<!-- figures:sum -->\n<!-- /figures -->"}) {
    EXPECT_THROW(with_figures(page, runs), std::invalid_argument) << page;
  }
}

}  // namespace
}  // namespace ulpbench::tools
