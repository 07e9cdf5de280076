// Where results come from: a GPU, or the replay on the CPU. A Backend loads a problem, a LoadedProblem prepares each
// contender, and a PreparedKernel runs it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "bench/problem/operation.hpp"
#include "bench/problem/truth.hpp"
#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// What one run of a contender gave.
struct KernelRun {
  Hash hash{};
  std::optional<Timing> timing;  ///< The replay has none.
  bool stayed_in_bounds = true;
  bool is_whole = true;  ///< The replay of a large product computes only the selected elements.
};

/// One contender, set up on one problem.
class PreparedKernel {
 public:
  virtual ~PreparedKernel() = default;
  /// Fills in the algorithm and the workspace.
  virtual void describe(Row& /*row*/) const {}
  virtual KernelRun run(const Truth& truth) = 0;
  /// The same for its result alone, which may be quicker.
  virtual void run_untimed(const Truth& truth) { run(truth); }
  /// The energy of one call, from a run without breaks whose length grows with `samples`. Empty if that would be too
  /// short, or energy cannot be measured here.
  virtual Figure measure_joules(int /*samples*/) { return std::nullopt; }
  /// One bare launch, for a profiler.
  virtual void launch_once() = 0;
  /// Whether the kernel left its operands unchanged. If it did not, this restores them for the other contenders.
  virtual bool kept_operands() { return true; }

  // These read the result of the last run. The kernels of a problem share that memory, so call them before any runs
  // again.
  virtual CheckResult check_every_element(const Truth& truth) = 0;
  virtual Tensor selected_elements(const Truth& truth) = 0;
  virtual Tensor whole_result() = 0;
  virtual std::int64_t count_nonfinite() = 0;
};

/// One problem, with its operands where the kernels read them. It must outlive the kernels that it prepares.
class LoadedProblem {
 public:
  virtual ~LoadedProblem() = default;
  virtual std::unique_ptr<PreparedKernel> prepare(const Contender& contender) = 0;
  /// Call it when the operands on the host have new values. Prepared kernels then read those in `run_untimed`, except
  /// that each keeps its own copy of any scales, and a function of the caller's that of all operands.
  virtual void reload_operands() {}
  /// Whether another process used the GPU while its kernels ran. Empty without a GPU.
  virtual std::optional<bool> was_contended() { return std::nullopt; }
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual Platform platform() const = 0;
  /// Fills in the device and its libraries.
  virtual void describe(Context& context) = 0;
  /// Empty if it cannot be measured now.
  virtual Figure measure_copy_gbytes_per_s() = 0;

  virtual std::optional<std::string> why_unsupported(const Problem& problem, const Contender& contender) const = 0;
  /// Throws std::invalid_argument if the job cannot fit in the device's memory.
  virtual void require_memory(const Job& job) = 0;

  /// The result refers to both arguments.
  virtual std::unique_ptr<LoadedProblem> load(const Problem& problem, const Operands& operands) = 0;
  /// False once an error has made all further work impossible.
  virtual bool is_alive() = 0;
};

/// The replay of this architecture on the CPU.
std::unique_ptr<Backend> make_model_backend(Arch arch);

struct GpuOptions {
  int device = 0;  ///< It is the thread's current one while the backend lives.
  bool time_cublas_candidates = true;
};

/// It is in ulpbench_gpu.so, which exports the pointer. Throws as launch::Device does.
std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options);
extern "C" decltype(&make_gpu_backend) const ulpbench_gpu_make_backend;

}  // namespace ulpbench::bench
