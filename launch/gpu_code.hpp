// All code that needs CUDA lies in one shared library, ulpbench_gpu.so, which is loaded on first use. So everything
// else builds, installs and starts without CUDA. This header loads it, and needs no CUDA itself.
#pragma once

#include <stdexcept>
#include <string_view>
#include <variant>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/gemm.hpp"
#include "ulpbench/sum.hpp"

namespace ulpbench::launch {

/// No GPU, no driver, a card before Ampere, or no ulpbench_gpu.so.
struct NoGpu : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The address of a symbol of ulpbench_gpu.so, which exports those that begin with `ulpbench_gpu_`. The first call
/// looks for it beside the program or library that holds this code, and in ../lib/ulpbench. Throws NoGpu.
void* gpu_symbol(const char* name);

/// The value of an `extern "C"` variable that only ulpbench_gpu.so defines.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define ULPBENCH_FROM_GPU_CODE(name) (*static_cast<decltype(&name)>(::ulpbench::launch::gpu_symbol(#name)))

/// A launcher's descriptor, with pointers into the caller's memory.
using Descriptor = std::variant<kernels::Gemm, kernels::Sum>;

/// Our kernels on a device of the caller's choice. Each function leaves the thread's current device as it found it.
class GpuLaunchers {
 public:
  virtual ~GpuLaunchers() = default;

  /// Throws NoGpu, or std::invalid_argument if there are GPUs but not this one. The others need such a check first.
  virtual Arch arch_of(int device) const = 0;
  virtual std::size_t workspace_bytes(int device, const Descriptor& descriptor) const = 0;
  virtual void launch(int device, const Descriptor& descriptor, kernels::Workspace workspace,
                      kernels::Stream stream) const = 0;
  virtual std::size_t workspace_bytes(const kernels::WeightQuantisation& job) const = 0;
  virtual void quantise(int device, const kernels::WeightQuantisation& job, kernels::Workspace workspace,
                        kernels::Stream stream) const = 0;
  virtual void dequantise(int device, const kernels::WeightDequantisation& job, kernels::Stream stream) const = 0;
  virtual void wait(int device, kernels::Stream stream) const = 0;
};

/// Throws NoGpu.
const GpuLaunchers& gpu_launchers();

extern "C" const GpuLaunchers* const ulpbench_gpu_launchers;
/// A caller from another build must not use the library, since their classes may differ.
extern "C" bool ulpbench_gpu_is_from_build(std::string_view version, std::string_view commit);

}  // namespace ulpbench::launch
