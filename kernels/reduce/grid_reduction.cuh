// How running sums are reduced: the lanes of a block in a tree, and the parts of a long sum through mailboxes.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/reduce/launch.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {

/// The accumulators of the neighbouring sums that one thread works on.
template <class Accumulator, int kCount>
struct Group {
  Accumulator sums[kCount];

  __device__ void merge(const Group& other) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums[i].merge(other.sums[i]);
  }
};

/// Any value, in the pieces that a shuffle or a mailbox carries.
template <class Value>
struct Words {
  static constexpr int kCount = ceil_div<int>(sizeof(Value), 4);
  std::uint32_t words[kCount] = {};

  Words() = default;
  __device__ explicit Words(const Value& value) { memcpy(words, &value, sizeof(Value)); }
  __device__ Value value() const {
    Value value;
    memcpy(static_cast<void*>(&value), words, sizeof(Value));
    return value;
  }
};

/// The lanes of a sum are the threads `first` apart within an aligned range of `span`. Both are powers of two.
struct LaneSpacing {
  int first;
  int span;

  /// How far this thread is from its sum's lane 0.
  __device__ int offset() const { return static_cast<int>(threadIdx.x) & (span - first); }
};

/// A thread sends once in a whole tree, so its slot is never reused and one barrier for each round is enough.
template <class Sums>
__device__ void merge_through_shared(Sums& sums, Sums* slots, int distance, bool sends, bool receives) {
  if (sends) slots[threadIdx.x] = sums;
  __syncthreads();
  if (receives) sums.merge(slots[threadIdx.x + distance]);
}

/// `tree`: the upper half of the lanes is added onto the lower, through shared memory, until lane 0 has it all.
template <class Sums>
__device__ void reduce_by_halves(Sums& sums, LaneSpacing lanes, Sums* slots) {
  const int offset = lanes.offset();
  for (int distance = lanes.span / 2; distance >= lanes.first; distance /= 2) {
    merge_through_shared(sums, slots, distance, offset >= distance && offset < 2 * distance, offset < distance);
  }
}

/// `shuffle`: neighbours are added first, in registers within a warp, until lane 0 has it all.
template <class Sums>
__device__ void reduce_by_shuffles(Sums& sums, LaneSpacing lanes, Sums* slots) {
  int distance = lanes.first;
  if constexpr (requires { sums.sums[0].merge_whole_warp(); }) {
    if (lanes.first == 1 && lanes.span >= 32) {
      for (auto& sum : sums.sums) sum.merge_whole_warp();
      distance = 32;
    }
  }
  for (; distance < min(lanes.span, 32); distance *= 2) {
    Words<Sums> other(sums);
    for (std::uint32_t& word : other.words) word = __shfl_down_sync(~0U, word, distance);
    sums.merge(other.value());
  }
  for (; distance < lanes.span; distance *= 2) {
    const int place = lanes.offset() & (2 * distance - 1);
    merge_through_shared(sums, slots, distance, place == distance, place == 0);
  }
}

/// The same tree over a whole block, with one barrier in place of three. A short sum waits for it twice.
template <class Sums>
__device__ void reduce_whole_block(Sums& sums, Sums* slots) {
  constexpr int kWarps = kSumThreads / 32;
  reduce_by_shuffles(sums, {1, 32}, slots);
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = sums;
  __syncthreads();
  if (threadIdx.x != 0) return;
  Sums warps[kWarps];
#pragma unroll
  for (int i = 0; i < kWarps; ++i) warps[i] = slots[i];
#pragma unroll
  for (int distance = 1; distance < kWarps; distance *= 2) {
#pragma unroll
    for (int i = 0; i < kWarps; i += 2 * distance) warps[i].merge(warps[i + distance]);
  }
  sums = warps[0];
}

/// Accesses that other blocks see, each in one piece.
__device__ inline std::uint64_t load_from_l2(const std::uint64_t* address) {
  std::uint64_t content = 0;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(content) : "l"(address) : "memory");
  return content;
}
__device__ inline void store_to_l2(std::uint64_t* address, std::uint64_t content) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(address), "l"(content) : "memory");
}
__device__ inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/// Only a workspace that is shared or was never zeroed makes a collector wait for ever. Fail after half a minute or so.
__device__ inline void give_up_in_the_end(int tries) {
  if (tries == 1 << 26) __trap();
}

/// Carries the sums of a group's parts to the block that collects them, within the same launch.
///
/// Each 64-bit box holds 32 bits of a sum and a flag that says so. A box is written in one piece, so it needs neither
/// the fence nor the counter of the usual "last block done" scheme, which cost two more trips to L2. The collector
/// empties each box, and so leaves the workspace zeroed.
///
/// The collector waits only for blocks of a lower index, which the GPU starts first.
template <class Sums>
class Mailboxes {
 public:
  static constexpr int kWords = Words<Sums>::kCount;

  __device__ Mailboxes(void* workspace, std::int64_t group, std::int64_t groups, int parts)
      : boxes_(static_cast<std::uint64_t*>(workspace)),
        group_(static_cast<unsigned>(group)),
        groups_(static_cast<unsigned>(groups)),
        parts_(parts) {}

  __device__ void post(int part, const Sums& sums) const {
    const Words<Sums> letter(sums);
#pragma unroll
    for (int word = 0; word < kWords; ++word) store_to_l2(box(part, word), kFull | letter.words[word]);
  }

  /// The sum of parts `first`, `first + step` and so on, in that order.
  __device__ Sums collect(int first, int step) const {
    if (kWords == 1 && groups_ == 1) {  // Boxes that nobody has written yet may have left L2. A sector holds four.
      for (int part = 4 * first; part < parts_; part += 4 * step) prefetch_to_l2(box(part, 0));
    }
    Sums total = {};
    for (int part = first; part < parts_; part += kBatch * step) {
      Words<Sums> letters[kBatch];
      for (int tries = 0; !try_to_read(part, step, letters); ++tries) give_up_in_the_end(tries);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (part + i * step >= parts_) break;
        total.merge(letters[i].value());
#pragma unroll
        for (int word = 0; word < kWords; ++word) store_to_l2(box(part + i * step, word), 0);
      }
    }
    return total;
  }

 private:
  static constexpr std::uint64_t kFull = std::uint64_t{1} << 32;
  static constexpr int kBatch = kWords < 4 ? 4 / kWords : 1;

  __device__ bool try_to_read(int first, int step, Words<Sums> (&letters)[kBatch]) const {
    std::uint64_t all = kFull;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        const std::uint64_t content = first + i * step < parts_ ? load_from_l2(box(first + i * step, word)) : kFull;
        letters[i].words[word] = static_cast<std::uint32_t>(content);
        all &= content;
      }
    }
    return (all & kFull) != 0;
  }

  /// The letters of a row are interleaved, so that a warp reads and writes whole lines. A letter stands for hundreds
  /// of terms or more, so 32 bits hold the index.
  __device__ std::uint64_t* box(int part, int word) const {
    const unsigned letter = part * groups_ + group_;
    return boxes_ + (letter / kLettersPerRow * kLettersPerRow * kWords + letter % kLettersPerRow) +
           word * kLettersPerRow;
  }

  std::uint64_t* boxes_;
  unsigned group_;
  unsigned groups_;
  int parts_;
};

}  // namespace ulpbench::kernels
