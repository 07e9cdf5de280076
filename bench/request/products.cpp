#include "bench/request/products.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

namespace ulpbench::bench {

bool wants_fp64(const Request& request) {
  bool asks = !request.moduli.empty();
  for (const std::string& name : request.variants) {
    const Variant* variant = variant_named(Operation::gemm, name);
    if (variant == nullptr || (!variant->peer && variant->gemm().accumulator != Format::fp64)) return false;
    asks = asks || variant->emulated || !variant->peer;
  }
  return asks;
}

Request with_fp64_spelled_out(Request request, const Platform& platform) {
  if (wants_fp64(request)) {
    const std::vector<std::string> fp64{"fp64"};
    if (request.stored_types.empty()) request.stored_types = fp64;
    if (request.result_types.empty() && request.stored_types == fp64) request.result_types = fp64;
  }
  if (request.moduli.empty()) return request;
  if (request.variants.empty()) {
    request.variants = {"fp64-int8"};
    if (platform.on_gpu) request.variants.emplace_back("cublas-fp64");
  }
  const bool is_for_gemm = request.operation.empty() || request.operation == name_of(Operation::gemm);
  if (!is_for_gemm || std::erase(request.variants, "fp64-int8") == 0) {
    throw std::invalid_argument("--moduli applies only to gemm's --variant fp64-int8");
  }
  for (const std::string& count : request.moduli) {
    if (variant_named(Operation::gemm, request.variants.emplace_back("fp64-int8x" + count)) != nullptr) continue;
    throw std::invalid_argument(fmt::format("--moduli {}: choose from {} to {}, one by one, as in 7,14,16", count,
                                            moduli_sweep().front().gemm().moduli, moduli_sweep().back().gemm().moduli));
  }
  return request;
}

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

void check_pass(std::string_view pass) {
  if (std::ranges::count(io::kPasses, pass) > 0) return;
  throw std::invalid_argument(fmt::format("--pass {}: choose from {}", pass, fmt::join(io::kPasses, ", ")));
}

Job on_fp16_operands(Job job) {
  job.problem.stored = DType::fp16;
  std::erase_if(job.contenders, [](const Contender& contender) {
    const GemmArithmetic& arithmetic = contender.variant->gemm();
    return arithmetic.a.format != Format::fp16 || !arithmetic.only_converts();
  });
  return job;
}

}  // namespace ulpbench::bench
