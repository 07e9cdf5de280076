// The check of every element of a result on the GPU. Our deterministic kernels must equal their replay. Any other
// is screened: it must be as near to the true answer as honest arithmetic in some order is.
#pragma once

#include "bench/gpu/launcher.hpp"

namespace ulpbench::bench {

/// It refers to all that it is given.
class Checker {
 public:
  Checker(const DeviceProblem& device, const Operands& host, Arch arch) : device_(device), host_(host), arch_(arch) {}

  Hash hash_result() const { return inspector_.hash(device_.result.array()); }
  Verdict check_result(const Contender& contender, const Truth& truth) const;
  /// Whether the operands are as they were uploaded. If not, it uploads them again.
  bool check_and_restore_operands() const;

 private:
  DeviceProduct product() const;
  Verdict compare_with(const DeviceArray& replay) const;
  Verdict compare_with_gemm_replay(const Contender& contender) const;
  Verdict screen_gemm(const Contender& contender) const;
  Verdict check_gemm(const Contender& contender) const;
  Verdict check_reduction(const Contender& contender, const Truth& truth) const;
  std::string describe_outliers(const Outliers& outliers, std::string_view fault) const;

  const DeviceProblem& device_;
  const Operands& host_;
  Arch arch_;
  Inspector inspector_;
};

}  // namespace ulpbench::bench
