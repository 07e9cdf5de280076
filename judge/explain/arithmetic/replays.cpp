// Which replays are worth trying.
#include "judge/explain/arithmetic/replays.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/explain/thresholds.hpp"
#include "reference/gemm/step.hpp"

namespace ulpbench::explain {
namespace {

/// Limits on K times the number of replays. A step of a product costs more, since it fills a whole vector.
constexpr std::int64_t kMaxProductSteps = 1 << 22;
constexpr std::int64_t kMaxSumSteps = 1 << 24;
/// Where the verdict rests on them, this many replays on tensor cores are tried however long K is.
constexpr std::int64_t kFewestReplays = 6;
constexpr int kMostLanes = 1024;

struct NamedArithmetic {
  std::string name;
  GemmArithmetic arithmetic;
  Casts casts;
};

/// Whether the variant would only repeat another on these operands, or cannot have been used on them.
bool is_pointless(const GemmArithmetic& arithmetic, const Casts& casts, const Formula& formula) {
  const DType stored = formula.a.values->dtype();
  if (arithmetic.accumulator == Format::fp64) return stored != DType::fp64;
  if (arithmetic.multiplier != Multiplier::tensor_core) return false;
  const bool stored_narrow = is_float(stored) && is_coarser(format_of(stored), Format::fp32);
  return casts == Casts{} &&
         (!arithmetic.only_converts() || (stored_narrow && arithmetic.a.format != format_of(stored)));
}

/// The variants, and forms of them that convert A and B differently. Those with the likely casts come first.
std::vector<NamedArithmetic> product_arithmetics(const Formula& formula, const CastChoices& choices,
                                                 const Casts& likely) {
  std::vector<NamedArithmetic> found;
  const auto add = [&](std::string name, const GemmArithmetic& arithmetic) {
    // Block scales are applied after the tensor core, which must then take the operands as they are stored.
    const bool as_stored = formula.a.range.fits(arithmetic.a.format) && formula.b.range.fits(arithmetic.b.format);
    if (formula.has_block_scales() && !as_stored) return;
    const Casts casts = formula.has_block_scales() ? Casts{} : choices.of(arithmetic);
    if (is_pointless(arithmetic, casts, formula) ||
        std::ranges::count(found, arithmetic, &NamedArithmetic::arithmetic) > 0)
      return;
    found.push_back({std::move(name), arithmetic, casts});
  };
  for (const Variant& variant : variants(Operation::gemm)) {
    GemmArithmetic arithmetic = variant.gemm();
    if (arithmetic.b.scaling.lines != 1) continue;             // A sample of columns lacks the rest of their blocks.
    if (arithmetic.has_weight_format()) continue;              // Its quantiser is fitted, whatever the order.
    if (arithmetic.multiplier == Multiplier::exact) continue;  // It has no order to recognise.
    add(variant.peer ? std::string(name_of(arithmetic.accumulator)) + " FMAs" : std::string(variant.name), arithmetic);
    if (!arithmetic.only_converts() || arithmetic.multiplier != Multiplier::tensor_core) continue;
    if (is_fp8(arithmetic.a.format)) {  // The two fp8 formats may be mixed.
      arithmetic.b.format = arithmetic.a.format == Format::e4m3 ? Format::e5m2 : Format::e4m3;
      add(fmt::format("{} with B in {}", variant.name, name_of(arithmetic.b.format)), arithmetic);
    } else if (likely.a != likely.b && likely.a.format == arithmetic.a.format && likely.b.format == likely.a.format) {
      arithmetic.a = likely.a;
      arithmetic.b = likely.b;
      add("these conversions", arithmetic);
    }
  }
  std::ranges::stable_sort(
      found, {}, [&](const NamedArithmetic& named) { return named.casts == likely ? -1 : named.casts.penalty_bits(); });
  return found;
}

void add_product_replays(const NamedArithmetic& named, std::int64_t k_per_split, const Formula& formula,
                         std::vector<Replay>& replays, std::int64_t most_steps = kMaxProductSteps) {
  const GemmArithmetic& arithmetic = named.arithmetic;
  const bool tensor_core = arithmetic.multiplier == Multiplier::tensor_core;
  std::vector units =
      tensor_core ? distinct_tensor_cores(arithmetic, formula.options.arch) : std::vector<TensorCoreKind>(1);
  // Libraries use the native fp8 unit where there is one.
  std::ranges::stable_partition(units, [](const TensorCoreKind& unit) { return !unit.core.fp8_on_fp16_unit; });
  for (const TensorCoreKind& unit : units) {
    if ((std::ssize(replays) + 1) * formula.k > most_steps) return;
    const GemmOrder order{unit.order.arch, unit.order.path, k_per_split};
    const bool short_sums = tensor_core && unit.core.aligned_bits < significant_bits(SumPrecision::fp8);
    const bool sequential = !tensor_core && k_per_split == 0 && !formula.has_block_scales();
    Replay replay{.description = named.name + (unit.core.fp8_on_fp16_unit ? " through mma.sync" : ""),
                  .casts = named.casts,
                  .precision = short_sums ? SumPrecision::fp8 : precision_of(arithmetic.accumulator),
                  .run = [=](const ElementSample& sample) { return replay_product(sample, arithmetic, order); },
                  .penalty_bits = k_per_split > 0 ? kSplitOrderBits : kVariantOrderBits,
                  .architectures = unit.architectures,
                  .sequential = sequential};
    if (k_per_split > 0) replay.description += fmt::format(" with K split into parts of {}", k_per_split);
    if (!tensor_core) replay.fused = arithmetic.multiplier == Multiplier::fused;
    replays.push_back(std::move(replay));
  }
}

std::vector<Replay> sum_replays(const Formula& formula, const CastChoices& choices) {
  const DType stored = formula.a.values->dtype();
  std::vector<DType> types = {DType::fp32, DType::fp16, DType::bf16};
  if (stored == DType::fp64) types.push_back(stored);
  std::ranges::stable_partition(types, [&](DType type) { return type == stored; });
  std::vector<Replay> replays;
  const auto add = [&](DType type, const std::string& order_name, const Levels& levels) {
    replays.push_back(
        {.description = fmt::format("{} in {}", order_name, name_of(type)),
         .casts = choices.simplified({{format_of(type)}, {format_of(type)}}),
         .precision = precision_of(format_of(type)),
         .run = [=](const ElementSample& sample) { return replay_sums(sample, type, Accumulator::narrow, levels); },
         .penalty_bits = levels.empty() ? kSequentialOrderBits : kVariantOrderBits,
         .sequential = levels.empty()});
  };
  for (const DType type : types) add(type, "one running sum", {});
  for (const DType type : types) {
    for (int lanes = 2; lanes <= kMostLanes && lanes < 2 * formula.k; lanes *= 2) {
      add(type, fmt::format("{} running sums that meet neighbours first", lanes),
          {{Level::Kind::lanes, 1, lanes, Reduction::neighbours}});
      add(type, fmt::format("{} running sums that meet half onto half", lanes),
          {{Level::Kind::lanes, 1, lanes, Reduction::halves}});
    }
  }
  replays.resize(std::clamp<std::int64_t>(kMaxSumSteps / formula.k, 1, std::ssize(replays)));
  // These are tried at any length. NumPy adds 16-bit terms in fp32, and fewer terms than it has lanes one after
  // another.
  for (const DType type : types) {
    for (const Levels& levels : numpy_orders(formula.k, format_of(type))) {
      if (size_of(type) < sizeof(float) || formula.k < levels.back().lanes) continue;
      add(type, levels.size() == 1 ? "NumPy's pairwise sum" : "NumPy's buffered pairwise sum", levels);
    }
  }
  return replays;
}

}  // namespace

std::vector<Replay> plain_replays(const Formula& formula, const CastChoices& choices, const Casts& likely) {
  if (formula.operation == Operation::sum) return sum_replays(formula, choices);
  if (formula.operation == Operation::affine) return affine_replays(formula, likely);
  std::vector<Replay> replays;
  for (const NamedArithmetic& named : product_arithmetics(formula, choices, likely))
    add_product_replays(named, 0, formula, replays);
  return replays;
}

std::vector<Replay> likeliest_tensor_core_replays(const Formula& formula, const CastChoices& choices,
                                                  const Casts& likely) {
  std::vector<Replay> replays;
  if (formula.operation != Operation::gemm) return replays;
  for (const NamedArithmetic& named : product_arithmetics(formula, choices, likely)) {
    if (named.arithmetic.multiplier == Multiplier::tensor_core)
      add_product_replays(named, 0, formula, replays, kFewestReplays * formula.k);
  }
  return replays;
}

std::vector<Replay> split_replays(const Formula& formula, const CastChoices& choices, const Casts& likely) {
  std::vector<Replay> replays;
  if (formula.operation != Operation::gemm || formula.has_block_scales()) return replays;
  // Rounding to tf32 and to fp16 mostly give the same values, so the likely cast stands for both.
  const auto is_like = [&](const Casts& casts) {
    return casts == likely ||
           (casts.only_converts() && likely.only_converts() && unit_roundoff(casts.a) == unit_roundoff(likely.a) &&
            unit_roundoff(casts.b) == unit_roundoff(likely.b));
  };
  const std::vector<NamedArithmetic> arithmetics = product_arithmetics(formula, choices, likely);
  for (const std::int64_t length : part_lengths(formula.k)) {
    for (const NamedArithmetic& named : arithmetics) {
      if (length % 32 == 0 && is_like(named.casts) && !named.casts.is_split())
        add_product_replays(named, length, formula, replays);
    }
  }
  return replays;
}

}  // namespace ulpbench::explain
