// Runs one product on the GPU, in any arrangement of memory, and holds it against the replay.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/numbers/distribution.hpp"
#include "tests/support/gpu.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::testing {

/// In elements.
struct Padding {
  int before = 0;
  int after_row = 0;
  int after_matrix = 0;
};

struct Product {
  const Variant* variant = nullptr;
  Path path = Path::mma;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  Draw draw;
  DType result_type = DType::fp32;
  Layout layout = Layout::nt;
  int split_k = 0;
  Padding a;
  Padding b;
  Padding c;
  bool has_scales = false;  ///< The operands, which must be drawn in e4m3 or int8, come with random factors.
  bool has_weight = false;  ///< The host quantises B, if that is finite, and the kernel gets its codes.
};

/// Each of our variants on each path that this GPU has for it, with no shape yet.
std::vector<Product> every_kernel();

/// The kernel's result on operands that lie on the GPU as the product says, with no padding and no scales.
Tensor multiply_on_gpu(const Product& product, const void* a, const void* b, bool shares_b);

/// A is batch×M×K and B is batch×N×K. The operands' padding holds NaN, and the result's must stay untouched.
/// Large results are compared on some rows of every tile.
::testing::AssertionResult equals_replay(const Product& product, const Tensor& a, const Tensor& b);

/// On operands drawn as the product says.
::testing::AssertionResult equals_replay(const Product& product);

}  // namespace ulpbench::testing
