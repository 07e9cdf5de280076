#include "bench/audit/kernels.hpp"

#include "bench/backend/choose_backend.hpp"
#include "bench/problem/user_kernel.hpp"
#include "bench/request/request.hpp"
#include "launch/gemm/binding.hpp"
#include "launch/gpu_code.hpp"

namespace ulpbench::bench {
namespace {

/// One of our variants, on the CPU.
class AuditedReplay final : public audit::Kernel {
 public:
  AuditedReplay(const OperationModule& module, Contender ours, std::optional<DType> result, Arch arch)
      : module_(module), ours_(std::move(ours)), result_(result), arch_(arch) {}

  audit::Interface interface() const override {
    return {.name = ours_.name(), .views = audit::Views::transposed, .batches = true};
  }

  audit::Outcome call(std::span<const audit::Array> operands) override {
    Problem problem = problem_of(module_, operands);
    problem.result = result_.value_or(problem.result);
    if (auto reason = module_.why_unsupported(problem, ours_, {arch_})) {
      return {.status = audit::Outcome::Status::declined, .message = std::move(*reason)};
    }
    Operands as_they_lie;
    for (const auto& [shape, is_transposed] : sizes_of(problem).operands) {
      const View view = operands[as_they_lie.stored.size()].view();
      as_they_lie.stored.push_back(dense_copy({view.data, view.type, shape, row_major_strides(shape)}));
    }
    return {.result = module_.replay(problem, ours_, as_they_lie, arch_, {})};
  }

 private:
  const OperationModule& module_;
  Contender ours_;
  std::optional<DType> result_;
  Arch arch_;
};

std::vector<std::string> one_or_none(const std::string& value) {
  return value.empty() ? std::vector<std::string>() : std::vector{value};
}

}  // namespace

std::unique_ptr<audit::Kernel> audit_kernel(const AuditSubject& subject,
                                            const std::function<void(const std::string&)>& on_note) {
  if (subject.variant.empty() == subject.library.empty())
    throw std::invalid_argument("give either --variant or --kernel");
  const OperationModule& module = module_of(subject.operation);
  Request request{.operation = std::string(module.name()),
                  .variants = one_or_none(subject.variant),
                  .paths = one_or_none(subject.path),
                  .splits = one_or_none(subject.split_k)};
  if (!subject.library.empty()) request.kernels = {load_kernel(subject.library)};
  const auto result = subject.result_dtype.empty() ? std::nullopt : std::optional(parse_dtype(subject.result_dtype));

  const bool is_vendors = !subject.variant.empty() && find_variant(subject.operation, subject.variant).peer;
  const Platform platform = choose_platform({.backend = subject.backend,
                                             .arch = subject.arch,
                                             .device = subject.device,
                                             .also_needs_gpu = is_vendors ? "--variant " + subject.variant
                                                               : request.kernels.empty() ? ""
                                                                                         : "--kernel"},
                                            on_note);
  const Contender contender = plan_jobs(request, platform).front().contenders.back();
  if (!platform.on_gpu) return std::make_unique<AuditedReplay>(module, contender, result, platform.arch);
  const auto make_on_gpu = ULPBENCH_FROM_GPU_CODE(ulpbench_gpu_make_audited_kernel);
  return make_on_gpu(subject.device.value_or(0), module, contender, result);
}

Problem problem_of(const OperationModule& module, std::span<const audit::Array> operands) {
  const View last = operands.back().view();
  const DType stored = operands[0].buffer.dtype();
  Problem problem{.module = &module, .shape = operands[0].shape, .stored = stored};
  switch (module.traits.operation) {
    case Operation::gemm:
      problem.shape.insert(problem.shape.end() - 1, last.shape.back());
      problem.result = launch::native_result(stored);
      // A single row or column is dense in both layouts. It counts as `nt` if K runs fastest.
      problem.layout = is_dense(last) && last.strides.end()[-2] >= last.strides.back() ? Layout::nn : Layout::nt;
      return problem;
    case Operation::sum:
      problem.result = module.usual_result(stored);
      problem.axis = static_cast<int>(last.shape.size()) - (is_dense(last) ? 1 : 2);
      std::swap(problem.shape[*problem.axis], problem.shape.back());
      return problem;
    case Operation::affine: break;
  }
  throw std::invalid_argument("only products and sums can be audited");
}

}  // namespace ulpbench::bench
