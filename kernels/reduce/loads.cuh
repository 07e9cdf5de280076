// A thread's walk through memory: several wide loads in flight before the first is used.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace ulpbench::kernels {

/// Neighbouring elements that one load brings. They stay packed in their registers until they are used.
template <class Term, int kWidth>
class Pack {
 public:
  static constexpr int kBytes = kWidth * sizeof(Term);

  /// Marked as read once, so that the terms do not push results and mailboxes out of L2.
  __device__ static Pack load_aligned(const Term* address) {
    Pack pack;
    pack.bits_ = __ldcs(reinterpret_cast<const Bits*>(address));
    return pack;
  }

  /// At any alignment. The other elements are zero.
  __device__ static Pack load_first(const Term* address, int count) {
    Term terms[kWidth];
#pragma unroll
    for (int i = 0; i < kWidth; ++i) terms[i] = i < count ? __ldg(address + i) : Term{};
    Pack pack;
    memcpy(&pack.bits_, terms, kBytes);
    return pack;
  }

  __device__ Term operator[](int i) const {
    Term terms[kWidth];
    memcpy(static_cast<void*>(terms), &bits_, kBytes);
    return terms[i];
  }

 private:
  using SmallBits = std::conditional_t<kBytes == 4, std::uint32_t, std::uint16_t>;
  using Bits = std::conditional_t<kBytes == 16, uint4, std::conditional_t<kBytes == 8, uint2, SmallBits>>;
  Bits bits_;
};

/// The packs that fall to one thread.
template <class Term>
struct Strand {
  const Term* first;
  std::int64_t stride;
  int packs;
};

/// Loads `kBatch` packs at a time. It calls `before_batch()`, and then `use(pack)` on each.
///
/// The loads stand at the end of the loop and their uses at its start. Otherwise ptxas saves registers by moving each
/// load down to its use, and only one or two are in flight.
template <int kBatch, class Term, class Load, class BeforeBatch, class Use>
__device__ void for_each_pack(Strand<Term> strand, Load load, BeforeBatch before_batch, Use use) {
  decltype(load(strand.first)) packs[kBatch] = {};
  const auto load_batch = [&] {
#pragma unroll
    for (int i = 0; i < kBatch; ++i, strand.first += strand.stride) {
      if (i < strand.packs) packs[i] = load(strand.first);
    }
  };
  load_batch();
#pragma unroll 1
  while (true) {
    before_batch();
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (i == strand.packs) return;
      use(packs[i]);
    }
    strand.packs -= kBatch;
    if (strand.packs == 0) return;
    load_batch();
  }
}

}  // namespace ulpbench::kernels
