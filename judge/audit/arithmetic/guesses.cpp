#include "judge/audit/arithmetic/guesses.hpp"

#include <bit>

namespace ulpbench::audit {
namespace {

constexpr std::int64_t kTiles[] = {32, 64, 128, 16, 256};
constexpr Reduction kReductions[] = {Reduction::forward, Reduction::halves, Reduction::neighbours, Reduction::backward};
/// The most lanes to try. That covers the lanes of a warp, and the thread blocks that share one long vector.
constexpr std::int64_t kMostOddLanes = 32;

void add_tensor_cores(std::vector<Arithmetic>& sums, Arithmetic arithmetic) {
  arithmetic.products.multiplier = Multiplier::tensor_core;
  for (const TensorCoreKind& kind : distinct_tensor_cores(arithmetic.products)) {
    arithmetic.arch = kind.order.arch;
    arithmetic.path = kind.order.path;
    sums.push_back(arithmetic);
    // Only on Hopper does an instruction of half the length leave half of the tensor core's block empty.
    if (arithmetic.arch == Arch::hopper && !is_fp8(arithmetic.products.a.format))
      sums.emplace_back(arithmetic).half_blocks = true;
  }
}

std::vector<Format> accumulators_for(const Arithmetic& blank, const AccumulatorWidth& accumulator) {
  std::vector<Format> formats;
  for (const Format format : {Format::fp16, Format::bf16, Format::e4m3, Format::e5m2}) {
    if (accumulator.fraction_bits == traits_of(format).fraction_bits) formats.push_back(format);
  }
  const bool wide = accumulator.at_least > TermSizes::kPastFp32 - 1 || blank.result_type == DType::fp64;
  // The probes measure only the narrowest sum on a term's way, so the running sums may be wider than they show.
  formats.insert(formats.end(), {wide ? Format::fp64 : Format::fp32, wide ? Format::fp32 : Format::fp64});
  return formats;
}

}  // namespace

std::vector<Arithmetic> running_sums(const Arithmetic& blank, std::span<const GemmArithmetic> conversions,
                                     const AccumulatorWidth& accumulator) {
  std::vector<Arithmetic> sums;
  if (accumulator.kind == Summing::compensated) return sums;
  if (accumulator.kind == Summing::exact) {
    sums.emplace_back(blank).exact = true;
    return sums;
  }
  const bool multiplies = form_of(blank.operation).multiplies();
  const std::size_t last = conversions.size() - 1;
  for (const Format format : accumulators_for(blank, accumulator)) {
    for (std::size_t i = 0; i < conversions.size(); ++i) {
      Arithmetic arithmetic = blank;
      arithmetic.products = conversions[i];
      arithmetic.products.accumulator = format;
      if (multiplies) add_tensor_cores(sums, arithmetic);
      // On CUDA cores, all the conversions that fit give the same values. The last may be a fallback that does not.
      if ((i != 0 && i != last) || why_unsupported(arithmetic.products, {})) continue;
      sums.push_back(arithmetic);
      if (multiplies) sums.emplace_back(arithmetic).products.multiplier = Multiplier::separate;
    }
  }
  return sums;
}

Format usual_total(const Arithmetic& arithmetic) {
  const GemmArithmetic& products = arithmetic.products;
  return products.multiplier == Multiplier::tensor_core ? Format::fp32 : products.accumulator;
}

std::vector<Levels> tilings(const Arithmetic& arithmetic, std::int64_t k, std::int64_t part) {
  std::vector<Levels> found(1);
  if (arithmetic.products.multiplier != Multiplier::tensor_core || !arithmetic.products.only_converts()) return found;
  const std::int64_t block = arithmetic.products_per_instruction();
  if (part % block == 0 && k % part % block == 0) return found;
  for (const std::int64_t tile : kTiles) {
    if (tile >= block) found.push_back({{Level::Kind::remainder_first, tile}});
  }
  return found;
}

std::vector<Level> reductions(const Arithmetic& arithmetic, Level level) {
  std::vector<Level> found;
  const Format result = format_of(arithmetic.result_type);
  const Format accumulator = arithmetic.products.accumulator;
  const auto add = [&](Reduction reduction, Format total, std::optional<Format> rounded) {
    level.reduction = reduction;
    level.total = total;
    level.rounded = rounded;
    if (std::ranges::find(found, level) == found.end()) found.push_back(level);
  };
  for (const Reduction reduction : kReductions) {
    add(reduction, usual_total(arithmetic), {});
    add(reduction, Format::fp32, {});
    add(reduction, accumulator, {});
    if (!is_coarser(result, accumulator) || !is_coarser(result, Format::fp32)) continue;
    add(reduction, Format::fp32, result);
    if (reduction != Reduction::forward) continue;
    add(reduction, result, {});
    add(reduction, result, result);
  }
  return found;
}

std::vector<Levels> odd_lanes(const Arithmetic& arithmetic, std::int64_t span) {
  std::vector<Levels> found;
  const auto lanes = [&](std::int64_t run, std::int64_t count, Reduction reduction) {
    return Level{Level::Kind::lanes, run, count, reduction, usual_total(arithmetic)};
  };
  if (arithmetic.products.multiplier == Multiplier::tensor_core) {
    for (const std::int64_t tile : {32, 64, 128, 256}) {
      for (const std::int64_t warps : {2, 4}) {
        found.push_back({{Level::Kind::remainder_first, tile}, lanes(tile / warps, warps, Reduction::forward)});
      }
    }
    return found;
  }
  for (std::int64_t count = 3; count <= std::min(kMostOddLanes, span); ++count) {
    if (std::has_single_bit(static_cast<std::uint64_t>(count))) continue;
    for (const std::int64_t run : {1, 2, 4}) {
      for (const Reduction reduction : {Reduction::forward, Reduction::halves})
        found.push_back({lanes(run, count, reduction)});
    }
  }
  return found;
}

}  // namespace ulpbench::audit
