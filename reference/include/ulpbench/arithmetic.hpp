// What a variant computes, as a plain value. Its description, error bound and replay all follow from it.
#pragma once

#include <cstdint>
#include <string_view>

namespace ulpbench {

/// `blackwell` is the data centre's, sm_100. `sm120` is that of the GeForce and RTX PRO cards, whose fp8 differs.
enum class Arch { volta, ampere, ada, hopper, blackwell, sm120 };
/// The family of tensor-core instructions.
enum class Path { wgmma, mma };
/// How a product's operands are stored. These are the three products of a linear layer.
enum class Layout {
  nt,  ///< A is M×K and B is N×K, as in the forward pass
  nn,  ///< A is M×K and B is K×N, as in the input's gradient
  tn,  ///< A is K×M and B is K×N, as in the weight's gradient
};

std::string_view name_of(Arch arch);
std::string_view name_of(Path path);
std::string_view name_of(Layout layout);
/// These throw std::invalid_argument, listing the valid names.
Arch parse_arch(std::string_view name);
Path parse_path(std::string_view name);
Layout parse_layout(std::string_view name);

enum class Format { fp64, fp32, tf32, fp16, bf16, e4m3, e5m2 };
enum class Rounding { nearest_even, nearest_away, toward_zero };

std::string_view name_of(Format format);

/// How a stored value becomes an operand. Overflow is never hidden: it gives an infinity, or NaN in e4m3.
struct Conversion {
  Format format = Format::fp32;
  Rounding rounding = Rounding::nearest_even;
  bool operator==(const Conversion&) const = default;
};

enum class Multiplier {
  fused,        ///< CUDA cores, one rounding for each term, in rising k
  separate,     ///< CUDA cores, the product rounded before it is added
  tensor_core,  ///< blocks of products, aligned and cut as the architecture does it
  exact,        ///< Nothing is rounded but the result. Our kernels do it on the int8 tensor cores.
};

/// The factors that bring an operand into its format's range. The result is scaled back.
enum class Scaling {
  none,
  per_line,   ///< a power of two for each row of A and column of B
  per_block,  ///< an fp32 factor for each 1×128 of A and 128×128 of B. It needs chains of 128.
};

/// The side of a block under Scaling::per_block.
inline constexpr int kScaleBlock = 128;

/// The planes that stand for an operand. A plane holds one narrow value for each stored one.
enum class Decomposition {
  whole,     ///< one plane: convert(x)
  high_low,  ///< hi = convert(x) and lo = convert(x - hi). A chain adds lo·hi, then hi·lo, then hi·hi.
};

struct GemmArithmetic {
  Conversion a;
  Conversion b;
  Multiplier multiplier = Multiplier::fused;
  Format accumulator = Format::fp32;
  bool scaled = false;  ///< asks for Scaling::per_line
  bool split = false;   ///< asks for Decomposition::high_low
  /// The tensor core starts from zero every so many of K, and each such chain is added into an fp32 total.
  /// Zero means one chain.
  int chain_length = 0;
  bool block_scaled = false;  ///< asks for Scaling::per_block
  /// With Multiplier::exact: each row of A and column of B is first rounded to integers, as long as so many moduli of a
  /// byte each can hold their dot products. Zero means that nothing is rounded.
  int moduli = 0;
  /// For split operands: an element whose values span more than the parts' range, or are not finite, is computed again
  /// in fp64.
  bool guarded = false;
  bool operator==(const GemmArithmetic&) const = default;

  // Read these rather than the flags.
  constexpr Scaling scaling() const {
    if (block_scaled) return Scaling::per_block;
    return scaled ? Scaling::per_line : Scaling::none;
  }
  constexpr Decomposition decomposition() const { return split ? Decomposition::high_low : Decomposition::whole; }
  /// Whether each operand is only converted: neither scaled nor decomposed.
  constexpr bool only_converts() const {
    return scaling() == Scaling::none && decomposition() == Decomposition::whole && moduli == 0;
  }
  /// Whether it can take operands that are already quantised to e4m3, with their scales.
  constexpr bool takes_scales() const {
    return scaling() != Scaling::none && decomposition() == Decomposition::whole && a.format == Format::e4m3 &&
           b.format == Format::e4m3;
  }
};

/// What the hardware and the plan add to a product's arithmetic.
struct GemmOrder {
  Arch arch = Arch::hopper;
  Path path = Path::wgmma;
  /// K is cut into parts of this length, each summed from zero. The parts are then added in fp32, in rising k.
  /// Zero means one part.
  std::int64_t k_per_split = 0;
};

}  // namespace ulpbench
