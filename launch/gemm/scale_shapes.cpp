#include "launch/gemm/scale_shapes.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "reference/gemm/quantised.hpp"

namespace ulpbench::launch {

Shape fit_scales(const Variant& variant, Operand which, const MatmulShape& product, const Shape& given,
                 std::string_view argument, bool of_weight) {
  const auto refusal = [&](const std::string& cause) {
    return std::invalid_argument(fmt::format("{}: {}", argument, cause));
  };
  if (!of_weight && !variant.gemm().takes_scales()) {
    throw refusal(
        fmt::format("only the variants {} take scales, and this is {}", variants_that_take_scales(), variant.name));
  }
  const std::int64_t matrices = element_count(product.batch);
  if (!product.has_one_b() &&
      (element_count(product.a_batch) != matrices || element_count(product.b_batch) != matrices)) {
    throw refusal(fmt::format("{} must be one matrix or have the batch of A",
                              of_weight ? "a quantised weight" : "with scales, B"));
  }
  const Scaling& scaling = variant.gemm().of(which).scaling;
  const bool is_a = which == Operand::a;
  const auto shape_for = [&](Shape operand, std::int64_t m) {
    operand.push_back(is_a ? m : product.k);
    operand.push_back(is_a ? product.k : product.n);
    return scale_shape(scaling, which, operand, Layout::nn);
  };
  const Shape wanted = shape_for(is_a ? product.a_batch : product.b_batch, product.m);
  if (given != wanted && (given.size() >= wanted.size() || without_ones(given) != without_ones(wanted))) {
    const char* line = is_a ? "row of A" : "column of B";
    const std::string block = is_a ? fmt::format("{}x{} of A", scaling.lines, scaling.terms)
                                   : fmt::format("{}x{} of B, with K first", scaling.terms, scaling.lines);
    throw refusal(fmt::format("it is {}, but {} needs {}: a scale for each {}",
                              given.empty() ? "a scalar" : to_string(given), variant.name, to_string(wanted),
                              scaling.terms == kWhole ? line : block));
  }
  return shape_for({product.folded_batch()}, product.folded_m());
}

}  // namespace ulpbench::launch
