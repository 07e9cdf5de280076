#include "bench/backend/gpu/loaded_problem.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>
#include <utility>

#include "bench/problem/hash.hpp"
#include "bench/problem/user_kernel.hpp"
#include "bench/timing/gpu/autotune.hpp"
#include "bench/timing/gpu/contention_monitor.hpp"
#include "bench/timing/gpu/rotating_operands.hpp"
#include "bench/timing/gpu/stopwatch.hpp"

namespace ulpbench::bench {
namespace {

class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
  ~NvtxRange() { nvtxRangePop(); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

/// What the kernels of one problem share.
struct SharedOnGpu {
  SharedOnGpu(GpuRunState& its_run_state, GpuOperation& its_operation, const Problem& problem, const Operands& operands)
      : run_state(its_run_state),
        operation(its_operation),
        host(operands),
        result(problem.result, element_count(result_shape(problem))),
        device{problem, {}, result.array(), run_state.arch, operands.scales} {
    for (const Tensor& operand : host.stored) {
      device.operands.push_back({memory.emplace_back(operand.bytes()).data(), operand.dtype(), operand.size()});
    }
  }

  /// Whether an array on the GPU holds this operand.
  bool holds_operand(const void* data, std::size_t index) {
    while (operand_hashes.size() <= index) operand_hashes.push_back(hash_of(host.stored[operand_hashes.size()]));
    const Tensor& operand = host.stored[index];
    return inspector.hash({const_cast<void*>(data), operand.dtype(), operand.size()}) == operand_hashes[index];
  }

  bool is_sustained() const { return device.problem.timing == TimingMode::sustained; }

  /// The original arrays, and under sustained timing their rotating copies too.
  std::span<const DeviceProblem> copies() {
    if (!is_sustained()) return {&device, 1};
    if (!rotation) rotation.emplace(device);
    return rotation->copies();
  }

  Autotuner autotuner() {
    if (!run_state.time_cublas_candidates) return nullptr;
    return [this](std::span<const Launch> candidates) {
      return is_sustained() ? fastest_sustained(candidates, copies(), run_state.stopwatch, run_state.sampler, monitor)
                            : fastest_cold(candidates, device, run_state.stopwatch);
    };
  }

  GpuRunState& run_state;
  GpuOperation& operation;
  const Operands& host;
  std::deque<DeviceBuffer> memory;  ///< of the operands, and then of users' workspaces
  GuardedResult result;
  DeviceProblem device;
  Inspector inspector;
  ContentionMonitor monitor;
  std::optional<RotatingOperands> rotation;
  std::vector<Hash> operand_hashes;
  /// The variant, plan and hash of each of our results that equalled its replay. Two values of --split-k often lead to
  /// one plan, and this saves replaying it twice.
  std::set<std::tuple<const Variant*, std::string, Hash>> replayed;
};

/// A kernel whose result ends up in the shared result array.
class GpuKernel : public PreparedKernel {
 public:
  GpuKernel(SharedOnGpu& shared, Contender contender)
      : shared_(shared), contender_(std::move(contender)), name_(benchmark_name(shared.device.problem, contender_)) {}

  void describe(Row& row) const override {
    if (!gated_ && row.message.empty()) row.message = kWaitedForGpu;
  }

  KernelRun run(const Truth&) override {
    if (!std::exchange(is_warm_, true)) launch_once();
    if (!shared_.is_sustained()) shared_.monitor.probe_if_due();
    shared_.result.poison();
    const Timing timing = time_a_launch();
    return {shared_.inspector.hash(shared_.device.result), timing, shared_.result.bands_are_intact()};
  }

  void run_untimed(const Truth&) override {
    shared_.result.poison();
    launch_once();
  }

  CheckResult check_every_element(const Truth& truth) override {
    return shared_.operation.check(shared_.device, shared_.host, contender_, truth);
  }
  Tensor selected_elements(const Truth& truth) override {
    return download_selection(shared_.device.result, truth.matrix_shape(), truth.selection());
  }
  Tensor whole_result() override { return download(shared_.device.result, result_shape(shared_.device.problem)); }
  std::int64_t count_nonfinite() override { return shared_.inspector.count_nonfinite(shared_.device.result); }

 protected:
  virtual Timing time_a_launch() = 0;

  /// Launches inside two NVTX ranges. Nsight Compute's filters take a slash for nesting, so they cannot name the outer
  /// one, and the inner one has only the variant's name.
  template <class Launch>
  auto in_ranges(const Launch& launch) const {
    const NvtxRange row(name_);
    const NvtxRange variant(contender_.name());
    return launch();
  }

  SharedOnGpu& shared_;
  Contender contender_;
  bool gated_ = true;

 private:
  std::string name_;
  bool is_warm_ = false;
};

/// Our kernel, the vendor's, or one from a user's library, timed one launch at a time.
class ColdKernel : public GpuKernel {
 public:
  ColdKernel(SharedOnGpu& shared, const Contender& contender, DeviceBuffer& workspace)
      : GpuKernel(shared, contender),
        launcher_(shared.operation.launcher(shared.device, contender, workspace, shared.autotuner())) {}

  void describe(Row& row) const override {
    row.algorithm = launcher_.algorithm;
    row.workspace_bytes = launcher_.workspace_bytes;
    if (contender_.origin() == Origin::vendor && shared_.device.problem.module->takes(Flag::cublas)) {
      row.cublas_mode = shared_.run_state.time_cublas_candidates ? "best" : "heuristic";
    }
    GpuKernel::describe(row);
  }

  void launch_once() override {
    if (launcher_.pack) packed_.emplace(launcher_.pack(shared_.device, kBenchStream));  // The operands may be new.
    launch();
    check(cudaDeviceSynchronize(), "running the kernel");
  }

  bool kept_operands() override {
    bool intact = true;
    for (const DeviceProblem& copy : shared_.copies()) {
      for (std::size_t i = 0; i < shared_.host.stored.size(); ++i) {
        if (shared_.holds_operand(copy.operands[i].data, i)) continue;
        upload(copy.operands[i].data, shared_.host.stored[i].bytes());
        intact = false;
      }
    }
    return intact;
  }

  CheckResult check_every_element(const Truth& truth) override {
    if (contender_.origin() != Origin::ours) return GpuKernel::check_every_element(truth);
    const std::tuple outcome(contender_.variant, launcher_.algorithm, shared_.inspector.hash(shared_.device.result));
    if (shared_.replayed.contains(outcome)) return {.matches_replay = true};
    CheckResult found = GpuKernel::check_every_element(truth);
    if (!found.failure && found.matches_replay == true) shared_.replayed.insert(outcome);
    return found;
  }

 protected:
  Launcher launcher_;
  std::optional<DeviceProblem> packed_;  ///< what the launcher takes in place of the shared arrays

 private:
  void launch() const {
    in_ranges([&] { launcher_.launch(packed_ ? *packed_ : shared_.device, kBenchStream); });
  }
  Timing time_a_launch() override {
    return shared_.run_state.stopwatch.time(
        kBenchStream, [&] { launch(); }, gated_, contender_.user ? Stopwatch::Streams::any : Stopwatch::Streams::given);
  }
};

/// The same kernels, timed back to back in a CUDA graph. The result is that of the last launch.
class SustainedKernel final : public ColdKernel {
 public:
  SustainedKernel(SharedOnGpu& shared, const Contender& contender, DeviceBuffer& workspace)
      : ColdKernel(shared, contender, workspace), workspace_(workspace) {}

  Figure measure_joules(int samples) override { return SustainedSampler::measure_joules(graph(), samples); }

 private:
  /// The first run does not wait for the clock to settle, because the card cools down while its result is checked.
  Timing time_a_launch() override {
    return in_ranges(
        [&] { return graph_ ? shared_.run_state.sampler.sample(graph(), shared_.monitor) : graph().time(0, 0); });
  }

  /// The graph is captured again if a later row has grown the shared workspace, which moves it.
  LaunchGraph& graph() try {
    if (!graph_ || captured_workspace_ != workspace_.data()) {
      if (packed_ && !packed_copies_) packed_copies_.emplace(*packed_);
      graph_.emplace(launcher_.launch, packed_ ? packed_copies_->copies() : shared_.copies(),
                     shared_.run_state.stopwatch);
      captured_workspace_ = workspace_.data();
      shared_.result.poison();  // Only the graph's own launches may write the result that is checked.
    }
    return *graph_;
  } catch (const NotCapturable& reason) {
    if (contender_.user) throw Unsupported(std::string(reason.what()) + "; time it cold");
    throw;
  }

  const DeviceBuffer& workspace_;
  const std::byte* captured_workspace_ = nullptr;
  std::optional<RotatingOperands> packed_copies_;  ///< They fill L2 in their packed size.
  std::optional<LaunchGraph> graph_;
};

/// A function of the caller's. It has arrays and a stream of its own, and its result is copied after it is timed.
class GpuFunction final : public GpuKernel {
 public:
  GpuFunction(SharedOnGpu& shared, const Contender& user)
      : GpuKernel(shared, user), call_(user.user->prepare(shared.device.problem, shared.host)) {}

  void launch_once() override {
    for (int launch = 0; launch < kWarmUpCalls; ++launch) {
      in_ranges([&] { call_->launch(); });
      collect_result();
    }
  }

  Figure measure_joules(int samples) override {
    return graph_ ? SustainedSampler::measure_joules(*graph_, samples) : std::nullopt;
  }

  bool kept_operands() override {
    const std::vector<View> operands = call_->operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (!shared_.holds_operand(operands[i].data, i)) return false;
    }
    return true;
  }

 private:
  Timing time_a_launch() override {
    const Timing timing = in_ranges([&] {
      return shared_.is_sustained() ? time_in_a_graph() : time_call(shared_.run_state.stopwatch, *call_, gated_);
    });
    collect_result();
    return timing;
  }

  Timing time_in_a_graph() {
    if (graph_) return shared_.run_state.sampler.sample(*graph_, shared_.monitor);
    const Problem& problem = shared_.device.problem;
    graph_.emplace(*call_, operand_elements(problem) * size_of(problem.stored), shared_.run_state.stopwatch);
    return graph_->time(0, 0);
  }

  void collect_result() {
    const View result = call_->result();
    require_result_of(shared_.device.problem, result);
    if (!result.gpu) throw std::runtime_error("it returned its result on the host, though its operands are on the GPU");
    check(cudaDeviceSynchronize(), "running the kernel");
    const DeviceArray& kept = shared_.device.result;
    check(cudaMemcpy(kept.data, result.data, kept.size * size_of(kept.type), cudaMemcpyDefault), "copying the result");
    check(cudaDeviceSynchronize(), "copying the result");
    call_->release_result();
  }

  std::unique_ptr<Call> call_;
  std::optional<LaunchGraph> graph_;
};

class GpuLoadedProblem final : public LoadedProblem {
 public:
  GpuLoadedProblem(GpuRunState& run_state, GpuOperation& operation, const Problem& problem, const Operands& operands)
      : shared_(run_state, operation, problem, operands) {}

  std::unique_ptr<PreparedKernel> prepare(const Contender& contender) override {
    if (contender.user && contender.user->prepare) return std::make_unique<GpuFunction>(shared_, contender);
    DeviceBuffer& workspace = workspace_for(contender.origin());
    if (shared_.is_sustained()) return std::make_unique<SustainedKernel>(shared_, contender, workspace);
    return std::make_unique<ColdKernel>(shared_, contender, workspace);
  }

  void reload_operands() override {
    for (std::size_t i = 0; i < shared_.host.stored.size(); ++i) {
      upload(shared_.device.operands[i].data, shared_.host.stored[i].bytes());
    }
    shared_.device.scales = shared_.host.scales;
    shared_.operand_hashes.clear();
    shared_.replayed.clear();
  }

  std::optional<bool> was_contended() override { return shared_.monitor.saw_other_work(); }

 private:
  /// A user's kernel has a workspace to itself, since it may count on what it left there.
  DeviceBuffer& workspace_for(Origin origin) {
    if (origin == Origin::user) return shared_.memory.emplace_back();
    return origin == Origin::ours ? our_workspace_ : vendor_workspace_;
  }

  SharedOnGpu shared_;
  DeviceBuffer our_workspace_;
  DeviceBuffer vendor_workspace_;
};

}  // namespace

std::unique_ptr<LoadedProblem> load_on_gpu(GpuRunState& run_state, GpuOperation& operation, const Problem& problem,
                                           const Operands& operands) {
  return std::make_unique<GpuLoadedProblem>(run_state, operation, problem, operands);
}

}  // namespace ulpbench::bench
