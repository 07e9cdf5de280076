// The errors of one run, in the target's unit, and zero where nothing is compared. Only their sums by rows are stored.
#pragma once

#include <functional>
#include <vector>

#include "judge/check/target.hpp"
#include "reference/numbers/metrics.hpp"

namespace ulpbench::check {

/// It refers to the target and the tensors, which must outlive it.
class Errors {
 public:
  Errors(const Target& target, const Tensor& run) : Errors(target, run, *target.truth) {}
  /// Against another run than the true answer.
  Errors(const Target& target, const Tensor& run, const Tensor& other);
  /// These errors less those.
  Errors(const Errors& errors, const Errors& others);

  void load(const Segment& segment, Buffer& errors) const { load_(segment, errors); }
  double norm() const { return norm_; }
  /// Of some elements only. An empty list stands for all of them.
  double norm_at(const Places& places) const;
  /// The least-squares slope of the errors on the true values, in all rows or in one.
  double slope() const { return slope_; }
  double slope_in(std::int64_t row) const;
  /// The norm of what remains after fitting one factor to each row, or else one to the whole output.
  double norm_without_factors(bool one_for_each_row) const;

 private:
  using Load = std::function<void(const Segment&, Buffer&)>;
  Errors(const Target& target, Load load);

  const Target& target_;
  Load load_;
  double norm_ = 0;
  double slope_ = 0;
  std::vector<double> products_;  ///< each row's, of errors and true values
};

/// As `measure_error`, over the compared elements. The infinities of a mask are right, and so do not count.
ErrorMetrics metrics_of(const Target& target, const Tensor& result, const Errors& errors);

}  // namespace ulpbench::check
