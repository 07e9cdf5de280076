#include "judge/check/reruns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "judge/check/experiments.hpp"
#include "judge/check/segments.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::check {
namespace {

/// A byte that makes NaN of every float, and -1 of every integer.
constexpr int kAllBits = -1;

bool have_same_bits(const Tensor& one, const Tensor& other) { return std::ranges::equal(one.bytes(), other.bytes()); }

/// How many elements are NaN, or -1, after the free memory was filled with that, and are not after it was zeroed.
std::int64_t count_following_memory(const Tensor& on_clean, const Tensor& on_dirty) {
  const bool floats = is_float(on_dirty.dtype());
  const auto is_fill = [&](double value) { return floats ? std::isnan(value) : value == -1; };
  return total(sum_rows({1, on_clean.size()}, [&](const Segment& segment) {
    Buffer of_clean, of_dirty;
    const double* clean = read(on_clean, segment, of_clean);
    const double* dirty = read(on_dirty, segment, of_dirty);
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < segment.count; ++i) count += is_fill(dirty[i]) && !is_fill(clean[i]);
    return count;
  }));
}

class Reruns {
 public:
  Reruns(const Calls& calls, const IsRight& is_right)
      : calls_(calls),
        is_right_(is_right),
        strided_(calls.strided_arguments()),
        on_clean_(calls.function_after_filling(0)),
        on_dirty_(calls.function_after_filling(kAllBits)) {}

  std::optional<Cause> cause_of(const Output& result) {
    const bool is_right_again = passes(on_clean_, result);
    // An ignored stride may also read the memory between the elements, so the layout is tried first.
    if (!is_right_again && !strided_.empty() && passes(with_strides_of({}), result)) return ignored_strides(result);
    const Output* clean = counterpart(on_clean_, result);
    const Output* dirty = counterpart(on_dirty_, result);
    const std::int64_t following =
        clean != nullptr && dirty != nullptr ? count_following_memory(clean->values, dirty->values) : 0;
    if (following > 0) {
      return Cause{Tag::unwritten_region,
                   fmt::format("what the memory held before the call shows in {}{}", counted(following, "element"),
                               is_right_again ? ", and on zeroed memory the result is right" : ""),
                   is_right_again ? "Zero the result or the workspace before adding to it, or write every element."
                                  : "Write every element of the result, and of a workspace before it is read."};
    }
    if (is_right_again || passes(on_dirty_, result)) {
      return Cause{Tag::stale_state, "a further call on the same arguments is right",
                   "Look for a race, state that is kept between calls, and memory that is read before it is written."};
    }
    return std::nullopt;
  }

 private:
  bool passes(const Outputs& run, const Output& first) const {
    const Output* output = counterpart(run, first);
    return output != nullptr && !have_same_bits(output->values, first.values) && is_right_(*output);
  }

  /// A call in which all arrays are dense, but for the one that is named.
  const Outputs& with_strides_of(const std::string& name) {
    if (!by_layout_.contains(name)) {
      std::vector<std::string> dense = strided_;
      std::erase(dense, name);
      by_layout_[name] = calls_.function_on_dense(std::move(dense));
    }
    return by_layout_[name];
  }

  Cause ignored_strides(const Output& result) {
    std::vector<std::string> names = strided_;
    if (names.size() > 1) std::erase_if(names, [&](const auto& name) { return passes(with_strides_of(name), result); });
    const std::string listed = joined(names.empty() ? strided_ : names);
    return {Tag::operand_stride, fmt::format("the function is right on a dense copy of {}", listed),
            fmt::format("Use the strides of {}, or make a contiguous copy first.", listed)};
  }

  const Calls& calls_;
  const IsRight& is_right_;
  std::vector<std::string> strided_;
  Outputs on_clean_, on_dirty_;
  std::map<std::string, Outputs> by_layout_;
};

}  // namespace

void find_causes_by_reruns(Judgement& judgement, const Outputs& outputs, const Calls& calls, const IsRight& is_right) {
  std::optional<Reruns> reruns;
  for (OutputJudgement& output : judgement.outputs) {
    // Nothing was compared in an output of the wrong form.
    if (output.verdict != Verdict::fault || output.metrics.checked_elements == 0) continue;
    if (!reruns) reruns.emplace(calls, is_right);
    std::optional<Cause> cause = reruns->cause_of(*std::ranges::find(outputs, output.name, &Output::name));
    if (!cause) continue;
    // Infinities and NaN stay, as a fact about the result.
    std::erase_if(output.causes, [](const Cause& seen) { return seen.tag != Tag::not_finite; });
    for (Cause& seen : output.causes) seen.advice.clear();
    output.causes.insert(output.causes.begin(), std::move(*cause));
  }
}

}  // namespace ulpbench::check
