// All that needs CUDA is one shared library, ulpbench_gpu.so, which is loaded on first use. So everything else builds,
// installs and starts without CUDA. This header is the whole way in, and needs no CUDA itself.
#pragma once

#include <memory>
#include <stdexcept>
#include <variant>

#include "bench/backend.hpp"
#include "judge/audit/kernel.hpp"
#include "ulpbench/gemm.hpp"
#include "ulpbench/sum.hpp"

namespace ulpbench::bench {

class Call;

/// No GPU, no driver, a card before Ampere, or no module.
struct NoGpu : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct GpuOptions {
  int device = 0;
  bool time_cublas_candidates = true;
};

/// Times functions of the caller's as the backend times a row.
class CallTimer {
 public:
  virtual ~CallTimer() = default;
  virtual void describe(Context& context) = 0;
  /// The call must have been launched before. `gated` starts as true, and becomes false if it waits for the GPU.
  virtual Timing time(Call& call, bool& gated) = 0;
  /// Whether another process has used the GPU since the timer was made. Empty on the host.
  virtual std::optional<bool> was_contended() = 0;
};

/// A launcher's descriptor, with pointers into the caller's memory.
using Descriptor = std::variant<kernels::Gemm, kernels::Sum>;

/// A function that takes a device throws NoGpu, or std::invalid_argument if there are GPUs but not this one. It leaves
/// the thread's current device as it found it, once the object that it returns is gone.
class GpuModule {
 public:
  virtual ~GpuModule() = default;

  virtual Arch arch_of(int device) const = 0;
  virtual std::unique_ptr<Backend> open_backend(const GpuOptions& options) const = 0;
  virtual std::unique_ptr<CallTimer> open_timer(int device) const = 0;
  /// Without a result type it takes the usual one, or the operands' own if the contender declines that.
  virtual std::unique_ptr<audit::Kernel> open_audited(int device, const OperationModule& module,
                                                      const Contender& contender,
                                                      std::optional<DType> result) const = 0;

  // Our launchers, on a device that `arch_of` has accepted.
  virtual std::size_t workspace_bytes(int device, const Descriptor& descriptor) const = 0;
  virtual void launch(int device, const Descriptor& descriptor, kernels::Workspace workspace,
                      kernels::Stream stream) const = 0;
  virtual void wait(int device, kernels::Stream stream) const = 0;
};

/// Looks beside the program or library that holds this code, and in ../lib/ulpbench. Throws NoGpu.
const GpuModule& gpu_module();

}  // namespace ulpbench::bench

/// What the module exports. It gives null to a caller from another build, whose classes may differ.
extern "C" const ulpbench::bench::GpuModule* ulpbench_gpu_module(const char* version, const char* commit);
