// Hypotheses about what became of the operands before they were multiplied.
#pragma once

#include <span>
#include <vector>

#include "reference/explain/sample.hpp"

namespace ulpbench::explain {

inline constexpr Conversion kAsStored{Format::fp64};

/// The part of a GemmArithmetic that concerns the operands.
struct Operands {
  Conversion a = kAsStored;
  Conversion b = kAsStored;
  bool scaled = false;
  bool split = false;

  bool operator==(const Operands&) const = default;
  /// What it costs to assume this: more for what libraries do less often.
  double penalty_bits() const;
};

/// Knows which conversions leave a sample's operands as they are.
class OperandChoices {
 public:
  explicit OperandChoices(const Sample& sample);

  /// With `kAsStored` for whatever changes nothing.
  Operands simplified(Operands operands) const;
  /// Those of the variants, and each conversion of A with each of B. The cheapest to assume come first.
  std::vector<Operands> all() const;

 private:
  bool has_b_;
  std::vector<Conversion> changing_a_;
  std::vector<Conversion> changing_b_;
};

/// Converts one line in place. `low`, unless empty, receives the low parts of a split.
void convert_line(std::span<double> line, Conversion conversion, const Operands& operands, std::span<double> low = {});

std::shared_ptr<const LineSet> convert(const std::shared_ptr<const LineSet>& lines, std::int64_t k,
                                       Conversion conversion, const Operands& operands = {});
LinePair convert(const Sample& sample, const Operands& operands);

}  // namespace ulpbench::explain
