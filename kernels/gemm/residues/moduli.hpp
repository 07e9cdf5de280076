// A residue number system. An integer smaller than half the product of some coprime moduli is fixed by its remainders,
// and the remainders of a dot product follow from those of its operands. With moduli up to 256 each remainder is a
// byte, so the int8 tensor cores can find a dot product of up to 125 bits, one modulus at a time. This is Ozaki scheme
// II, by Ozaki, Uchino and Imamura.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/runtime/bits.hpp"
#include "kernels/runtime/integers.hpp"
#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels::residues {

/// The moduli, which are pairwise coprime. With one more, their product would not fit in 128 bits.
inline constexpr std::array<std::uint32_t, kMostModuli> kCoprimes{256, 255, 253, 251, 247, 241, 239, 233,
                                                                  229, 227, 223, 217, 211, 199, 197, 193};

/// A product of two residues is at most 2^14, so a sum of this many stays within ±2^30.
inline constexpr int kLongestSum = 1 << 16;

/// One modulus, with the constants that replace a division by it.
class Modulus {
 public:
  constexpr Modulus() = default;
  constexpr explicit Modulus(std::uint32_t value)
      : negated_(-value),
        short_reciprocal_(ceil_div(std::uint64_t{1} << 32, value)),
        long_reciprocal_(ceil_div(std::uint64_t{1} << 39, value)),
        lift_((1U << 30) / value * value) {
    std::uint32_t power = 1;
    for (int byte = 0; byte < 8; ++byte, power = power * 256 % value) byte_weights_[byte / 4] |= power << byte % 4 * 8;
    start_ = 128 + value - (std::uint64_t{1} << 63) % value;
  }

  /// The residues of four integers as the tensor cores take them: signed bytes.
  ULPBENCH_HOST_DEVICE std::uint32_t residues_of(const std::int64_t* integers) const {
    std::uint32_t raised[4];  // Each residue plus 128. Flipping a byte's top bit then subtracts 128.
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t positive = static_cast<std::uint64_t>(integers[i]) ^ std::uint64_t{1} << 63;
      const std::uint32_t low = add_byte_products(static_cast<std::uint32_t>(positive), byte_weights_[0], start_);
      const std::uint32_t sum = add_byte_products(static_cast<std::uint32_t>(positive >> 32), byte_weights_[1], low);
      raised[i] = sum + high_product(sum, short_reciprocal_) * negated_;
    }
    return pack_bytes(raised) ^ 0x80808080;
  }

  /// The remainders of four sums of products of residues, as unsigned bytes.
  ULPBENCH_HOST_DEVICE std::uint32_t remainders_of(const std::int32_t* sums) const {
    std::uint32_t remainders[4];
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t positive = static_cast<std::uint32_t>(sums[i]) + lift_;
      remainders[i] = positive + (high_product(positive, long_reciprocal_) >> 7) * negated_;
    }
    return pack_bytes(remainders);
  }

 private:
  std::uint32_t negated_ = 0;
  std::uint32_t short_reciprocal_ = 0;  ///< 2^32 / modulus, rounded up, which divides numbers up to 2^24 exactly
  std::uint32_t long_reciprocal_ = 0;   ///< 2^39 / modulus, for numbers up to 2^31
  std::uint32_t lift_ = 0;              ///< a multiple of the modulus that makes any sum positive
  std::uint32_t byte_weights_[2] = {};  ///< the remainders of 256^0 to 256^7
  std::uint32_t start_ = 0;             ///< adds 128, and takes off the 2^63 that made an integer positive
};

inline constexpr auto kModuli = [] {
  std::array<Modulus, kMostModuli> moduli;
  for (int i = 0; i < kMostModuli; ++i) moduli[i] = Modulus(kCoprimes[i]);
  return moduli;
}();

/// The Chinese remainder theorem for the first so many moduli: an integer is the sum of its remainders times these
/// weights, less a multiple of the moduli's product.
struct Basis {
  static constexpr int kShareBits = 20;

  struct Weight {
    std::uint32_t limbs[4] = {};
    std::uint32_t share = 0;  ///< weight / product, in fixed point. Their sum gives the multiple to subtract.
  };

  Uint128 product = 1;
  Weight weights[kMostModuli];
  Weight minus_product;

  constexpr Basis() = default;
  constexpr explicit Basis(int count) {
    for (int i = 0; i < count; ++i) product *= kCoprimes[i];
    for (int limb = 0; limb < 4; ++limb) minus_product.limbs[limb] = -product >> 32 * limb;
    for (int i = 0; i < count; ++i) {
      const std::uint32_t modulus = kCoprimes[i];
      const Uint128 others = product / modulus;
      const auto others_remainder = static_cast<std::uint32_t>(others % modulus);
      std::uint32_t inverse = 1;
      while (others_remainder * inverse % modulus != 1) ++inverse;
      for (int limb = 0; limb < 4; ++limb) weights[i].limbs[limb] = others * inverse >> 32 * limb;
      weights[i].share = ((inverse << kShareBits) + modulus / 2) / modulus;
    }
  }

  /// The largest magnitude that can be rebuilt. The sum of the shares approximates integer / product to within 1/512,
  /// and is then rounded. So integer / product must stay further than that from ±1/2.
  constexpr Uint128 limit() const { return product / 2 - product / 256; }
};

/// The basis of n moduli is at index n - 1.
inline constexpr auto kBases = [] {
  std::array<Basis, kMostModuli> bases;
  for (int i = 0; i < kMostModuli; ++i) bases[i] = Basis(i + 1);
  return bases;
}();

/// Rebuilds one integer: `add` each of its remainders, then `finish`.
class Rebuilding {
 public:
  constexpr void add(std::uint32_t remainder, const Basis::Weight& weight) {
    for (int limb = 0; limb < 3; ++limb) low_limbs_[limb] += std::uint64_t{remainder} * weight.limbs[limb];
    top_limb_ += remainder * weight.limbs[3];
    shares_ += remainder * weight.share;
  }

  /// The sum overflows 128 bits, but the integer does not, so what wraps around cancels.
  constexpr Int128 finish(const Basis& basis) {
    add(shares_ >> Basis::kShareBits, basis.minus_product);
    const std::uint64_t second = low_limbs_[1] + (low_limbs_[0] >> 32);
    const std::uint64_t high = low_limbs_[2] + (second >> 32) + (std::uint64_t{top_limb_} << 32);
    return static_cast<Int128>(Uint128{high} << 64 | second << 32 | static_cast<std::uint32_t>(low_limbs_[0]));
  }

 private:
  std::uint64_t low_limbs_[3] = {};
  std::uint32_t top_limb_ = 0;
  std::uint32_t shares_ = 1U << (Basis::kShareBits - 1);  // Starting at 1/2 makes `finish` round to nearest.
};

}  // namespace ulpbench::kernels::residues
