// Honest products that resemble a fault. Their operands take megabytes, so each case states how they are made. With
// each seed here, `explain` refuses the result if it lacks the rule that the test names.
#include <gtest/gtest.h>

#include "tests/explain/rates/trials.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

struct Product {
  std::int64_t m = 0, n = 0, k = 0;
  Values a = Values::normal, b = Values::normal;
  bool has_bias = false;
  std::uint64_t seed = 0;
};

void expect_honest(const Library& library, const Product& product) {
  Dice dice(product.seed, 0);
  const Tensor a = random_matrix(dice, product.a, library.result, product.m, product.k);
  const Tensor b = random_matrix(dice, product.b, library.result, product.k, product.n);
  const Tensor bias = random_matrix(dice, Values::normal, library.result, 1, product.n);
  const Input add{bias};
  const Tensor c = library.multiply(a, b, product.has_bias ? &bias : nullptr);
  const Outcome outcome{.found = gemm({a}, {b}, {{c}}, {.add = product.has_bias ? &add : nullptr}).results[0]};
  EXPECT_TRUE(outcome.is_plainly_honest()) << library.text() << ": " << one_line(outcome.found);
}

Library with_fp16_parts(std::int64_t parts, std::int64_t tile) {
  return {.tensor_cores = find_variant(Operation::gemm, "fp16").gemm(),
          .result = DType::fp16,
          .parts = parts,
          .tile = tile,
          .reduction = Reduction::rounded_parts};
}

TEST(HonestProducts, RoundedPartsOfALongKAreNoIsolatedElements) {
  expect_honest(with_fp16_parts(43, 64), {.m = 64, .n = 9, .k = 14336, .b = Values::small, .seed = 8});
  expect_honest(
      with_fp16_parts(2, 64),
      {.m = 64, .n = 9, .k = 14336, .a = Values::outliers, .b = Values::outliers, .has_bias = true, .seed = 1});
  expect_honest(with_fp16_parts(42, 128),
                {.m = 64, .n = 9, .k = 14336, .a = Values::positive, .b = Values::small, .has_bias = true, .seed = 0});
}

TEST(HonestProducts, Tf32TiesAwayFromZeroOnPositiveTermsAreNoActivation) {
  expect_honest({.tensor_cores = find_variant(Operation::gemm, "tf32-rna").gemm(), .parts = 2, .tile = 128},
                {.m = 100, .n = 64, .k = 1024, .a = Values::relu, .b = Values::relu, .has_bias = true, .seed = 15});
}

}  // namespace
}  // namespace ulpbench::explain
