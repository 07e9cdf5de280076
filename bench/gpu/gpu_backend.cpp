#include "bench/gpu/gpu_backend.hpp"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "bench/gpu/checks.hpp"
#include "bench/gpu/cublas.hpp"
#include "bench/runner/plans.hpp"

namespace ulpbench::bench {
namespace {

class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
  ~NvtxRange() { nvtxRangePop(); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

/// What lasts for a whole run.
struct Gpu {
  GpuOptions options;
  Arch arch = reference_arch(kernels::current_arch());
  Stopwatch stopwatch;
  Cublas cublas;
};

class GpuTrial : public Trial {
 public:
  GpuTrial(Gpu& gpu, const DeviceProblem& device, const Checker& checker, Contender contender, Launcher launcher)
      : gpu_(gpu),
        device_(device),
        checker_(checker),
        contender_(std::move(contender)),
        launcher_(std::move(launcher)),
        name_(benchmark_name(device.problem, contender_)) {}

  void describe(Row& row) const override {
    row.algorithm = launcher_.algorithm;
    row.workspace_bytes = launcher_.workspace_bytes;
    if (contender_.origin() == Origin::vendor && device_.problem.op == Operation::gemm) {
      row.cublas_mode = gpu_.options.time_cublas_candidates ? "best" : "heuristic";
    }
    if (!gated_ && row.message.empty()) row.message = "the launch waited for the GPU, so its time includes the host's";
  }

  Sample run() override {
    if (!std::exchange(is_warm_, true)) launch_once();
    device_.result.poison();
    const Timing timing = gpu_.stopwatch.time([&] { launch(); }, gated_);
    return {checker_.hash_result(), timing, device_.result.bands_are_intact()};
  }

  void launch_once() override {
    launch();
    check(cudaDeviceSynchronize(), "running the kernel");
  }

  Verdict check_every_element(const Truth& truth) override {
    if (contender_.user && !checker_.check_and_restore_operands()) return {"it overwrote its operands"};
    return checker_.check_result(contender_, truth);
  }

  Tensor selected_elements(const Truth& truth) override {
    const DeviceArray& result = device_.result.array();
    const bool is_sum = device_.problem.op == Operation::sum;
    return download_selection(result, is_sum ? Shape{result.size, 1} : result_shape(device_.problem),
                              truth.selection());
  }

 private:
  /// The inner range is for Nsight Compute, whose filters take a slash for nesting.
  void launch() const {
    const NvtxRange row(name_);
    const NvtxRange variant(contender_.name());
    launcher_.launch(gpu_.stopwatch.stream());
  }

  Gpu& gpu_;
  const DeviceProblem& device_;
  const Checker& checker_;
  Contender contender_;
  Launcher launcher_;
  std::string name_;
  bool is_warm_ = false;
  bool gated_ = true;
};

class GpuSession : public Session {
 public:
  GpuSession(Gpu& gpu, const Problem& problem, const Operands& operands)
      : gpu_(gpu), device_(problem, operands), checker_(device_, operands, gpu.arch) {}

  std::unique_ptr<Trial> enter(const Contender& contender) override {
    return std::make_unique<GpuTrial>(gpu_, device_, checker_, contender, launcher_for(contender));
  }

 private:
  Launcher launcher_for(const Contender& contender) {
    if (contender.origin() == Origin::ours) return our_launcher(device_, contender, gpu_.arch);
    if (contender.origin() == Origin::user) return user_launcher(device_, contender);
    if (device_.problem.op == Operation::sum) return cub_launcher(device_);
    Stopwatch* stopwatch = gpu_.options.time_cublas_candidates ? &gpu_.stopwatch : nullptr;
    return gpu_.cublas.launcher(device_, contender.variant->gemm(), stopwatch);
  }

  Gpu& gpu_;
  DeviceProblem device_;
  Checker checker_;
};

double free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "reading the size of the GPU's memory");
  return static_cast<double>(free);
}

std::string dotted(int cuda_version) { return fmt::format("{}.{}", cuda_version / 1000, cuda_version / 10 % 100); }

/// The kernel module's release where Linux tells it, and the CUDA version that the driver supports.
std::string driver_version() {
  int cuda_version = 0;
  check(cudaDriverGetVersion(&cuda_version), "reading the driver's version");
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return release.empty() ? "CUDA " + dotted(cuda_version) : fmt::format("{} (CUDA {})", release, dotted(cuda_version));
}

class GpuBackend : public Backend {
 public:
  explicit GpuBackend(const GpuOptions& options) : gpu_{options} {}

  Venue venue() const override { return {gpu_.arch, true}; }
  std::int64_t max_reference_products() const override { return 1 << 27; }

  void describe(Context& context) const override {
    cudaDeviceProp properties{};
    int clock_khz = 0;
    check(cudaGetDeviceProperties(&properties, gpu_.options.device), "reading the GPU's properties");
    check(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, gpu_.options.device), "reading the GPU's clock");
    context.device = properties.name;
    context.compute_capability = fmt::format("{}.{}", properties.major, properties.minor);
    context.sm_count = properties.multiProcessorCount;
    context.peak_sm_clock_mhz = clock_khz / 1e3;
    context.driver_version = driver_version();
    context.cuda_version = dotted(CUDART_VERSION);
    context.cublas_version = Cublas::version();
    context.cub_version = cub_version();
    if (const char* value = std::getenv("NVIDIA_TF32_OVERRIDE")) context.nvidia_tf32_override = value;
  }

  Figure measure_copy_gbytes_per_s() override {
    constexpr std::size_t kBytes = std::size_t{1} << 30;
    if (free_bytes() < 2.1 * kBytes) return std::nullopt;
    const DeviceBuffer from(kBytes);
    const DeviceBuffer to(kBytes);
    check(cudaMemset(from.data(), 0x3d, kBytes), "filling device memory");
    const auto copy = [&] {
      check(cudaMemcpyAsync(to.data(), from.data(), kBytes, cudaMemcpyDeviceToDevice, gpu_.stopwatch.stream()),
            "copying on the GPU");
    };
    copy();
    bool gated = true;
    std::vector<double> times_us(15);
    for (double& time_us : times_us) time_us = gpu_.stopwatch.time(copy, gated).time_us;
    std::ranges::sort(times_us);
    return 2e-3 * kBytes / times_us[times_us.size() / 2];
  }

  std::optional<std::string> why_unsupported(const Problem& problem, const Contender& contender) const override {
    return contender.origin() == Origin::ours ? why_ours_is_unsupported(problem, contender, gpu_.arch) : std::nullopt;
  }

  void require_room(const Job& job) const override {
    const Problem& problem = job.problem;
    double ours = 0;
    double vendor = 0;
    for (const Contender& contender : job.contenders) {
      if (problem.op != Operation::gemm || contender.user || why_unsupported(problem, contender)) continue;
      const GemmArithmetic& arithmetic = contender.variant->gemm();
      if (contender.variant->peer) {
        vendor = std::max(vendor, Cublas::workspace_bytes(problem, arithmetic));
      } else {
        ours = std::max<double>(ours, kernels::workspace_bytes(our_gemm(problem, contender)) +
                                          replay_scratch_bytes(arithmetic, gemm_extents(problem)));
      }
    }
    const double replay = result_elements(problem) * size_of(problem.result);
    const double needed = bytes_moved(problem) + replay + ours + vendor;
    if (needed <= free_bytes()) return;
    throw std::invalid_argument(fmt::format("{} {} is too large: it needs {:.3g} GiB on the GPU, and {:.3g} are free",
                                            name_of(problem.op), to_string(problem.shape), needed / 0x1p30,
                                            free_bytes() / 0x1p30));
  }

  std::unique_ptr<Session> open(const Problem& problem, const Operands& operands) override {
    return std::make_unique<GpuSession>(gpu_, problem, operands);
  }

  /// A fault spoils the context for good. Any other error is cleared here, so that the next row is not blamed for it.
  bool is_alive() override {
    cudaGetLastError();
    return cudaDeviceSynchronize() == cudaSuccess;
  }

 private:
  Gpu gpu_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw NoGpu(fmt::format("there is no NVIDIA driver for CUDA {}", dotted(CUDART_VERSION)));
  }
  if (status != cudaSuccess || count == 0)
    throw NoGpu(fmt::format("CUDA finds no GPU: {}", cudaGetErrorString(status)));
  if (options.device >= count) {
    throw std::invalid_argument(fmt::format("--device {}: choose from 0 to {}", options.device, count - 1));
  }
  check(cudaSetDevice(options.device), "opening the GPU");
  try {
    kernels::current_arch();
  } catch (const std::runtime_error& too_old) {
    throw NoGpu(too_old.what());
  }
  return std::make_unique<GpuBackend>(options);
}

}  // namespace ulpbench::bench
