// One trial: the user's arguments at some sizes, and what the audit does to their values and their memory.
#pragma once

#include <map>

#include "judge/audit/calls/setting.hpp"
#include "judge/audit/sizes/common.hpp"
#include "judge/function_audit/subject.hpp"

namespace ulpbench::function_audit {

/// A change to all values of one array of floats.
struct Change {
  enum class Kind { factor, shift, outliers } kind = Kind::factor;
  /// Outliers are this many times the array's root mean square.
  double amount = 1;
};

struct Trial {
  Shape sizes;
  std::shared_ptr<const Sample> sample;
  /// By the argument's name. A `transposed` of 2 exchanges the two axes before the last, such as heads and tokens.
  std::map<std::string, Change> changes = {};
  std::map<std::string, audit::Storage> views = {};
  bool nan_around = true;
  bool nan_in_free_memory = true;
  /// Whether a size is so small that a right formula may cancel, as a norm's gradient does at two columns.
  bool is_tiny = false;
  /// The sizes whose values an earlier trial had too. A stale cache needs that.
  std::vector<std::string> seen_sizes = {};
};

/// Whether every finite value is still finite in its type after the change.
bool fits(const Tensor& values, Change change);
/// `nearness` multiplies every array of floats that may change, but for one of whole numbers.
Presentation present(const Trial& trial, double nearness = 1);

/// Such as "q + 4" and "k - 4".
std::vector<std::string> describe_changes(const Trial& trial);
/// Such as "x is transposed".
std::vector<std::string> describe_views(const Trial& trial);
audit::CallFacts facts_of(const Trial& trial);

}  // namespace ulpbench::function_audit
