#include "report/report.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include "io/whole_file.hpp"
#include "report/pick.hpp"
#include "tests/report/special_rows.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ulpbench::testing::contended;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::run_of;
using ulpbench::testing::run_shell;
using ulpbench::testing::sum_row;
using ulpbench::testing::with_interval;
using ulpbench::testing::with_split;

const std::string kMarkupName = "</script><img src=x>{{data}}";

Results sample_results() {
  std::vector<io::Row> rows = product_rows();
  rows[2].tflops = 385;
  rows[4].tflops = 526;
  rows.push_back(product_row("fp16", 10, 1e-4, "256x256x64"));
  rows.push_back(product_row("fp16", 20, 2e-4, "256x256x128"));
  rows.push_back(sum_row("atomic", 100, 1e-5));
  rows.push_back(sum_row(kMarkupName, 200, 0));
  rows.back().origin = io::Origin::user;

  io::Row replayed = sum_row("kahan", 1, 1e-8);
  replayed.backend = "model";
  replayed.time_us = replayed.gbytes_per_s = std::nullopt;
  return {{run_of(rows, "GPU " + kMarkupName), run_of({replayed}, "")}};
}

TEST(Report, NamesThePackageThatABuildLacked) {
  EXPECT_THAT([] { report_page(sample_results(), {}); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("libjs-chart.js")));
}

TEST(Report, LoadsNothingAndKeepsNamesAsText) {
  const EmbeddedFile library{"chart.min.js", ""};
  const std::string page = report_page(sample_results(), {&library, 1});
  EXPECT_THAT(page, HasSubstr("default-src 'none'"));
  for (const char* absent : {"<img", "<script src", "http://", "https://"}) EXPECT_THAT(page, Not(HasSubstr(absent)));
}

class ReportInChromium : public ::testing::Test {
 protected:
  void SetUp() override {
    if (chart_library_files().empty()) GTEST_SKIP() << "this build has no Chart.js (package libjs-chart.js)";
    if (run_shell("command -v chromium", ".").exit_status != 0) GTEST_SKIP() << "chromium is not on the PATH";
  }

  /// What this script of tests/report/browser notes about the report of these results.
  std::string notes_of(const std::string& script, const Results& results) const {
    scratch_.write("report.html", report_page(results));
    scratch_.write("elsewhere.html", "Another page");
    scratch_.write("visit.html", "<!DOCTYPE html><meta charset=utf-8><script>" +
                                     io::read_text("tests/report/browser/reader.js") +
                                     io::read_text("tests/report/browser/" + script) + "</script>");
    const std::string command =
        "timeout 300 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --enable-logging=stderr --window-size=1400,900 "
        "--allow-file-access-from-files --virtual-time-budget=20000 "
        R"(--user-data-dir="$PWD/profile" --dump-dom "file://$PWD/visit.html" >visited.html)";
    // As root, Chromium does not start with its sandbox.
    const auto browser = run_shell(command + (geteuid() == 0 ? " --no-sandbox" : ""), scratch_.folder());
    EXPECT_EQ(browser.exit_status, 0) << browser.output;
    EXPECT_THAT(browser.output, Not(HasSubstr(":CONSOLE")));
    const std::string page = io::read_text(scratch_ / "visited.html");
    const std::size_t start = page.rfind("<body>") + std::string_view("<body>").size();
    return page.substr(start, page.rfind("</body>") - start);
  }

 private:
  ulpbench::testing::Scratch scratch_;
};

TEST_F(ReportInChromium, DrawsTheRightPointsAsTheFiltersChange) {
  EXPECT_EQ(notes_of("figures.js", sample_results()), R"(
at first: fp16x3@2e-7,200* tf32x3@3e-7,100 tf32-trunc@0.0008,385 fp16@0.0003,500* bf16@0.002,526* cublas-fp32@0.000001,50 cublas-tf32@0.0003,400
shapes: ours=circle vendor=triangle
tooltip: fp16x3 4096×4096×4096, stored as fp32 200 TFLOP/s, 500 µs error 2.00e-7
growth: fp16=64,0.0001;128,0.0002
scaling: fp16=64,10000;128,5000
vendor only: cublas-fp32@0.000001,50* cublas-tf32@0.0003,400*
x3 only: fp16x3@2e-7,200* tf32x3@3e-7,100
by time: bf16 ★ fp16 ★ fp16x3 ★
by time reversed: fp16x3 ★ fp16 ★ bf16 ★
nothing:
sums: atomic ★ &lt;/script&gt;&lt;img src=x&gt;{{data}} ★
deterministic sums: &lt;/script&gt;&lt;img src=x&gt;{{data}} ★
images: 0
replay: kahan 1.00e-8
says why there are no times: true true
speaks of a frontier: false
)");
}

TEST_F(ReportInChromium, KeepsItsViewAndFollowsEveryFilter) {
  std::vector<io::Row> rows = product_rows();
  const auto add = [&](io::Row row, const std::string& dtype, const std::string& dist) {
    row.dtype = dtype;
    row.dist = dist;
    rows.push_back(row);
  };
  for (const std::string shape : {"256x256x64", "256x256x128"}) {
    add(product_row("fp16", 10, 0.1, shape), "fp32", "normal");
    add(product_row("bf16", 10, 0.2, shape), "fp32", "normal");
    add(product_row("fp16", 10, 0.3, shape), "fp32", "uniform");
    add(product_row("bf16", 20, 0.4, shape), "bf16", "normal");
  }
  add(product_row("bf16", 10, 0.5), "bf16", "normal");
  add(product_row("fp16", 10, 0.6), "fp32", "wide");
  add(sum_row("tree", 10, 0.7), "fp32", "normal");
  add(sum_row("kahan", 10, 0.8), "fp16", "normal");
  EXPECT_EQ(notes_of("navigation.js", {{run_of(rows)}}), R"(
keeps its colour: 1 true
uniform: fp16=64,0.3;128,0.3 This sweep has uniform inputs, unlike the problem above.
same after a reload: true
same from the address: true
same after Back: true
same as at first after Reset: true
same from a stale address: true
tf32x3: This sweep lacks that variant. It has fp16, bf16.
bf16: bf16=64,0.4;128,0.4 bf16=64,5000;128,5000
wide: No sweep has wide inputs. The menu has the others. To measure one: ulpbench run gemm --shape 256x256x16..65536 --dist wide
every sum: tree ★ kahan 2 of 2 rows. The filters on shape, inputs, layout, types and path do not apply here.
)");
}

TEST_F(ReportInChromium, JudgesSpecialRowsAsPickDoes) {
  std::vector rows{product_row("fp16x3", 500, 1e-7),
                   product_row("fp16x3", 500, 4e-7),
                   product_row("tf32x3", 1000, 3e-7),
                   contended(product_row("cublas-fp32", 1, 1e-6)),
                   product_row("fp16", 100, 0),
                   product_row("mine", 250, 1e-3),
                   product_row("broken", 100, 1),
                   with_split(product_row("bf16", 10, 0.1, "8x8x64"), "1"),
                   with_split(product_row("bf16", 10, 0.2, "8x8x128"), "1"),
                   sum_row("shuffle", 100, 1e-7),
                   sum_row("kahan", 101, 1e-8),
                   sum_row("exact", 102, 1e-8),
                   sum_row("sequential", 1e5, 1e-5),
                   product_row("bf16", 10, 0.3, "8x8x16"),  // One point is no line, so its split does not count.
                   with_split(product_row("bf16", 10, 0.4, "8x8x256"), "1")};
  rows[1].seed = 1;
  rows[2].peer = "cublas-fp32";
  rows[2].speed_vs_peer = 0.001;
  rows[4].nonfinite = 3;
  rows[4].bias = rows[5].bias = 1e-5;
  rows[5].origin = rows[6].origin = io::Origin::user;
  rows[6].status = io::Status::failed;
  rows[6].time_us = rows[6].tflops = std::nullopt;
  rows[6].message = "terms are missing";
  EXPECT_EQ(notes_of("special_rows.js", {{run_of(rows), run_of(ulpbench::testing::raced_rows())}}), R"(
points: fp16x3@4e-7,200* tf32x3@3e-7,100* mine@0.001,400*
warning: Warning: another process used the GPU during 1 of 18 rows. Their errors count, but not their times.
left out: Not drawn (timed while another process used the GPU): cublas-fp32
left out: Not drawn (no finite error): fp16
left out: Not drawn (failed): broken — terms are missing
Variant: fp16|mine ★|fp16x3 ★|tf32x3 ★|cublas-fp32|broken
Time: 100 µs|250 µs|500 µs|1.00 ms||
Bias: |+1.0e-5||||
Note: infinite or NaN elements: 3||2 measurements||timed while another process used the GPU|failed: terms are missing
has ratios: false
split: bf16=64,0.1;128,0.2;256,0.4 ulpbench's kernels ran with --split-k 1. Variants with few points are left out. “More filters” chooses the lines.
close sums beside a slow one: shuffle kahan ★ exact sequential 1000 990 980 1.00
close sums alone stay close: true
functions: attention softmax
raced: attention 8×128, inputs 0x0000000000000007, stored as bf16 · Example GPU flash@0.002,10000* plain@0.000001,2500* calls/s
on the host: softmax 8×128, inputs 0x0000000000000007, stored as bf16 · the host's CPU
)");
}

TEST_F(ReportInChromium, ShowsIntervalsAndJoinsNoTie) {
  std::vector rows{with_interval(product_row("bf16", 125, 1e-3), 1.05),
                   with_interval(product_row("fp16", 130, 1e-4), 1.012), product_row("fp16x3", 250, 1e-7)};
  rows[2].peer = "cublas-fp32";
  rows[2].speed_vs_peer = 0.4;
  rows[2].timer = io::kEventTimer;
  rows[2].draws = 64;
  EXPECT_EQ(notes_of("intervals.js", {{run_of(rows)}}), R"(
Variant: bf16|fp16 ★|fp16x3 ★
Against its peer: 0.80× ±5.0% cublas-fp32|0.77× ±1.2% cublas-fp32|0.40× cublas-fp32
Note: ||timed by CUDA events, without CUPTI; errors of 64 draws
tooltip: 95% interval 0.762× to 0.840×
)");
}

TEST_F(ReportInChromium, AddsUpLayersAndKeepsTheTimingsApart) {
  const std::vector plain{product_row("fp16", 10, 1e-4), ulpbench::testing::sustained(product_row("fp16x3", 30, 1e-7))};
  // Each product does 10^11 operations, so the six of bf16 in 180 us make 3333 TFLOP/s.
  EXPECT_EQ(notes_of("layers.js", {{run_of(plain), run_of(ulpbench::testing::two_layers())}}), R"(
cold: fp16 ★
settings: 128×256 + 256×128, fp32 to fp32, normal, sustained; 128×256, fp32 to fp32, normal, sustained; 256×128, fp32 to fp32, normal, sustained
at the most tokens: e4m3|360 µs|4.00e-2 bf16|720 µs|2.00e-3 cublas-e4m3||
lacking: true
against tokens: bf16=16,3333;64,833 e4m3=16,6666;64,1666
one layer at 16: e4m3|30.0 µs|4.00e-2 bf16|60.0 µs|2.00e-3 cublas-e4m3||
sustained: fp16x3 ★ gemm 4096×4096×4096, nt, normal, stored as fp32, sustained · Example GPU
)");
}

TEST_F(ReportInChromium, DotsTheLineOfAFixedSplit) {
  std::vector<io::Row> rows;
  for (const char* shape : {"64x4096x4096", "4096x4096x4096"}) {
    for (const char* split : {"auto", "invariant"}) {
      rows.push_back(ulpbench::testing::with_split(product_row("bf16", 10, 1e-3), split));
      rows.back().shape = shape;
    }
  }
  EXPECT_EQ(notes_of("splits.js", {{run_of(rows)}}), R"(
bf16: []
bf16 (split-k invariant): [2+2]
explained: true
)");
}

TEST_F(ReportInChromium, OpensWithWhatPickAnswers) {
  std::vector products = product_rows();
  products.push_back(product_row("tf32-rne", 202, 2e-4));  // It ties with fp16, and is more accurate.
  products.push_back(product_row("exact", 3000, 0));
  products.back().timer = io::kCuptiTimer;
  std::vector sums{sum_row(kMarkupName, 100, 2e-8), sum_row("cub", 101, 9e-8)};
  sums[0].checked_elements = 1;
  sums[1].origin = io::Origin::vendor;
  sums[0].shape = sums[1].shape = "268435456";
  Results results{{run_of(sums), run_of({}), run_of(products)}};
  results.runs[0].context.command = "ulpbench run sum";
  results.runs[2].context.command = "ulpbench run gemm";
  EXPECT_EQ(pick(results, {}, {.max_error = 1e-3}).winner()->variant, "tf32-rne");
  EXPECT_EQ(notes_of("findings.js", results), R"(
finding: 0|exact|33.3 TFLOP/s|none is as accurate
finding: 1e-6|fp16x3|200 TFLOP/s|4.00× cublas-fp32
finding: 1e-3|tf32-rne|495 TFLOP/s|1.24× cublas-tf32
finding: 1e-2|bf16|526 TFLOP/s|1.32× cublas-tf32
controls in sight: op
says that the timers differ: true
open run: Example GPU · gemm · 9 rows
folded: More filters: “tf32x3”, deterministic
finding: 1e-6|tf32x3|100 TFLOP/s|2.00× cublas-fp32
finding: 1e-7|&lt;/script&gt;&lt;img src=x&gt;{{data}}|1000 GB/s|ties with cub
sums: sum 2²⁸, whole tensor, normal, stored as fp32 · Example GPU
warns of one draw: true
open run: Example GPU · sum · 2 rows
)");
}

TEST_F(ReportInChromium, FindsNoGainInATieAndMarksTimesThatAreNotWhole) {
  // bf16 wins within 1e-2, by its tie with fp16-acc16, but gains nothing over fp16.
  std::vector rows{product_row("fp16", 102, 3e-4), product_row("bf16", 101, 2e-3), product_row("fp16-acc16", 100, 3e-3),
                   product_row("int4-weights", 50, 0.11), product_row("mxfp4", 10, 0.16)};
  for (const auto& [variant, time_us, error] : {std::tuple{"e4m3-fast", 100, 0.04},
                                                {"e4m3", 103, 0.04},
                                                {"e4m3-block", 106, 0.04},
                                                {"e5m2", 102, 0.07},
                                                {"exact", 900, 1e-8}}) {
    rows.push_back(product_row(variant, time_us, error, "8x8x8"));
  }
  EXPECT_EQ(notes_of("narrow.js", {{run_of(rows)}}), R"(
winners: fp16 int4-weights
says that the weight is packed: true true
not among the points: Not drawn (the time is not the format's): mxfp4 (emulated)
a mark beside a crowd is in its list: true
)");
}

TEST_F(ReportInChromium, TakesErrorsWithinAPercentForEqual) {
  const std::vector rows{product_row("fast", 10, 3.708e-2), product_row("same", 20, 3.694e-2),
                         product_row("better", 30, 3.66e-2)};
  EXPECT_EQ(notes_of("level_errors.js", {{run_of(rows)}}), "\nfrontier: better fast\n");
}

TEST_F(ReportInChromium, PlacesAndNamesErrorsDownToZero) {
  std::vector rows = ulpbench::testing::far_end_rows();
  rows.push_back(ulpbench::testing::sustained(rows.back()));
  EXPECT_EQ(notes_of("far_end.js", {{run_of(product_rows()), run_of(rows)}}), R"(
fp32: 0 1e-7 exact
fp64: 1e-17 1e-16 fp64-int8x15
all within the axes: true
named: 14 of 14
to measure: ulpbench run gemm --shape 256x256x16..65536 --dtype fp64 --result-dtype fp64 --timing sustained
)");
}

TEST_F(ReportInChromium, StaysLegibleOnADesktopAPhoneAndPaper) {
  if (shipped_result_files().empty()) GTEST_SKIP() << "results/h100 was empty when this was built";
  EXPECT_EQ(notes_of("layout.js", load_results({})), R"(
misleading names:
swapped names:
missing names:
draws no spike, and says so: true true
lines of one colour:
fits the paper: true true
broken on paper:
wide again after printing: true
at 360, each name by its marks: true
at 360, wide plots: true
at 360, a key: true
at 360, broken:
at 360, cut:
at 360, overflow: false
at 360, a chart on the first screen: true
at 390, each name by its marks: true
at 390, wide plots: true
at 390, a key: true
at 390, broken:
at 390, cut:
at 390, overflow: false
at 390, a chart on the first screen: true
)");
}

}  // namespace
}  // namespace ulpbench::report
