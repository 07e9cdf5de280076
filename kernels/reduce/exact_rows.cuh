// The exact sum of a long row, in the fewest dependent steps. At a million terms the whole launch takes a few
// microseconds, and two trees of 320-bit totals would be a quarter of that.
//
// Integers may be added in any order, so here they are reduced by atomic adds: a block's terms in shared memory, and
// the blocks' totals in the workspace. Carries are left to the very end, when one warp rounds the sum.
#pragma once

#include <cstdint>

#include "kernels/reduce/exact.cuh"
#include "kernels/reduce/launch.hpp"
#include "kernels/reduce/parallel_sum.cuh"

namespace ulpbench::kernels {

/// The top four bits of a term's exponent choose a pair of bins. In the pair's unit the term is an integer below 2^39,
/// which is split into two signed halves of 20 bits. Each lane of a warp has its own bins, so no choice conflicts.
class BlockBins {
 public:
  static constexpr int kBins = 32;
  using SharedMemory = int[kBins][32];
  static_assert(kMaxExactRowsPart / 32 < 1 << 12, "a bin must not overflow");

  /// Bin i counts units of 2^(shift_of(i) − 150).
  __device__ static int shift_of(int bin) { return 16 * (bin / 2) + 20 * (bin % 2); }

  __device__ explicit BlockBins(SharedMemory& shared) : shared_(shared) { own_quad() = {}; }

  __device__ void make_room(int /*terms*/) {}

  /// Adding a large constant rounds a float to a fixed place, and leaves that integer in its low bits.
  __device__ void add(float term) {
    constexpr float kLowPlace = 0x1.8p0F;  // Its last bit, 2^-23, is the pair's unit after scaling.
    constexpr float kHighPlace = 0x1.8p20F;
    const unsigned pair_bits = __float_as_uint(term) & 0x78000000;
    const float scale = __uint_as_float(__float_as_uint(0x1p127F) - pair_bits);
    const float high = __fmaf_rn(term, scale, kHighPlace);
    const float low = __fmaf_rn(term, scale, __fsub_rn(kHighPlace + kLowPlace, high));
    int* pair = &shared_[2 * (pair_bits >> 27)][threadIdx.x % 32];
    atomicAdd(pair, static_cast<int>(__float_as_uint(low) - __float_as_uint(kLowPlace)));
    atomicAdd(pair + 32, static_cast<int>(__float_as_uint(high) - __float_as_uint(kHighPlace)));
    infinities.add(term);
  }

  /// After a barrier: calls `post(bin, total)` once for each bin, from some thread of the block.
  template <class Post>
  __device__ void drain(Post post) const {
    const int4 quad = own_quad();
    std::int64_t total = std::int64_t{quad.x} + quad.y + quad.z + quad.w;
#pragma unroll
    for (int distance = 1; distance < 8; distance *= 2) total += __shfl_down_sync(~0U, total, distance);
    if (threadIdx.x % 8 == 0) post(threadIdx.x / 8, total);
  }

  InfinityWatch infinities = {};

 private:
  static_assert(sizeof(SharedMemory) == kSumThreads * sizeof(int4));
  __device__ int4& own_quad() const { return reinterpret_cast<int4*>(shared_)[threadIdx.x]; }

  SharedMemory& shared_;
};

/// A row's totals in the workspace: a word for each bin, and one for infinities. The low bits of a word count the parts
/// that it holds, so no fence is needed to tell when it is complete.
class Tally {
 public:
  static constexpr int kInfinities = BlockBins::kBins;

  __device__ Tally(void* workspace, std::int64_t row)
      : words_(static_cast<std::uint64_t*>(workspace) + row * (kTallyBytes / 8)) {}

  __device__ void post(int index, std::int64_t value) const {
    atomicAdd(reinterpret_cast<unsigned long long*>(word(index)),
              (static_cast<std::uint64_t>(value) << kCountBits) + 1);
  }
  /// Whether the word holds all the parts yet.
  __device__ bool read(int index, int parts, std::int64_t& value) const {
    const auto content = static_cast<std::int64_t>(load_from_l2(word(index)));
    value = content >> kCountBits;
    return (content & ((1 << kCountBits) - 1)) == parts;
  }
  __device__ void clear(int index) const { store_to_l2(word(index), 0); }

 private:
  static constexpr int kCountBits = 13;
  static_assert(kMaxExactParts < 1 << kCountBits);

  /// Atomic adds to one line queue up, so each warp's four words have a line of their own.
  __device__ std::uint64_t* word(int index) const { return words_ + index / 4 * (kTallyLineBytes / 8) + index % 4; }

  std::uint64_t* words_;
};

/// In the tally, each sign of infinity is counted in 16 bits of its own.
__device__ inline std::int64_t count_infinities(unsigned seen) {
  return ((seen & Exact::kPlusInfinity) != 0 ? 1 : 0) | ((seen & Exact::kMinusInfinity) != 0 ? 1 << 16 : 0);
}
__device__ inline unsigned seen_infinities(std::int64_t counts) {
  return ((counts & 0xffff) != 0 ? Exact::kPlusInfinity : 0) | (counts >> 16 != 0 ? Exact::kMinusInfinity : 0);
}

/// One warp, with a lane for each bin, waits for all parts and leaves the tally zeroed.
__device__ inline Exact collect(const Tally& tally, int parts) {
  const int bin = static_cast<int>(threadIdx.x);
  std::int64_t total = 0;
  std::int64_t infinities = 0;
  for (int tries = 0;; ++tries) {
    const bool has_total = tally.read(bin, parts, total);
    const bool has_infinities = tally.read(Tally::kInfinities, parts, infinities);
    if (__all_sync(~0U, has_total && has_infinities)) break;
    give_up_in_the_end(tries);
  }
  tally.clear(bin);
  if (bin == 0) tally.clear(Tally::kInfinities);

  Exact sum = Exact::shifted(total, BlockBins::shift_of(bin));
  sum.merge_whole_warp();
  sum.infinities = seen_infinities(infinities);
  return sum;
}

template <class Term, int kWidth>
__global__ void __launch_bounds__(kSumThreads, 5) exact_rows(const SumArguments args) {
  __shared__ alignas(16) BlockBins::SharedMemory shared;
  __shared__ unsigned infinities;
  const int part = part_of_block(args);
  const Position at = Rows<Term, kWidth>::position(args, blockIdx.x - part * args.tiles);
  const Tally tally(args.workspace, at.group);
  if (part == args.parts) {
    if (threadIdx.x >= BlockBins::kBins) return;
    const Exact sum = collect(tally, args.parts);
    if (threadIdx.x == 0) args.y.store<Term>(at.group, sum.value());
    return;
  }

  BlockBins bins[] = {BlockBins(shared)};
  if (threadIdx.x == 0) infinities = 0;
  __syncthreads();
  add_part<Rows<Term, kWidth>>(bins, args, at, part);
  if (const unsigned seen = bins[0].infinities.seen(); seen != 0) atomicOr(&infinities, seen);
  __syncthreads();
  bins[0].drain([&](int bin, std::int64_t total) { tally.post(bin, total); });
  if (threadIdx.x == 0) tally.post(Tally::kInfinities, count_infinities(infinities));
}

}  // namespace ulpbench::kernels
