#include "kernels/gemm/plan.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <tuple>

#include "kernels/gemm/decoding_plan.hpp"
#include "kernels/gemm/method.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/plan.hpp"
#include "kernels/runtime/arch.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

/// A part of K is a whole number of k-tiles in every format.
constexpr std::int64_t kSplitGranule = 128;

/// int32 holds the sum of so many products of int8, each of at most 2^14.
constexpr std::int64_t kLongestInt8Sum = INT32_MAX >> 14;

Pipeline choose_pipeline(const Gemm& problem, Arch arch) {
  if (recipe_of(problem.method).element == Element::fp32) return Pipeline::cuda_cores;
  if (recipe_of(problem.method).element == Element::fp64) return Pipeline::dmma;
  switch (problem.path) {
    case Path::best: return traits_of(arch).has_wgmma ? Pipeline::wgmma : Pipeline::mma;
    case Path::wgmma: return Pipeline::wgmma;
    case Path::mma: return Pipeline::mma;
  }
  throw std::invalid_argument("unknown path");
}

const char* name_of(Pipeline pipeline) {
  switch (pipeline) {
    case Pipeline::cuda_cores: return "ffma";
    case Pipeline::mma: return "mma.sync";
    case Pipeline::wgmma: return "wgmma";
    case Pipeline::dmma: return "dmma";
  }
  return "";
}

std::int64_t tile_count(const Gemm& problem, TileShape tile) {
  return problem.batch * ceil_div(problem.m, tile.m) * ceil_div(problem.n, tile.n);
}

/// A wave of tiles takes as long as its multiplications or its loads, whichever is slower. The loads grow with
/// the tile's edge, and cost about as much as the multiplications for a tile of 128x256, or in fp64 of 72x72.
TileShape choose_tile(const Gemm& problem, std::span<const TileShape> tiles) {
  const int load_cost = problem.method == GemmMethod::fp64_fma ? 36 : 85;
  return *std::ranges::min_element(tiles, {}, [&](TileShape tile) {
    const std::int64_t waves = ceil_div(tile_count(problem, tile), kNominalSms);
    return waves * std::max(tile.m * tile.n, load_cost * (tile.m + tile.n));
  });
}

/// Splits K when the tiles leave most SMs idle and each part stays long enough to pay for the second launch.
std::int64_t choose_splits(const Gemm& problem, Arch arch, const GemmPlan& plan) {
  // The reductions add floats, which would round an integer sum.
  if (problem.split_k == kSplitInvariant || problem.method == GemmMethod::int8) return 1;
  if (problem.split_k != kSplitAuto) return std::min<std::int64_t>(problem.split_k, problem.k);
  if (const auto splits = thin_splits(problem, arch)) return *splits;
  const std::int64_t shortest_part = plan.pipeline == Pipeline::mma || plan.pipeline == Pipeline::wgmma ? 1024 : 256;
  const std::int64_t tiles = std::max<std::int64_t>(tile_count(problem, plan.tile), 1);
  return std::min(kNominalSms / tiles, problem.k / shortest_part);
}

std::optional<std::string> why_scales_do_not_fit(const Gemm& problem) {
  if (problem.scales_a == nullptr && problem.scales_b == nullptr) return std::nullopt;
  if (problem.method == GemmMethod::int8) {
    if (problem.operand_type != Type::int8) return "operands that come with scales must be stored in int8";
    if (problem.result_type == Type::int32) return "with scales the result must be fp32, fp16 or bf16";
  } else if (problem.method != GemmMethod::e4m3_scaled && problem.method != GemmMethod::e4m3_block) {
    return "only e4m3-scaled, e4m3-block and int8 take scales";
  } else if (problem.operand_type != Type::e4m3) {
    return "operands that come with scales must be stored in e4m3";
  }
  if (problem.scales_a == nullptr || problem.scales_b == nullptr)
    return "give the scales of both operands, or of neither";
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(problem.scales_a) | reinterpret_cast<std::uintptr_t>(problem.scales_b);
  if (addresses % 8 != 0) return "the scales must be aligned to 8 bytes";
  return std::nullopt;
}

std::optional<std::string> why_weight_does_not_fit(const Gemm& problem) {
  const WeightFormat format = recipe_of(problem.method).b_codes;
  if (format == WeightFormat::none) return "this method takes no quantised weight";
  if (problem.operand_type == Type::int8) return "beside a quantised weight, A must hold floats";
  if (problem.batch_stride_b == kSameMatrix) return "a batch cannot share a quantised weight; fold the batch into M";
  if (problem.ldb != 0 || problem.batch_stride_b != 0) return "a quantised weight must be dense";
  const Type type = problem.weight_scales.type;
  if (format == WeightFormat::int4 && type != Type::fp32 && type != Type::fp16 && type != Type::bf16)
    return "the scales of int4 must be fp32, fp16 or bf16";
  if (format == WeightFormat::int8 && reinterpret_cast<std::uintptr_t>(problem.weight_scales.blocks) % 8 != 0)
    return "the scales must be aligned to 8 bytes";
  return std::nullopt;
}

/// The tile suits one panel's products, of which there is one for each modulus. K is never split: its panels add up
/// exactly, so `split_k` could change nothing.
GemmPlan plan_residues(const Gemm& problem, GemmPlan plan) {
  plan.panels = residues::plan_panels(problem);
  Gemm panel = problem;
  panel.m = plan.panels.rows;
  panel.n = plan.panels.columns;
  panel.batch = std::int64_t{plan.panels.products} *
                (plan.panels.usual_moduli > 0 ? plan.panels.usual_moduli : plan.panels.moduli);
  plan.tile = choose_tile(panel, tiles_of(plan.pipeline, recipe_of(problem.method)));
  return plan.pipeline == Pipeline::wgmma ? hopper::with_clusters(panel, plan) : plan;
}

}  // namespace

std::optional<std::string> why_types_do_not_fit(GemmMethod method, Type in, Type out) {
  if (method == GemmMethod::int8 && in == Type::int8) {
    if (out == Type::int32) return std::nullopt;
    in = Type::fp32;
  }
  const bool is_fp64 = method == GemmMethod::fp64_fma || method == GemmMethod::fp64_int8;
  if (in != Type::fp32 && in != Type::fp16 && in != Type::bf16 && in != Type::e4m3 && in != Type::e5m2) {
    if (!is_fp64) return "operands must be stored in fp32, fp16, bf16, e4m3 or e5m2";
    if (in != Type::fp64) return "operands must be stored in fp64, fp32, fp16, bf16, e4m3 or e5m2";
  }
  if (out == Type::fp32 || out == Type::fp16 || out == Type::bf16) return std::nullopt;
  if (!is_fp64 && method != GemmMethod::exact) return "the result must be fp32, fp16 or bf16";
  if (out != Type::fp64) return "the result must be fp64, fp32, fp16 or bf16";
  return std::nullopt;
}

std::optional<std::string> why_unsupported(const Gemm& problem, Arch arch) {
  if (auto reason = why_types_do_not_fit(problem.method, problem.operand_type, problem.result_type)) return reason;
  if (problem.method == GemmMethod::fp64_int8 && (problem.moduli < kFewestModuli || problem.moduli > kMostModuli)) {
    return "fp64-int8 takes " + std::to_string(kFewestModuli) + " to " + std::to_string(kMostModuli) + " moduli";
  }
  const auto [smallest, largest] = std::minmax({problem.m, problem.n, problem.k, problem.batch});
  if (smallest < 0 || largest > kMaxExtent) {
    return "M, N, K and the batch must each be between 0 and " + std::to_string(kMaxExtent);
  }
  if (problem.split_k < kSplitInvariant || problem.split_k > kMaxSplits) {
    return "K can be cut into 1 to " + std::to_string(kMaxSplits) + " parts";
  }
  const double matrices = 1.0 * problem.batch * std::max(problem.split_k, 1);
  if (matrices * ceil_div(problem.m, 64) * ceil_div(problem.n, 64) > 0.5 * kMaxExtent) {
    return "the result has more than 2^30 tiles of 64x64, counting each part of K";
  }
  if (problem.batch * (problem.m + problem.n) > kMaxExtent) return "the batch times M + N must stay below 2^31";
  const Pipeline pipeline = choose_pipeline(problem, arch);
  if (pipeline == Pipeline::wgmma && !traits_of(arch).has_wgmma) return "wgmma needs a Hopper GPU";
  if (pipeline == Pipeline::mma && is_fp8(recipe_of(problem.method).element)) {
    return "the fp8 kernels need wgmma, on a Hopper GPU";
  }
  if (problem.method == GemmMethod::int8 && problem.k > kLongestInt8Sum) {
    return "int32 holds the sum of at most " + std::to_string(kLongestInt8Sum) + " products of int8";
  }
  if (auto reason = problem.b_is_quantised ? why_weight_does_not_fit(problem) : std::nullopt) return reason;
  if (problem.operand_type == Type::int8 && problem.scales_a == nullptr && problem.result_type != Type::int32 &&
      problem.k > 0)
    return "int8 operands without scales give int32";
  return why_scales_do_not_fit(problem);
}

GemmPlan plan_gemm(const Gemm& problem, Arch arch) {
  if (mainloop_method(problem) != problem.method) {
    Gemm decoded = problem;
    decoded.method = mainloop_method(problem);
    if (has_4_bit_weight(recipe_of(problem.method))) {
      const Pipeline pipeline = choose_pipeline(problem, arch);
      if (codes::decodes_in_registers(problem, pipeline)) return codes::plan_decoding(problem, pipeline);
      decoded.split_k = static_cast<int>(codes::choose_parts(problem, pipeline));
    }
    decoded.layout = Layout::nt;  // Prepare leaves both operands K-major.
    return plan_gemm(decoded, arch);
  }
  GemmPlan plan{.pipeline = choose_pipeline(problem, arch)};
  if (is_modular(problem.method)) return plan_residues(problem, plan);
  const Recipe recipe = recipe_of(problem.method);
  const bool is_wgmma = plan.pipeline == Pipeline::wgmma;
  if (is_wgmma && is_plain_16_bit(recipe)) return hopper::plan_layer(problem);
  plan.tile = choose_tile(problem, tiles_of(plan.pipeline, recipe, false));
  plan = with_parts(plan, problem.k, choose_splits(problem, arch, plan));
  plan.thin = plan_thin(problem, arch, plan);
  if (packing_pays(problem, plan)) std::tie(plan.tile, plan.thin) = std::pair(kPackedTile, ThinPlan{});
  return is_wgmma && plan.thin.kernel == ThinKernel::none ? hopper::with_clusters(problem, plan) : plan;
}

GemmPlan with_parts(GemmPlan plan, std::int64_t k, std::int64_t parts) {
  if (parts > 1 && k > kSplitGranule) {
    plan.k_per_split = round_up(ceil_div(k, parts), kSplitGranule);
    plan.splits = static_cast<int>(ceil_div(k, plan.k_per_split));
  }
  return plan;
}

std::string describe(const GemmPlan& plan) {
  std::string text = name_of(plan.pipeline);
  text += " " + std::to_string(plan.tile.m) + "x" + std::to_string(plan.tile.n);
  if (plan.exchanged) text += " exchanged";
  if (plan.thin.kernel != ThinKernel::none) text = describe(plan.thin);
  if (const residues::Panels& panels = plan.panels; panels.moduli > 0) {
    text += (panels.usual_moduli > 0 ? ", up to " : ", ") + std::to_string(panels.moduli) + " moduli, panels of " +
            std::to_string(panels.rows) + "x" + std::to_string(panels.columns) + "x" + std::to_string(panels.k);
  }
  if (plan.multicast.blocks() > 2) {
    text += ", multicast " + std::to_string(plan.multicast.down) + "x" + std::to_string(plan.multicast.across);
  }
  if (plan.splits > 1) {
    text += ", K in " + std::to_string(plan.splits) + " parts of " + std::to_string(plan.k_per_split);
    if (plan.reduction != SplitKReduction::second_launch)
      text += plan.reduction == SplitKReduction::cluster ? " in a cluster" : " in turn";
    if (plan.parts_in_block > 1) text += ", " + std::to_string(plan.parts_in_block) + " to a block";
  }
  return text;
}

}  // namespace ulpbench::kernels
