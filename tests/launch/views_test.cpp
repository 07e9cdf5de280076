// The launches planned for strided views, carried out by plain loops in place of the kernels.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <ranges>

#include "launch/gemm/binding.hpp"
#include "launch/gemm/on_views.hpp"
#include "launch/sum/on_views.hpp"
#include "reference/numbers/broadcast.hpp"

namespace ulpbench::launch {
namespace {

class Views : public ::testing::Test {
 protected:
  Views() {
    std::ranges::generate(memory, [&] { return static_cast<float>(random() % 7) - 3; });
  }

  /// With its axes in any order in memory, and now and then a gap or a repeated entry.
  View any_view(const Shape& shape, bool gaps) {
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    if (random() % 3 != 0) std::ranges::shuffle(order, random);
    View view{memory.data() + random() % 100, DType::fp32, shape, Shape(shape.size())};
    std::int64_t stride = 1;
    for (const auto axis : std::views::reverse(order)) {
      if (gaps && random() % 6 == 0) ++stride;
      view.strides[axis] = gaps && random() % 12 == 0 ? 0 : stride;
      stride *= shape[axis];
    }
    return view;
  }

  std::int64_t up_to(int most) { return 1 + static_cast<std::int64_t>(random() % most); }

  std::mt19937 random{5};
  std::vector<float> memory = std::vector<float>(1 << 16);
};

std::uintptr_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

/// What gemm.hpp says that a descriptor means.
void multiply(const Descriptor& descriptor) {
  const auto& p = std::get<kernels::Gemm>(descriptor);
  const bool a_plain = p.layout == kernels::Layout::nt || p.layout == kernels::Layout::nn;
  const bool b_plain = p.layout == kernels::Layout::nn || p.layout == kernels::Layout::tn;
  ASSERT_GE(p.lda, a_plain ? p.k : p.m);
  ASSERT_GE(p.ldb, b_plain ? p.n : p.k);
  const auto step = [](std::int64_t stride) { return stride == kernels::kSameMatrix ? 0 : stride; };
  for (std::int64_t i = 0; i < p.batch * p.m * p.n; ++i) {
    const std::int64_t matrix = i / (p.m * p.n), row = i / p.n % p.m, column = i % p.n;
    const float* a = static_cast<const float*>(p.a) + matrix * step(p.batch_stride_a);
    const float* b = static_cast<const float*>(p.b) + matrix * step(p.batch_stride_b);
    float& c = static_cast<float*>(p.c)[matrix * p.batch_stride_c + row * p.n + column];
    for (std::int64_t k = 0; k < p.k; ++k) {
      c += a[a_plain ? row * p.lda + k : k * p.lda + row] * b[b_plain ? k * p.ldb + column : column * p.ldb + k];
    }
  }
}

Tensor broadcast_product(const View& a, const View& b) {
  const MatmulShape shape = matmul_shape(a.shape, b.shape, "");
  const Tensor left = dense_copy(a), right = dense_copy(b);
  const Shape a_strides = *broadcast_strides(shape.a_batch, shape.batch);
  const Shape b_strides = *broadcast_strides(shape.b_batch, shape.batch);
  Tensor result(DType::fp32, shape.result);
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const std::int64_t matrix = i / (shape.m * shape.n);
    const std::int64_t row = offset_at(matrix, shape.batch, a_strides) * shape.m + i / shape.n % shape.m;
    const std::int64_t first = offset_at(matrix, shape.batch, b_strides) * shape.k * shape.n + i % shape.n;
    double sum = 0;
    for (std::int64_t k = 0; k < shape.k; ++k) sum += left.at(row * shape.k + k) * right.at(first + k * shape.n);
    result.set(i, sum);
  }
  return result;
}

const ProductChoices kFp32{.variant = &native_variant(DType::fp32)};

TEST_F(Views, AProductOfAnyStridesAndBroadcastIsRight) {
  int planned = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::int64_t k = up_to(4);
    Shape shapes[] = {{up_to(3), k}, {k, up_to(3)}};
    const Shape batch{up_to(3), up_to(3), up_to(2)};
    for (Shape& shape : shapes) {
      const int axes = static_cast<int>(random() % 5) - 1;
      if (axes < 0) shape = {k};
      for (int axis = 0; axis < axes; ++axis) shape.insert(shape.begin(), random() % 4 == 0 ? 1 : batch[axis]);
    }
    const View a = any_view(shapes[0], true), b = any_view(shapes[1], true);
    const ViewLaunch plan = plan_product(kFp32, a, b, Arch::hopper);
    if (!plan.to_copy.empty()) continue;
    ++planned;
    Tensor result(DType::fp32, plan.result_shape);
    for_each_launch(plan, {{address(a.data), address(b.data)}, address(result.bytes().data())}, multiply);
    ASSERT_TRUE(std::ranges::equal(result.as<float>(), broadcast_product(a, b).as<float>())) << "trial " << trial;
  }
  EXPECT_GT(planned, 1000);
}

TEST_F(Views, DenseAndTransposedOperandsTakeOneLaunchAndNoCopy) {
  for (const View& a : {View{.shape = {5, 8, 16}, .strides = {128, 16, 1}},
                        View{.shape = {5, 8, 16}, .strides = {128, 1, 8}}, View{.shape = {8, 16}, .strides = {1, 8}}}) {
    for (const View& b :
         {View{.shape = {16, 4}, .strides = {4, 1}}, View{.shape = {5, 16, 4}, .strides = {64, 1, 16}}}) {
      const ViewLaunch plan = plan_product(kFp32, a, b, Arch::hopper);
      EXPECT_TRUE(plan.to_copy.empty() && plan.repeats.empty());
    }
  }
}

TEST_F(Views, EveryLaunchCutsKAsTheReplayOfTheWholeDoes) {
  for (std::int64_t k = 512; k < 20000; k += 397) {
    const View a{.shape = {3, 1, 70, k}, .strides = {70 * k, 0, k, 1}};
    const View b{.shape = {4, k, 64}, .strides = {64 * k, 64, 1}};
    const ViewLaunch plan = plan_product(kFp32, a, b, Arch::hopper);
    ASSERT_EQ(plan.repeats.size(), 1U);
    EXPECT_EQ(replay_order(std::get<kernels::Gemm>(plan.descriptor), Arch::hopper).k_per_split,
              replay_order(bind_gemm(*kFp32.variant, {12, 70, 64, k}), Arch::hopper).k_per_split);
  }
}

TEST_F(Views, AProductWithScalesIsOneLaunchWithTheBatchAndRowsOfItsScales) {
  for (int trial = 0; trial < 500; ++trial) {
    Shape batch(random() % 3);
    std::ranges::generate(batch, [&] { return up_to(3); });
    const auto with = [](Shape shape, std::int64_t rows, std::int64_t columns) {
      shape.push_back(rows);
      shape.push_back(columns);
      return shape;
    };
    const Shape b_batch = trial % 2 == 0 ? batch : Shape{};
    const std::int64_t m = up_to(3);
    const std::int64_t k = up_to(3);
    std::array views{any_view(with(batch, m, k), true), any_view(with(b_batch, k, 2), true)};
    for (View& view : views) view.type = DType::e4m3;
    const ProductChoices choices{.variant = &find_variant(Operation::gemm, "e4m3-block"),
                                 .scale_shapes = {with(batch, m, 1), with(b_batch, 1, 1)}};
    ViewLaunch plan = plan_product(choices, views[0], views[1], Arch::hopper);
    for (int copies = 0; copies < 2 && !plan.to_copy.empty(); ++copies) {
      for (const int place : plan.to_copy) views.at(place).strides = row_major_strides(views.at(place).shape);
      plan = plan_product(choices, views[0], views[1], Arch::hopper);
    }
    ASSERT_TRUE(plan.to_copy.empty() && plan.repeats.empty()) << "trial " << trial;
    const auto& gemm = std::get<kernels::Gemm>(plan.descriptor);
    EXPECT_EQ(plan.scale_shapes, (std::vector<Shape>{{gemm.batch, gemm.m, 1}, {gemm.batch, 1, 1}}))
        << "trial " << trial;
  }
}

TEST_F(Views, ASumOfAnyStridesIsRightAndAMatrixIsNeverCopied) {
  for (int trial = 0; trial < 2000; ++trial) {
    Shape shape(random() % 5);
    std::ranges::generate(shape, [&] { return up_to(4); });
    const bool gaps = trial % 3 == 0;
    const View x = any_view(shape, gaps);
    const int rank = static_cast<int>(shape.size());
    const auto axis = rank == 0 || random() % 4 == 0 ? std::nullopt : std::optional<int>(up_to(2 * rank) - 1 - rank);
    const SumChoices choices{.variant = &find_variant(Operation::sum, "shuffle"), .axis = axis};
    const Tensor result = replay_sum(choices, x);
    const Tensor expected = ulpbench::replay_sum(dense_copy(x), axis, {}, {}, DType::fp32);
    ASSERT_EQ(result.shape(), expected.shape());
    ASSERT_TRUE(std::ranges::equal(result.as<float>(), expected.as<float>())) << "trial " << trial;
    EXPECT_TRUE(gaps || (rank > 2 && axis) || plan_sum(choices, x).to_copy.empty()) << "trial " << trial;
  }
}

}  // namespace
}  // namespace ulpbench::launch
