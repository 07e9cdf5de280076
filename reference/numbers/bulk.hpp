// The conversions of format.hpp on many values at a time, with the CPU's vector instructions.
#pragma once

#include <cstdint>
#include <span>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// As `Tensor::at`, `Tensor::integer_at` and `Tensor::set`, on the elements from `first` on.
void load_values(const Tensor& tensor, std::int64_t first, std::span<double> values);
void load_values(const Tensor& tensor, std::int64_t first, std::span<std::int64_t> values);
void store_values(std::span<const double> values, Tensor& tensor, std::int64_t first);

/// As `convert`, in place.
void convert_values(std::span<float> values, Conversion conversion);

}  // namespace ulpbench
