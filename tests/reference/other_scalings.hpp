// Arithmetics whose blocks, scale rules and scale formats are those of no variant.
#pragma once

#include <array>

#include "ulpbench/arithmetic.hpp"

namespace ulpbench::testing {

constexpr GemmArithmetic e4m3_under(Scaling a, Scaling b, int chain_length) {
  return {.a = {.format = Format::e4m3, .scaling = a},
          .b = {.format = Format::e4m3, .scaling = b},
          .multiplier = Multiplier::tensor_core,
          .chain_length = chain_length};
}

/// Without headroom, the largest values of some blocks saturate.
inline constexpr GemmArithmetic kPowerOfTwoBlocks =
    e4m3_under({ScaleRule::power_of_two, 1, 32}, {ScaleRule::power_of_two, 1, 32}, 32);
inline constexpr GemmArithmetic kUnlikeBlocks =
    e4m3_under({ScaleRule::absmax, 2, 48, Format::bf16}, {ScaleRule::absmax, 5, 16, Format::fp16}, 16);
inline constexpr GemmArithmetic kOnlyBScaled = e4m3_under({}, {ScaleRule::absmax}, 64);
inline constexpr GemmArithmetic kOnlyAInBlocks = e4m3_under({ScaleRule::absmax, 3, 64}, {}, 32);
inline constexpr GemmArithmetic kMatrixAndLines =
    e4m3_under({ScaleRule::absmax, kWhole}, {.rule = ScaleRule::power_of_two, .headroom = 3}, 128);

inline constexpr std::array kOtherScalings = {kPowerOfTwoBlocks, kUnlikeBlocks, kOnlyBScaled, kOnlyAInBlocks,
                                              kMatrixAndLines};

}  // namespace ulpbench::testing
