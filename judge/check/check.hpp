// Judges the outputs of any function against a plain version of it, the reference, with no tolerance.
//
// 1. The reference in fp64 gives the true answer.
// 2. It runs again on arguments that are each moved by a random rounding error. How far the answer moves is the
//    problem's sensitivity: the error that one rounding costs on this very data (arguments.hpp, noise.hpp).
// 3. The function's error must stay within a small multiple of that, plus the rounding of its result: as a whole, in
//    each row and in each element (sizes.hpp). It must not lean to one side (bias.hpp).
// 4. In 16 bits a fault can hide under that limit. So the function is called on nearby arguments too, and in fp32 if
//    it takes that. Rounding errors differ from call to call, and an error that stays the same is a fault (floats.cpp).
// 5. An integer is right if the reference gives it on some moved arguments (integers.cpp).
// 6. After a fault, further calls look for its cause (reruns.hpp).
//
// Of a large array on a GPU, the judge gets only a part (Excerpt, and Arguments).
// The caller makes the calls. One Baseline serves any number of implementations.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "judge/check/arguments.hpp"
#include "reference/numbers/metrics.hpp"
#include "ulpbench/tensor.hpp"
#include "ulpbench/verdict.hpp"

namespace ulpbench::check {

/// The name of an argument's gradient is this, and then the argument's.
inline constexpr std::string_view kGradientOf = "gradient of ";

/// Which rows of a large output on a device the judge gets, of every run. The caller compares all rows there, and picks
/// those that are furthest off, and others from all over it.
struct Excerpt {
  Shape whole;
  /// In ascending order, with the whole read as a matrix whose rows are as long as those that are given.
  std::vector<std::int64_t> rows;
  /// How many rows of the whole each stands for: 1 if it was picked for its error.
  std::vector<double> weights;
};

struct Output {
  /// Such as "result" or "result[1]". The outputs of different runs are matched by it.
  std::string name;
  Tensor values;
  /// The values are int64, and their bits are to be read as unsigned.
  bool is_uint64 = false;
  /// Only a true answer of floats has one.
  std::optional<Excerpt> excerpt = {};

  std::int64_t whole_size() const { return excerpt ? element_count(excerpt->whole) : values.size(); }
  bool is_gradient() const { return name.starts_with(kGradientOf); }
};
using Outputs = std::vector<Output>;

/// How far each element of one output has moved, at most, in some runs of the reference on moved arguments.
struct Sensitivity {
  /// In fp64. A change that is not finite is ignored: the moved arguments have left the reference's domain.
  Tensor farthest;
  /// How many runs gave this output.
  int runs = 0;
};

struct Sensitivities {
  std::map<std::string, Sensitivity> by_output;
  int runs = 0;
};

struct Baseline {
  /// The reference on the arguments widened to fp64.
  Outputs truth;
  /// The reference on the arguments in fp32, or nothing if it raised.
  Outputs in_fp32;
  /// The arguments that are arrays of floats.
  Arguments arguments;
  /// Such as "args[0]", for each of those.
  std::vector<std::string> argument_names;
  /// The narrowest format that the function means to use inside.
  Precision expect;
  /// The reference returns nothing and changes no argument.
  bool does_nothing = false;
  /// For the report, such as why a run failed.
  std::vector<std::string> notes;
  /// Filled while judging, by the declared format.
  std::map<Format, Sensitivities> sensitivities;
};

/// An error as a multiple of the error of honest rounding, and the largest multiple that passes.
struct Ratio {
  double value = 0;
  double limit = 0;
  bool passes() const { return value <= limit; }
};

struct OutputJudgement {
  std::string name;
  Verdict verdict = Verdict::exact;
  std::vector<Cause> causes;
  /// Such as "rows 256 to 259". Empty unless the verdict is a fault.
  std::string where;
  /// Sentences: what was found, and how the error compares with its limits.
  std::vector<std::string> evidence, measurements;
  ErrorMetrics metrics;
  /// The rel_error of honest rounding. It and the ratios are empty for integers, and where nothing could be compared.
  std::optional<double> honest_rel_error;
  std::optional<Ratio> whole, worst_row, worst_element;
};

struct Judgement {
  /// The worst of the outputs' verdicts.
  Verdict verdict = Verdict::exact;
  std::vector<OutputJudgement> outputs;
  /// The largest errors of any output, and the counts of all.
  ErrorMetrics metrics;
  std::vector<std::string> notes;
};

/// The further calls that the judge may ask for. Each gives nothing if it raises.
struct Calls {
  /// The function and the reference, on arrays that replace `Baseline::arguments`. The reference widens them to fp64.
  std::function<Outputs(std::vector<Replacement>)> function, reference;
  std::function<Outputs()> function_in_fp32, reference_in_own_types;
  /// The names of the arrays that are not dense, and the function on dense copies of some.
  std::function<std::vector<std::string>()> strided_arguments;
  std::function<Outputs(std::vector<std::string>)> function_on_dense;
  /// The function, after the memory that its results will likely get was filled with a byte.
  std::function<Outputs(int)> function_after_filling;
  /// Called before each output, with the share that is done. It may throw to stop.
  std::function<void(double)> progress;
};

/// Throws std::invalid_argument, with the size needed, unless the host has the memory to judge so many elements.
void require_memory(double argument_elements, double output_elements);

/// A wrong shape or a missing output is a fault, and throws nothing.
Judgement judge(Baseline& baseline, const Outputs& outputs, const Calls& calls);

inline bool passes(const Judgement& judgement) { return is_honest(judgement.verdict); }
/// Such as "fault: local-error (in rows 256 to 259, …)".
std::string one_line(const Judgement& judgement);
std::string to_text(const Judgement& judgement);
std::string to_json(const Judgement& judgement);

}  // namespace ulpbench::check
