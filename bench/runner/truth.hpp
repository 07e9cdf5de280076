// The true answer to a problem, computed once and shared by its contenders.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/runner/operands.hpp"
#include "reference/reduce/truth.hpp"

namespace ulpbench::bench {

/// A result is seen as a matrix, of one column for a sum, and errors are measured on some of its rows and columns.
class Truth {
 public:
  /// It refers to `problem` and `operands`. `max_products` limits the work on a product's reference.
  Truth(const Problem& problem, const Operands& operands, Arch arch, std::int64_t max_products);

  const Selection& selection() const { return selection_; }
  /// The selected elements of a whole result.
  Tensor select(Tensor result) const;
  double largest_value() const;

  /// Fills in the row's errors from the selected elements of a result.
  void measure(const Tensor& selected, const Contender& contender, Row& row) const;

  /// For a whole float sum whose order is unknown: how it is further off than honest rounding can be, if it is.
  std::optional<std::string> screen_sum(const Tensor& result, const Contender& contender) const;

 private:
  void solve_gemm(std::int64_t max_products);
  void solve_sum();
  void solve_affine();
  std::vector<double> bounds(const Contender& contender) const;
  ReductionBound bound_of_sum(const Contender& contender) const;

  const Problem& problem_;
  const Operands& operands_;
  Arch arch_;
  Selection selection_;
  TrueSums selected_;                       ///< A product has no magnitudes.
  std::vector<long double> source_values_;  ///< empty if storing changed nothing
  TrueSums whole_sum_;
  Figure condition_number_;
  Tensor fused_affine_;  ///< what the other spellings' bits are compared with
};

}  // namespace ulpbench::bench
