// What a run has to do, as plain values: problems, and the contenders that are measured on each.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "bench/problem/row.hpp"
#include "reference/architectures/table.hpp"
#include "reference/numbers/distribution.hpp"
#include "ulpbench/gemm.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {

class OperationModule;
struct UserKernel;

/// The user's own operands, in their own types, as the operation's `fit_inputs` leaves them.
struct UserOperands {
  std::vector<Tensor> tensors;
  Hash hash{};
};

/// `cold` times one launch at a time, from an empty cache and with rests between. `sustained` times many back to back,
/// as a model runs them.
enum class TimingMode { cold, sustained };

std::string_view name_of(TimingMode timing);
/// Throws std::invalid_argument, listing the valid names.
TimingMode parse_timing(std::string_view name);

/// A linear layer that turns `tokens` rows of `in` features into rows of `out`.
struct Layer {
  std::int64_t in = 0;
  std::int64_t out = 0;
  std::int64_t tokens = 0;

  bool operator==(const Layer&) const = default;
};

/// For operands that are stored with scales: an arithmetic of which only the two conversions are set.
using Quantisation = std::optional<GemmArithmetic>;

struct Problem {
  const OperationModule* module = nullptr;
  Shape shape;  ///< as --shape takes it
  DType stored = DType::fp32;
  DType result = DType::fp32;
  Layout layout = Layout::nt;
  Quantisation quantised;   ///< Only `problem_for` sets it, so rows and their keys do not depend on it.
  std::optional<int> axis;  ///< never negative
  Distribution distribution = Distribution::normal;
  std::uint64_t seed = 0;
  std::shared_ptr<const UserOperands> inputs;  ///< These take the place of the distribution.
  TimingMode timing = TimingMode::cold;
  std::optional<Layer> layer;  ///< if this is one of a layer's products
  std::string_view pass;       ///< which of them, from io::kPasses
};

/// What one row measures: one of our variants, a vendor's, or a user's kernel.
struct Contender {
  /// For a user's kernel, the variant whose arithmetic it intends, or null if it names none.
  const Variant* variant = nullptr;
  std::optional<Path> path;  ///< for our tensor-core kernels
  std::shared_ptr<const UserKernel> user;
  int split_k = kernels::kSplitAuto;  ///< for our products

  Origin origin() const { return user ? Origin::user : variant->peer ? Origin::vendor : Origin::ours; }
  std::string name() const;
};

/// Where rows are made. Several defaults depend on it.
struct Platform {
  Arch arch = kDefaultArch;
  bool on_gpu = false;  ///< Otherwise our kernels are replayed on the CPU.
  std::string cublas_mode = "best";
};

/// Thrown by a kernel that finds out only when it is set up or launched that it cannot do a problem.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A problem and its contenders. They share its operands and are timed in turns, so a job is never split between runs.
struct Job {
  Problem problem;
  std::vector<Contender> contenders;
};

struct OperandShape {
  Shape shape;                 ///< as it lies in memory
  bool is_transposed = false;  ///< whether that is the transpose of the operand in the formula
};

struct ProblemSizes {
  std::vector<OperandShape> operands;
  Shape result;
  double extra_host_bytes = 0;  ///< the host memory that a run needs beyond the operands
  Figure flops;                 ///< empty for an operation whose speed is in bytes
};

ProblemSizes sizes_of(const Problem& problem);
Shape result_shape(const Problem& problem);

/// These counts are doubles, so that an absurd shape can be sized and refused without overflow.
double elements_of(const Shape& shape);
double operand_elements(const Problem& problem);
double result_elements(const Problem& problem);
/// Of the operands and the result, once each.
double bytes_moved(const Problem& problem);
/// The same, but a weight that our kernel gets already quantised counts in its packed size.
double bytes_moved(const Problem& problem, const Contender& contender);

/// A problem's operands on the host, shaped as they lie in memory.
struct Operands {
  std::vector<Tensor> stored;
  std::vector<Tensor> source;  ///< the values before they were stored; empty if storing changed nothing
  std::vector<Tensor> scales;  ///< the factors of quantised operands, shaped as in GemmOptions; else empty
};

/// The problem as this contender gets it. With --dtype e4m3, a variant that takes scales gets operands of its own,
/// which are quantised from the same source values as the others are cast from.
Problem problem_for(const Problem& problem, const Contender& contender);
/// The number of different sets of operands that a job's contenders get.
int operand_sets(const Job& job);

Operands make_operands(const Problem& problem);
/// For `draw_operand`: values in fp32 for a float type narrower than fp64, and otherwise as they are stored.
Tensor draw_values(const Input& input, const Shape& shape);
inline Draw draw_of(const Problem& problem) { return {problem.distribution, problem.stored, problem.seed}; }

/// Such as "gemm 64x64x64".
std::string short_name(const Problem& problem);
/// Such as "gemm/fp16/4096x4096x4096/fp32/normal/nt/wgmma". Benchmarks and NVTX ranges have this name.
std::string benchmark_name(const Problem& problem, const Contender& contender);

/// All that is known of a row before it is measured, which includes its key.
Row planned_row(const Problem& problem, const Contender& contender, const Platform& platform);

}  // namespace ulpbench::bench
