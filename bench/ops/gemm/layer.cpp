#include "bench/ops/gemm/layer.hpp"

namespace ulpbench::bench {

std::vector<Problem> layer_products(const Problem& problem) {
  const auto product = [&](std::string_view pass, Shape shape, Layout layout) {
    Problem one = problem;
    one.pass = pass;
    one.shape = std::move(shape);
    one.layout = layout;
    return one;
  };
  const auto [in, out, tokens] = *problem.layer;
  const auto [forward, input_gradient, weight_gradient] = io::kPasses;
  return {product(forward, {tokens, out, in}, Layout::nt),           // Y = X·Wᵀ
          product(input_gradient, {tokens, in, out}, Layout::nn),    // dX = dY·W
          product(weight_gradient, {out, in, tokens}, Layout::tn)};  // dW = dYᵀ·X
}

}  // namespace ulpbench::bench
