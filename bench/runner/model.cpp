// The backend without a GPU. Its results have the bits that the kernels would give, and no times.
#include "bench/runner/backend.hpp"
#include "bench/runner/binding.hpp"
#include "bench/runner/hash.hpp"
#include "bench/runner/plans.hpp"

namespace ulpbench::bench {
namespace {

/// A tensor core's product costs some ten times more to replay than to compute, and there are many variants.
constexpr std::int64_t kMaxReplayedProducts = 1 << 24;

class ModelTrial : public Trial {
 public:
  ModelTrial(const Problem& problem, const Operands& operands, const Selection& selection, Contender contender,
             Arch arch)
      : problem_(problem), operands_(operands), selection_(selection), contender_(std::move(contender)), arch_(arch) {}

  void describe(Row& row) const override { row.algorithm = describe_plan(problem_, contender_, arch_); }

  /// Of a large product it replays only the elements that the truth selects.
  Sample run() override {
    if (problem_.op == Operation::gemm) {
      result_ = replay_gemm(contender_.variant->gemm(), operands_.stored[0], operands_.stored[1],
                            gemm_options(problem_, contender_, arch_, selection_));
    } else {
      result_ = replay_reduction(problem_, contender_, operands_);
    }
    return {.hash = hash_of(result_)};
  }

  Verdict check_every_element(const Truth&) override { return {}; }

  Tensor selected_elements(const Truth& truth) override {
    return problem_.op == Operation::gemm ? std::move(result_) : truth.select(std::move(result_));
  }

 private:
  const Problem& problem_;
  const Operands& operands_;
  const Selection& selection_;
  Contender contender_;
  Arch arch_;
  Tensor result_;
};

class ModelSession : public Session {
 public:
  ModelSession(const Problem& problem, const Operands& operands, Arch arch)
      : problem_(problem), operands_(operands), arch_(arch) {
    if (problem.op == Operation::gemm) selection_ = measured_elements(problem, operands, kMaxReplayedProducts);
  }

  std::unique_ptr<Trial> enter(const Contender& contender) override {
    return std::make_unique<ModelTrial>(problem_, operands_, selection_, contender, arch_);
  }

 private:
  const Problem& problem_;
  const Operands& operands_;
  Arch arch_;
  Selection selection_;
};

class ModelBackend : public Backend {
 public:
  explicit ModelBackend(Arch arch) : arch_(arch) {}

  Venue venue() const override { return {arch_, false}; }
  void describe(Context&) const override {}
  Figure measure_copy_gbytes_per_s() override { return std::nullopt; }
  std::int64_t max_reference_products() const override { return kMaxReplayedProducts; }
  void require_room(const Job&) const override {}
  bool is_alive() override { return true; }

  std::optional<std::string> why_unsupported(const Problem& problem, const Contender& contender) const override {
    if (contender.origin() != Origin::ours) return "it needs a GPU: its order is unknown, so there is no replay";
    if (problem.op == Operation::affine) return std::nullopt;
    // The kernels' limits on types and sizes hold, as the most general kernel has them. Those on speed do not.
    if (problem.op == Operation::sum) {
      const Variant& general = find_variant(Operation::sum, "shuffle");
      return kernels::why_unsupported(bind_sum(general, sum_extents(problem), problem.stored, problem.result));
    }
    const Variant& general = find_variant(Operation::gemm, "fp32-fma");
    const kernels::Gemm gemm = bind_gemm(general, gemm_extents(problem), problem.stored, problem.result);
    if (auto reason = kernels::why_unsupported(gemm, kernel_arch(arch_))) return reason;
    if (contender.path == Path::wgmma && arch_ != Arch::hopper) return "wgmma exists only on Hopper";
    return ulpbench::why_unsupported(contender.variant->gemm(), gemm_options(problem, contender, arch_, {}).order);
  }

  std::unique_ptr<Session> open(const Problem& problem, const Operands& operands) override {
    return std::make_unique<ModelSession>(problem, operands, arch_);
  }

 private:
  Arch arch_;
};

}  // namespace

std::unique_ptr<Backend> make_model_backend(Arch arch) { return std::make_unique<ModelBackend>(arch); }

}  // namespace ulpbench::bench
