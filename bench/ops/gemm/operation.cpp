#include "bench/ops/gemm/operation.hpp"

#include <fmt/format.h>

#include "io/tensors/tensor_file.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

/// With the batch in front, if the problem's shape names one.
Shape matrices(const Problem& problem, std::int64_t rows, std::int64_t columns) {
  return problem.shape.size() == 4 ? Shape{problem.shape[0], rows, columns} : Shape{rows, columns};
}

/// The cuBLAS precision that an arithmetic sets out to match.
std::string_view cublas_peer(const GemmArithmetic& arithmetic) {
  if (arithmetic.decomposition != Decomposition::whole) return "cublas-fp32";
  if (arithmetic.accumulator == Format::fp16) return "cublas-fp16-acc16";
  if (arithmetic.multiplier == Multiplier::integer) return "cublas-int8";
  if (arithmetic.scales_chains()) return "cublas-e4m3-block";
  const bool is_one_chain = arithmetic.multiplier == Multiplier::tensor_core && arithmetic.chain_length == 0;
  switch (arithmetic.a.multiplied()) {
    case Format::fp64: return "cublas-fp64";
    case Format::tf32: return "cublas-tf32";
    case Format::fp16: return arithmetic.has_scales() ? "cublas-tf32" : "cublas-fp16";
    case Format::bf16: return "cublas-bf16";
    case Format::e4m3:
    case Format::e5m2: return is_one_chain ? "cublas-e4m3-fast" : "cublas-e4m3";
    default: return "cublas-fp32";
  }
}

class GemmModule final : public OperationModule {
  using enum DType;

 public:
  GemmModule()
      : OperationModule({.operation = Operation::gemm,
                         .operand_count = 2,
                         .flags = {Flag::layout, Flag::path, Flag::split_k, Flag::cublas, Flag::layer},
                         .stored_types = {fp64, fp32, fp16, bf16, e4m3, e5m2},
                         .result_types = {fp64, fp32, fp16, bf16},
                         .kept_input_types = {fp16, bf16, e4m3, e5m2},
                         .min_rank = 3,
                         .max_rank = 4,
                         .min_extent = 1,
                         .shape_rule = "a gemm shape is MxNxK or BxMxNxK",
                         .usual_shapes = {.on_gpu = {Shape(3, 4096)}, .replayed = {Shape(3, 256)}}}) {}

  Shape fit_inputs(std::span<io::TensorFile> files) const override {
    const io::ProductShape product = io::fit_product(files[0], files[1]);
    if (product.batch * product.m * product.n * product.k == 0) {
      throw std::invalid_argument(
          fmt::format("the product of {} and {} is empty", files[0].argument, files[1].argument));
    }
    return product.batch == 1 ? Shape{product.m, product.n, product.k}
                              : Shape{product.batch, product.m, product.n, product.k};
  }

  ProblemSizes sizes(const Problem& problem) const override {
    const auto [batch, m, n, k] = gemm_extents(problem);
    const Shape a = has_k_last(Operand::a, problem.layout) ? matrices(problem, m, k) : matrices(problem, k, m);
    const Shape b = has_k_last(Operand::b, problem.layout) ? matrices(problem, n, k) : matrices(problem, k, n);
    const Shape result = matrices(problem, m, n);
    // An operand is copied while it is transposed. Of the result the host holds only a sample.
    return {.operands = {{a, problem.layout == Layout::tn}, {b, problem.layout == Layout::nt}},
            .result = result,
            .extra_host_bytes = problem.layout != Layout::nt ? 2 * (elements_of(a) + elements_of(b)) : 0,
            .flops = 2 * elements_of(result) * k};
  }

  /// Both are drawn with K last, so that all layouts multiply the same values.
  Tensor draw_operand(const Problem& problem, std::size_t operand) const override {
    const auto [batch, m, n, k] = gemm_extents(problem);
    const Operand which = operand == 0 ? Operand::a : Operand::b;
    Tensor values = draw_values(product_input(draw_of(problem), which, k), matrices(problem, operand == 0 ? m : n, k));
    if (has_k_last(which, problem.layout)) return values;
    return values.transposed();
  }

  std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                               std::int64_t max_products) const override {
    return solve_gemm(problem, operands, arch, max_products);
  }

  void describe(const Problem& problem, const Contender& contender, Row& row) const override {
    row.layout = name_of(problem.layout);
    row.split_k = launch::split_name(contender.split_k);
    if (contender.origin() == Origin::vendor) return;
    row.peer =
        cublas_peer(contender.variant ? contender.variant->gemm() : GemmArithmetic{.a = {format_of(problem.stored)}});
    if (contender.user) return;
    if (contender.variant->emulated) row.message = "emulated: the error is the format's, but the time is not";
    // No split of K changes the bits of an exact sum.
    const GemmArithmetic& arithmetic = contender.variant->gemm();
    const bool is_exact = arithmetic.multiplier == Multiplier::exact || arithmetic.multiplier == Multiplier::integer;
    const bool rows_share_a_scale = arithmetic.a.scaling.rule == ScaleRule::two_level;
    row.batch_invariant = (is_exact || contender.split_k != kernels::kSplitAuto) && !rows_share_a_scale;
  }

  std::optional<std::string> why_unsupported(const Problem& problem, const Contender& ours,
                                             const Platform& platform) const override {
    const Arch arch = platform.arch;
    if (ours.variant->gemm().quantises_only_b() && !problem.pass.empty() && problem.pass != io::kPasses.front())
      return "a weight that is quantised beforehand serves only --pass forward";
    const auto why_no_kernel = [&](const Contender& contender) {
      return kernels::why_unsupported(bind_gemm(problem, contender), launch::kernel_arch(arch));
    };
    if (platform.on_gpu) return why_no_kernel(ours);
    // The replay also does what this architecture has no kernel for, so it takes the limits of fp32-fma, which all
    // kernels have. The exact, int8 and fp64 variants run anywhere, and take other types.
    const Contender general{.variant = &find_variant(Operation::gemm, "fp32-fma"), .split_k = ours.split_k};
    const GemmArithmetic& arithmetic = ours.variant->gemm();
    const bool runs_anywhere = arithmetic.multiplier == Multiplier::exact ||
                               arithmetic.multiplier == Multiplier::integer || arithmetic.accumulator == Format::fp64;
    if (auto reason = why_no_kernel(runs_anywhere ? ours : general)) return reason;
    if (ours.path && !has_path(arch, *ours.path)) return "wgmma exists only on Hopper";
    return ulpbench::why_unsupported(ours.variant->gemm(), gemm_options(problem, ours, arch, {}).order);
  }

  std::string describe_plan(const Problem& problem, const Contender& ours, Arch arch) const override {
    const std::string plan = kernels::describe(kernels::plan_gemm(bind_gemm(problem, ours), launch::kernel_arch(arch)));
    return ours.variant->emulated ? "emulated in bf16, " + plan : plan;
  }

  Tensor replay(const Problem& problem, const Contender& ours, const Operands& operands, Arch arch,
                const Selection& selection) const override {
    return replay_gemm(ours.variant->gemm(), operands.stored[0], operands.stored[1],
                       with_scales(gemm_options(problem, ours, arch, selection), operands));
  }
};

}  // namespace

const OperationModule& gemm_module() {
  static const GemmModule module;
  return module;
}

kernels::Gemm bind_gemm(const Problem& problem, const Contender& ours) {
  kernels::Gemm gemm = launch::bind_gemm(*ours.variant, gemm_extents(problem), problem.stored, problem.result,
                                         problem.layout, ours.path);
  gemm.split_k = ours.split_k;
  gemm.b_is_quantised = ours.variant->gemm().quantises_only_b();
  return gemm;
}

GemmExtents gemm_extents(const Problem& problem) {
  const auto last = problem.shape.rbegin();
  return {.batch = problem.shape.size() == 4 ? last[3] : 1, .m = last[2], .n = last[1], .k = last[0]};
}

GemmOptions gemm_options(const Problem& problem, const Contender& contender, Arch arch, const Selection& selection) {
  const bool ours = contender.origin() == Origin::ours;
  return {.order = ours ? launch::replay_order(bind_gemm(problem, contender), arch)
                        : GemmOrder{arch, traits_of(arch).usual_path},
          .layout = problem.layout,
          .result_type = problem.result,
          .selection = selection};
}

GemmOptions with_scales(GemmOptions options, const Operands& operands) {
  if (operands.scales.empty()) return options;
  options.scale_a = &operands.scales.front();
  options.scale_b = &operands.scales.back();
  return options;
}

}  // namespace ulpbench::bench
