// Parallel loops, and the floating-point mode that the library computes in.
#include "reference/numbers/threads.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace ulpbench {
namespace {

TEST(ParallelFor, TakesEachIndexOnceAlsoWhenNestedAndCalledFromSeveralThreads) {
  std::vector<std::atomic<int>> visits(1009);
  const auto visit_all = [&] {
    parallel_for(7, true, [&](std::int64_t) {
      parallel_for(std::ssize(visits), true, [&](std::int64_t index) { ++visits[index]; });
    });
  };
  {
    const std::jthread first(visit_all), second(visit_all);
    visit_all();
  }
  EXPECT_THAT(std::vector<int>(visits.begin(), visits.end()), ::testing::Each(21));
}

TEST(ParallelFor, HandsAnExceptionToItsCaller) {
  const auto fail_late = [](std::int64_t index) {
    if (index >= 900) throw std::length_error("too far");
  };
  EXPECT_THROW(parallel_for(1000, true, fail_late), std::length_error);
}

/// Returns only if two threads are in the loop at once. The result is how many of them have the default mode.
int meet_in_a_loop() {
  std::atomic<int> arrived = 0;
  std::atomic<int> in_default_mode = 0;
  parallel_for(2, true, [&](std::int64_t) {
    in_default_mode += has_default_float_mode() ? 1 : 0;
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  return in_default_mode;
}

TEST(ParallelFor, HasThreadsAgainInTheChildOfAFork) {
  if (thread_count() == 1) GTEST_SKIP() << "one thread";
  meet_in_a_loop();
  const auto child = [] {
    alarm(300);
    std::fesetround(FE_UPWARD);
    _exit(meet_in_a_loop());
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(2), "");
}

class OtherFloatMode : public ::testing::Test {
 protected:
  void SetUp() override {
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);  // Flushes subnormal results and operands.
#endif
  }
  void TearDown() override {
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetenv(FE_DFL_ENV);
  }

  static std::uint32_t bits_of(const Tensor& tensor) { return tensor.as<std::uint32_t>()[0]; }
};

TEST_F(OtherFloatMode, ChangesNoElementOfATensor) {
  Tensor x(DType::fp32, {1});
  x.set(0, 0x1.2p-148);
  EXPECT_EQ(bits_of(x), 2U);
  EXPECT_EQ(x.at(0), 0x1p-148);
  EXPECT_EQ(x.cast(DType::fp64).at(0), 0x1p-148);
}

TEST_F(OtherFloatMode, ChangesNoReplay) {
  Tensor a(DType::fp32, {1, 2});
  Tensor b(DType::fp32, {2, 1});
  std::ranges::fill(a.as<std::uint32_t>(), 4);  // times 2^-149
  std::ranges::fill(b.as<float>(), 1.0625F);
  const GemmArithmetic& fma = find_variant(Operation::gemm, "fp32-fma").gemm();
  EXPECT_EQ(bits_of(replay_gemm(fma, a, b)), 8U);
  EXPECT_EQ(bits_of(replay_sum(a, {}, {}, {}, DType::fp32)), 8U);
  EXPECT_EQ(converted_operand(fma, Operand::a, a).at(0), 0x1p-147);
}

TEST_F(OtherFloatMode, IsWhatACallbackRunsIn) {
  const DefaultFloatMode outer;
  const DefaultFloatMode inner;
  {
    const CallersFloatMode callback;
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }
  EXPECT_TRUE(has_default_float_mode());
}

}  // namespace
}  // namespace ulpbench
