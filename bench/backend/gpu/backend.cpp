// The backend that times real kernels.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/backend/backend.hpp"
#include "bench/backend/gpu/loaded_problem.hpp"
#include "bench/ops/gpu_list.hpp"
#include "bench/problem/user_kernel.hpp"
#include "bench/timing/gpu/contention_monitor.hpp"
#include "bench/timing/gpu/rotating_operands.hpp"
#include "launch/gpu/device.hpp"

namespace ulpbench::bench {
namespace {

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const GpuOptions& options)
      : device_(options.device), run_state_{device_.arch(), options.time_cublas_candidates} {
    for (const Variant& variant : variants()) {
      std::unique_ptr<GpuOperation>& operation = operations_[variant.operation()];
      if (!operation) operation = make_gpu_operation(variant.operation());
    }
  }

  Platform platform() const override {
    return {run_state_.arch, true, run_state_.time_cublas_candidates ? "best" : "heuristic"};
  }
  bool is_alive() override { return device_.is_alive(); }

  void describe(Context& context) override {
    device_.describe(context);
    for (const auto& [name, operation] : operations_) operation->describe(context);
  }

  Figure measure_copy_gbytes_per_s() override {
    constexpr std::size_t kBytes = std::size_t{1} << 30;
    if (device_.free_bytes() < 2.1 * kBytes) return std::nullopt;
    const DeviceBuffer from(kBytes);
    const DeviceBuffer to(kBytes);
    check(cudaMemset(from.data(), 0x3d, kBytes), "filling device memory");
    const auto copy = [&] {
      check(cudaMemcpyAsync(to.data(), from.data(), kBytes, cudaMemcpyDeviceToDevice, kBenchStream),
            "copying on the GPU");
    };
    copy();
    ContentionMonitor monitor;
    monitor.probe_if_due();
    bool gated = true;
    std::vector<double> times_us(15);
    for (double& time_us : times_us) time_us = run_state_.stopwatch.time(kBenchStream, copy, gated).time_us;
    if (monitor.saw_other_work()) return std::nullopt;
    std::ranges::sort(times_us);
    return 2e-3 * kBytes / times_us[times_us.size() / 2];
  }

  std::optional<std::string> why_unsupported(const Problem& problem, const Contender& contender) const override {
    if (problem.timing == TimingMode::sustained && contender.user && contender.user->prepare) {
      return "sustained timing captures launches in a CUDA graph, and cannot take a function; time it cold";
    }
    if (contender.origin() != Origin::ours) return std::nullopt;
    return problem.module->why_unsupported(problem, contender, platform());
  }

  void require_memory(const Job& job) override {
    const Problem& problem = job.problem;
    std::map<Origin, double> workspace_bytes;
    double needed = bytes_moved(problem);
    if (problem.timing == TimingMode::sustained) {
      const double operand_bytes = operand_elements(problem) * size_of(problem.stored);
      needed += (copies_to_rotate(operand_bytes) - 1) * operand_bytes;
    }
    for (const Contender& contender : job.contenders) {
      if (contender.user && contender.user->prepare) needed += bytes_moved(problem);
      if (contender.user || why_unsupported(problem, contender)) continue;
      double& shared = workspace_bytes[contender.origin()];
      shared = std::max(shared, operation_of(problem).workspace_bytes(problem, contender));
    }
    for (const auto& [origin, bytes] : workspace_bytes) needed += bytes;
    needed *= operand_sets(job);
    if (needed <= device_.free_bytes()) return;
    throw std::invalid_argument(fmt::format("{} is too large: it needs {:.3g} GiB on the GPU, and {:.3g} are free",
                                            short_name(problem), needed / 0x1p30, device_.free_bytes() / 0x1p30));
  }

  std::unique_ptr<LoadedProblem> load(const Problem& problem, const Operands& operands) override {
    return load_on_gpu(run_state_, operation_of(problem), problem, operands);
  }

 private:
  GpuOperation& operation_of(const Problem& problem) const { return *operations_.at(problem.module->traits.operation); }

  launch::Device device_;
  GpuRunState run_state_;
  std::map<Operation, std::unique_ptr<GpuOperation>> operations_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options) { return std::make_unique<GpuBackend>(options); }
decltype(&make_gpu_backend) const ulpbench_gpu_make_backend = make_gpu_backend;

}  // namespace ulpbench::bench
