// What a run has to do, as plain values: problems, and who competes on each.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "bench/row.hpp"
#include "reference/numbers/distribution.hpp"
#include "ulpbench/gemm.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {

class OperationModule;
struct UserKernel;

/// The user's own operands, in their own types, as the operation's `fit_inputs` leaves them.
struct UserOperands {
  std::vector<Tensor> tensors;
  Hash hash{};
};

/// One launch at a time from an empty cache, with rests; or many back to back, as a model runs them.
enum class TimingMode { cold, sustained };

std::string_view name_of(TimingMode timing);
/// Throws std::invalid_argument, listing the valid names.
TimingMode parse_timing(std::string_view name);

/// A linear layer at work: it turns `tokens` rows of `in` features into rows of `out`.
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

struct Contender {
  /// For a user's kernel, the variant whose arithmetic it intends, or null if it names none.
  const Variant* variant = nullptr;
  std::optional<Path> path;  ///< for our tensor-core kernels
  std::shared_ptr<const UserKernel> user;
  int split_k = kernels::kSplitAuto;  ///< for our products

  Origin origin() const { return user ? Origin::user : variant->peer ? Origin::vendor : Origin::ours; }
  std::string name() const;
};

/// Thrown by a kernel that finds out only when it is set up or launched that it cannot do a problem.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The contenders of one problem share its operands and take turns, so they always stay in one run.
struct Job {
  Problem problem;
  std::vector<Contender> contenders;
};

/// A problem's operands on the host. Each list is shaped as `operand_shapes` says.
struct Operands {
  std::vector<Tensor> stored;
  std::vector<Tensor> source;  ///< the values before they were stored; empty if storing changed nothing
  std::vector<Tensor> scales;  ///< the factors of quantised operands, shaped as in GemmOptions; else empty
};

/// A contender that scales gets stored operands of its own, quantised from the same source values.
Problem problem_for(const Problem& problem, const Contender& contender);
/// The number of different sets of operands that a job's contenders get.
int operand_sets(const Job& job);

Operands make_operands(const Problem& problem);

/// As they lie in memory.
std::vector<Shape> operand_shapes(const Problem& problem);
Shape result_shape(const Problem& problem);

/// Counts are doubles, so that an absurd shape can be sized and refused without overflow.
double operand_elements(const Problem& problem);
double result_elements(const Problem& problem);
/// The operands and the result, once each.
double bytes_moved(const Problem& problem);

/// Such as "gemm 64x64x64".
std::string short_name(const Problem& problem);
/// Such as "gemm/fp16/4096x4096x4096/fp32/normal/nt/wgmma". Benchmarks and NVTX ranges have this name.
std::string benchmark_name(const Problem& problem, const Contender& contender);

/// All that is known of a row before it is measured, except where it runs.
Row blank_row(const Problem& problem, const Contender& contender);

}  // namespace ulpbench::bench
