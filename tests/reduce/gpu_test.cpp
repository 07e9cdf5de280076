// The kernels of sums and affine maps against their replay, bit for bit.
#include "tests/support/gpu.hpp"
#include "launch/affine/binding.hpp"

#include <array>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "reference/numbers/distribution.hpp"
#include "reference/reduce/truth.hpp"
#include "tests/reduce/sums.hpp"

namespace ulpbench::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

constexpr std::array kTypes{DType::fp32,  DType::fp16,  DType::bf16,    DType::int8, DType::int16,
                            DType::int32, DType::int64, DType::boolean, DType::fp64};

/// An array amid bytes of 0xff: a read past it finds NaN or −1, and a write past it shows.
class Guarded {
 public:
  Guarded(const Tensor& like, int misalignment)
      : start_(kGuardBytes + misalignment * size_of(like.dtype())),
        size_(like.bytes().size()),
        memory_(start_ + size_ + kGuardBytes, 0xff) {}

  template <class T = void>
  T* data() const {
    return reinterpret_cast<T*>(memory_.data() + start_);
  }
  void upload(const Tensor& tensor) const { memory_.upload(tensor.bytes(), start_); }
  void download(Tensor& tensor) const {
    memory_.download(tensor.bytes(), start_);
    std::array<unsigned char, kGuardBytes> guard{};
    for (const std::size_t offset : {start_ - kGuardBytes, start_ + size_}) {
      memory_.download(std::as_writable_bytes(std::span(guard)), offset);
      EXPECT_EQ(std::ranges::count(guard, 0xff), kGuardBytes) << "a write outside the result";
    }
  }

 private:
  static constexpr std::size_t kGuardBytes = 256;
  std::size_t start_;
  std::size_t size_;
  DeviceBytes memory_;
};

AssertionResult same_elements(const Tensor& got, const Tensor& expected) {
  if (got.size() == 0 || std::memcmp(got.bytes().data(), expected.bytes().data(), got.bytes().size()) == 0) {
    return AssertionSuccess();
  }
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (is_float(got.dtype()) ? same_number(got.at(i), expected.at(i)) : got.integer_at(i) == expected.integer_at(i)) {
      continue;
    }
    return AssertionFailure() << "element " << i << " is " << got.at(i) << ", not " << expected.at(i);
  }
  return AssertionSuccess();
}

/// All the sums of a test share one workspace, which is never zeroed again.
class SumKernels : public GpuTest {
 protected:
  static constexpr std::size_t kWorkspaceBytes = 16 << 20;

  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped()) workspace_.emplace(kWorkspaceBytes);
  }

  void TearDown() override {
    if (!workspace_) return;
    const std::vector<std::byte> zeros(kWorkspaceBytes);
    std::vector<std::byte> left(kWorkspaceBytes);
    workspace_->download(left);
    EXPECT_EQ(std::memcmp(left.data(), zeros.data(), kWorkspaceBytes), 0) << "the workspace was not left zeroed";
  }

  /// Just what the problem asks for, ending near the end of the allocation so that memcheck sees an overrun.
  kernels::Workspace workspace_for(const kernels::Sum& problem) const {
    const std::size_t bytes = kernels::workspace_bytes(problem);
    if (bytes > kWorkspaceBytes) throw std::length_error("the test's workspace is too small");
    return {workspace_->data() + (kWorkspaceBytes - bytes) / 256 * 256, bytes};
  }

  Tensor run(kernels::Sum problem, const void* x, Tensor y) const {
    const Guarded device_y(y, 1);
    problem.x = x;
    problem.y = device_y.data();
    const DeviceBytes overflow(sizeof(int));
    problem.overflow = reinterpret_cast<int*>(overflow.data());
    kernels::sum(problem, workspace_for(problem), nullptr);
    device_y.download(y);
    int overflowed = 0;
    overflow.download(std::as_writable_bytes(std::span(&overflowed, 1)));
    if (overflowed != 0) throw SumOverflow(y.dtype());
    return y;
  }

  void expect_replay(const Variant& variant, const Tensor& x, std::optional<int> axis, DType result,
                     int misalignment = 0) const {
    const kernels::Sum problem = problem_for(variant, x, axis, result);
    std::ostringstream name;
    name << variant.name << " " << name_of(x.dtype()) << " to " << name_of(result) << ", " << problem.outer << "x"
         << problem.length << "x" << problem.inner << " at +" << misalignment << ", "
         << kernels::describe(kernels::plan_sum(problem));
    SCOPED_TRACE(name.str());
    const Guarded device_x(x, misalignment);
    device_x.upload(x);
    const Tensor y = run(problem, device_x.data(), Tensor(result, sum_result_shape(x.shape(), axis)));
    EXPECT_TRUE(same_elements(y, replay(variant, x, axis, result)));
  }

  std::optional<DeviceBytes> workspace_;
};

/// Atomic adds have a replay only on terms whose sums are exact in any order. Integers use all their bits,
/// except that an exact sum must fit.
Tensor terms_for(const Variant& variant, DType type, const Shape& shape, std::mt19937_64& random) {
  const auto distribution = is_deterministic(variant.sum(), type) ? Distribution::normal : Distribution::integers;
  Tensor x = generate(sum_input({distribution, type, random()}, shape, {}), shape);
  if (!is_float(type) && type != DType::boolean) {
    const std::uint64_t multiplier = random() | 1;
    const int shift = variant.sum().accumulator == Accumulator::exact ? 20 : 0;
    for (std::int64_t i = 0; i < x.size(); ++i)
      x.set_integer(i, static_cast<std::int64_t>((x.integer_at(i) + i) * multiplier) >> shift);
  }
  return x;
}

TEST_F(SumKernels, EveryVariantAndTypeEqualsItsReplayInEveryLayout) {
  std::mt19937_64 random(1);
  const std::vector<Shape> shapes{{1, 70'001, 1}, {3, 4096, 1},  {4100, 16, 1},
                                  {1, 3000, 24},  {2, 1100, 37}, {2, 3, 2056}};
  for (const Variant& variant : variants(Operation::sum)) {
    for (const DType type : kTypes) {
      if (variant.peer || HasFailure()) break;
      for (const Shape& shape : shapes) {
        expect_replay(variant, terms_for(variant, type, shape, random), 1, default_sum_result(type));
      }
    }
  }
}

TEST_F(SumKernels, RandomRanksAxesResultsAndUnalignedStartsEqualTheReplay) {
  std::mt19937_64 random(2);
  const auto all = variants(Operation::sum);
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    const Variant& variant = all[random() % all.size()];
    if (variant.peer) continue;
    Shape shape(1 + random() % 8);
    std::int64_t room = std::int64_t{1} << (4 + random() % 15);
    for (std::int64_t& extent : shape) {
      extent = std::min<std::int64_t>(room, (1 << random() % 18) + (random() % 2 == 0 ? 0 : random() % 40));
      room /= extent;
    }
    std::shuffle(shape.begin(), shape.end(), random);
    const auto longest = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
    const std::array<std::optional<int>, 3> axes{std::nullopt, longest, static_cast<int>(random() % shape.size())};
    const DType type = kTypes[random() % kTypes.size()];
    DType result = is_float(type) ? kTypes[random() % 3] : kTypes[3 + random() % 4];
    if (type == DType::fp64 && random() % 4 != 0) result = type;
    if (!is_float(type) && variant.sum().accumulator == Accumulator::exact) result = DType::int64;
    const Tensor x = terms_for(variant, type, shape, random);
    expect_replay(variant, x, axes[trial % 3], result, trial % 2 == 0 ? 0 : static_cast<int>(random() % 16));
  }
}

TEST_F(SumKernels, AnExactSumOfInt64ReportsOverflowButNotThatOfAPartialSum) {
  const Variant& exact = sum_variant("exact");
  for (const Shape& shape : std::vector<Shape>{{1, 3, 1}, {2, 200'001, 1}, {1, 30'001, 7}}) {
    Tensor x(DType::int64, shape);  // Each sum is INT64_MAX, after climbing far beyond it.
    for (std::int64_t i = 0; i < x.size(); ++i) {
      x.set_integer(i, i / shape[2] % shape[1] <= shape[1] / 2 ? INT64_MAX : -INT64_MAX);
    }
    expect_replay(exact, x, 1, DType::int64);
    x.set_integer(x.size() - 1, -INT64_MAX + 1);
    const DeviceBytes device_x(x.bytes());
    kernels::Sum problem = problem_for(exact, x, 1, DType::int64);
    EXPECT_THROW(run(problem, device_x.data(), Tensor(DType::int64, sum_result_shape(shape, 1))), SumOverflow);
    problem.x = problem.y = device_x.data();
    EXPECT_THROW(kernels::sum(problem, workspace_for(problem), nullptr), std::invalid_argument);  // It has no flag.
  }
}

TEST_F(SumKernels, AxesOfLengthZeroAndOneWork) {
  std::mt19937_64 random(3);
  for (const Variant& variant : variants(Operation::sum)) {
    if (variant.peer) continue;
    for (const Shape& shape :
         std::vector<Shape>{{1, 0, 1}, {5, 0, 900}, {0, 5, 3}, {3, 5, 0}, {1, 1, 1}, {9, 1, 700}}) {
      for (const DType type : {DType::fp32, DType::fp64})
        expect_replay(variant, terms_for(variant, type, shape, random), 1, type);
    }
  }
}

TEST_F(SumKernels, SumsWithMorePartsThanLanesEqualTheReplay) {
  std::mt19937_64 random(4);
  for (const char* name : {"shuffle", "tree", "exact"}) {
    const Variant& variant = sum_variant(name);
    for (const DType type : {DType::fp32, DType::fp64}) {
      expect_replay(variant, terms_for(variant, type, {3'000'001}, random), {}, type);
      expect_replay(variant, terms_for(variant, type, {9000, 132}, random), 0, type);
    }
  }
}

TEST_F(SumKernels, ExactGivesTheHandWorkedAnswerHoweverTheTermsAreSpread) {
  for (const HardSum& hard : hard_sums()) {
    for (const std::int64_t gap : {1, 37, 9001}) {
      Tensor x(DType::fp32, {std::ssize(hard.terms) * gap});
      for (std::size_t i = 0; i < hard.terms.size(); ++i) x.set(i * gap, hard.terms[i]);
      const Guarded device_x(x, 0);
      device_x.upload(x);
      const Tensor y =
          run(problem_for(sum_variant("exact"), x, {}, DType::fp32), device_x.data(), Tensor(DType::fp32, {}));
      EXPECT_PRED2(same_number, y.at(0), hard.fp32_sum) << hard.name << ", " << gap << " apart";
    }
  }
}

TEST_F(SumKernels, ExactGivesTheHandWorkedAnswerHoweverDoublesAreSpread) {
  for (const HardDoubleSum& hard : hard_double_sums()) {
    for (const std::int64_t gap : {1, 37, 9001}) {
      Tensor x(DType::fp64, {std::ssize(hard.terms) * gap});
      for (std::size_t i = 0; i < hard.terms.size(); ++i) x.set(i * gap, hard.terms[i]);
      const Guarded device_x(x, 1);
      device_x.upload(x);
      const Tensor y =
          run(problem_for(sum_variant("exact"), x, {}, hard.result), device_x.data(), Tensor(hard.result, {}));
      EXPECT_PRED2(same_number, y.at(0), hard.sum) << hard.name << ", " << gap << " apart";
    }
  }
}

/// The largest significand at the top of a bin's range. Too many sums for parts, so each column must carry on the way.
TEST_F(SumKernels, ExactBinsOfDoublesCarryBeforeTheyOverflow) {
  constexpr std::int64_t kCount = 1 << 27;
  constexpr std::int64_t kFilled = 1 << 16;
  const DeviceBytes x(kCount * sizeof(double));
  for (const double term : {0x1.fffffffffffffp1, -0x1.fffffffffffffp1}) {
    x.upload(tensor_of(std::vector<double>(kFilled, term), DType::fp64).bytes());
    for (std::size_t bytes = kFilled * sizeof(double); bytes < kCount * sizeof(double); bytes *= 2) {
      ASSERT_EQ(cudaMemcpy(x.data() + bytes, x.data(), bytes, cudaMemcpyDeviceToDevice), cudaSuccess);
    }
    for (const std::int64_t inner : {1, 1 << 15}) {
      const auto problem = launch::bind_sum(sum_variant("exact"), {1, kCount / inner, inner}, DType::fp64, DType::fp64);
      EXPECT_EQ(run(problem, x.data(), Tensor(DType::fp64, {inner})).at(inner - 1), term * problem.length) << inner;
    }
  }
}

TEST_F(SumKernels, AtomicAddsOfDoublesKeepSubnormals) {
  const Tensor x = tensor_of(std::vector<double>(50'000, 0x1p-1074), DType::fp64);
  for (const char* name : {"atomic", "shuffle-atomic"}) expect_replay(sum_variant(name), x, {}, DType::fp64);
}

/// 2^24 − 1 at the top of a bin's range, in parts of the greatest length: every bin and counter is as full as it gets.
TEST_F(SumKernels, ExactBinsHoldAQuarterBillionOfTheLargestSignificands) {
  constexpr std::int64_t kCount = 1 << 28;
  constexpr std::int64_t kFilled = 1 << 16;
  const DeviceBytes x(kCount * sizeof(float));
  for (const double term : {0x1.fffffep0, -0x1.fffffep0, 0x1.fffffep-12}) {
    x.upload(tensor_of(std::vector<double>(kFilled, term)).bytes());
    for (std::size_t bytes = kFilled * sizeof(float); bytes < kCount * sizeof(float); bytes *= 2) {
      ASSERT_EQ(cudaMemcpy(x.data() + bytes, x.data(), bytes, cudaMemcpyDeviceToDevice), cudaSuccess);
    }
    for (const std::int64_t outer : {1, 4096}) {
      const auto problem = launch::bind_sum(sum_variant("exact"), {outer, kCount / outer, 1}, DType::fp32, DType::fp32);
      EXPECT_EQ(run(problem, x.data(), Tensor(DType::fp32, {outer})).at(0), term * problem.length) << outer;
    }
  }
}

TEST_F(SumKernels, TermsOfEveryExponentAndNonFiniteOnesEqualTheReplay) {
  std::mt19937_64 random(5);
  for (const char* name : {"exact", "shuffle", "shuffle-narrow", "kahan", "fp64"}) {
    for (const DType type : {DType::fp32, DType::fp16, DType::bf16, DType::fp64}) {
      Tensor x = cancelling_bit_patterns(60'000, type, random);
      expect_replay(sum_variant(name), x, {}, default_sum_result(type));
      x.set(77, kInfinity);
      x.set(30'001, kNan);
      x.reshape({3, 20'000});
      expect_replay(sum_variant(name), x, 1, type);
      x.reshape({20'000, 3});
      for (const int axis : {0, 1}) expect_replay(sum_variant(name), x, axis, type);
    }
  }
}

TEST_F(SumKernels, AtomicSumsStayWithinTheirBound) {
  const Shape shape{200'000};
  const Tensor x = generate(sum_input({Distribution::uniform}, shape, {}), shape);
  const TrueSums truth = true_sums(x, {});
  const DeviceBytes device_x(x.bytes());
  for (const char* name : {"atomic", "shuffle-atomic"}) {
    const kernels::Sum problem = problem_for(sum_variant(name), x, {}, DType::fp32);
    const ReductionBound bound =
        sum_bound(sum_variant(name).sum(), launch::replay_order(problem), x.size(), DType::fp32, DType::fp32);
    const Tensor y = run(problem, device_x.data(), Tensor(DType::fp32, {}));
    EXPECT_LE(std::abs(y.at(0) - truth.values[0]), bound.at(truth, 0)) << name;
  }
}

TEST_F(SumKernels, ACapturedGraphCanBeLaunchedOnNewTerms) {
  std::mt19937_64 random(6);
  const Variant& variant = sum_variant("exact");
  const Tensor like(DType::fp32, {100'000});
  Tensor y(DType::fp32, {});
  const Guarded device_x(like, 0);
  const Guarded device_y(y, 0);
  kernels::Sum problem = problem_for(variant, like, {}, DType::fp32);
  problem.x = device_x.data();
  problem.y = device_y.data();

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t launchable = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  kernels::sum(problem, workspace_for(problem), stream);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&launchable, graph, 0), cudaSuccess);
  for (int launch = 0; launch < 3; ++launch) {
    const Tensor x = terms_for(variant, DType::fp32, like.shape(), random);
    device_x.upload(x);
    ASSERT_EQ(cudaGraphLaunch(launchable, stream), cudaSuccess);
    device_y.download(y);
    EXPECT_TRUE(same_elements(y, replay(variant, x, {}, DType::fp32)));
  }
  cudaGraphExecDestroy(launchable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

/// Every byte is 0x4f, so every bf16 is 207·2^24, near the top of its bin of the exact sum. Only the last differs.
TEST_F(SumKernels, MoreThanFourBillionElements) {
  constexpr std::int64_t kSide = 65'544;
  constexpr std::int64_t kCount = kSide * kSide;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  ASSERT_EQ(cudaMemGetInfo(&free_bytes, &total_bytes), cudaSuccess);
  if (free_bytes < 2 * kCount + (1 << 28)) GTEST_SKIP() << "needs 9 GB of GPU memory";
  const DeviceBytes x(2 * kCount, 0x4f);

  const Tensor last = tensor_of({-0x1p63}, DType::bf16);
  x.upload(last.bytes(), 2 * (kCount - 1));
  const auto exact = launch::bind_sum(sum_variant("exact"), {.length = kCount}, DType::bf16, DType::fp32);
  EXPECT_EQ(run(exact, x.data(), Tensor(DType::fp32, {})).at(0),
            static_cast<float>(207 * 0x1p24 * (kCount - 1) - 0x1p63));

  const std::int64_t last_as_int16 = last.as<std::int16_t>()[0];
  for (const SumExtents extents : {SumExtents{1, kCount, 1}, {kSide, kSide, 1}, {1, kSide, kSide}}) {
    const auto problem = launch::bind_sum(sum_variant("shuffle"), extents, DType::int16, DType::int64);
    Tensor expected(DType::int64, {extents.outer * extents.inner});
    std::ranges::fill(expected.as<std::int64_t>(), 0x4f4f * extents.length);
    expected.as<std::int64_t>().back() += last_as_int16 - 0x4f4f;
    EXPECT_TRUE(same_elements(run(problem, x.data(), expected), expected)) << extents.outer << "x" << extents.length;
  }
}

TEST(SumWorkspace, StaysUnderFourMebibytesForAWholeTensor) {
  for (const Variant& variant : variants(Operation::sum)) {
    for (std::int64_t length = 1; !variant.peer && length <= std::int64_t{1} << 38; length *= 2) {
      for (const DType type : {DType::fp32, DType::fp64}) {
        const auto problem = launch::bind_sum(variant, {.length = length}, type, type);
        if (kernels::why_unsupported(problem)) break;
        EXPECT_LT(kernels::workspace_bytes(problem), 4 << 20) << variant.name << " " << length;
      }
    }
  }
}

TEST(SumWorkspace, AMissingOneIsRefusedBeforeAnyLaunch) {
  float value = 0;
  EXPECT_THROW(kernels::sum({.length = 1 << 20, .x = &value, .y = &value}, {}, nullptr), std::invalid_argument);
}

using AffineKernels = GpuTest;

TEST_F(AffineKernels, EveryVariantEqualsItsReplayAtAnyBatchAndAlignment) {
  for (const std::int64_t batch : {0, 1, 100, 256, 257, 10'001}) {
    const Tensor a = generate(product_input({}, Operand::a, 4), {batch, 3, 4});
    const Tensor b = generate(product_input({}, Operand::b, 3), {batch, 3});
    for (const int misalignment : {0, 1}) {
      const Guarded device_a(a, misalignment);
      const Guarded device_b(b, misalignment);
      device_a.upload(a);
      device_b.upload(b);
      for (const Variant& variant : variants(Operation::affine)) {
        Tensor y(DType::fp32, b.shape());
        const Guarded device_y(y, misalignment);
        kernels::affine({launch::affine_method(variant), batch, device_a.data<float>(), device_b.data<float>(),
                         device_y.data<float>()},
                        nullptr);
        device_y.download(y);
        EXPECT_TRUE(same_elements(y, replay_affine(a, b, variant.affine())))
            << variant.name << ", batch " << batch << " at +" << misalignment;
      }
    }
  }
}

}  // namespace
}  // namespace ulpbench::testing
