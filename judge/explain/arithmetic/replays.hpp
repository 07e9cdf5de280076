// Arithmetics whose order is known, so that they predict every bit. A match is a proof that the result is honest.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/explain/arithmetic/casts.hpp"
#include "judge/explain/arithmetic/noise.hpp"
#include "reference/order/order.hpp"

namespace ulpbench::explain {

struct Replay {
  /// Completes "Replaying ...".
  std::string description;
  Casts casts;
  SumPrecision precision = SumPrecision::fp32;
  /// The accumulator's last value for each element.
  std::function<Sums(const ElementSample&)> run;
  /// What it costs to assume this order, on top of the casts and the precision.
  double penalty_bits = 0;
  /// The architectures whose tensor cores give these bits.
  std::vector<Arch> architectures = {};
  bool sequential = false;
  std::optional<bool> fused = {};
  /// It gives the value only to within the roundings of adding up its running sums.
  bool leaves_last_additions_open = false;
};

// Each list has the likeliest first, and is cut short where the lines are long.

/// The variants of the formula's operation on each architecture, and the same tensor cores with the `likely` casts.
std::vector<Replay> plain_replays(const Formula& formula, const CastChoices& choices, const Casts& likely);

/// The likeliest of the tensor cores' variants, for a K so long that `plain_replays` may have none.
std::vector<Replay> likeliest_tensor_core_replays(const Formula& formula, const CastChoices& choices,
                                                  const Casts& likely);

/// The variants with K split into parts that are added in fp32.
std::vector<Replay> split_replays(const Formula& formula, const CastChoices& choices, const Casts& likely);

/// The lengths of the parts when libraries split K, the likeliest first.
std::vector<std::int64_t> part_lengths(std::int64_t k);

/// Splits of K whose parts go through a 16-bit format, as libraries do by default for 16-bit results.
std::vector<Replay> partial_sum_replays(const Formula& formula, const Casts& casts, Format format);

/// Running sums in fp32 that can be longer than kLongestChain: a plain loop, a loop that runs backward, and the lanes
/// of a vectorised loop or of a block of threads.
std::vector<Replay> running_sum_replays(const Formula& formula, const Casts& casts);

/// Every way to order and fuse the four terms of an affine map.
std::vector<Replay> affine_replays(const Formula& formula, const Casts& likely);

/// With block scales, each block is multiplied as it is stored, and then scaled and added in fp32.
Sums replay_product(const ElementSample& sample, const GemmArithmetic& arithmetic, const GemmOrder& order);
/// `type` is the one in which the terms are stored.
Sums replay_sums(const ElementSample& sample, DType type, Accumulator accumulator, const Levels& levels);

}  // namespace ulpbench::explain
