// An arithmetic's levels: adding in their order, and saying them in the terms of our own variants.
#include <algorithm>

#include "judge/audit/arithmetic/arithmetic.hpp"

namespace ulpbench::audit {
namespace {

using RunningSum = std::function<Sums(std::span<const TermIndex>)>;

/// On tensor cores, pieces up to this length are taken for a promotion interval, and longer ones for a split of K.
constexpr std::int64_t kLongestChain = 256;

/// Hands each running sum the list of its terms.
class ListingAccumulators final : public RoundingAccumulators {
 public:
  ListingAccumulators(const Arithmetic& arithmetic, const RunningSum& running_sum)
      : RoundingAccumulators(arithmetic.products.accumulator == Format::fp64 ? Format::fp64 : Format::fp32),
        running_sum_(running_sum),
        half_block_(arithmetic.half_blocks ? arithmetic.products_per_instruction() : 0) {}

  void sum(int slot, const TermRange& terms) override {
    indices_.clear();
    terms.for_each_run([&](TermRange::Run run) {
      for (std::int64_t k = run.first; k < run.first + run.length; ++k) {
        // Zeros take no part in a block, so a half-filled instruction is a whole one with padding.
        if (half_block_ > 0 && indices_.size() % (2 * half_block_) == half_block_)
          indices_.insert(indices_.end(), half_block_, kPadding);
        indices_.push_back(static_cast<TermIndex>(k));
      }
    });
    (*this)[slot] = running_sum_(indices_);
  }

 private:
  const RunningSum& running_sum_;
  std::size_t half_block_;
  std::vector<TermIndex> indices_;
};

}  // namespace

Sums add_in_order(const Arithmetic& arithmetic, std::int64_t k, const RunningSum& running_sum) {
  ListingAccumulators sums(arithmetic, running_sum);
  return std::move(sums[add_in_order(arithmetic.levels, TermRange(k), sums)]);
}

std::optional<std::pair<GemmArithmetic, GemmOrder>> as_plain(const Arithmetic& arithmetic) {
  const Levels& levels = arithmetic.levels;
  const Format total = arithmetic.products.accumulator == Format::fp64 ? Format::fp64 : Format::fp32;
  const auto is_plain = [&](const Level& level) { return level == Level{.length = level.length, .total = total}; };
  if (arithmetic.half_blocks || arithmetic.exact || levels.size() > 2 || !std::ranges::all_of(levels, is_plain)) {
    return std::nullopt;
  }
  GemmArithmetic products = arithmetic.products;
  GemmOrder order{arithmetic.arch, arithmetic.path};
  const bool chains = levels.size() == 2 || (levels.size() == 1 && products.multiplier == Multiplier::tensor_core &&
                                             levels[0].length <= kLongestChain);
  if (chains) products.chain_length = static_cast<int>(levels.back().length);
  if (levels.size() > (chains ? 1U : 0U)) order.k_per_split = levels.front().length;
  return std::pair(products, order);
}

std::string_view variant_name(const Arithmetic& arithmetic) {
  const auto plain = as_plain(arithmetic);
  if (!plain && !arithmetic.exact) return {};
  GemmArithmetic products =
      plain ? plain->first : GemmArithmetic{arithmetic.products.a, arithmetic.products.b, Multiplier::exact};
  // Without scales a guard acts only near the ends of fp32's range, where no probe goes.
  if (products.decomposition == Decomposition::high_low && !products.has_scales()) products.guard = Guard::fp64;
  for (const Variant& variant : variants(arithmetic.operation)) {
    const auto* declared = std::get_if<GemmArithmetic>(&variant.arithmetic);
    if (declared != nullptr && *declared == products && !variant.peer) return variant.name;
  }
  return {};
}

}  // namespace ulpbench::audit
