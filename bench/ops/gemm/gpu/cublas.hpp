// The peers of our products: cuBLASLt at one precision, with the casts that the stored types make necessary.
#pragma once

#include <memory>
#include <string>

#include "bench/gpu/operation.hpp"

struct cublasLtContext;

namespace ulpbench::bench {

class Cublas {
 public:
  /// Throws Unsupported if the library cannot be loaded. Its version is then empty.
  Cublas();
  static std::string version();

  /// The autotuner chooses among cuBLASLt's candidates. Without one it takes the first, as applications do.
  /// Throws Unsupported if there is none. The launcher refers to this object and to `workspace`.
  Launcher launcher(const DeviceProblem& device, const Variant& peer, DeviceBuffer& workspace,
                    const Autotuner& autotuner) const;

  /// The workspace of that launcher, with the casts' arrays.
  static double workspace_bytes(const Problem& problem, const Variant& peer);

 private:
  std::shared_ptr<cublasLtContext> handle_;
};

}  // namespace ulpbench::bench
