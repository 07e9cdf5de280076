// What a variant computes, as a plain value. Its description, error bound and replay all follow from it.
#pragma once

#include <compare>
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

/// The last four occur only under a scale or as one, and no Tensor stores them as such.
enum class Format { fp64, fp32, tf32, fp16, bf16, e4m3, e5m2, e2m1, e8m0, int8, int4 };
enum class Rounding { nearest_even, nearest_away, toward_zero };

std::string_view name_of(Format format);

/// How the scale of a block follows from m, the largest finite magnitude in it. The scale is then held within the
/// normal numbers of its own format.
enum class ScaleRule {
  none,
  power_of_two,     ///< 2^(floor(log2 m) - the largest exponent of the operand's format + headroom), or 1 if m is 0
  absmax,           ///< m / the largest number of the operand's format, rounded to nearest even
  power_of_two_up,  ///< m / the largest number of the operand's format, rounded up to a power of two
  two_level,  ///< `absmax`, under a second scale in fp32 with which the tensor's largest block fills the scale's format
  /// The same, but the second scale is held as its inverse g. A code is worth s / g, and s may be subnormal or zero.
  two_level_inverse,
  signed_absmax,  ///< for integers: the value of magnitude m gets the lowest code, so the scale may be negative
  min_max,        ///< for integers: the codes span the block's values and zero, which gets a whole code, the zero point
  // In these the codes span the block's values alone, and an offset in the scale's format is added to each.
  offset_of_lowest,  ///< The offset is the value of the lowest code.
  offset_of_middle,  ///< It is the value of the code 0, half-way up.
};

/// How a value x is brought under its block's scale s. These differ only where x / s is near a tie between two codes.
enum class Division {
  reciprocal,  ///< x · (1 / s)
  quotient,    ///< x / s
  inverse,     ///< x · (what m is mapped to / m)
  // In these, each step is rounded to the scale's format.
  narrow_reciprocal,
  narrow_quotient,
  narrow_shifted_quotient,  ///< x / s + the zero point
};

/// As a side of a block: all that the matrix has.
inline constexpr int kWhole = 0;

/// Each block of an operand has one scale. A line is a row of A or a column of B, and the last blocks may be short.
struct Scaling {
  ScaleRule rule = ScaleRule::none;
  int lines = 1;                 ///< in a block
  int terms = kWhole;            ///< in a block, along K
  Format format = Format::fp32;  ///< of the scale
  int headroom = 0;              ///< for `power_of_two`: the binades that stay free at the top of the operand's format
  float min_absmax = 0;          ///< A smaller m counts as this.
  float top = 0;  ///< For `absmax`: what m is mapped to, if not the largest number of the operand's format.
  Division division = Division::reciprocal;
  bool rounds_late = false;  ///< Whether the codes are chosen before the scale is rounded to its format.
  /// What is computed in this: for `two_level_inverse`, g and m / the largest code; before an offset is added, a code
  /// times its scale.
  Format working = Format::fp32;
  /// What a code times its scale is rounded to, and multiplied in. fp64 means that the codes themselves are multiplied.
  /// In a replay the second scale of `two_level` waits for the finished sum.
  Format decoded = Format::fp64;
  auto operator<=>(const Scaling&) const = default;

  constexpr bool divides_narrowly() const { return division >= Division::narrow_reciprocal; }
  constexpr bool is_asymmetric() const { return rule >= ScaleRule::min_max; }
  constexpr bool has_offset() const { return rule >= ScaleRule::offset_of_lowest; }
};

/// How a stored value becomes an operand: it is divided in fp32 by its block's scale, if it has one,
/// and rounded. Under a scale, finite values saturate. Otherwise overflow gives an infinity, or NaN in e4m3.
struct Conversion {
  Format format = Format::fp32;
  Rounding rounding = Rounding::nearest_even;
  Scaling scaling = {};
  auto operator<=>(const Conversion&) const = default;

  constexpr bool is_scaled() const { return scaling.rule != ScaleRule::none; }
  constexpr bool is_decoded() const { return scaling.decoded != Format::fp64; }
  /// The format that the multiplier gets.
  constexpr Format multiplied() const { return is_decoded() ? scaling.decoded : format; }
  /// Whether it multiplies codes whose scale changes along K.
  constexpr bool scales_chains() const { return scaling.terms != kWhole && !is_decoded(); }
};

enum class Operand { a, b };

enum class Multiplier {
  fused,        ///< CUDA cores, one rounding for each term, in rising k
  separate,     ///< CUDA cores, the product rounded before it is added
  tensor_core,  ///< blocks of products, aligned and cut as the architecture does it
  exact,        ///< Nothing is rounded but the result. Our kernels do it on the int8 tensor cores.
  integer,      ///< int8 codes, added exactly in int32. The sum is rounded to fp32 before the scales are undone.
};

/// The planes that stand for an operand. A plane holds one narrow value for each stored one.
enum class Decomposition {
  whole,     ///< one plane: convert(x)
  high_low,  ///< hi = convert(x) and lo = convert(x - hi). A chain adds lo·hi, then hi·lo, then hi·hi.
};

/// What becomes of an element whose values span more than the range of the planes, or are not finite.
enum class Guard {
  none,
  fp64,  ///< It is computed again in fp64.
};

struct GemmArithmetic {
  Conversion a;
  Conversion b;
  Multiplier multiplier = Multiplier::fused;
  Format accumulator = Format::fp32;
  /// The promotion interval: the accumulator starts from zero every so many of K, and each such chain is added into an
  /// fp32 total. Zero means one chain.
  int chain_length = 0;
  Decomposition decomposition = Decomposition::whole;
  Guard guard = Guard::none;
  /// With Multiplier::exact: each row of A and column of B is first rounded to integers, as long as so many moduli of a
  /// byte each can hold their dot products. Zero means that nothing is rounded.
  int moduli = 0;
  auto operator<=>(const GemmArithmetic&) const = default;

  constexpr const Conversion& of(Operand which) const { return which == Operand::a ? a : b; }
  constexpr bool has_scales() const { return a.is_scaled() || b.is_scaled(); }
  /// Whether a scale changes along K. Each chain, which must lie within one block, is then multiplied by both scales as
  /// it joins the total. Otherwise the finished sum is.
  constexpr bool scales_chains() const { return a.scales_chains() || b.scales_chains(); }
  /// Whether B is in one of the formats of weights: int8, int4, MX or NVFP4. It may then come already quantised alone.
  constexpr bool has_weight_format() const { return b.is_decoded() || multiplier == Multiplier::integer; }
  /// Whether only B is quantised, and A is multiplied in 16 bits.
  constexpr bool quantises_only_b() const { return b.is_decoded() && !a.is_scaled(); }
  /// Whether each operand is only rounded to its format: neither scaled nor decomposed.
  constexpr bool only_converts() const { return !has_scales() && decomposition == Decomposition::whole && moduli == 0; }
  /// Whether the operands that it scales may come already quantised, with their scales. Those in 8 bits may.
  bool takes_scales() const;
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
