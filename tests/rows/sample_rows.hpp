// Rows with made-up figures.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::testing {

inline io::Row product_row(const std::string& variant, double time_us, double error,
                           const std::string& shape = "4096x4096x4096") {
  return {.op = "gemm",
          .shape = shape,
          .dtype = "fp32",
          .result_dtype = "fp32",
          .dist = "normal",
          .seed = 0,
          .layout = "nt",
          .backend = "gpu",
          .arch = "hopper",
          .variant = variant,
          .origin = variant.starts_with("cub") ? io::Origin::vendor : io::Origin::ours,
          .deterministic = true,
          .result_hash = io::Hash{1},
          .time_us = time_us,
          .time_spread_us = time_us / 100,
          .tflops = 100'000 / time_us,
          .sm_clock_mhz = 1500,
          .rel_error = error,
          .source_rel_error = error};
}

inline io::Row sum_row(const std::string& variant, double time_us, double error) {
  io::Row row = product_row(variant, time_us, error, "1000000");
  row.op = "sum";
  row.layout.clear();
  row.gbytes_per_s = std::exchange(row.tflops, {});
  row.deterministic = !variant.ends_with("atomic");
  return row;
}

/// Against a peer that takes 100 µs, with an interval from the ratio over `factor` to the ratio times it.
inline io::Row with_interval(io::Row row, double factor) {
  row.peer = "cublas-fp32";
  row.speed_vs_peer = 100 / *row.time_us;
  row.speed_vs_peer_low = *row.speed_vs_peer / factor;
  row.speed_vs_peer_high = *row.speed_vs_peer * factor;
  return row;
}

/// The frontier is fp16x3, fp16 and bf16.
inline std::vector<io::Row> product_rows() {
  return {product_row("fp16x3", 500, 2e-7),     product_row("tf32x3", 1000, 3e-7),
          product_row("tf32-trunc", 260, 8e-4), product_row("fp16", 200, 3e-4),
          product_row("bf16", 190, 2e-3),       product_row("cublas-fp32", 2000, 1e-6),
          product_row("cublas-tf32", 250, 3e-4)};
}

inline io::Run run_of(std::vector<io::Row> rows, const std::string& device = "Example GPU") {
  return {{.device = device, .sm_count = 100, .peak_sm_clock_mhz = 1980}, std::move(rows)};
}

}  // namespace ulpbench::testing
