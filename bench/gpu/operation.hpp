// The part of an operation that needs a GPU: what each kind of contender queues on the stream.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bench/gpu/inspect.hpp"
#include "bench/problem/operation.hpp"
#include "bench/problem/truth.hpp"
#include "ulpbench/user_kernel.h"

namespace ulpbench::bench {

/// A problem's dense arrays on the GPU. It owns nothing.
struct DeviceProblem {
  const Problem& problem;
  std::vector<DeviceArray> operands;
  DeviceArray result;
  Arch arch;
  std::span<const Tensor> scales;  ///< of quantised operands, on the host: each launcher wants its own layout
};

/// Queues work on a stream. It takes the arrays that it was set up on, or any copy of them that is aligned as they are.
using Launch = std::function<void(const DeviceProblem& arrays, kernels::Stream)>;

/// Times the candidates and returns the index of the fastest. One that throws is left out.
using Autotuner = std::function<std::size_t(std::span<const Launch> candidates)>;

/// The launch of one contender on one problem, with what its row says about it.
struct Launcher {
  Launch launch;
  std::string algorithm;
  std::size_t workspace_bytes = 0;
  /// Set if the kernel takes an operand in a form of its own, which is made outside the time. It queues that work, and
  /// returns the arrays that `launch` then takes.
  std::function<DeviceProblem(const DeviceProblem& stored, kernels::Stream)> pack = nullptr;
};

class GpuOperation {
 public:
  virtual ~GpuOperation() = default;

  /// Fills in its vendor's library, and the settings that change that library's arithmetic.
  virtual void describe(Context&) {}
  /// The device memory that our or the vendor's kernel and its check need beyond operands and result. Zero if it is
  /// little.
  virtual double workspace_bytes(const Problem&, const Contender&) const { return 0; }

  /// This may throw Unsupported, and so may a launch. The launcher refers to `workspace`, which other launchers of the
  /// same origin may share and grow. The autotuner chooses among a vendor's candidates; without one the first is taken.
  Launcher launcher(const DeviceProblem& device, const Contender& contender, DeviceBuffer& workspace,
                    const Autotuner& autotuner);

  /// By default the result is checked on the host.
  virtual CheckResult check(const DeviceProblem& device, const Operands& host, const Contender& contender,
                            const Truth& truth) const;

 private:
  virtual Launcher our_launcher(const DeviceProblem& device, const Contender& ours, DeviceBuffer& workspace) = 0;
  // By default these two throw Unsupported. An operation overrides them if it has a vendor's kernel, or a launcher in
  // user_kernel.h.
  virtual Launcher vendor_launcher(const DeviceProblem& device, const Variant& peer, DeviceBuffer& workspace,
                                   const Autotuner& autotuner);
  virtual Launcher library_launcher(const DeviceProblem& device, const ulpbench_kernel& library,
                                    DeviceBuffer& workspace);
};

/// For one of our launchers that take a workspace. `bind` gives its descriptor for any copy of the arrays.
template <class Bind, class Descriptor>
Launcher call_ours(const DeviceProblem& device, const Bind& bind,
                   void (*launch)(const Descriptor&, kernels::Workspace, kernels::Stream), DeviceBuffer& workspace) {
  const std::size_t bytes = workspace_bytes(bind(device));
  workspace.grow_to(bytes);
  const auto call = [=, &workspace](const DeviceProblem& arrays, kernels::Stream stream) {
    launch(bind(arrays), {workspace.data(), bytes}, stream);
  };
  return {.launch = call, .workspace_bytes = bytes};
}

/// Throws unless a launcher of user_kernel.h returned ULPBENCH_OK.
void require_launched(int status);

/// For a launcher of user_kernel.h.
template <class Bind, class Descriptor>
Launcher call_library(const DeviceProblem& device, const Bind& bind,
                      int (*launch)(const Descriptor*, const ulpbench_launch*),
                      std::size_t (*workspace_bytes)(const Descriptor*), DeviceBuffer& workspace) {
  const Descriptor first = bind(device);
  const std::size_t bytes = workspace_bytes != nullptr ? workspace_bytes(&first) : 0;
  workspace.grow_to(bytes + 1);  // The pointer is not null even if the kernel asks for nothing.
  const auto call = [=, &workspace](const DeviceProblem& arrays, kernels::Stream stream) {
    const Descriptor descriptor = bind(arrays);
    const ulpbench_launch where{stream, workspace.data(), bytes};
    require_launched(launch(&descriptor, &where));
  };
  return {.launch = call, .workspace_bytes = bytes};
}

}  // namespace ulpbench::bench
