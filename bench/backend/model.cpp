// The backend without a GPU. Its results have the bits that the kernels would give, and no times.
#include "bench/backend/backend.hpp"
#include "bench/problem/hash.hpp"
#include "bench/problem/user_kernel.hpp"

namespace ulpbench::bench {
namespace {

/// A kernel whose result is a tensor on the host.
class HostKernel : public PreparedKernel {
 public:
  HostKernel(const Problem& problem, const Operands& operands, Contender contender)
      : problem_(problem), operands_(operands), contender_(std::move(contender)) {}

  void launch_once() override { throw Unsupported("there is no GPU to profile"); }
  Tensor selected_elements(const Truth& truth) override { return is_whole_ ? truth.select(result_) : result_; }
  Tensor whole_result() override { return result_; }
  std::int64_t count_nonfinite() override { return bench::count_nonfinite(result_); }

 protected:
  const Problem& problem_;
  const Operands& operands_;
  Contender contender_;
  Tensor result_;
  bool is_whole_ = true;
};

class ReplayedKernel final : public HostKernel {
 public:
  ReplayedKernel(const Problem& problem, const Operands& operands, const Contender& ours, Arch arch)
      : HostKernel(problem, operands, ours), arch_(arch) {}

  void describe(Row& row) const override {
    row.algorithm = problem_.module->describe_plan(problem_, contender_, arch_);
  }

  KernelRun run(const Truth& truth) override {
    is_whole_ = !truth.replays_only_the_selection();
    result_ =
        problem_.module->replay(problem_, contender_, operands_, arch_, is_whole_ ? Selection{} : truth.selection());
    return {.hash = hash_of(result_), .is_whole = is_whole_};
  }

  CheckResult check_every_element(const Truth&) override { return {}; }

 private:
  Arch arch_;
};

/// A function of the caller's that runs on the host. It is checked and gets errors, but is not timed, since no other
/// row is.
class HostFunction final : public HostKernel {
 public:
  HostFunction(const Problem& problem, const Operands& operands, const Contender& user)
      : HostKernel(problem, operands, user), call_(user.user->prepare(problem, operands)) {}

  KernelRun run(const Truth&) override {
    call_->launch();
    const View result = call_->result();
    require_result_of(problem_, result);
    result_ = dense_copy(result);
    call_->release_result();
    return {.hash = hash_of(result_)};
  }

  bool kept_operands() override {
    return std::ranges::equal(call_->operands(), operands_.stored, [](const View& now, const Tensor& given) {
      return differing_elements(dense_copy(now), given).count == 0;
    });
  }

  CheckResult check_every_element(const Truth& truth) override { return truth.check(result_, contender_); }

 private:
  std::unique_ptr<Call> call_;
};

class HostLoadedProblem final : public LoadedProblem {
 public:
  HostLoadedProblem(const Problem& problem, const Operands& operands, Arch arch)
      : problem_(problem), operands_(operands), arch_(arch) {}

  std::unique_ptr<PreparedKernel> prepare(const Contender& contender) override {
    if (contender.user) return std::make_unique<HostFunction>(problem_, operands_, contender);
    return std::make_unique<ReplayedKernel>(problem_, operands_, contender, arch_);
  }

 private:
  const Problem& problem_;
  const Operands& operands_;
  Arch arch_;
};

class ModelBackend final : public Backend {
 public:
  explicit ModelBackend(Arch arch) : arch_(arch) {}

  Platform platform() const override { return {arch_, false}; }
  void describe(Context&) override {}
  Figure measure_copy_gbytes_per_s() override { return std::nullopt; }
  void require_memory(const Job&) override {}
  bool is_alive() override { return true; }

  std::optional<std::string> why_unsupported(const Problem& problem, const Contender& contender) const override {
    if (contender.origin() == Origin::ours) return problem.module->why_unsupported(problem, contender, platform());
    if (contender.user && contender.user->prepare) return std::nullopt;
    return "it needs a GPU: its order is unknown, so there is no replay";
  }

  std::unique_ptr<LoadedProblem> load(const Problem& problem, const Operands& operands) override {
    return std::make_unique<HostLoadedProblem>(problem, operands, arch_);
  }

 private:
  Arch arch_;
};

}  // namespace

std::unique_ptr<Backend> make_model_backend(Arch arch) { return std::make_unique<ModelBackend>(arch); }

}  // namespace ulpbench::bench
