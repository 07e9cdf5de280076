// Made-up rows of the kinds that need special care.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/rows/sample_rows.hpp"

namespace ulpbench::testing {

inline io::Row contended(io::Row row) {
  row.contended = true;
  return row;
}

inline io::Row with_split(io::Row row, const std::string& split_k) {
  row.split_k = split_k;
  return row;
}

inline io::Row sustained(io::Row row) {
  row.timing = "sustained";
  return row;
}

/// A variant's three products, which take one, two and three times `time_us`. The second has twice the error.
inline std::vector<io::Row> layer_rows(const std::string& variant, double time_us, double error, int in, int out,
                                       int tokens) {
  const auto product = [&](int pass, int m, int n, int k, const char* layout) {
    const std::string shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
    io::Row row = sustained(product_row(variant, (pass + 1) * time_us, pass == 1 ? 2 * error : error, shape));
    row.layout = layout;
    row.layer = std::to_string(in) + "x" + std::to_string(out);
    row.tokens = tokens;
    row.pass = io::kPasses[pass];
    return row;
  };
  return {product(0, tokens, out, in, "nt"), product(1, tokens, in, out, "nn"), product(2, out, in, tokens, "tn")};
}

/// Two layers at 16 and 64 tokens. At 16, bf16 takes 60 and 120 us, and e4m3 half that. cublas-e4m3 is faster still,
/// but has only the forward products.
inline std::vector<io::Row> two_layers() {
  std::vector<io::Row> rows;
  for (const int tokens : {16, 64}) {
    for (const auto& [in, out] : {std::pair{128, 256}, {256, 128}}) {
      const double time_us = 10.0 * in / 128 * tokens / 16;
      for (const auto& variant :
           {layer_rows("bf16", time_us, 1e-3, in, out, tokens), layer_rows("e4m3", time_us / 2, 2e-2, in, out, tokens),
            layer_rows("cublas-e4m3", time_us / 4, 2e-2, in, out, tokens)}) {
        rows.insert(rows.end(), variant.begin(), variant.end());
      }
      rows.end()[-1].status = rows.end()[-2].status = io::Status::unsupported;
    }
  }
  return rows;
}

inline io::Row in_fp64(io::Row row) {
  row.dtype = row.result_dtype = "fp64";
  return row;
}

/// A product with no error, and fp64 from 6 to 16 moduli, each of which gains a digit. The last three nearly coincide.
inline std::vector<io::Row> far_end_rows() {
  std::vector rows{product_row("exact", 1400, 0), in_fp64(product_row("cublas-fp64", 1800, 1.1e-15)),
                   in_fp64(product_row("cublas-fp64-emulated", 2300, 2e-16)),
                   in_fp64(product_row("fp64-int8", 1680, 1e-16))};
  for (int moduli = 6; moduli <= 16; ++moduli) {
    const double error = std::max(std::pow(10.0, 1.5 - 1.25 * moduli), 1e-17);
    rows.push_back(in_fp64(product_row("fp64-int8x" + std::to_string(moduli), 120.0 * moduli, error)));
  }
  return rows;
}

inline io::Row raced_row(const std::string& function, const std::string& implementation, double time_us, double error) {
  return {.op = std::string(io::kFunctionOp),
          .function = function,
          .shape = "8x128",
          .dtype = "bf16",
          .result_dtype = "bf16",
          .dist = "inputs",
          .input_hash = io::Hash{7},
          .backend = "gpu",
          .arch = "hopper",
          .variant = implementation,
          .origin = io::Origin::user,
          .time_us = time_us,
          .peer = "flash",
          .rel_error = error};
}

/// Attention on a GPU, where one implementation returns fp32, and softmax on the host.
inline std::vector<io::Row> raced_rows() {
  std::vector rows{raced_row("attention", "flash", 100, 2e-3), raced_row("attention", "plain", 400, 1e-6),
                   raced_row("softmax", "numpy", 50, 1e-3)};
  rows[1].result_dtype = "fp32";
  rows[2].backend = "cpu";
  rows[2].arch.clear();
  return rows;
}

}  // namespace ulpbench::testing
