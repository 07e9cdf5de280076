// Hypotheses about what became of the operands before they were multiplied.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "judge/explain/formula/terms.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::explain {

inline constexpr Conversion kAsStored{Format::fp64};

/// A limit on the work: K times the number of casts that are tried.
inline constexpr std::int64_t kMaxCastTerms = 1 << 23;

enum class Cut { nearest, toward_zero, down, unknown };

/// Both operands become integers, as in emulated fp64. Each line is scaled by the power of two above its largest
/// magnitude.
struct FixedPoint {
  int bits = 0;  ///< without the sign
  Cut cut = Cut::nearest;

  bool operator==(const FixedPoint&) const = default;
};

/// The part of an arithmetic that concerns the operands. A scale for a whole matrix here covers the whole batch.
struct Casts {
  Conversion a = kAsStored;
  Conversion b = kAsStored;
  Decomposition decomposition = Decomposition::whole;
  /// If set, the operands become integers, and the conversions' formats are not used.
  std::optional<FixedPoint> fixed_point = {};
  /// Whether the conversions' own divisions decide each value near a tie between two codes. Otherwise a scale that is
  /// no power of two may have sent such a value either way.
  bool knows_ties = false;

  bool operator==(const Casts&) const = default;
  const Conversion& of(Operand which) const { return which == Operand::a ? a : b; }
  Conversion& of(Operand which) { return which == Operand::a ? a : b; }
  bool changes(Operand which) const;
  bool is_split() const { return decomposition != Decomposition::whole; }
  bool has_scales() const { return a.is_scaled() || b.is_scaled(); }
  /// Such scales are no powers of two, so applying them rounds.
  bool has_rounded_scales() const;
  bool rounds_both_alike() const { return a.format == b.format && a.rounding == b.rounding; }
  bool only_converts() const { return !has_scales() && !is_split() && !fixed_point; }
  /// What it costs to assume this: more for what libraries do less often.
  double penalty_bits() const;
};

/// Knows which conversions leave a sample's operands as they are.
class CastChoices {
 public:
  explicit CastChoices(const ElementSample& sample);

  /// The same casts, with `kAsStored` in place of each conversion that changes no value of the sample.
  Casts simplified(Casts casts) const;
  Casts of(const GemmArithmetic& arithmetic) const;
  /// All casts worth trying: those of the variants, each conversion of A with each of B, and the recipes for fp8 and
  /// int8. The cheapest to assume come first, and very long lines get only those.
  std::vector<Casts> all() const;

 private:
  const Formula& formula_;
  bool integral_;
  ValueRange a_;
  ValueRange b_;
};

}  // namespace ulpbench::explain
