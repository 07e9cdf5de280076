// One GPU: whether it can be used, and what it is.
#pragma once

#include <optional>

#include "io/results/row.hpp"
#include "ulpbench/arithmetic.hpp"

struct CUctx_st;

namespace ulpbench::launch {

/// Makes a device the thread's current one for as long as it lives. A framework in this process shares that setting.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

 private:
  std::optional<CUctx_st*> before_;  ///< The context to go back to, which may be null.
};

/// A GPU that our kernels run on. It is the thread's current device for as long as this lives.
class Device {
 public:
  /// Throws NoGpu, or std::invalid_argument if there are GPUs but not this one.
  explicit Device(int number);

  Arch arch() const { return arch_; }
  /// Fills in the card, its driver and the CUDA runtime.
  void describe(io::Context& context) const;
  double free_bytes() const;
  /// False after a fault, which makes the CUDA context unusable for good. Any other error is cleared here, so that the
  /// next launch is not blamed for it.
  bool is_alive() const;

 private:
  int number_;
  CurrentDevice current_;
  Arch arch_;
};

}  // namespace ulpbench::launch
