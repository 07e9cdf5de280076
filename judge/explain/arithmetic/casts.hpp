// Hypotheses about what became of the operands before they were multiplied.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "judge/explain/formula/terms.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::explain {

inline constexpr Conversion kAsStored{Format::fp64};

/// A limit on K times the number of casts that are tried.
inline constexpr std::int64_t kMaxCastTerms = 1 << 23;

/// The usual recipe for fp8 and int8: an operand is divided by a scale that takes its largest magnitude to the
/// format's.
struct Stretch {
  /// The largest magnitude of the whole operand, or 0 if each line or block has its own scale.
  float a_largest = 0;
  float b_largest = 0;

  bool operator==(const Stretch&) const = default;
};

enum class Cut { nearest, toward_zero, down, unknown };

/// Operands become integers. Without a Stretch, each line's scale is the power of two above its largest magnitude.
struct FixedPoint {
  int bits = 0;  ///< without the sign
  Cut cut = Cut::nearest;
  bool only_b = false;

  bool operator==(const FixedPoint&) const = default;
};

/// The part of an arithmetic that concerns the operands.
struct Casts {
  Conversion a = kAsStored;
  Conversion b = kAsStored;
  Scaling scaling = Scaling::none;
  Decomposition decomposition = Decomposition::whole;
  /// In place of scales that are powers of two.
  std::optional<Stretch> stretch = {};
  /// In place of the conversions.
  std::optional<FixedPoint> fixed_point = {};

  bool operator==(const Casts&) const = default;
  Conversion of(Operand which) const { return which == Operand::a ? a : b; }
  bool changes(Operand which) const;
  bool is_split() const { return decomposition != Decomposition::whole; }
  bool only_converts() const { return scaling == Scaling::none && !is_split() && !fixed_point; }
  /// What it costs to assume this: more for what libraries do less often.
  double penalty_bits() const;
};

/// Knows which conversions leave a sample's operands as they are.
class CastChoices {
 public:
  explicit CastChoices(const ElementSample& sample);

  /// With `kAsStored` for whatever changes nothing.
  Casts simplified(Casts casts) const;
  Casts of(const GemmArithmetic& arithmetic) const;
  /// Those of the variants, each conversion of A with each of B, and the recipes for fp8 and int8. The cheapest to
  /// assume come first, and very long lines get only those.
  std::vector<Casts> all() const;

 private:
  const Formula& formula_;
  bool integral_;
  ValueRange a_;
  ValueRange b_;
};

}  // namespace ulpbench::explain
