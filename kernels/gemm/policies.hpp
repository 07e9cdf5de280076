// One type for each distinct mainloop. A pipeline reads its policy at compile time, and the policy's name is
// what a profiler shows. Scales for each line need none: they are applied before and after the mainloop.
#pragma once

#include "kernels/gemm/method.hpp"

namespace ulpbench::kernels {

template <GemmMethod Method>
struct PolicyOf {
  static constexpr Element kElement = recipe_of(Method).element;
  static constexpr Decomposition kDecomposition = recipe_of(Method).decomposition;
  static constexpr int kPlanes = plane_count(kDecomposition);
  static constexpr bool kScalesBlocks = recipe_of(Method).scaling == Scaling::per_block;
  static constexpr bool kPromotes = recipe_of(Method).promotes;
  static constexpr bool kFp16Accumulator = recipe_of(Method).fp16_accumulator;
  static constexpr bool kIsModular = is_modular(Method);
  static constexpr bool kDecodes = has_4_bit_weight(recipe_of(Method));
  static constexpr GemmMethod kMethod = Method;
  /// How much of K one k-tile holds.
  static constexpr int kTileK = kKTileBytes / size_of(kElement);
  /// The products of planes that make up one k-tile.
  static constexpr int kProducts = product_count(kDecomposition);

  static constexpr int plane_of_a(int product) { return planes_of_product(kDecomposition, product).a; }
  static constexpr int plane_of_b(int product) { return planes_of_product(kDecomposition, product).b; }
};

struct Fp64Fma : PolicyOf<GemmMethod::fp64_fma> {};
struct Fp32Fma : PolicyOf<GemmMethod::fp32_fma> {};
struct Fp32NoFma : PolicyOf<GemmMethod::fp32_nofma> {};
struct Tf32Trunc : PolicyOf<GemmMethod::tf32_trunc> {};
struct Tf32Rna : PolicyOf<GemmMethod::tf32_rna> {};
struct Tf32Rne : PolicyOf<GemmMethod::tf32_rne> {};
struct Fp16 : PolicyOf<GemmMethod::fp16> {};
struct Bf16 : PolicyOf<GemmMethod::bf16> {};
struct Fp16Acc16 : PolicyOf<GemmMethod::fp16_acc16> {};
struct E4m3 : PolicyOf<GemmMethod::e4m3> {};
struct E4m3Block : PolicyOf<GemmMethod::e4m3_block> {};
struct E5m2 : PolicyOf<GemmMethod::e5m2> {};
struct E4m3Fast : PolicyOf<GemmMethod::e4m3_fast> {};
struct E5m2Fast : PolicyOf<GemmMethod::e5m2_fast> {};
struct Fp16x3 : PolicyOf<GemmMethod::fp16x3> {};
struct Bf16x3 : PolicyOf<GemmMethod::bf16x3> {};
struct Tf32x3 : PolicyOf<GemmMethod::tf32x3> {};
struct Int8 : PolicyOf<GemmMethod::exact> {};
struct Int8Sums : PolicyOf<GemmMethod::int8> {};
// These two decode a weight in any of the 4-bit formats.
struct Bf16By4Bits : PolicyOf<GemmMethod::int4_weights> {};
struct Fp16By4Bits : Bf16By4Bits {
  static constexpr Element kElement = Element::fp16;
};

}  // namespace ulpbench::kernels
