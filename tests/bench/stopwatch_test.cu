// The cold timer against kernels of known length.
#include <vector>

#include "bench/timing/gpu/clock.cuh"
#include "bench/timing/gpu/stopwatch.hpp"
#include "reference/numbers/quantile.hpp"
#include "tests/support/gpu.hpp"

namespace ulpbench::bench {
namespace {

/// Stretches [span[0], span[1]] to cover its own life, by the GPU's clock.
__global__ void spin(std::uint64_t length_ns, unsigned long long* span) {
  const std::uint64_t start = nanoseconds();
  std::uint64_t now = start;
  while (now - start < length_ns) now = nanoseconds();
  atomicMin(span, start);
  atomicMax(span + 1, now);
}

class ColdTime : public testing::GpuTest {
 protected:
  /// The median of what the stopwatch gives beyond the time that the kernels saw themselves.
  static double excess_us(Stopwatch& stopwatch, const std::vector<bool>& on_a_side_stream, std::string_view timer) {
    cudaStream_t side = nullptr;
    check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), "creating a stream");
    const DeviceBuffer span(2 * sizeof(unsigned long long));
    const auto launch = [&] {
      std::uint64_t length_ns = 0;
      for (const bool is_aside : on_a_side_stream) {
        spin<<<1, 1, 0, is_aside ? side : kBenchStream>>>(length_ns += 20'000, span.data<unsigned long long>());
      }
    };
    launch();
    std::vector<double> excesses;
    bool gated = true;
    for (int sample = 0; sample < 15; ++sample) {
      unsigned long long seen[2] = {ULLONG_MAX, 0};
      check(cudaDeviceSynchronize(), "spinning");
      check(cudaMemcpy(span.data(), seen, sizeof(seen), cudaMemcpyDefault), "clearing the span");
      const Timing timing = stopwatch.time(kBenchStream, launch, gated, Stopwatch::Streams::any);
      check(cudaMemcpy(seen, span.data(), sizeof(seen), cudaMemcpyDefault), "reading the span");
      EXPECT_EQ(timing.timer, timer);
      excesses.push_back(timing.time_us - 1e-3 * static_cast<double>(seen[1] - seen[0]));
    }
    EXPECT_TRUE(gated);
    cudaStreamDestroy(side);
    return quantile(excesses, 0.5);
  }

  const std::vector<std::vector<bool>> launches_{{false}, {true}, {false, false}, {false, true}};
};

/// A kernel cannot see its own start and end, which take about a microsecond from a cold cache.
TEST_F(ColdTime, IsTheSpanOfTheKernelsOnAnyStream) {
  if (!ActivityTrace::open()) GTEST_SKIP() << "CUPTI is missing, or a profiler has it";
  Stopwatch stopwatch;
  for (const std::vector<bool>& launch : launches_) {
    const double excess = excess_us(stopwatch, launch, io::kCuptiTimer);
    EXPECT_TRUE(excess > 0 && excess < 2) << excess << " us for " << ::testing::PrintToString(launch);
  }
}

TEST_F(ColdTime, ComesFromEventsWhenAProfilerHasCuptiAndStillCoversEveryStream) {
  const auto profiler = ActivityTrace::open();
  Stopwatch stopwatch;
  for (const std::vector<bool>& launch : launches_) {
    const double excess = excess_us(stopwatch, launch, io::kEventTimer);
    EXPECT_TRUE(excess > 0 && excess < 30) << excess << " us for " << ::testing::PrintToString(launch);
  }
}

}  // namespace
}  // namespace ulpbench::bench
