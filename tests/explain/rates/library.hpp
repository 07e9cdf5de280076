// Honest products and sums as libraries make them: on tensor cores or CUDA cores, with K split in many ways.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tests/explain/dice.hpp"
#include "tests/explain/kernel.hpp"

namespace ulpbench::explain {

enum class Values { normal, positive, relu, ones, softmax, small, lognormal, shifted, outliers, tenths, whole };

std::string_view name_of(Values values);
Tensor random_matrix(Dice& dice, Values values, DType type, std::int64_t rows, std::int64_t columns);

/// How the parts of a split K meet.
enum class Reduction {
  wide,           ///< in fp32
  rounded_parts,  ///< each is stored in the result's type, and they are added in fp32
  in_place,       ///< each is added into the result
};

struct Library {
  /// The tensor cores' arithmetic. Without one, `cores` multiplies.
  std::optional<GemmArithmetic> tensor_cores;
  Arch arch = Arch::hopper;
  Kernel cores;
  DType result = DType::fp32;
  std::int64_t parts = 1;
  std::int64_t tile = 64;
  /// The parts are dealt their tiles in turn, an order that no replay has.
  bool interleaved = false;
  Reduction reduction = Reduction::wide;

  /// M×K times K×N, plus a bias for each column.
  Tensor multiply(const Tensor& a, const Tensor& b, const Tensor* bias = nullptr) const;
  /// Whether partial sums have fewer bits than fp32.
  bool is_coarse() const;
  std::string text() const;
};

/// With `defaults`, only what PyTorch may do on an H100 when nothing but tf32 is switched on.
Library random_product_library(Dice& dice, DType type, bool is_thin, bool defaults);
Library random_sum_library(Dice& dice, DType type, bool defaults);
/// One that keeps the operands as they are and adds `k` terms in fp32 or fp64, in any order.
Library random_usual_library(Dice& dice, DType type, bool is_sum, std::int64_t k);

}  // namespace ulpbench::explain
