// Launches back to back in a graph: the copies that they use, and what is still checked.
#include <gmock/gmock.h>

#include <set>

#include "bench/problem/user_kernel.hpp"
#include "bench/timing/gpu/autotune.hpp"
#include "bench/timing/gpu/launch_graph.hpp"
#include "bench/timing/gpu/rotating_operands.hpp"
#include "tests/bench/flawed_kernels.hpp"
#include "tests/bench/gpu_rows.hpp"

namespace ulpbench::bench {
namespace {

using testing::Flaw;
using ::testing::HasSubstr;

class Sustained : public GpuRows {
 protected:
  /// Our kernel's row, then the user's.
  std::vector<Row> beside_ours(std::shared_ptr<const UserKernel> kernel) {
    return measure({.operation = "gemm",
                    .variants = {"fp32-fma"},
                    .shapes = {"96x128x4096"},
                    .kernels = {std::move(kernel)},
                    .timings = {"sustained"}});
  }

  void expect_outcome(Flaw flaw, Status status, const std::string& words) {
    const std::vector<Row> rows = beside_ours(library_kernel(testing::flawed_kernel(flaw), ""));
    EXPECT_EQ(rows[0].status, Status::ok) << rows[0];
    EXPECT_EQ(rows[1].status, status) << rows[1];
    EXPECT_THAT(rows[1].message, HasSubstr(words));
  }
};

TEST_F(Sustained, GivesEveryOperationTheBitsOfASingleLaunch) {
  // fp16x3 grows the workspace after the graph of fp16 has been captured.
  for (Request request : {Request{.variants = {"fp16", "fp16x3"}, .shapes = {"16x256x8192"}},
                          Request{.variants = {"shuffle", "exact", "cub"}, .shapes = {"300001"}},
                          Request{.operation = "affine", .variants = {"fma"}, .shapes = {"100"}}}) {
    const std::vector<Row> cold = measure(request);
    request.timings = {"sustained"};
    const std::vector<Row> rows = measure_on(backend(), request, 2);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      EXPECT_EQ(rows[i].status, Status::ok) << rows[i];
      EXPECT_EQ(rows[i].result_hash, cold[i].result_hash) << rows[i];
      EXPECT_EQ(rows[i].distinct_results, 1) << rows[i];
      EXPECT_EQ(rows[i].samples, 2) << rows[i];
      EXPECT_EQ(rows[i].joules, std::nullopt) << rows[i];
    }
  }
}

TEST_F(Sustained, RacesCublasWithAndWithoutACast) {
  for (const Row& row : measure({.variants = {"cublas-bf16"},
                                 .shapes = {"16x512x4096"},
                                 .stored_types = {"fp32", "bf16"},
                                 .timings = {"sustained"}})) {
    EXPECT_EQ(row.status, Status::ok) << row;
    EXPECT_EQ(row.cublas_mode, "best");
  }
}

TEST_F(Sustained, ALoneCandidateWinsItsRace) {
  const DeviceBuffer values(1024);
  const Problem problem;
  const DeviceProblem arrays{problem};
  const Launch refuses = [](const DeviceProblem&, kernels::Stream) { throw Unsupported("it has no such kernel"); };
  const Launch fills = [&](const DeviceProblem&, kernels::Stream stream) {
    check(cudaMemsetAsync(values.data(), 0, values.size(), stream), "filling");
  };
  Stopwatch stopwatch;
  SustainedSampler sampler;
  ContentionMonitor monitor;
  EXPECT_EQ(fastest_sustained(std::array{refuses, fills}, {&arrays, 1}, stopwatch, sampler, monitor), 1);
}

TEST_F(Sustained, RotatesEqualCopiesOfEveryArrayThroughMoreThanTheCache) {
  const DeviceBuffer values(std::size_t{3} << 20);
  const DeviceBuffer scales(12);
  check(cudaMemset(values.data(), 0x11, values.size()), "filling");
  check(cudaMemset(scales.data(), 0x22, scales.size()), "filling");
  const Problem problem;
  const DeviceProblem original{problem, {{values.data(), DType::e4m3, 3 << 20}, {scales.data(), DType::fp32, 3}}};
  const RotatingOperands rotation(original);
  EXPECT_GT(rotation.copies().size() * values.size(), 3.0 * kernels::device_attribute(cudaDevAttrL2CacheSize));

  const Inspector inspector;
  for (const DeviceProblem& copy : rotation.copies()) {
    for (const int i : {0, 1}) {
      EXPECT_EQ(inspector.hash(copy.operands[i]), inspector.hash(original.operands[i]));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(copy.operands[i].data) % 256, 0);
    }
  }
}

TEST_F(Sustained, GivesAQuickLaunchEveryCopy) {
  const DeviceBuffer values(std::size_t{3} << 20);
  const DeviceBuffer scales(12);
  const Problem problem;
  const RotatingOperands rotation({problem, {{values.data(), DType::e4m3, 3 << 20}, {scales.data(), DType::fp32, 3}}});
  std::set<void*> used;
  const auto launch = [&](const DeviceProblem& arrays, kernels::Stream stream) {
    for (const DeviceArray& operand : arrays.operands) used.insert(operand.data);
    check(cudaMemsetAsync(arrays.operands[0].data, 0, 4, stream), "filling");
  };
  Stopwatch stopwatch;
  launch(rotation.copies()[0], kBenchStream);  // The first launch of anything is slow.
  LaunchGraph(launch, rotation.copies(), stopwatch).time(0, 0);
  EXPECT_EQ(used.size(), 2 * rotation.copies().size());
}

TEST_F(Sustained, TakesAUsersLibrary) { expect_outcome(Flaw::none, Status::ok, ""); }
TEST_F(Sustained, StillFindsAWrongElement) { expect_outcome(Flaw::one_wrong_element, Status::failed, "[37][59]"); }
TEST_F(Sustained, RestoresOverwrittenCopies) {
  expect_outcome(Flaw::overwrites_an_operand, Status::failed, "operands");
}
TEST_F(Sustained, DeclinesALibraryThatWaits) { expect_outcome(Flaw::waits_for_the_gpu, Status::unsupported, "graph"); }

}  // namespace
}  // namespace ulpbench::bench
