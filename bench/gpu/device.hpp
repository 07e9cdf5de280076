// One GPU: whether it can be used, and what it is.
#pragma once

#include <optional>

#include "bench/row.hpp"
#include "ulpbench/arithmetic.hpp"

struct CUctx_st;

namespace ulpbench::bench {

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

/// The current device, for as long as it lives.
class Device {
 public:
  /// Throws NoGpu, or std::invalid_argument if there are GPUs but not this one.
  explicit Device(int number);

  Arch arch() const { return arch_; }
  /// Fills in the card, its driver and the CUDA runtime.
  void describe(Context& context) const;
  double free_bytes() const;
  /// A fault spoils the context for good. Any other error is cleared here, so that the next row is not blamed for it.
  bool is_alive() const;

 private:
  int number_;
  CurrentDevice current_;
  Arch arch_;
};

}  // namespace ulpbench::bench
