// The launcher: decides which operands need preparing, lays out the workspace and queues the stages.
#include "ulpbench/gemm.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <tuple>

#include "kernels/gemm/codes/coded_weight.hpp"
#include "kernels/gemm/codes/stages.hpp"
#include "kernels/gemm/decoding_plan.hpp"
#include "kernels/gemm/few_tokens/layout.hpp"
#include "kernels/gemm/policies.hpp"
#include "kernels/gemm/residues/stages.hpp"
#include "kernels/gemm/stages.hpp"
#include "kernels/gemm/thin/launch.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

/// The mma.sync pipeline counts a pitch in 32 bits of 16-byte units, and TMA's strides end at 16 times as much.
constexpr std::int64_t kMaxPitchBytes = std::int64_t{1} << 36;

#ifdef ULPBENCH_WITHOUT_WGMMA
constexpr bool kHasWgmma = false;
#else
constexpr bool kHasWgmma = true;
#endif

struct Strides {
  std::int64_t pitch_bytes;
  std::int64_t matrix_bytes;
};

Strides strides_of(const char* name, Type type, std::int64_t rows, std::int64_t columns, std::int64_t leading,
                   std::int64_t batch_stride) {
  if (leading == 0) leading = columns;
  if (leading < columns || (batch_stride < 0 && batch_stride != kSameMatrix)) {
    throw std::invalid_argument(std::string("the leading dimension of ") + name + " must be at least " +
                                std::to_string(columns) + ", and its batch stride not negative");
  }
  if (batch_stride == kSameMatrix) return {leading * size_of(type), 0};
  return {leading * size_of(type), (batch_stride != 0 ? batch_stride : rows * leading) * size_of(type)};
}

Operand stored_operand(const void* data, std::int64_t rows, bool k_major, Strides strides) {
  return {static_cast<const std::byte*>(data), static_cast<int>(rows), k_major, strides.pitch_bytes,
          strides.matrix_bytes};
}

bool holds(Type stored, Element element) {
  switch (element) {
    case Element::fp16: return stored == Type::fp16;
    case Element::bf16: return stored == Type::bf16;
    case Element::e4m3: return stored == Type::e4m3;
    case Element::e5m2: return stored == Type::e5m2;
    case Element::int8: return stored == Type::int8;
    default: return stored == Type::fp32;
  }
}

/// Whether the mainloop can read this operand where it lies, provided that it can transpose it.
bool is_ready(const Operand& operand, bool is_a, const Preparation& job, Pipeline pipeline) {
  const Recipe recipe = job.recipe;
  if (!holds(job.stored, recipe.element)) return false;
  if (recipe.scaling != Scaling::none || recipe.decomposition != Decomposition::whole) return false;
  if (pipeline == Pipeline::cuda_cores) return true;
  if (!is_aligned(operand) || std::max(operand.pitch_bytes, operand.matrix_bytes / 16) >= kMaxPitchBytes) return false;
  const bool wgmma = pipeline == Pipeline::wgmma;
  if (!wgmma && job.k % (16 / size_of(recipe.element)) != 0) return false;  // cp.async moves whole units.
  if (!operand.k_major) return wgmma && size_of(recipe.element) == 2;       // wgmma transposes only 16-bit types.
  if (recipe.element == Element::tf32_even) return wgmma;                   // TMA rounds while it loads.
  if (recipe.element == Element::tf32_away) return wgmma && is_a;           // Only A can pass through registers.
  return true;
}

/// A stream that has only some of the card's SMs may have no room for such a cluster.
bool needs_large_clusters(const GemmPlan& plan) {
  return plan.thin.kernel == ThinKernel::long_rows && plan.splits > kMaxBlocksInCluster;
}

/// Everything that one call queues.
class Schedule {
 public:
  /// With a null workspace only `workspace_bytes` is of use.
  Schedule(const Gemm& problem, const GemmPlan& its_plan, void* workspace, bool has_large_clusters)
      : plan(its_plan), workspace_(reinterpret_cast<std::uintptr_t>(workspace)) {
    const auto [m, n, k] = std::tuple(problem.m, problem.n, problem.k);
    const Type in = problem.operand_type;
    const bool a_k_major = problem.layout == Layout::nt || problem.layout == Layout::nn;
    const bool b_k_major = problem.layout == Layout::nt || problem.layout == Layout::tt;
    const Strides a = strides_of("A", in, a_k_major ? m : k, a_k_major ? k : m, problem.lda, problem.batch_stride_a);
    const Strides b = strides_of("B", in, b_k_major ? n : k, b_k_major ? k : n, problem.ldb, problem.batch_stride_b);
    if (problem.batch_stride_c == kSameMatrix) throw std::invalid_argument("C needs a matrix for each product");
    const Strides c = strides_of("C", problem.result_type, m, n, problem.ldc, problem.batch_stride_c);

    preparation = {.stored = in,
                   .recipe = recipe_of(mainloop_method(problem)),
                   .k = static_cast<int>(k),
                   .batch = static_cast<int>(problem.batch)};
    mainloop = {.a = stored_operand(problem.a, m, a_k_major, a),
                .b = stored_operand(problem.b, n, b_k_major, b),
                .k = preparation.k,
                .batch = preparation.batch,
                .splits = plan.splits,
                .k_per_split = static_cast<int>(plan.splits > 1 ? plan.k_per_split : k),
                .stored = in};
    result = {static_cast<std::byte*>(problem.c),
              problem.result_type == Type::int32 ? Type::fp32 : problem.result_type,  // See finish_integer_sums.
              mainloop.a.rows,
              mainloop.b.rows,
              c.pitch_bytes,
              c.matrix_bytes};
    if (is_modular(problem.method)) {
      mainloop.output = result;
      workspace_bytes = residues::Regions(plan.panels).end;
      return;
    }
    if (codes::decodes_in_registers(problem, plan.pipeline)) {
      prepare_coded_weight(problem);
    } else if (recipe_of(problem.method).b_codes == WeightFormat::none) {
      prepare_floats(problem, has_large_clusters);
    } else if (k > 0) {
      prepare_codes(problem);
    }
    mainloop.output = has_second_launch() ? partial_sums() : result;
  }

  bool has_second_launch() const {
    return plan.splits > 1 && plan.reduction == SplitKReduction::second_launch && !splits_in_registers;
  }

  GemmPlan plan;
  Preparation preparation;
  std::array<Preparation, 2> transpositions;  ///< In its place, for a mainloop that wants k outermost.
  codes::OperandStages codes_of_a;
  codes::OperandStages codes_of_b;
  codes::CodedWeight coded_weight;
  Mainloop mainloop;
  Output result;
  bool splits_in_registers = false;
  std::size_t workspace_bytes = 0;

 private:
  std::byte* take(std::int64_t bytes) {
    const std::uintptr_t address = workspace_ + workspace_bytes;
    workspace_bytes += round_up(bytes, 256);
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): the base may be null
  }

  void prepare_floats(const Gemm& problem, bool has_large_clusters) {
    splits_in_registers =
        (has_large_clusters || !needs_large_clusters(plan)) && can_split_in_registers(mainloop, plan.thin);
    const Scaling scaling = preparation.recipe.scaling;
    const bool is_quantised = problem.scales_a != nullptr;
    if (is_quantised) preparation.recipe.scaling = Scaling::none;
    if (plan.pipeline == Pipeline::cuda_cores && plan.tile == kPackedTile) {
      mainloop.a = with_k_outermost(mainloop.a, transpositions[0]);
      mainloop.b = with_k_outermost(mainloop.b, transpositions[1]);
    } else {
      mainloop.b = pack_unless_ready(mainloop.b, false, preparation.b);
      mainloop.a = pack_unless_ready(mainloop.a, true, preparation.a);
    }
    const float* scales_a = is_quantised ? problem.scales_a : preparation.a.scales;
    const float* scales_b = is_quantised ? problem.scales_b : preparation.b.scales;
    if (scaling == Scaling::per_block)
      std::tie(mainloop.a.block_scales, mainloop.b.block_scales) = std::pair(scales_a, scales_b);
    if (scaling == Scaling::per_line) std::tie(result.row_scales, result.column_scales) = std::pair(scales_a, scales_b);
  }

  void prepare_coded_weight(const Gemm& problem) {
    coded_weight = {problem, mainloop.b, [&](std::int64_t bytes) { return take(bytes); }};
    std::tie(mainloop.b, mainloop.code_scales) = std::pair(coded_weight.codes(), coded_weight.scales());
    mainloop.a = pack_unless_ready(mainloop.a, true, preparation.a);
    if (problem.method == GemmMethod::nvfp4_weights) result.tensor_scale = problem.weight_scales.tensor;
  }

  void prepare_codes(const Gemm& problem) {
    const auto reads_codes = [&](const Operand& operand) {
      return is_ready(operand, false, {.stored = Type::int8, .recipe = preparation.recipe, .k = preparation.k},
                      plan.pipeline);
    };
    const auto allocate = [&](std::int64_t bytes) { return take(bytes); };
    codes_of_b = {problem, false, mainloop.b, reads_codes, allocate};
    codes_of_a = {problem, true, mainloop.a, reads_codes, allocate};
    mainloop.b = codes_of_b.prepared();
    const bool a_has_codes = recipe_of(problem.method).a_codes != WeightFormat::none;
    mainloop.a = a_has_codes ? codes_of_a.prepared() : pack_unless_ready(mainloop.a, true, preparation.a);
    result.row_scales = codes_of_a.line_scales();
    result.column_scales = codes_of_b.line_scales();
  }

  Operand pack_unless_ready(const Operand& stored, bool is_a, Packing& packing) {
    const Recipe recipe = preparation.recipe;
    // Only wgmma transposes A, and only together with B.
    const bool can_transpose = !is_a || (plan.pipeline == Pipeline::wgmma && !mainloop.b.k_major);
    const bool can_read = (stored.k_major || can_transpose) && is_ready(stored, is_a, preparation, plan.pipeline);
    if (preparation.k == 0 || splits_in_registers || plan.pipeline == Pipeline::dmma || can_read) return stored;
    // Rows that start on a cache line make every k-tile one line, not parts of two.
    const std::int64_t pitch_bytes = round_up(std::int64_t{preparation.k} * size_of(recipe.element), kKTileBytes);
    const std::int64_t rows = std::int64_t{stored.rows} * preparation.batch;
    packing = {stored, take(rows * plane_count(recipe.decomposition) * pitch_bytes), pitch_bytes};
    if (recipe.scaling != Scaling::none) {
      packing.scales = reinterpret_cast<float*>(take(scale_count(stored, is_a) * size_of(Type::fp32)));
      packing.scales_in_band = ceil_div(preparation.k, kScaleBlock);
    }
    if (is_guarded(recipe)) packing.ranges = reinterpret_cast<LineRange*>(take(rows * std::int64_t{sizeof(LineRange)}));
    return {packing.planes, stored.rows, true, pitch_bytes, stored.rows * pitch_bytes};
  }

  /// Prepare makes any operand K-major, so it is given this one with its rows and K exchanged.
  Operand with_k_outermost(const Operand& stored, Preparation& job) {
    if (!stored.k_major && preparation.stored == Type::fp32 && is_aligned(stored) && stored.rows % 4 == 0)
      return stored;
    const std::int64_t pitch_bytes = round_up(std::int64_t{stored.rows} * size_of(Type::fp32), kKTileBytes);
    const std::int64_t matrix_bytes = preparation.k * pitch_bytes;
    job = preparation;
    job.k = stored.rows;
    job.a = {{stored.data, preparation.k, !stored.k_major, stored.pitch_bytes, stored.matrix_bytes},
             take(preparation.batch * matrix_bytes),
             pitch_bytes};
    return {job.a.planes, stored.rows, false, pitch_bytes, matrix_bytes};
  }

  std::int64_t scale_count(const Operand& operand, bool is_a) const {
    const std::int64_t matrices = preparation.batch;
    if (preparation.recipe.scaling == Scaling::per_line) return matrices * operand.rows;
    return matrices * (is_a ? operand.rows : ceil_div(operand.rows, kScaleBlock)) *
           ceil_div(preparation.k, kScaleBlock);
  }

  Output partial_sums() {
    const Type type = plan.pipeline == Pipeline::dmma ? Type::fp64 : Type::fp32;
    const std::int64_t pitch_bytes = round_up(std::int64_t{result.columns} * size_of(type), 16);
    const std::int64_t matrix_bytes = result.rows * pitch_bytes;
    return {take(matrix_bytes * mainloop.batch * plan.splits),
            type,
            result.rows,
            result.columns,
            pitch_bytes,
            matrix_bytes};
  }

  std::uintptr_t workspace_;
};

GemmPlan checked_plan(const Gemm& problem) {
  const Arch arch = current_arch();
  if (const auto reason = why_unsupported(problem, arch)) throw std::invalid_argument(*reason);
  return plan_gemm(problem, arch);
}

template <class Policy>
void run_mainloop(const Mainloop& job, const GemmPlan& plan, Stream stream) {
  if constexpr (Policy::kElement == Element::fp64) {
    run_dmma<Policy>(job, plan.tile, stream);
  } else if constexpr (Policy::kElement == Element::fp32) {
    if (can_run_thin_ffma(job, plan.thin)) return run_thin_ffma(job, plan.thin, stream);
    run_ffma<Policy>(job, plan.tile, stream);
  } else {
    switch (plan.pipeline) {
      case Pipeline::wgmma:
        if constexpr (kHasWgmma && Policy::kDecodes) {
          if (plan.tile.n <= few_tokens::BlockLayout::kMostTokens) return run_few_tokens<Policy>(job, plan, stream);
        }
        if constexpr (kHasWgmma) return run_wgmma<Policy>(job, plan, stream);
        throw std::invalid_argument("this build has no wgmma kernels; build it again with -DULPBENCH_WGMMA=ON");
      case Pipeline::mma:
        if constexpr (!is_fp8(Policy::kElement)) return run_mma<Policy>(job, plan.tile, stream);
        break;
      case Pipeline::cuda_cores:
      case Pipeline::dmma: break;
    }
    throw std::invalid_argument("the plan's pipeline has no kernel for this method");
  }
}

auto mainloop_of(const Gemm& problem, const GemmPlan& plan) -> void (*)(const Mainloop&, const GemmPlan&, Stream) {
  const GemmMethod method = mainloop_method(problem);
  if (codes::decodes_in_registers(problem, plan.pipeline))
    return method == GemmMethod::fp16 ? run_mainloop<Fp16By4Bits> : run_mainloop<Bf16By4Bits>;
  switch (method) {
    case GemmMethod::fp64_fma: return run_mainloop<Fp64Fma>;
    case GemmMethod::fp32_fma: return run_mainloop<Fp32Fma>;
    case GemmMethod::fp32_nofma: return run_mainloop<Fp32NoFma>;
    case GemmMethod::tf32_trunc: return run_mainloop<Tf32Trunc>;
    case GemmMethod::tf32_rna: return run_mainloop<Tf32Rna>;
    case GemmMethod::tf32_rne: return run_mainloop<Tf32Rne>;
    case GemmMethod::fp16:
    case GemmMethod::fp16_scaled: return run_mainloop<Fp16>;
    case GemmMethod::bf16: return run_mainloop<Bf16>;
    case GemmMethod::fp16_acc16: return run_mainloop<Fp16Acc16>;
    case GemmMethod::e4m3:
    case GemmMethod::e4m3_scaled: return run_mainloop<E4m3>;
    case GemmMethod::e4m3_block: return run_mainloop<E4m3Block>;
    case GemmMethod::e5m2: return run_mainloop<E5m2>;
    case GemmMethod::e4m3_fast: return run_mainloop<E4m3Fast>;
    case GemmMethod::e5m2_fast: return run_mainloop<E5m2Fast>;
    case GemmMethod::fp16x3: return run_mainloop<Fp16x3>;
    case GemmMethod::bf16x3: return run_mainloop<Bf16x3>;
    case GemmMethod::tf32x3: return run_mainloop<Tf32x3>;
    case GemmMethod::exact:
    case GemmMethod::fp64_int8: return run_mainloop<Int8>;
    case GemmMethod::int8: return run_mainloop<Int8Sums>;
    case GemmMethod::int4_weights:  // See mainloop_method.
    case GemmMethod::mxfp4_weights:
    case GemmMethod::nvfp4_weights:
    case GemmMethod::int8_weights:
    case GemmMethod::mxfp8_weights:
    case GemmMethod::mxfp8:
    case GemmMethod::mxfp4:
    case GemmMethod::nvfp4: break;
  }
  throw std::invalid_argument("this GemmMethod has no mainloop of its own");
}

}  // namespace

std::size_t workspace_bytes(const Gemm& problem) {
  return Schedule(problem, checked_plan(problem), nullptr, false).workspace_bytes;  // Enough for any stream.
}

void gemm(const Gemm& problem, Workspace workspace, Stream stream) {
  gemm(problem, checked_plan(problem), workspace, stream);
}

void gemm(const Gemm& problem, const GemmPlan& plan, Workspace workspace, Stream stream) {
  const Schedule schedule(problem, plan, workspace.data, needs_large_clusters(plan) && !is_in_green_context(stream));
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0) return;
  if (problem.c == nullptr || (problem.k > 0 && (problem.a == nullptr || problem.b == nullptr))) {
    throw std::invalid_argument("the pointers a, b and c must not be null");
  }
  if (problem.b_is_quantised && problem.k > 0) {
    const bool needs_tensor_scale = recipe_of(problem.method).b_codes == WeightFormat::nvfp4;
    if (problem.weight_scales.blocks == nullptr || (needs_tensor_scale && problem.weight_scales.tensor == nullptr))
      throw std::invalid_argument("the pointers to a quantised weight's scales must not be null");
  }
  require_workspace(workspace, schedule.workspace_bytes);

  const Mainloop& mainloop = schedule.mainloop;
  if (is_modular(problem.method)) {
    return residues::multiply(mainloop, problem.operand_type, plan, mainloop_of(problem, plan), workspace.data, stream);
  }
  if (problem.k == 0) return sum_parts({.type = Type::fp64}, 0, mainloop.batch, schedule.result, stream);
  if (schedule.splits_in_registers) return split_in_registers(mainloop, schedule.plan.thin, stream);
  schedule.codes_of_b.queue(stream);
  schedule.codes_of_a.queue(stream);
  schedule.coded_weight.queue(stream);
  if (can_multiply_few_results(schedule.preparation, plan.thin)) {
    multiply_few_results(schedule.preparation, mainloop, stream);
  } else {
    prepare(schedule.preparation, stream);
    for (const Preparation& job : schedule.transpositions) prepare(job, stream);
    mainloop_of(problem, plan)(mainloop, schedule.plan, stream);
  }
  if (schedule.has_second_launch())
    sum_parts(mainloop.output, mainloop.splits, mainloop.batch, schedule.result, stream);
  if (is_guarded(schedule.preparation.recipe))
    guard_split(schedule.preparation, schedule.result, plan.pipeline, stream);
}

}  // namespace ulpbench::kernels
