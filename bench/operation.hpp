// All that the benchmark needs to know of one operation. Each has a folder in bench/ that implements this, and
// whose gpu/ folder implements bench/gpu/operation.hpp. Nothing else asks which operation it is working on.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/problem.hpp"
#include "reference/numbers/view.hpp"

namespace ulpbench::io {
struct TensorFile;
}
namespace ulpbench::explain {
struct Options;
struct Report;
}  // namespace ulpbench::explain

namespace ulpbench::bench {

class Truth;

/// The flags of `run` that only some operations heed.
enum class Flag { layout, path, split_k, cublas, axis, layer };

struct OperationTraits {
  Operation operation{};
  std::size_t operand_count = 0;
  std::vector<Flag> flags;

  // What --shape may be.
  std::size_t min_rank = 0;
  std::size_t max_rank = SIZE_MAX;
  std::int64_t min_extent = 0;
  std::string_view shape_rule;      ///< such as "a gemm shape is MxNxK or BxMxNxK"
  std::string_view headline_shape;  ///< the one that `pick` takes unless it is told another

  // How its rows are shown.
  bool counts_flops = false;     ///< Its speed is in TFLOP/s, not GB/s. Its sums cancel, so ulps say little.
  bool order_may_vary = false;   ///< Some variants use atomics, so the number of distinct results is of interest.
  char last_extent_name = 'n';   ///< in a sweep of that extent alone
  std::string_view vendor;       ///< whose recipes `Equivalents::cublas` holds
  std::string_view descriptor;   ///< the type that its C++ launcher takes
  std::string_view python_call;  ///< such as "matmul(a, b"; empty if the package has none
};

/// The defaults depend on where the rows will be made.
struct Venue {
  Arch arch = Arch::hopper;
  bool on_gpu = false;
  std::string cublas_mode = "best";
};

class OperationModule {
 public:
  explicit OperationModule(OperationTraits its_traits) : traits(std::move(its_traits)) {}
  virtual ~OperationModule() = default;

  const OperationTraits traits;
  std::string_view name() const { return name_of(traits.operation); }
  bool heeds(Flag flag) const { return std::ranges::count(traits.flags, flag) > 0; }
  bool takes_rank(std::size_t rank) const { return rank >= traits.min_rank && rank <= traits.max_rank; }

  // Choosing problems.

  /// Types that mean something for the operation. A kernel may still not support one, and its row then says so.
  virtual std::vector<DType> stored_types() const = 0;
  virtual std::vector<DType> result_types(DType stored) const = 0;
  virtual DType usual_result(DType stored) const = 0;
  virtual std::vector<Shape> usual_shapes(const Venue& venue, bool over_an_axis) const = 0;
  /// What the default tour shows after this job.
  virtual std::vector<Job> tour_after(const Job&) const { return {}; }
  /// The problem with the shape and layout of each of its layer's passes, for an operation that heeds Flag::layer.
  virtual std::vector<Problem> passes_of(const Problem&) const { return {}; }
  /// Whether our kernel for this variant exists on each path.
  virtual bool has_paths(const Variant&) const { return false; }

  /// Brings the user's operands into the shapes in which the formula has them, and returns the problem's shape.
  /// Throws std::invalid_argument, naming the files, if they do not fit.
  virtual Shape fit_inputs(std::span<io::TensorFile> files) const = 0;
  /// Whether our kernels take operands of this type. Others are stored in fp32.
  virtual bool keeps_input_type(DType type) const = 0;
  /// The problem of arrays that are dense, except that the last may be transposed. A sum is over the last axis.
  virtual Problem problem_of(std::span<const View> operands) const = 0;

  // One problem.

  virtual std::vector<Shape> operand_shapes(const Problem& problem) const = 0;
  /// Throws std::invalid_argument if the problem has too many axes, or lacks the one that it names.
  virtual Shape result_shape(const Problem& problem) const = 0;
  /// Whether this operand lies in memory as the transpose of the one in the formula.
  virtual bool is_transposed(const Problem&, std::size_t /*operand*/) const { return false; }
  /// The values before they are stored, shaped as they lie in memory.
  virtual Tensor draw_operand(const Problem& problem, std::size_t operand) const = 0;
  /// Stores those values with scales. It is asked only where `quantised_for` has named a scaling.
  virtual Operands quantise(const Problem&, std::vector<Tensor> source) const { return {.stored = std::move(source)}; }
  /// Empty unless the traits count them.
  virtual Figure flops(const Problem&) const { return std::nullopt; }
  /// The host memory that a run needs beyond the operands.
  virtual double extra_host_bytes(const Problem& problem) const = 0;
  /// It refers to `problem` and `operands`. `max_products` limits the work on a reference that may be sampled.
  virtual std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, Arch arch,
                                       std::int64_t max_products) const = 0;
  virtual explain::Report explain(const Problem& problem, const Operands& operands, const Tensor& result,
                                  const explain::Options& options) const = 0;

  // One contender.

  virtual bool is_deterministic(const Problem&, const Variant&) const { return true; }
  /// The scaling with which its operands are stored, in place of a bare cast.
  virtual Quantisation quantised_for(const Problem&, const Contender&) const { return {}; }
  /// A vendor's variant, kCopyPeer, or nothing.
  virtual std::string_view peer_of(const Problem& problem, const Contender& contender) const = 0;
  /// Why our launcher would refuse, if it would.
  virtual std::optional<std::string> why_no_kernel(const Problem& problem, const Contender& ours, Arch arch) const = 0;
  /// The replay keeps the kernels' limits on types and sizes, but not those on speed.
  virtual std::optional<std::string> why_no_replay(const Problem& problem, const Contender& ours, Arch arch) const = 0;
  /// Such as "wgmma 128x256".
  virtual std::string describe_plan(const Problem& problem, const Contender& ours, Arch arch) const = 0;
  /// The bits that our kernel gives: the whole result, or the selected elements of it.
  virtual Tensor replay(const Problem& problem, const Contender& ours, const Operands& operands, Arch arch,
                        const Selection& selection) const = 0;
};

/// In the order in which a run takes them.
std::span<const OperationModule* const> operation_modules();
const OperationModule& module_of(Operation operation);
/// By a row's `op`. Null for a raced function, or an operation of a later release.
const OperationModule* find_module(std::string_view name);

/// Values as `draw_operand` gives them: in fp32 for a float type narrower than fp64, and otherwise as they are stored.
Tensor draw_values(const Input& input, const Shape& shape);
inline Draw draw_of(const Problem& problem) { return {problem.distribution, problem.stored, problem.seed}; }

}  // namespace ulpbench::bench
