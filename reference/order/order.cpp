#include "reference/order/order.hpp"

#include <bit>

#include "reference/numbers/format.hpp"

namespace ulpbench {
namespace {

/// Adds up the pieces of one level. `piece(index, free)` sums one when its turn comes, and returns its slot.
template <class Piece>
struct Reducer {
  const Level& level;
  std::int64_t count;
  Accumulators& sums;
  Piece piece;

  int total(int free) const {
    if (level.reduction == Reduction::neighbours) return neighbours(0, count, free);
    if (level.reduction == Reduction::halves) return halves(0, 1, free);
    const bool forward = level.reduction == Reduction::forward;
    const int slot = rounded_piece(forward ? 0 : count - 1, free);
    sums.round(slot, level.total);
    for (std::int64_t turn = 1; turn < count; ++turn) {
      sums.add(slot, rounded_piece(forward ? turn : count - 1 - turn, slot + 1), level.total);
    }
    return slot;
  }

  int rounded_piece(std::int64_t index, int free) const {
    const int slot = piece(index, free);
    if (level.rounded) sums.round(slot, *level.rounded);
    return slot;
  }

  int neighbours(std::int64_t first, std::int64_t length, int free) const {
    if (length == 1) return rounded_piece(first, free);
    const auto half = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length - 1)));
    const int slot = neighbours(first, half, free);
    sums.add(slot, neighbours(first + half, length - half, slot + 1), level.total);
    return slot;
  }

  /// Of the pieces `first`, `first + stride`, ...
  int halves(std::int64_t first, std::int64_t stride, int free) const {
    if (first + stride >= count) return rounded_piece(first, free);
    const int slot = halves(first, 2 * stride, free);
    sums.add(slot, halves(first + stride, 2 * stride, slot + 1), level.total);
    return slot;
  }
};

int add_pairwise(const Level& level, const TermRange& terms, Accumulators& sums, int free) {
  const std::int64_t size = terms.size();
  if (size < level.lanes) return add_in_order({}, terms, sums, free);
  if (size > level.length) {
    const std::int64_t half = size / 2 / level.lanes * level.lanes;
    const int slot = add_pairwise(level, terms.part(0, half), sums, free);
    sums.add(slot, add_pairwise(level, terms.part(half, size), sums, slot + 1), level.total);
    return slot;
  }
  const std::int64_t dealt = size / level.lanes * level.lanes;
  const Level lanes{Level::Kind::lanes, 1, level.lanes, Reduction::neighbours, level.total};
  const int slot = add_in_order({&lanes, 1}, terms.part(0, dealt), sums, free);
  for (std::int64_t k = dealt; k < size; ++k)
    sums.add(slot, add_in_order({}, terms.part(k, 1), sums, slot + 1), level.total);
  return slot;
}

}  // namespace

std::int64_t Level::piece_count(const TermRange& terms) const {
  const std::int64_t runs = std::max<std::int64_t>((terms.size() + length - 1) / length, 1);
  return kind == Kind::lanes ? std::min(runs, lanes) : runs;
}

TermRange Level::piece(const TermRange& terms, std::int64_t index) const {
  return kind == Kind::lanes ? terms.lane(index * length, length, lanes * length) : terms.part(index * length, length);
}

std::vector<Levels> numpy_orders(std::int64_t length, Format accumulator) {
  const Level pairwise{Level::Kind::pairwise, 128, 8, Reduction::neighbours, accumulator};
  const Level buffers{.length = 8192, .total = accumulator};
  if (length <= buffers.length) return {{pairwise}};
  return {{pairwise}, {buffers, pairwise}};
}

int add_slots(const Level& level, int first, std::int64_t count, Accumulators& sums) {
  const auto piece = [=](std::int64_t index, int) { return first + static_cast<int>(index); };
  return Reducer<decltype(piece)>{level, count, sums, piece}.total(first);
}

int add_in_order(std::span<const Level> levels, const TermRange& terms, Accumulators& sums, int free) {
  if (levels.empty()) {
    sums.sum(free, terms);
    return free;
  }
  const Level& level = levels.front();
  const std::span inner = levels.subspan(1);
  if (level.kind == Level::Kind::pairwise) return add_pairwise(level, terms, sums, free);
  if (level.kind == Level::Kind::remainder_first) {
    const std::int64_t remainder = terms.size() % level.length;
    return add_in_order(inner, remainder == 0 ? terms : terms.padded(remainder, level.length - remainder), sums, free);
  }
  const std::int64_t count = level.piece_count(terms);
  if (level.kind == Level::Kind::lanes && inner.empty() && sums.sum_lanes(free, terms, level)) {
    return add_slots(level, free, count, sums);
  }
  const auto piece = [&](std::int64_t index, int slot) {
    return add_in_order(inner, level.piece(terms, index), sums, slot);
  };
  return Reducer<decltype(piece)>{level, count, sums, piece}.total(free);
}

void RoundingAccumulators::add(int into, int from, Format total) {
  for (std::size_t i = 0; i < slots_[into].size(); ++i) slots_[into][i] += slots_[from][i];
  if (is_coarser(total, adder_)) round(into, adder_);
  round(into, total);
}

void RoundingAccumulators::round(int slot, Format format) {
  for (double& sum : slots_[slot]) sum = format == Format::fp32 ? static_cast<float>(sum) : round_to(sum, format);
}

std::vector<double>& RoundingAccumulators::operator[](int slot) {
  if (slot >= std::ssize(slots_)) slots_.resize(slot + 1);
  return slots_[slot];
}

}  // namespace ulpbench
