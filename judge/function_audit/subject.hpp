// How an audit reaches a function, its reference and the maker of their arguments.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "judge/check/check.hpp"

namespace ulpbench::function_audit {

/// One array among the arguments, as the user made it.
struct Argument {
  std::string name;
  Tensor values;
  /// In elements. Empty if the array cannot be put into other memory, as in JAX or where its elements overlap.
  Shape strides;
  bool is_kept = false;       ///< The audit must leave its values and strides as they are.
  bool is_read_only = false;  ///< The function must not write to it.
  bool is_on_gpu = false;
};

/// Where an array lies in a flat buffer of its own. All count elements.
struct Placement {
  std::int64_t offset = 0;
  Shape strides;
  std::int64_t buffer_size = 0;
};

/// What one call makes of the user's arguments. Both lists have an entry for each Argument, empty to leave it alone.
struct Presentation {
  std::vector<std::optional<Tensor>> values;
  std::vector<std::optional<Placement>> placements;
  /// Whether NaN, and not zeros, fills the rest of each buffer, and the free memory that results will get.
  bool nan_around = true;
  bool nan_in_free_memory = true;
};

/// The maker or the reference raised, so there is no true answer.
struct NoAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};
/// The function raised.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};
/// The function left its device unusable.
struct Crashed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A function's call on one set of arguments, which can be made any number of times.
class Call {
 public:
  struct Judged {
    check::Judgement judgement;
    /// The names of the arguments that it wrote to, and of those whose surroundings it wrote to.
    std::vector<std::string> written, written_around;
  };
  enum class Run { function, true_answer, reference_in_own_types };

  virtual ~Call() = default;
  /// Throws Declined or Crashed.
  virtual Judged judge() = 0;
  /// Empty if that run raises.
  virtual check::Outputs outputs(Run run) = 0;
};

/// The arguments from one call of the user's maker.
class Sample {
 public:
  virtual ~Sample() = default;
  virtual const std::vector<Argument>& arguments() const = 0;
  /// Throws NoAnswer.
  virtual std::unique_ptr<Call> prepare(Presentation presentation) const = 0;
};

class Subject {
 public:
  virtual ~Subject() = default;
  /// Throws NoAnswer.
  virtual std::shared_ptr<const Sample> make(const Shape& sizes, std::uint32_t seed) = 0;
  /// How often the function has been called, also by the judge. Past `most`, a Call throws audit::Ended instead.
  virtual std::int64_t calls() const = 0;
  virtual void limit_calls(std::int64_t most) = 0;
};

}  // namespace ulpbench::function_audit
