// A variant or a library's kernel on the GPU, as an audit calls it.
#include <algorithm>
#include <cstring>
#include <utility>

#include "bench/audit/kernels.hpp"
#include "bench/ops/gpu_list.hpp"
#include "bench/timing/gpu/stopwatch.hpp"
#include "launch/gpu/device.hpp"

namespace ulpbench::bench {
namespace {

using audit::Outcome;

/// It keeps its memory between calls, and takes cuBLAS's first choice, as applications do.
class AuditedKernel final : public audit::Kernel {
 public:
  AuditedKernel(int device, const OperationModule& module, Contender contender, std::optional<DType> result)
      : device_(device),
        module_(module),
        operation_(make_gpu_operation(module.traits.operation)),
        contender_(std::move(contender)),
        result_type_(result),
        buffers_(module.traits.operand_count) {}

  audit::Interface interface() const override {
    audit::Interface offered{.name = contender_.name(), .views = audit::Views::transposed, .batches = true};
    if (contender_.origin() == Origin::vendor) {  // Most people reach a vendor's kernel through PyTorch.
      offered.language = audit::Language::torch;
      offered.device = "cuda";
    }
    return offered;
  }

  Outcome call(std::span<const audit::Array> operands) override {
    Problem problem = problem_of(module_, operands);
    problem.result = result_type_.value_or(problem.result);
    Outcome outcome = attempt(problem, operands);
    const bool may_return_stored = std::ranges::count(module_.result_types(problem.stored), problem.stored) > 0;
    if (outcome.status == Outcome::Status::declined && !result_type_ && may_return_stored) {
      problem.result = problem.stored;
      outcome = attempt(problem, operands);
    }
    if (outcome.status == Outcome::Status::done) result_type_ = problem.result;
    return outcome;
  }

 private:
  Outcome attempt(const Problem& problem, std::span<const audit::Array> operands) {
    try {
      return run(problem, operands);
    } catch (const Unsupported& reason) {
      return {.status = Outcome::Status::declined, .message = reason.what()};
    } catch (const std::runtime_error& error) {
      // If the GPU still works, as after a grid that was too large, the error counts as a refusal and not as a crash.
      return {.status = device_.is_alive() ? Outcome::Status::declined : Outcome::Status::crashed,
              .message = error.what()};
    }
  }

  Outcome run(const Problem& problem, std::span<const audit::Array> operands) {
    const Shape shape = result_shape(problem);
    result_.resize(problem.result, element_count(shape));
    result_.poison();
    DeviceProblem device{problem, {}, result_.array(), device_.arch()};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Tensor& buffer = operands[i].buffer;
      buffers_[i].grow_to(buffer.bytes().size());
      upload(buffers_[i].data(), buffer.bytes());
      device.operands.push_back({buffers_[i].data() + operands[i].offset * size_of(buffer.dtype()), buffer.dtype(),
                                 element_count(operands[i].shape)});
    }
    const Launcher launcher = operation_->launcher(device, contender_, workspace_, nullptr);
    // A user's kernel may keep state in its workspace, laid out by the shape. So the workspace is zeroed whenever the
    // problem changes, and otherwise left as the last call left it.
    const std::string name = benchmark_name(problem, contender_);
    if (contender_.user && std::exchange(last_problem_, name) != name) {
      check(cudaMemset(workspace_.data(), 0, launcher.workspace_bytes), "clearing the workspace");
    }
    launcher.launch(launcher.pack ? launcher.pack(device, kBenchStream) : device, kBenchStream);
    check(cudaDeviceSynchronize(), "running the kernel");

    Outcome outcome{.result = download(result_.array(), shape), .wrote_outside = !result_.bands_are_intact()};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (!still_holds(buffers_[i], operands[i].buffer.bytes()))
        outcome.changed_operands.push_back(static_cast<int>(i));
    }
    return outcome;
  }

  bool still_holds(const DeviceBuffer& buffer, std::span<const std::byte> given) {
    copy_.resize(given.size());
    download(copy_, buffer.data());
    return std::memcmp(copy_.data(), given.data(), given.size()) == 0;
  }

  launch::Device device_;
  const OperationModule& module_;
  std::unique_ptr<GpuOperation> operation_;
  Contender contender_;
  std::optional<DType> result_type_;
  std::vector<DeviceBuffer> buffers_;
  GuardedResult result_;
  DeviceBuffer workspace_;
  std::string last_problem_;
  std::vector<std::byte> copy_;
};

}  // namespace

std::unique_ptr<audit::Kernel> make_audited_kernel(int device, const OperationModule& module,
                                                   const Contender& contender, std::optional<DType> result) {
  return std::make_unique<AuditedKernel>(device, module, contender, result);
}
decltype(&make_audited_kernel) const ulpbench_gpu_make_audited_kernel = make_audited_kernel;

}  // namespace ulpbench::bench
