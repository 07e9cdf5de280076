// The kernel behind every fast sum. A block takes one part of the axis, for one tile of neighbouring sums:
//
//   1. each thread adds the terms that are dealt to its lane, straight from 16-byte loads;
//   2. the lanes are added in a tree;
//   3. lane 0 writes the result or, if the axis has several parts, posts its sum to the tile's collector.
//
// The collector is one more block of the same launch. It does steps 1 to 3 with the parts' sums for terms, so the
// order is fixed whichever part ends first, and a short sum does not pay for a second launch.
#pragma once

#include <cstdint>

#include "kernels/reduce/accumulators.cuh"
#include "kernels/reduce/grid_reduction.cuh"
#include "kernels/reduce/loads.cuh"
#include "kernels/reduce/plan.hpp"

namespace ulpbench::kernels {

struct SumArguments {
  const void* x;
  Result y;
  void* workspace;
  std::int64_t length;
  std::int64_t inner;
  std::int64_t groups;
  std::int64_t groups_across;  ///< for one value of `outer`
  unsigned tiles;
  int parts;
  unsigned part_length;
  unsigned last_part_length;
  int lanes_log2;
  bool aligned;  ///< Every pack starts at a multiple of its size.
  SumMethod method;
};

constexpr int kSumThreadsLog2 = 8;
static_assert(kSumThreads == 1 << kSumThreadsLog2);

/// Where a thread stands. A thread past the last group has no terms, but still takes part in the block's barriers.
struct Position {
  LaneSpacing lanes;
  int lane;
  std::int64_t group;
  std::int64_t first_sum;  ///< an index into the result
  int sums;
  std::int64_t first_element;  ///< term 0 of the first sum
};

/// Of `count` items dealt in turn to the lanes, how many this one gets.
__device__ inline int share_of(unsigned count, int lane, int lanes_log2) {
  return static_cast<int>((count + ((1 << lanes_log2) - 1 - lane)) >> lanes_log2);
}

/// Adds a strand's packs, of which the first `width` elements exist. Element i goes to running sum i % kSums.
template <int kWidth, class Term, class RunningSum, int kSums>
__device__ void add_packs(RunningSum (&running)[kSums], Strand<Term> strand, int width, bool aligned) {
  using Loaded = Pack<Term, kWidth>;
  const auto make_room = [&] {
    for (RunningSum& sum : running) sum.make_room(kLoadsPerBatch * kWidth / kSums);
  };
  const auto add = [&](const Loaded& pack) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) running[i % kSums].add(pack[i]);
  };
  if (aligned) {
    const auto load = [](const Term* address) { return Loaded::load_aligned(address); };
    for_each_pack<kLoadsPerBatch>(strand, load, make_room, add);
  } else {
    const auto load = [=](const Term* address) { return Loaded::load_first(address, width); };
    for_each_pack<(kWidth <= 4 ? 2 : 1)>(strand, load, make_room, add);
  }
}

/// Neighbouring threads are lanes of one sum, and a pack is a run of its terms.
template <class Term, int kWidth>
struct Rows {
  static constexpr int kSums = 1;

  __device__ static Position position(const SumArguments& args, unsigned tile) {
    const int lanes = 1 << args.lanes_log2;
    const std::int64_t row = (std::int64_t{tile} * kSumThreads + threadIdx.x) >> args.lanes_log2;
    return {{1, lanes}, static_cast<int>(threadIdx.x) & (lanes - 1), row, row, row < args.groups, row * args.length};
  }

  template <class RunningSum>
  __device__ static void add_terms(RunningSum (&running)[1], const SumArguments& args, const Position& at,
                                   std::int64_t begin, unsigned count) {
    const Term* part = static_cast<const Term*>(args.x) + at.first_element + begin;
    const unsigned packs = count / kWidth;
    const Strand<Term> strand{part + at.lane * kWidth, kWidth << args.lanes_log2,
                              share_of(packs, at.lane, args.lanes_log2)};
    add_packs<kWidth>(running, strand, kWidth, args.aligned);

    const int left_over = static_cast<int>(count % kWidth);
    if (left_over > 0 && at.lane == static_cast<int>(packs & (at.lanes.span - 1))) {
      running[0].make_room(kWidth);
#pragma unroll 1
      for (int i = 0; i < left_over; ++i) running[0].add(part[packs * kWidth + i]);
    }
  }
};

/// Neighbouring threads work on neighbouring groups of sums, and a pack is one term of each sum of a group.
template <class Term, int kWidth>
struct Columns {
  static constexpr int kSums = kWidth;

  __device__ static Position position(const SumArguments& args, unsigned tile) {
    const int across_log2 = kSumThreadsLog2 - args.lanes_log2;
    const std::int64_t group = (std::int64_t{tile} << across_log2) + (threadIdx.x & ((1 << across_log2) - 1));
    const std::int64_t outer = group / args.groups_across;
    const std::int64_t column = (group - outer * args.groups_across) * kWidth;
    const int sums = group < args.groups ? static_cast<int>(min(args.inner - column, std::int64_t{kWidth})) : 0;
    return {{1 << across_log2, kSumThreads},
            static_cast<int>(threadIdx.x) >> across_log2,
            group,
            outer * args.inner + column,
            sums,
            outer * args.length * args.inner + column};
  }

  template <class RunningSum>
  __device__ static void add_terms(RunningSum (&running)[kSums], const SumArguments& args, const Position& at,
                                   std::int64_t begin, unsigned count) {
    const Strand<Term> strand{static_cast<const Term*>(args.x) + at.first_element + (begin + at.lane) * args.inner,
                              args.inner << args.lanes_log2, share_of(count, at.lane, args.lanes_log2)};
    add_packs<kWidth>(running, strand, at.sums, args.aligned);
  }
};

/// Tiles vary fastest, and the collectors come last. The two common cases are spared a division.
__device__ inline int part_of_block(const SumArguments& args) {
  if (args.tiles == 1) return static_cast<int>(blockIdx.x);
  return args.parts == 1 ? 0 : static_cast<int>(blockIdx.x / args.tiles);
}

template <class Layout, class RunningSums>
__device__ void add_part(RunningSums& running, const SumArguments& args, const Position& at, int part) {
  Layout::add_terms(running, args, at, std::int64_t{part} * args.part_length,
                    part + 1 < args.parts ? args.part_length : args.last_part_length);
}

template <class Accumulator, class Layout, class SharedMemory>
__device__ auto sum_own_terms(const SumArguments& args, const Position& at, int part, SharedMemory& shared) {
  Running<Accumulator> running[Layout::kSums];
  for (auto& sum : running) sum.start(shared);
  if (at.sums > 0) add_part<Layout>(running, args, at, part);
  Group<Accumulator, Layout::kSums> group;
#pragma unroll
  for (int i = 0; i < Layout::kSums; ++i) group.sums[i] = running[i].finish();
  return group;
}

/// Sets a thread's share of the registers: 48, 64 or 128. Fewer would spill, or run slower.
constexpr int blocks_per_multiprocessor(int accumulator_bytes, int sums) {
  if (sums == 1 && accumulator_bytes <= 8) return 5;
  return accumulator_bytes * sums < 64 ? 4 : 2;
}

template <class Term, class Accumulator, class Layout>
__global__ void __launch_bounds__(kSumThreads, blocks_per_multiprocessor(sizeof(Accumulator), Layout::kSums))
    parallel_sum(const SumArguments args) {
  using Sums = Group<Accumulator, Layout::kSums>;
  using RunningShared = typename Running<Accumulator>::SharedMemory;
  // `tree` and `shuffle-atomic` exist only for the wide accumulator.
  constexpr bool kWide = std::is_same_v<Accumulator, Wide<Term>>;
  __shared__ union {
    RunningShared running;
    Sums slots[kSumThreads];
  } shared;

  const int part = part_of_block(args);
  const Position at = Layout::position(args, blockIdx.x - part * args.tiles);
  const Mailboxes<Sums> mailboxes(args.workspace, at.group, args.groups, args.parts);
  const bool collector = part == args.parts;

  Sums group = {};
  if (!collector) {
    group = sum_own_terms<Accumulator, Layout>(args, at, part, shared.running);
  } else if (at.sums > 0) {
    group = mailboxes.collect(at.lane, 1 << args.lanes_log2);
  }
  if constexpr (!std::is_empty_v<RunningShared>) __syncthreads();

  if (kWide && args.method == SumMethod::tree) {
    reduce_by_halves(group, at.lanes, shared.slots);
  } else if (kWide && Layout::kSums == 1 && args.lanes_log2 == kSumThreadsLog2) {
    reduce_whole_block(group, shared.slots);
  } else {
    reduce_by_shuffles(group, at.lanes, shared.slots);
  }
  if (at.lane != 0 || at.sums == 0) return;

  if (collector || args.parts == 1) {
#pragma unroll
    for (int i = 0; i < Layout::kSums; ++i) {
      if (i < at.sums) args.y.store<Term>(at.first_sum + i, group.sums[i].value());
    }
  } else if (!kWide || args.method != SumMethod::shuffle_atomic) {
    mailboxes.post(part, group);
  } else if constexpr (kWide) {
#pragma unroll
    for (int i = 0; i < Layout::kSums; ++i) {
      if (i < at.sums) static_cast<Accumulator*>(args.workspace)[at.first_sum + i].merge_atomically(group.sums[i]);
    }
  }
}

}  // namespace ulpbench::kernels
