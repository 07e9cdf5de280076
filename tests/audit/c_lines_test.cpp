// The C that reproduces a library's fault is compiled and run, with the host's memory in place of the GPU's.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "tests/audit/stand_in.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::audit::testing {
namespace {

/// With an argument, `launch` drops the last term of an odd K, or with two it cuts A to integers.
constexpr std::string_view kPrelude = R"(
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
enum { cudaSuccess, cudaMemAttachGlobal };
static void cudaMallocManaged(void **memory, size_t bytes, int) { *memory = malloc(bytes); }
static int cudaDeviceSynchronize() { return cudaSuccess; }
static int faulty;
static void launch(void *a, void *b, void *c, int, int m, int n, int k) {
  for (int i = 0; i < m * n; ++i) {
    float sum = 0;
    for (int j = 0; j < k - (faulty == 1 && k % 2); ++j) {
      const float factor = ((float *)a)[i / n * k + j];
      sum += (faulty == 2 ? (int)factor : factor) * ((float *)b)[j * n + i % n];
    }
    ((float *)c)[i] = sum;
  }
}
int main(int count, char **) {
faulty = count - 1;
)";

void expect_lines_to_show_fault(StandIn::Function function, const std::string& arguments) {
  StandIn kernel(std::move(function), DType::fp32, {});
  const Report report = run(kernel, {.max_shape = {32, 32, 256}, .calls = 600, .stop_at_fault = true});
  ASSERT_EQ(report.faults.size(), 1U);

  const ulpbench::testing::Scratch scratch;
  std::ofstream(scratch.folder() / "lines.cpp") << kPrelude << report.faults[0].reproduction << "}\n";
  const auto right =
      ulpbench::testing::run_shell("'" ULPBENCH_COMPILER "' lines.cpp -o lines && ./lines", scratch.folder());
  EXPECT_EQ(right.exit_status, 0) << right.output << report.faults[0].reproduction;
  EXPECT_THAT(ulpbench::testing::run_shell("ulimit -c 0; ./lines " + arguments, scratch.folder()).output,
              ::testing::HasSubstr("result["));
}

TEST(AuditLines, TheCFailsForTheFaultyKernelAndPassesForARightOne) {
  expect_lines_to_show_fault(
      [](Call& c) { return c.product(0, c.extents.k - (c.extents.k > 40 && c.extents.n > 2 ? c.extents.k % 2 : 0)); },
      "drop");
}

TEST(AuditLines, TheCRebuildsRandomValues) {
  expect_lines_to_show_fault(
      [](Call& c) {
        for (float& value : c.a.as<float>()) value = std::trunc(value);
        return c.product();
      },
      "cut a");
}

}  // namespace
}  // namespace ulpbench::audit::testing
