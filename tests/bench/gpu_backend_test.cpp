// Whole rows on a real GPU: our kernels and the vendor's, through the same path as `ulpbench run`.
#include "bench/gpu/memory.hpp"
#include "bench/runner/run.hpp"
#include "tests/bench/gpu_rows.hpp"

namespace ulpbench::bench {
namespace {

using Peers = GpuRows;
using Timer = GpuRows;

const std::vector<std::string> kCublas = {"cublas-fp64",       "cublas-fp32",       "cublas-tf32", "cublas-fp16",
                                          "cublas-bf16",       "cublas-fp16-acc16", "cublas-e4m3", "cublas-e4m3-fast",
                                          "cublas-e4m3-block", "cublas-int8"};

/// Only the 8-bit types have shapes that cuBLASLt cannot do.
void expect_ok_or_fp8(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    if (row.status == Status::unsupported && (row.variant.starts_with("cublas-e4m3") || row.variant == "cublas-int8"))
      continue;
    EXPECT_EQ(row.status, Status::ok) << row;
  }
}

TEST_F(Peers, CublasPassesTheScreenOnEveryDistribution) {
  expect_ok_or_fp8(
      measure({.operation = "gemm",
               .variants = kCublas,
               .shapes = {"48x80x4096", "16x32x16"},
               .distributions = {"normal", "uniform", "integers", "ones", "wide", "cancelling", "outliers", "units"}}));
}

TEST_F(Peers, CublasPassesTheScreenOnEveryTypeAndLayout) {
  expect_ok_or_fp8(measure({.operation = "gemm",
                            .variants = kCublas,
                            .shapes = {"3x32x48x160", "129x65x33", "132x260x656"},
                            .stored_types = {"fp32", "bf16", "e4m3"},
                            .result_types = {"fp32", "fp16"},
                            .layouts = {"nt", "nn", "tn"}}));
}

TEST_F(Peers, CublasHasTheErrorOfItsPrecision) {
  // In a race of algorithms, a true fp32 kernel may win for tf32.
  const std::vector<Row> rows = measure_on(
      *make_gpu_backend({.time_cublas_candidates = false}),
      {.operation = "gemm",
       .variants = {"cublas-fp64", "cublas-fp32", "cublas-tf32", "cublas-fp16", "cublas-bf16", "cublas-e4m3"},
       .shapes = {"256x384x512"}});
  // Rounding two normal operands to f fraction bits costs 0.30·2^-f, and one result 0.21·2^-f.
  const double expected[] = {0.21 * 0x1p-23, 0, 0.30 * 0x1p-10, 0.30 * 0x1p-10, 0.30 * 0x1p-7, 0.30 * 0x1p-3};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].status == Status::unsupported) continue;
    EXPECT_NEAR(rows[i].rel_error.value_or(1), expected[i], expected[i] == 0 ? 1e-6 : 0.1 * expected[i]) << rows[i];
  }
}

TEST_F(Peers, Fp64Int8IsNoWorseThanCublasAtLargeK) {
  const std::vector<Row> rows = measure({.operation = "gemm",
                                         .variants = {"fp64-int8", "cublas-fp64", "cublas-fp64-emulated"},
                                         .shapes = {"2048x2048x4096"}});
  ASSERT_EQ(rows[0].matches_replay, true) << rows[0];
  ASSERT_EQ(rows[1].status, Status::ok) << rows[1];
  EXPECT_LE(rows[0].rel_error.value_or(1), rows[1].rel_error.value_or(0));
  if (rows[2].status == Status::unsupported) GTEST_SKIP() << rows[2].message;
  EXPECT_EQ(rows[2].status, Status::ok) << rows[2];
  EXPECT_NE(rows[2].algorithm.find("emulated with"), std::string::npos) << rows[2].algorithm;
}

TEST_F(GpuRows, FindEveryElementOfExactRightAt4096Cubed) {
  for (const Row& row : measure({.operation = "gemm",
                                 .variants = {"exact"},
                                 .shapes = {"4096x4096x4096"},
                                 .distributions = {"normal", "wide", "cancelling"}})) {
    EXPECT_EQ(row.matches_replay, true) << row;
    EXPECT_LE(row.max_ulp_error.value_or(1), 0.5) << row;
  }
}

TEST_F(Peers, CublasHasTheErrorOfTheVariantThatItRaces) {
  for (const std::string name : {"fp16-acc16", "e4m3-fast", "e4m3-block"}) {
    const std::vector<Row> rows = measure({.operation = "gemm",
                                           .variants = {name, "cublas-" + name},
                                           .shapes = {"512x512x1152"},
                                           .stored_types = {name.starts_with("fp16") ? "fp16" : "e4m3"}});
    if (rows[0].status == Status::unsupported || rows[1].status == Status::unsupported) continue;
    EXPECT_EQ(rows[0].peer, rows[1].variant);
    EXPECT_NEAR(rows[1].rel_error.value_or(0) / rows[0].rel_error.value_or(1), 1, 0.5) << rows[1];
  }
}

TEST_F(Peers, CublasInt8HasTheBitsOfOurs) {
  for (const char* layout : {"nt", "tn"}) {
    const std::vector<Row> rows = measure({.operation = "gemm",
                                           .variants = {"int8", "cublas-int8"},
                                           .shapes = {"2x128x272x1152"},
                                           .stored_types = {"bf16"},
                                           .result_types = {"bf16"},
                                           .layouts = {layout}});
    EXPECT_EQ(rows[0].matches_replay, true) << rows[0];
    EXPECT_EQ(rows[1].status, Status::ok) << rows[1];
    EXPECT_EQ(rows[1].result_hash, rows[0].result_hash) << rows[1];
  }
}

TEST_F(GpuRows, AWeightIsPackedAgainForEachDrawAndRotatesWhenSustained) {
  Request request{.operation = "gemm",
                  .variants = {"int4-weights", "mxfp4-weights", "nvfp4-weights", "nvfp4"},
                  .shapes = {"2x12x1100"},
                  .stored_types = {"bf16"},
                  .layouts = {"nt", "nn"}};
  const std::vector<Row> replayed = measure_on(*make_model_backend(backend().platform().arch), request);
  for (const char* timing : {"cold", "sustained"}) {
    request.timings = {timing};
    const std::vector<Row> rows = measure(request);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      EXPECT_EQ(rows[i].matches_replay, true) << rows[i];
      EXPECT_GT(rows[i].draws, 1) << rows[i];
      EXPECT_EQ(rows[i].rel_error, replayed[i].rel_error) << rows[i];
    }
  }
}

TEST_F(Peers, CubSumsEveryTypeWholeAndOverTheLastAxis) {
  for (const std::vector<int>& axes : {std::vector<int>{}, std::vector{1}}) {
    for (const Row& row :
         measure({.operation = "sum",
                  .variants = {"cub"},
                  .shapes = {"37x10001", "5x0"},
                  .stored_types = {"fp64", "fp32", "fp16", "bf16", "bool", "int8", "int16", "int32", "int64"},
                  .distributions = {"normal", "uniform"},
                  .axes = axes})) {
      EXPECT_EQ(row.status, Status::ok) << row;
    }
  }
}

TEST_F(GpuRows, OurKernelsHaveTheHashAndErrorOfTheModelBackend) {
  const auto model = make_model_backend(backend().platform().arch);
  for (const Request& request :
       {Request{.operation = "gemm", .variants = {"fp32-fma", "fp16x3"}, .shapes = {"2x65x33x129", "2x3x129"}},
        Request{.operation = "sum", .variants = {"shuffle", "exact"}, .shapes = {"300000x3"}, .axes = {1}},
        Request{.operation = "sum",
                .variants = {"shuffle", "kahan", "exact"},
                .shapes = {"300000"},
                .stored_types = {"fp64"}},
        Request{.operation = "affine", .shapes = {"100", "300000"}}}) {
    const std::vector<Row> rows = measure(request);
    const std::vector<Row> replayed = measure_on(*model, request);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      EXPECT_EQ(rows[i].matches_replay, true) << rows[i];
      EXPECT_EQ(rows[i].result_hash, replayed[i].result_hash) << rows[i];
      EXPECT_EQ(rows[i].rel_error, replayed[i].rel_error) << rows[i];
    }
  }
}

TEST_F(GpuRows, AtomicsGiveSeveralResultsAndAFixedOrderOne) {
  const auto rows = measure_on(backend(), {.variants = {"atomic", "shuffle"}, .shapes = {"200000"}}, 10);
  EXPECT_GT(rows[0].distinct_results, 1) << rows[0];
  EXPECT_GT(rows[0].result_spread, 0) << rows[0];
  EXPECT_EQ(rows[1].distinct_results, 1) << rows[1];
}

TEST_F(Timer, ReportsEachSampleAndAPossibleClock) {
  Context context;
  backend().describe(context);
  const Row row = measure_on(backend(), {.operation = "affine", .variants = {"fma"}, .shapes = {"100"}}, 7)[0];
  EXPECT_EQ(row.samples, 7);
  EXPECT_GT(row.time_us, 0);
  EXPECT_GT(row.sm_clock_mhz, 100);
  EXPECT_LT(row.sm_clock_mhz, 1.5 * *context.peak_sm_clock_mhz);
}

TEST_F(GpuRows, AProblemPastTheGpusMemoryIsRefused) {
  const Job job = plan_jobs({.operation = "gemm", .shapes = {"1000000x1000000x1"}}, backend().platform())[0];
  EXPECT_THROW(require_memory(job, backend()), std::invalid_argument);
}

TEST_F(GpuRows, AFailedAllocationDoesNotFailTheNextRun) {
  EXPECT_THROW(DeviceBuffer(std::size_t{1} << 50), std::runtime_error);
  expect_ok_or_fp8(
      measure({.operation = "sum", .variants = {"exact"}, .shapes = {"100000"}, .stored_types = {"int64"}}));
}

}  // namespace
}  // namespace ulpbench::bench
