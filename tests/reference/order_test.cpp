// The model of orders, against trees of additions that are written out by hand.
#include "reference/order/order.hpp"

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "reference/gemm/step.hpp"
#include "reference/numbers/distribution.hpp"
#include "reference/reduce/ordered_sum.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench {
namespace {

using enum Level::Kind;
using ::testing::ElementsAre;

/// A running sum is the letters of its terms, with _ for padding.
struct Spelling final : Accumulators {
  std::map<int, std::string> slots;

  void sum(int slot, const TermRange& terms) override {
    slots[slot].clear();
    terms.for_each_run([&](TermRange::Run run) {
      for (std::int64_t k = run.first; k < run.first + run.length; ++k)
        slots[slot] += k == kPadding ? '_' : static_cast<char>('a' + k);
    });
  }
  void add(int into, int from, Format) override { slots[into] = "(" + slots[into] + "+" + slots[from] + ")"; }
  void round(int slot, Format format) override { slots[slot] += format == Format::fp32 ? "" : "'"; }
};

std::string spelled(const Levels& levels, std::int64_t size) {
  Spelling sums;
  return sums.slots[add_in_order(levels, TermRange(size), sums)];
}

TEST(Order, AddsPiecesInEachOfFourWays) {
  EXPECT_EQ(spelled({}, 3), "abc");
  EXPECT_EQ(spelled({{parts, 2}}, 5), "((ab+cd)+e)");
  EXPECT_EQ(spelled({{parts, 2, 1, Reduction::backward}}, 5), "((e+cd)+ab)");
  EXPECT_EQ(spelled({{parts, 1, 1, Reduction::neighbours}}, 6), "(((a+b)+(c+d))+(e+f))");
  EXPECT_EQ(spelled({{parts, 1, 1, Reduction::halves}}, 6), "(((a+e)+c)+((b+f)+d))");
  EXPECT_EQ(spelled({{.length = 2, .rounded = Format::bf16}}, 4), "(ab'+cd')");
}

TEST(Order, NestsLanesPartsAndPadding) {
  EXPECT_EQ(spelled({{lanes, 2, 3}}, 9), "((abgh+cdi)+ef)");
  EXPECT_EQ(spelled({{lanes, 2, 8}}, 3), "(ab+c)");
  EXPECT_EQ(spelled({{lanes, 2, 2}, {parts, 3}, {lanes, 1, 2}}, 10), "(((ae+b)+(fj+i))+((cg+d)+h))");
  EXPECT_EQ(spelled({{parts, 6}, {remainder_first, 4}}, 10), "(ab__cdef+ghij)");
  EXPECT_EQ(spelled({{remainder_first, 4}, {lanes, 2, 2}}, 7), "(abde+c_fg)");
}

TEST(Order, HalvesAtMultiplesOfTheLanesAndAddsTheLastTermsInTurn) {
  EXPECT_EQ(spelled({{pairwise, 4, 2}}, 1), "a");
  EXPECT_EQ(spelled({{pairwise, 4, 2}}, 11), "((ac+bd)+((e+f)+((g+h)+((i+j)+k))))");
}

/// One running sum is a product of its own.
struct Products final : RoundingAccumulators {
  Products(const Tensor& row, const Tensor& column) : RoundingAccumulators(Format::fp32), a(row), b(column) {}

  void sum(int slot, const TermRange& terms) override {
    const auto [first, length] = terms.run_at(0);
    Tensor x(DType::fp32, {1, length});
    Tensor y(DType::fp32, {length, 1});
    std::ranges::copy(a.as<float>().subspan(first, length), x.as<float>().begin());
    std::ranges::copy(b.as<float>().subspan(first, length), y.as<float>().begin());
    (*this)[slot] = {replay_gemm(find_variant(Operation::gemm, "tf32-rne").gemm(), x, y).at(0)};
  }

  const Tensor& a;
  const Tensor& b;
};

TEST(Order, OfOurProductsIsTwoLevelsOfParts) {
  GemmArithmetic chained = find_variant(Operation::gemm, "tf32-rne").gemm();
  chained.chain_length = 64;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Tensor a = generate(product_input({.seed = seed}, Operand::a, 1000), {1, 1000});
    const Tensor b = generate(product_input({.seed = seed}, Operand::b, 1000), {1, 1000});
    Products sums(a, b);
    EXPECT_EQ(replay_gemm(chained, a, b, {.order = {.k_per_split = 224}, .layout = Layout::nt}).at(0),
              sums[add_in_order(Levels{{parts, 224}, {parts, 64}}, TermRange(1000), sums)][0]);
  }
}

TEST(Order, OfOurSumsDealsThePartsToLanesAndThenTheTerms) {
  const SumOrder order{.part_length = 4, .lanes = 2, .part_lanes = 2};
  EXPECT_EQ(spelled(levels_of(order, Schedule::shuffle, 11), 11), "(((ac+bd)+(ik+j))+(eg+fh))");
  EXPECT_EQ(spelled(levels_of(order, Schedule::shuffle_atomic, 11), 11), "(((ac+bd)+(eg+fh))+(ik+j))");
  EXPECT_EQ(spelled(levels_of(order, Schedule::sequential, 5), 5), "abcde");
}

TEST(TensorCores, AreListedOnceWithTheArchitecturesThatHaveThem) {
  const auto architectures = [](std::string_view variant) {
    std::vector<std::vector<Arch>> all;
    for (const TensorCoreKind& kind : distinct_tensor_cores(find_variant(Operation::gemm, variant).gemm()))
      all.push_back(kind.architectures);
    return all;
  };
  using enum Arch;
  EXPECT_THAT(architectures("fp16"),
              ElementsAre(ElementsAre(hopper, blackwell, sm120), ElementsAre(ampere, ada), ElementsAre(volta)));
  EXPECT_THAT(architectures("e4m3"), ElementsAre(ElementsAre(hopper), ElementsAre(hopper, blackwell), ElementsAre(ada),
                                                 ElementsAre(blackwell, sm120)));
}

}  // namespace
}  // namespace ulpbench
