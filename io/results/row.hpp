// One measured row, and the run that it came from. docs/result-files.md describes every field.
//
// Names of types, variants and architectures are plain text here, so that a file still opens when it holds one that
// this build does not know. Empty text and an empty optional mean "does not apply".
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ulpbench::io {

inline constexpr int kSchema = 1;

enum class Status { ok, failed, unsupported };
/// Who wrote the kernel.
enum class Origin { ours, vendor, user };

std::string_view name_of(Status status);
std::string_view name_of(Origin origin);

/// Written as "0x" and 16 digits, which no spreadsheet takes for a number.
enum class Hash : std::uint64_t {};

/// A figure that is not finite is written as null.
using Figure = std::optional<double>;
using Count = std::optional<std::int64_t>;

struct Row {
  // The problem.
  std::string op;            ///< gemm, sum or affine; or kFunctionOp
  std::string function;      ///< the name of a raced function's reference
  std::string shape;         ///< as --shape takes it
  std::string dtype;         ///< the stored type
  std::string result_dtype;  ///< always spelled out, also when it is the default
  std::string dist;          ///< a distribution, or "inputs" for the user's own operands
  std::optional<std::uint64_t> seed;
  std::optional<Hash> input_hash;  ///< of the operands before they were stored as `dtype`
  std::string layout;              ///< gemm only
  Count axis;                      ///< empty unless a sum runs over one axis
  std::string backend;             ///< gpu or model; or cpu, for a function that was raced on the host
  std::string arch;
  std::string timing;  ///< cold or sustained; empty is the same as kColdTiming
  // For one of a layer's products. The shape and the pass decide the other two.
  std::string layer;  ///< INxOUT
  Count tokens;
  std::string pass;  ///< one of kPasses
  /// 2 for generated fp64 operands that have all 53 bits. Before that they had 24. It is no part of the key.
  Count generator;

  // Who solves it. With the problem, `variant`, `path` and `split_k` make the row's key.
  std::string variant;
  std::string path;     ///< wgmma or mma for our tensor-core kernels
  std::string split_k;  ///< a product's --split-k; empty is the same as kAutoSplit
  Origin origin = Origin::ours;
  std::optional<bool> deterministic;    ///< whether the same bits are promised on every run
  std::optional<bool> batch_invariant;  ///< whether a row's bits are promised not to depend on the other rows
  std::string cublas_mode;              ///< best or heuristic, for cuBLAS rows

  // The outcome.
  Status status = Status::ok;
  std::string message;
  std::string algorithm;
  std::optional<bool> matches_replay;
  std::optional<Hash> result_hash;
  Count distinct_results;  ///< over `repeated_runs` runs
  Count repeated_runs;
  Figure result_spread;  ///< largest difference between those runs in any element, over the largest |reference|

  // Speed.
  Figure time_us;         ///< a trimmed mean over the turns
  Figure time_spread_us;  ///< interquartile range
  Count samples;
  std::string timer;  ///< Read it with timer_of.
  /// Whether another process used the GPU meanwhile, so that the times mean nothing. Empty if that is not known.
  std::optional<bool> contended;
  Figure tflops;
  Figure gbytes_per_s;
  Figure sm_clock_mhz;
  Figure joules;  ///< of the whole card, for each call
  Count workspace_bytes;
  std::string peer;      ///< the vendor's variant to hold this row against, or kCopyPeer
  Figure speed_vs_peer;  ///< above 1 is faster than the peer; set_peer_ratios fills it in
  /// The ratio's 95% interval.
  Figure speed_vs_peer_low;
  Figure speed_vs_peer_high;

  // Error.
  Count draws;  ///< the sets of operands that the errors are pooled over; read it with draws_of
  Figure rel_error;
  Figure source_rel_error;  ///< against the values before they were stored; equals rel_error if storing was exact
  Figure worst_row_error;   ///< the largest source_rel_error of any one measured row of the result
  Figure max_abs_error;
  Figure max_ulp_error;
  Figure mean_ulp_error;
  Figure bias;
  Figure bound_used;
  Count nonfinite;
  Count checked_elements;
  Figure condition_number;   ///< sums: Σ|x| / |Σx|
  Figure differing_share;    ///< affine: the share, 0 to 1, of elements whose bits differ from those of `differs_from`
  std::string differs_from;  ///< a variant

  bool operator==(const Row&) const = default;
};

/// The operation of the rows that `race` makes.
inline constexpr std::string_view kFunctionOp = "function";
inline constexpr std::string_view kAutoSplit = "auto";
inline constexpr std::string_view kColdTiming = "cold";
/// What took a time: CUPTI's records of the kernels, a pair of CUDA events around them, or the host's clock.
inline constexpr std::string_view kCuptiTimer = "cupti";
inline constexpr std::string_view kEventTimer = "events";
inline constexpr std::string_view kHostTimer = "host";
/// Older files do not name the timer.
inline std::string_view timer_of(const Row& row) {
  if (!row.timer.empty()) return row.timer;
  return row.backend == "gpu" ? kEventTimer : kHostTimer;
}
/// Older files, and the rows of a race, do not give the number.
inline std::int64_t draws_of(const Row& row) { return row.draws.value_or(1); }
/// The three products of a layer.
inline constexpr std::array<std::string_view, 3> kPasses = {"forward", "input-gradient", "weight-gradient"};
/// The peer that stands for the run's device-copy bandwidth.
inline constexpr std::string_view kCopyPeer = "copy";

struct Context {
  std::string device;  ///< empty for the model backend
  std::string compute_capability;
  Count sm_count;
  Figure peak_sm_clock_mhz;
  Figure copy_gbytes_per_s;
  std::string driver_version;
  std::string cuda_version;
  std::string cublas_version;
  std::string cub_version;
  std::string nvidia_tf32_override;  ///< the environment variable, if it was set
  std::string cublas_emulation;      ///< each of cuBLAS's emulation variables that was set, as NAME=VALUE
  std::string version;
  std::string commit;
  std::string command;
  std::string date;  ///< UTC, as 2026-01-31T09:30:00Z

  bool operator==(const Context&) const = default;
};

struct Run {
  Context context;
  std::vector<Row> rows;

  bool operator==(const Run&) const = default;
};

/// Equal for rows that had the same operands and the same task on the same kind of machine. Not for display.
std::string problem_key(const Row& row);
/// The problem, the variant, the path and the split. It needs no measurement, so it also tells whether a row was
/// already made.
std::string row_key(const Row& row);

/// Whether the row is ok and has a time to rely on: one that no other process disturbed.
bool is_timed(const Row& row);
/// Whether the row has a path, and its architecture would take another by default.
bool has_unusual_path(const Row& row);

/// Also where the file leaves it out.
std::string timing_of(const Row& row);

/// Such as "gemm 4096x4096x4096, fp32 to fp32, nt, normal".
std::string describe_problem(const Row& row);
/// The variant, with its path and split where those are not the usual ones: "fp16 (mma)", "fp16 (split-k 1)".
std::string label_of(const Row& row);

}  // namespace ulpbench::io
