// What an audit found, as a plain value, and its two printed forms.
#pragma once

#include "judge/audit/arithmetic/largest.hpp"
#include "judge/audit/arithmetic/reading.hpp"
#include "judge/audit/arithmetic/specials.hpp"
#include "judge/audit/arithmetic/survey.hpp"
#include "judge/audit/faults/search.hpp"

namespace ulpbench::audit {

struct Fault {
  Tag tag;
  std::string detail;
  /// The smallest failing shape found, and how the operands were stored if not densely.
  std::string shape;
  std::string views;
  /// What the failing calls have in common. Empty if too few failed to tell.
  std::string condition;
  /// How often the same call was made, and how often it failed.
  int runs = 1;
  int failures = 1;
  /// Lines that show it without ulpbench.
  std::string reproduction;
  /// Whether there were calls enough to diagnose and shrink it.
  bool is_finished = true;
};

enum class Verdict {
  sound,
  inconclusive,  ///< It found no fault, but tried too little to say that the kernel is sound.
  fault,
};
std::string_view words_for(Verdict verdict);

struct Report {
  Operation operation = Operation::gemm;
  DType dtype = DType::fp32;
  std::optional<DType> result_type = {};
  Interface interface;

  /// An audit with this seed and this limit on its calls makes the same calls again.
  std::uint64_t seed = 0;
  std::int64_t calls = 0;
  std::int64_t calls_made = 0;
  double seconds = 0;
  /// Whether advice names an option as a flag, such as --max-shape, or as a keyword.
  bool flags = false;

  std::vector<Fault> faults = {};

  Domain domain = {};
  std::int64_t checked = 0;  ///< trials whose results were held against the true answer
  std::int64_t shapes = 0;   ///< the different shapes of those trials
  Extents largest = {};      ///< their largest extent along each axis
  /// The first thing that a verdict needs and that was not done, such as "the tails". Empty if all were.
  std::string untried = {};
  /// The binades of each operand in which random values were judged.
  std::optional<std::array<ExponentRange, 2>> binades = {};
  std::optional<LargestError> largest_error = {};
  Largest largest_values = {};
  std::int64_t declined = 0;
  std::string first_refusal = {};

  bool has_widths = false;  ///< whether `groundwork` was read
  Groundwork groundwork = {};
  Specials specials = {};
  std::vector<Change> changes = {};
  /// The arithmetic at each setting where it was measured. If that succeeded at the base setting, it comes first.
  std::vector<Reading> readings = {};
  Reproducibility reproducibility = {};

  Verdict verdict() const {
    if (!faults.empty()) return Verdict::fault;
    return untried.empty() && shapes >= domain.shapes_needed() ? Verdict::sound : Verdict::inconclusive;
  }
  bool is_sound() const { return verdict() == Verdict::sound; }
  const Reading* base_reading() const {
    return !readings.empty() && readings.front().setting == domain.base ? &readings.front() : nullptr;
  }
  std::vector<GemmArithmetic> known_conversions() const {
    return readings.empty() ? std::vector<GemmArithmetic>() : readings.front().conversions;
  }
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
std::string to_text(const Reading& reading, Operation operation);
std::string to_json(const Reading& reading, Operation operation);
std::string to_json(const Arithmetic& arithmetic);

/// An option as the user types it: max_shape, or with `flags` --max-shape.
std::string spelled(std::string_view keyword, bool flags);

/// As in the JSON, such as "nearest-even".
std::string_view words_for(Rounding rounding);

}  // namespace ulpbench::audit
