// The check of a product's result. `check_product` decides what is checked, and an inspector on the host or on the GPU
// goes through the elements.
#pragma once

#include <span>
#include <string>

#include "bench/ops/gemm/screen.hpp"
#include "bench/problem/mismatches.hpp"
#include "bench/problem/problem.hpp"

namespace ulpbench::bench {

/// Goes through the elements of one result.
class ProductInspector {
 public:
  virtual ~ProductInspector() = default;

  /// Throws std::invalid_argument if there is no replay of that arithmetic here.
  virtual CheckResult compare_with_replay(const Contender& contender) = 0;
  /// From now on `screen` multiplies these fp64 operands in place of the stored ones. They must outlast that.
  virtual void use_operands(std::span<const Tensor> converted) = 0;
  virtual Mismatches screen(const Screen& screen) = 0;
  virtual std::string describe(const Mismatches& mismatches, std::string_view fault) = 0;
};

/// The values that a stored operand stands for. If it has scales, they are multiplied in, and the result is in fp64.
Tensor true_operand(const Problem& problem, const Operands& operands, std::size_t operand);

/// Our kernels must equal their replay. Any other must pass one of its screens.
CheckResult check_product(ProductInspector& inspector, const Problem& problem, const Operands& operands,
                          const Contender& contender);

/// The same for a result on the host. Of a large one it looks at a seeded sample of rows and columns.
CheckResult check_product_on_host(const Tensor& result, const Problem& problem, const Operands& operands,
                                  const Contender& contender, Arch arch);

}  // namespace ulpbench::bench
