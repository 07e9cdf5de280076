// What the checks catch, shown with kernels that are wrong on purpose.
#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include "bench/problem/user_kernel.hpp"
#include "tests/bench/flawed_kernels.hpp"
#include "tests/bench/gpu_rows.hpp"

namespace ulpbench::bench {
namespace {

using testing::Flaw;
using ::testing::HasSubstr;

class UsersKernel : public GpuRows {
 protected:
  /// Our kernel's row, then the user's.
  std::vector<Row> beside_ours(Flaw flaw, Request request = {}) {
    if (request.operation.empty()) request.operation = "gemm";
    request.variants = {request.operation == "gemm" ? "fp32-fma" : "shuffle"};
    request.shapes = {request.operation == "gemm" ? "96x128x4096" : "4096"};
    request.kernels = {library_kernel(testing::flawed_kernel(flaw), "")};
    return measure_on(backend(), request, 6);
  }

  void expect_failure(Flaw flaw, const std::string& words) {
    const std::vector<Row> rows = beside_ours(flaw);
    EXPECT_EQ(rows[0].status, Status::ok) << rows[0];
    EXPECT_EQ(rows[1].status, Status::failed) << rows[1];
    EXPECT_THAT(rows[1].message, HasSubstr(words));
  }
};

TEST_F(UsersKernel, ThatIsRightGetsATimeAndAnError) {
  const Row row = beside_ours(Flaw::none, {.intended = "fp32-fma"})[1];
  EXPECT_EQ(row.status, Status::ok) << row;
  EXPECT_EQ(row.samples, 6);
  EXPECT_EQ(row.matches_replay, true);
  EXPECT_LT(row.rel_error, 3e-6);
}

TEST_F(UsersKernel, WithOneNanFails) { expect_failure(Flaw::one_nan, "1 of 12288 elements"); }
TEST_F(UsersKernel, WithOneWrongElementFails) { expect_failure(Flaw::one_wrong_element, "result[37][59]"); }
TEST_F(UsersKernel, WithAZeroedInteriorTileFails) { expect_failure(Flaw::zeroed_tile, "result[32][48]"); }
TEST_F(UsersKernel, WithADroppedTermFails) { expect_failure(Flaw::dropped_term, "missing-terms"); }
TEST_F(UsersKernel, ThatLeavesARowUnwrittenFails) { expect_failure(Flaw::unwritten_row, "128 of 12288 elements"); }
TEST_F(UsersKernel, ThatIsWrongInOneRepetitionFails) { expect_failure(Flaw::wrong_now_and_then, "a repeated run"); }
TEST_F(UsersKernel, ThatWritesPastItsResultFails) { expect_failure(Flaw::writes_past_the_end, "guard band"); }
TEST_F(UsersKernel, ThatOverwritesAnOperandFailsAlone) { expect_failure(Flaw::overwrites_an_operand, "its operands"); }

TEST_F(UsersKernel, ThatWaitsForTheGpuIsTimedWithoutTheGate) {
  const Row row = beside_ours(Flaw::waits_for_the_gpu)[1];
  EXPECT_EQ(row.status, Status::ok) << row;
  EXPECT_THAT(row.message, HasSubstr("waited for the GPU"));
}

TEST_F(UsersKernel, ThatDeclinesAProblemIsUnsupported) {
  EXPECT_EQ(beside_ours(Flaw::none, {.stored_types = {"fp16"}})[1].status, Status::unsupported);
}

TEST_F(UsersKernel, ThatSumsIsCheckedForADroppedTerm) {
  EXPECT_EQ(beside_ours(Flaw::none, {.operation = "sum"})[1].status, Status::ok);
  EXPECT_EQ(beside_ours(Flaw::dropped_term, {.operation = "sum"})[1].status, Status::failed);
}

/// A fault spoils CUDA for the rest of the process, so this runs in one of its own.
TEST_F(UsersKernel, ThatFaultsFailsAndTheFinishedRowIsKept) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto report = [&] {
    for (const Row& row : beside_ours(Flaw::traps)) std::cerr << row << (row.time_us ? " timed; " : " untimed; ");
    std::_Exit(backend().is_alive() ? 1 : 0);
  };
  EXPECT_EXIT(report(), ::testing::ExitedWithCode(0), "fp32-fma.* is ok.* timed; flawed.* is failed.*CUDA error");
}

}  // namespace
}  // namespace ulpbench::bench
