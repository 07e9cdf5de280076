// Quantises one block of values under any scaled Conversion. All of its arithmetic is fp32, as in the libraries.
#pragma once

#include <span>

#include "ulpbench/arithmetic.hpp"

namespace ulpbench {

/// The lowest and the highest of a block's finite values and zero.
struct BlockRange {
  float lowest = 0;
  float highest = 0;

  float absmax() const { return highest > -lowest ? highest : 0 - lowest; }
};

BlockRange block_range(std::span<const float> values);
/// Of the values rounded to fp32.
BlockRange block_range(std::span<const double> values);

/// The second scale of ScaleRule::two_level, for a tensor with this largest magnitude. It is 1 under the other rules.
float tensor_scale_of(float absmax, const Conversion& conversion);

class BlockQuantiser {
 public:
  BlockQuantiser(const Conversion& conversion, BlockRange range, float tensor_scale);

  /// The block's own scale, in its format.
  float stored_scale() const { return stored_; }
  /// What a code is multiplied by: that, times the tensor's scale.
  float scale() const { return scale_; }
  /// Replaces values of the block by their codes, less any zero point. Finite values saturate.
  void to_codes(std::span<float> values) const;
  /// The same, with one more code at each end. A zero point that lies at a tie may have given it either.
  BlockQuantiser with_spare_codes() const {
    BlockQuantiser wider = *this;
    --wider.lowest_code_;
    ++wider.highest_code_;
    return wider;
  }

 private:
  const Conversion* conversion_;
  float stored_ = 1;
  float scale_ = 1;
  /// A value is multiplied by one of these and divided by the other, and at least one of them is 1.
  float multiplier_ = 1;
  float divisor_ = 1;
  float lowest_code_ = 0;
  float highest_code_ = 0;
};

}  // namespace ulpbench
