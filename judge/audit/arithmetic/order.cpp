// The walk through an arithmetic's levels, which the replay and the search share.
#include <bit>
#include <numeric>

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "reference/gemm/step.hpp"

namespace ulpbench::audit {
namespace {

using Places = std::span<const Place>;
using RunningSum = std::function<Sums(Places)>;

/// A split of K pays only for parts longer than this. Shorter pieces on tensor cores are chains.
constexpr std::int64_t kLongestChain = 256;

void round_all(Sums& sums, Format format) {
  for (double& sum : sums) sum = format == Format::fp32 ? static_cast<float>(sum) : round_to(sum, format);
}

/// What all the levels of one walk share.
struct Walker {
  const RunningSum& running_sum;
  /// A narrow total is widened for each addition, as in a kernel's epilogue, and so is rounded twice.
  Format adder;

  Sums added(Sums total, const Sums& piece, Format format) const {
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += piece[i];
    if (is_coarser(format, adder)) round_all(total, adder);
    round_all(total, format);
    return total;
  }
};

Sums add_levels(std::span<const Level> levels, Places places, const Walker& walker);

/// The pieces of one level, each computed when its turn comes, so that few sums are held at a time.
class Pieces {
 public:
  Pieces(std::span<const Level> levels, Places places, const Walker& walker)
      : level_(levels.front()), inner_(levels.subspan(1)), places_(places), walker_(walker) {
    count_ = std::max<std::int64_t>((std::ssize(places) + level_.length - 1) / level_.length, 1);
    if (level_.kind == Level::Kind::lanes) count_ = std::min(count_, level_.lanes);
  }

  Sums total() const {
    if (level_.meeting == Meeting::neighbours) return neighbours(0, count_);
    if (level_.meeting == Meeting::halves) return halves(0, 1);
    const auto in_turn = [&](std::int64_t turn) {
      return piece(level_.meeting == Meeting::forward ? turn : count_ - 1 - turn);
    };
    Sums total = in_turn(0);
    round_all(total, level_.total);
    for (std::int64_t turn = 1; turn < count_; ++turn)
      total = walker_.added(std::move(total), in_turn(turn), level_.total);
    return total;
  }

 private:
  Sums piece(std::int64_t index) const {
    const auto run_from = [&](std::int64_t first) {
      return places_.subspan(first, std::min(level_.length, std::ssize(places_) - first));
    };
    Sums sums;
    if (level_.kind == Level::Kind::parts) {
      sums = add_levels(inner_, run_from(index * level_.length), walker_);
    } else {
      std::vector<Place> lane;
      lane.reserve(places_.size() / count_ + level_.length);
      for (std::int64_t first = index * level_.length; first < std::ssize(places_);
           first += level_.lanes * level_.length) {
        for (const Place place : run_from(first)) lane.push_back(place);
      }
      sums = add_levels(inner_, lane, walker_);
    }
    if (level_.rounded) round_all(sums, *level_.rounded);
    return sums;
  }

  Sums neighbours(std::int64_t first, std::int64_t count) const {
    if (count == 1) return piece(first);
    const auto half = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count - 1)));
    return walker_.added(neighbours(first, half), neighbours(first + half, count - half), level_.total);
  }

  /// Of the pieces `first`, `first + stride`, ...
  Sums halves(std::int64_t first, std::int64_t stride) const {
    if (first + stride >= count_) return piece(first);
    return walker_.added(halves(first, 2 * stride), halves(first + stride, 2 * stride), level_.total);
  }

  const Level& level_;
  std::span<const Level> inner_;
  Places places_;
  const Walker& walker_;
  std::int64_t count_;
};

Sums add_pairwise(const Level& level, Places places, const Walker& walker) {
  const std::int64_t length = std::ssize(places);
  if (length < level.lanes) return walker.running_sum(places);
  if (length > level.length) {
    const std::int64_t half = length / 2 / level.lanes * level.lanes;
    return walker.added(add_pairwise(level, places.first(half), walker),
                        add_pairwise(level, places.subspan(half), walker), level.total);
  }
  const std::int64_t dealt = length / level.lanes * level.lanes;
  const Level lanes{Level::Kind::lanes, 1, level.lanes, Meeting::neighbours, level.total};
  Sums total = Pieces({&lanes, 1}, places.first(dealt), walker).total();
  for (const Place& place : places.subspan(dealt)) {
    total = walker.added(std::move(total), walker.running_sum({&place, 1}), level.total);
  }
  return total;
}

Sums add_levels(std::span<const Level> levels, Places places, const Walker& walker) {
  if (levels.empty()) return walker.running_sum(places);
  const Level& level = levels.front();
  if (level.kind == Level::Kind::pairwise) return add_pairwise(level, places, walker);
  if (level.kind != Level::Kind::remainder_first) return Pieces(levels, places, walker).total();
  std::vector<Place> padded(places.begin(), places.end());
  const std::int64_t remainder = std::ssize(places) % level.length;
  if (remainder > 0) padded.insert(padded.begin() + remainder, level.length - remainder, kPadding);
  return add_levels(levels.subspan(1), padded, walker);
}

}  // namespace

Sums add_in_order(const Arithmetic& arithmetic, std::int64_t k, const RunningSum& running_sum) {
  std::vector<Place> places(k);
  std::iota(places.begin(), places.end(), 0);
  const Format adder = arithmetic.products.accumulator == Format::fp64 ? Format::fp64 : Format::fp32;
  if (!arithmetic.half_blocks) return add_levels(arithmetic.levels, places, {running_sum, adder});

  // Zeros take no part in a block, so a half-filled instruction is a whole one with padding.
  const std::size_t half = tensor_core_of(arithmetic.products, {arithmetic.arch, arithmetic.path}).block_length / 2;
  const RunningSum in_half_blocks = [&](Places piece) {
    std::vector<Place> spread(2 * ((piece.size() + half - 1) / half * half), kPadding);
    for (std::size_t first = 0; first < piece.size(); first += half) {
      std::ranges::copy(piece.subspan(first, std::min(half, piece.size() - first)), &spread[2 * first]);
    }
    return running_sum(spread);
  };
  return add_levels(arithmetic.levels, places, {in_half_blocks, adder});
}

std::optional<std::pair<GemmArithmetic, GemmOrder>> as_plain(const Arithmetic& arithmetic) {
  const std::vector<Level>& levels = arithmetic.levels;
  const auto is_plain = [](const Level& level) { return level == Level{.length = level.length}; };
  if (arithmetic.half_blocks || arithmetic.exact || levels.size() > 2 || !std::ranges::all_of(levels, is_plain) ||
      (!levels.empty() && arithmetic.products.accumulator == Format::fp64)) {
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
