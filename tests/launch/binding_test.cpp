#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "launch/affine/binding.hpp"
#include "launch/gemm/binding.hpp"
#include "launch/sum/binding.hpp"

namespace ulpbench::launch {
namespace {

TEST(Binding, GivesEachOfOurVariantsAMethodOfItsOwn) {
  std::map<Operation, std::vector<int>> methods;
  for (const Variant& variant : variants()) {
    const Operation op = variant.operation();
    const auto method = [&] {
      if (op == Operation::gemm) return static_cast<int>(gemm_method(variant));
      return op == Operation::sum ? static_cast<int>(sum_method(variant)) : static_cast<int>(affine_method(variant));
    };
    if (variant.peer) {
      EXPECT_THROW(method(), std::invalid_argument);
    } else {
      EXPECT_EQ(std::ranges::count(methods[op], method()), 0) << variant.name;
      methods[op].push_back(method());
    }
  }
}

}  // namespace
}  // namespace ulpbench::launch
