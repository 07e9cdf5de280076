// A 4-bit weight on its way to a mainloop that decodes it in registers.
#pragma once

#include <vector>

#include "kernels/gemm/codes/stages.hpp"

namespace ulpbench::kernels::codes {

/// The mainloop reads it where it lies if it is aligned and K is a multiple of 64. Otherwise the codes and the scales
/// are copied, as they are, to rows that are padded with zeros.
class CodedWeight {
 public:
  CodedWeight() = default;
  CodedWeight(const Gemm& problem, const Operand& stored, const Allocator& take);

  const Operand& codes() const { return codes_; }
  const CodeScales& scales() const { return scales_; }
  void queue(Stream stream) const;

 private:
  struct Copy {
    const std::byte* from;
    std::int64_t row_bytes;
    std::byte* to;
    std::int64_t pitch_bytes;
    std::int64_t rows;
  };

  Operand codes_;
  CodeScales scales_;
  std::vector<Copy> copies_;
};

}  // namespace ulpbench::kernels::codes
