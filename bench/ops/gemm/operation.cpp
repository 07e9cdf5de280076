#include "bench/ops/gemm/operation.hpp"

#include <fmt/format.h>

#include "bench/ops/gemm/binding.hpp"
#include "bench/ops/gemm/check.hpp"
#include "bench/ops/gemm/layer.hpp"
#include "bench/ops/gemm/truth.hpp"
#include "io/tensors/tensor_file.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/format.hpp"
#include "ulpbench/explain.hpp"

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
  if (arithmetic.scales_chains()) return "cublas-e4m3-block";
  const bool is_one_chain = arithmetic.multiplier == Multiplier::tensor_core && arithmetic.chain_length == 0;
  switch (arithmetic.a.format) {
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
 public:
  GemmModule()
      : OperationModule({.operation = Operation::gemm,
                         .operand_count = 2,
                         .flags = {Flag::layout, Flag::path, Flag::split_k, Flag::cublas, Flag::layer},
                         .min_rank = 3,
                         .max_rank = 4,
                         .min_extent = 1,
                         .shape_rule = "a gemm shape is MxNxK or BxMxNxK",
                         .headline_shape = "4096x4096x4096",
                         .counts_flops = true,
                         .last_extent_name = 'K',
                         .vendor = "cuBLAS",
                         .descriptor = "Gemm",
                         .python_call = "matmul(a, b"}) {}

  std::vector<DType> stored_types() const override {
    return {DType::fp64, DType::fp32, DType::fp16, DType::bf16, DType::e4m3, DType::e5m2};
  }
  std::vector<DType> result_types(DType) const override { return {DType::fp64, DType::fp32, DType::fp16, DType::bf16}; }
  DType usual_result(DType) const override { return DType::fp32; }
  std::vector<Shape> usual_shapes(const Venue& venue, bool) const override {
    return {Shape(3, venue.on_gpu ? 4096 : 256)};
  }

  /// fp16 with no cast to pay for.
  std::vector<Job> tour_after(const Job& job) const override {
    Job native = job;
    native.problem.stored = DType::fp16;
    std::erase_if(native.contenders, [](const Contender& contender) {
      const GemmArithmetic& arithmetic = contender.variant->gemm();
      return arithmetic.a.format != Format::fp16 || !arithmetic.only_converts();
    });
    return {native};
  }

  std::vector<Problem> passes_of(const Problem& problem) const override { return layer_products(problem); }

  bool has_paths(const Variant& variant) const override {
    return variant.gemm().multiplier == Multiplier::tensor_core || variant.gemm().multiplier == Multiplier::exact;
  }

  Shape fit_inputs(std::span<io::TensorFile> files) const override {
    const io::ProductShape product = io::fit_product(files[0], files[1]);
    if (product.batch * product.m * product.n * product.k == 0) {
      throw std::invalid_argument(
          fmt::format("the product of {} and {} is empty", files[0].argument, files[1].argument));
    }
    return product.batch == 1 ? Shape{product.m, product.n, product.k}
                              : Shape{product.batch, product.m, product.n, product.k};
  }

  bool keeps_input_type(DType type) const override { return is_float(type) && type != DType::fp64; }

  Problem problem_of(std::span<const View> operands) const override {
    Shape shape = operands[0].shape;
    shape.insert(shape.end() - 1, operands[1].shape.back());
    // A single row or column is dense in both layouts. It counts as `nt` if K runs fastest.
    const Shape& strides = operands[1].strides;
    const bool is_nn = is_dense(operands[1]) && strides.end()[-2] >= strides.back();
    return {.module = this,
            .shape = shape,
            .stored = operands[0].type,
            .result = native_result(operands[0].type),
            .layout = is_nn ? Layout::nn : Layout::nt};
  }

  std::vector<Shape> operand_shapes(const Problem& problem) const override {
    const auto [batch, m, n, k] = gemm_extents(problem);
    return {has_k_last(Operand::a, problem.layout) ? matrices(problem, m, k) : matrices(problem, k, m),
            has_k_last(Operand::b, problem.layout) ? matrices(problem, n, k) : matrices(problem, k, n)};
  }

  Shape result_shape(const Problem& problem) const override {
    const GemmExtents extents = gemm_extents(problem);
    return matrices(problem, extents.m, extents.n);
  }

  bool is_transposed(const Problem& problem, std::size_t operand) const override {
    return problem.layout == (operand == 0 ? Layout::tn : Layout::nt);
  }

  /// Both are drawn with K last, so that all layouts multiply the same values.
  Tensor draw_operand(const Problem& problem, std::size_t operand) const override {
    const auto [batch, m, n, k] = gemm_extents(problem);
    const Operand which = operand == 0 ? Operand::a : Operand::b;
    Tensor values = draw_values(product_input(draw_of(problem), which, k), matrices(problem, operand == 0 ? m : n, k));
    if (has_k_last(which, problem.layout)) return values;
    return values.transposed();
  }

  Operands quantise(const Problem& problem, std::vector<Tensor> source) const override {
    Operands operands{.source = std::move(source)};
    for (const Operand which : {Operand::a, Operand::b}) {
      const Tensor& values = operands.source[operands.stored.size()];
      Quantised quantised = ulpbench::quantise(problem.quantised->of(which), which, values, problem.layout);
      operands.stored.push_back(std::move(quantised.values));
      operands.scales.push_back(std::move(quantised.scales));
    }
    return operands;
  }

  Figure flops(const Problem& problem) const override { return 2 * result_elements(problem) * gemm_extents(problem).k; }

  /// An operand's copy while it is transposed. Of the result there is only a sample.
  double extra_host_bytes(const Problem& problem) const override {
    return problem.layout != Layout::nt ? 2 * operand_elements(problem) : 0;
  }

  std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                               std::int64_t max_products) const override {
    return solve_gemm(problem, operands, arch, max_products);
  }

  explain::Report explain(const Problem& problem, const Operands& operands, const Tensor& result,
                          const explain::Options& options) const override {
    const auto in_formula = [&](std::size_t operand) {
      Tensor values = true_operand(problem, operands, operand);
      return is_transposed(problem, operand) ? values.transposed() : values;
    };
    return explain::gemm({in_formula(0)}, {in_formula(1)}, {{result}}, options);
  }

  /// A user's kernel cannot be given scales.
  Quantisation quantised_for(const Problem& problem, const Contender& contender) const override {
    if (contender.user) return {};
    const GemmArithmetic& arithmetic = contender.variant->gemm();
    if (!arithmetic.takes_scales() || problem.stored != dtype_of(arithmetic.a.format)) return {};
    return GemmArithmetic{arithmetic.a, arithmetic.b};
  }

  std::string_view peer_of(const Problem& problem, const Contender& contender) const override {
    if (contender.origin() == Origin::vendor) return {};
    return cublas_peer(contender.variant ? contender.variant->gemm()
                                         : GemmArithmetic{.a = {format_of(problem.stored)}});
  }

  std::optional<std::string> why_no_kernel(const Problem& problem, const Contender& ours, Arch arch) const override {
    return kernels::why_unsupported(bind_gemm(problem, ours), kernel_arch(arch));
  }

  std::optional<std::string> why_no_replay(const Problem& problem, const Contender& ours, Arch arch) const override {
    const Contender general{.variant = &find_variant(Operation::gemm, "fp32-fma"), .split_k = ours.split_k};
    const bool runs_anywhere =
        ours.variant->gemm().multiplier == Multiplier::exact || ours.variant->gemm().accumulator == Format::fp64;
    if (auto reason = why_no_kernel(problem, runs_anywhere ? ours : general, arch)) return reason;
    if (ours.path == Path::wgmma && arch != Arch::hopper) return "wgmma exists only on Hopper";
    return why_unsupported(ours.variant->gemm(), gemm_options(problem, ours, arch, {}).order);
  }

  std::string describe_plan(const Problem& problem, const Contender& ours, Arch arch) const override {
    return kernels::describe(kernels::plan_gemm(bind_gemm(problem, ours), kernel_arch(arch)));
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

}  // namespace ulpbench::bench
