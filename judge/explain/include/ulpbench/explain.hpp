// Says why a result differs from the true answer: honest arithmetic, and which, or a fault, and which.
//
//   const explain::Report report = explain::gemm({a}, {b}, {{c}});
//   if (!explain::passes(report)) std::fputs(explain::to_text(report).c_str(), stderr);
//
// Nothing here prints, or keeps state between calls.
#pragma once

#include <ulpbench/arithmetic.hpp>
#include <ulpbench/tensor.hpp>
#include <ulpbench/variants.hpp>
#include <ulpbench/verdict.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ulpbench::explain {

/// A tensor as the user has it. It refers to the values and does not own them.
struct Input {
  const Tensor& values;
  /// For messages.
  std::string name = {};
  /// For printed digits: how far the real value of each element may lie from the printed one. Empty if exact.
  std::span<const double> radius = {};
  /// For a print with "...": along each axis, how many entries come before the gap, or -1. Empty if whole.
  std::vector<std::int64_t> gap_after = {};
  /// The shape that such a print says it has.
  std::optional<Shape> whole_shape = {};
  /// For unsigned integers, which `values` holds in a signed type: how many bits their own type has. Else 0.
  int unsigned_bits = 0;

  double radius_at(std::int64_t index) const { return radius.empty() ? 0 : radius[index]; }
};

enum class Activation { none, relu, gelu, gelu_tanh, silu };
/// "none", "relu", "gelu", "gelu-tanh" or "silu".
std::string_view name_of(Activation activation);
/// Throws std::invalid_argument, listing the valid names.
Activation parse_activation(std::string_view name);

struct Progress {
  /// Which result is being judged, counted from 0, and how many there are.
  std::size_t result = 0;
  std::size_t results = 1;
  /// Such as "multiplying in fp64".
  std::string_view stage;
  /// The share of this stage that is done, from 0 to 1.
  double done = 0;
};

/// Thrown when Options::progress returns false.
struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("explain was stopped") {}
};

/// For Options::expect, in place of a variant: the operands' own precision, and an accumulator of at least fp32.
inline constexpr std::string_view kUsualAccuracy = "usual";

/// Throws std::invalid_argument, listing the valid names, unless `expect` is empty, kUsualAccuracy or a variant.
void validate_expect(Operation operation, std::string_view expect);

struct Options {
  /// Added to the true answer, with NumPy's broadcasting.
  const Input* add = nullptr;
  /// Factors of a product's operands: one number, one for each row of A or column of B, or a matrix that is laid out
  /// like the operand and has one for each block. Along each axis the block is the smallest power of two that gives
  /// that many scales, or else the exact quotient.
  const Input* scale_a = nullptr;
  const Input* scale_b = nullptr;
  /// A sum is divided by its number of terms.
  bool mean = false;
  /// A result holds only the first entries along each axis.
  bool corner = false;
  /// The only architecture to try. Without it, all are tried.
  std::optional<Arch> arch = {};
  /// The variant whose accuracy each result should have, or kUsualAccuracy. Empty for none.
  std::string expect = {};
  /// Applied after the bias.
  Activation activation = Activation::none;
  /// Called often, and always on the caller's thread. Return false to stop.
  std::function<bool(const Progress&)> progress = {};
};

using ulpbench::Cause, ulpbench::Tag, ulpbench::Verdict;

/// Admits x beside y where |x - y| <= atol + rtol·|y|, as numpy.allclose and torch.testing.assert_close do.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

struct Expectation {
  std::string variant;
  bool met = false;
  std::string detail;
  /// What to do if it is not met. May be empty.
  std::string advice = {};
};

struct Explanation {
  /// Inconclusive if there is nothing finite to compare, or only a guess would excuse the result: very coarse
  /// arithmetic, a very long running sum, or an activation that was not declared.
  Verdict verdict = Verdict::exact;
  /// At most three, the one that explains most first.
  std::vector<Cause> causes;
  /// Sentences that say what was measured, and which hypotheses tie.
  std::vector<std::string> evidence;
  /// The architectures whose tensor cores give the result bit for bit.
  std::vector<Arch> architectures;
  /// ‖error‖₂ / ‖true answer‖₂ and the largest error, over the `compared_elements`, which are finite in both.
  double rel_error = 0;
  double max_abs_error = 0;
  std::int64_t compared_elements = 0;
  /// For testing this arithmetic against the true answer. None for a fault, or if inconclusive.
  std::optional<Tolerance> tolerance;
  std::optional<Expectation> expectation;
  /// Other causes that fit as well. None of them is also in `causes`.
  std::vector<Cause> ties;
  /// Values wrapped, saturated, overflowed or were flushed to zero in a range narrower than the result's type. Such a
  /// result does not pass.
  bool lost_to_range = false;
};

/// How two results compare, by their places in Report::results.
struct Comparison {
  std::size_t first = 0;
  std::size_t second = 0;
  /// For testing one against the other. None unless both have a tolerance.
  std::optional<Tolerance> tolerance;
  std::string detail;
};

struct Report {
  /// What was assumed about the inputs.
  std::vector<std::string> notes;
  std::vector<Explanation> results;
  std::vector<Comparison> comparisons;
};

// These throw std::invalid_argument, naming the input, if the shapes or options do not fit.

/// A is M×K and B is K×N, or vectors, with any leading batch axes. B may be N×K where only that fits.
Report gemm(const Input& a, const Input& b, const std::vector<Input>& results, const Options& options = {});
/// Without an axis, all of `x` is summed.
Report sum(const Input& x, std::optional<int> axis, const std::vector<Input>& results, const Options& options = {});
/// Over several axes at once. Without any, all of `x` is summed.
Report sum_over(const Input& x, const std::vector<int>& axes, const std::vector<Input>& results,
                const Options& options = {});
/// y = R·b + t, for matrices [R t] of N×3×4 and vectors of N×3, or of 3×4×N and 3×N.
Report affine(const Input& matrices, const Input& vectors, const std::vector<Input>& results,
              const Options& options = {});

/// The verdict and its causes on one line, such as "fault: missing-terms (terms 96 to 99 of K are …)".
std::string one_line(const Explanation& explanation);

/// Whether the result is exact or honest, lost nothing to a narrow range, and meets the expectation if there is one.
bool passes(const Explanation& explanation);
/// Whether every result does. The command exits 1 otherwise.
bool passes(const Report& report);

// What the command prints, and what it prints with --json. `names` has one for each result. Those that it lacks are
// "result 1", "result 2" and so on.

std::string to_text(const Report& report, const std::vector<std::string>& names = {});
std::string to_json(const Report& report, const std::vector<std::string>& names = {});

}  // namespace ulpbench::explain
