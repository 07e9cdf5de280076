// The true answer to a problem, computed once and shared by its contenders.
#pragma once

#include <vector>

#include "bench/problem/errors.hpp"
#include "bench/problem/mismatches.hpp"
#include "bench/problem/problem.hpp"

namespace ulpbench::explain {
struct Report;
}

namespace ulpbench::bench {

/// Errors are measured on a selection of the rows and columns of the result, which is seen as a matrix for that.
class Truth {
 public:
  virtual ~Truth() = default;

  /// The result's shape as that matrix.
  const Shape& matrix_shape() const { return matrix_shape_; }
  const Selection& selection() const { return selection_; }
  /// The selected elements of a whole result.
  Tensor select(Tensor result) const;
  double largest_value() const;

  /// Puts the selected elements of a result beside their true values.
  MeasuredElements measure(const Tensor& selected, const Contender& contender) const;
  /// Fills in the fields that only this operation has.
  virtual void add_own_fields(const Tensor& /*selected*/, const Contender&, Row&) const {}

  /// Checks a whole result on the host. Our deterministic kernels must equal their replay. Any other result must be as
  /// near to the true answer as its arithmetic can be in some order of additions, and exact where every order is exact.
  virtual CheckResult check(const Tensor& result, const Contender& contender) const = 0;
  /// What `ulpbench explain` says about a vendor's or a user's whole result, on one line.
  std::string diagnose(const Tensor& result, Origin origin) const;
  /// Whether the replay computes only the selected elements, since all would take too long.
  virtual bool replays_only_the_selection() const { return false; }

 protected:
  /// It refers to `problem` and `operands`.
  Truth(const Problem& problem, const Operands& operands, Arch arch)
      : problem_(problem), operands_(operands), arch_(arch) {}

  virtual explain::Report explain(const Tensor& result) const = 0;
  /// The error bound of each selected element, or nothing. The contender has a variant, and the result is a float.
  virtual std::vector<double> bounds(const Contender& contender) const = 0;
  /// `values_`, or more precise ones if their own rounding would distort an error of about this size.
  virtual const std::vector<long double>& values_for(const Contender&, double /*rel_error*/) const { return values_; }

  /// Sets the matrix's shape and selects all its rows, or a sample if there are very many.
  void select_rows(std::int64_t rows, std::int64_t columns);

  const Problem& problem_;
  const Operands& operands_;
  Arch arch_;
  Shape matrix_shape_;
  Selection selection_;
  std::vector<long double> values_;         ///< of the selected elements
  std::vector<long double> source_values_;  ///< the same before the operands were stored; empty if that changed nothing
};

}  // namespace ulpbench::bench
