// Prepare for the formats of 8 and 4 bits. An operand takes one of these ways to the mainloop:
//
//   floats -> [copy to rows] -> [find the largest, for nvfp4] -> encode -> int8 codes, or codes times scales in 16 bits
//   a weight's codes -> decode -> codes times scales in 16 bits
//   int8 codes -> [copy to rows]
#pragma once

#include <functional>

#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::codes {

/// Where a stage writes the rows of a whole batch. It pads each with zeros to 16 bytes, if the pitch has room.
struct Rows {
  std::byte* data = nullptr;
  std::int64_t pitch_bytes = 0;
  /// int8 stands for the codes of any format. A float type gets each code times its block's scale.
  Type type = Type::int8;
};

struct Encoding {
  WeightFormat format = WeightFormat::none;
  Operand source;
  Type stored = Type::fp32;
  int k = 0;
  int batch = 0;
  Rows to;
  void* scales = nullptr;  ///< of the blocks, where `to` gets the codes
  float* tensor_scale = nullptr;
  int* nonfinite = nullptr;          ///< Unless null, a block that is not finite sets it to 1.
  std::byte* copy = nullptr;         ///< for a source that is not K-major
  std::uint32_t* largest = nullptr;  ///< for nvfp4
};

struct Decoding {
  WeightFormat format = WeightFormat::none;
  const std::byte* codes = nullptr;
  WeightScales scales;  ///< The tensor's is applied unless it is null.
  int rows = 0;
  int k = 0;
  Rows to;
};

/// The pitch of a K-major copy of these values.
std::int64_t pitch_of_copy(Type stored, int k);
/// Copies a batch bit for bit, and returns the copy.
Operand copy_to_rows(const Operand& source, Type stored, int k, int batch, std::byte* copy, Stream stream);
void encode(const Encoding& job, Stream stream);
void decode(const Decoding& job, Stream stream);
/// Fills `lines` with the number at `scale`, or with 1 if that is null.
void spread_scale(const float* scale, float* lines, std::int64_t count, Stream stream);

/// Hands out so many bytes of the workspace.
using Allocator = std::function<std::byte*(std::int64_t bytes)>;

/// Gives an encoding the room that it needs for itself.
void allocate_scratch(Encoding& job, const Allocator& take);

/// The way of one operand of a product. One without a format is left to the usual Prepare, and gets only its scales.
class OperandStages {
 public:
  OperandStages() = default;
  /// `stored` is the operand as it lies. `is_ready` says whether the mainloop can read int8 codes that lie so.
  OperandStages(const Gemm& problem, bool is_a, const Operand& stored,
                const std::function<bool(const Operand&)>& is_ready, const Allocator& take);

  /// What the mainloop reads.
  const Operand& prepared() const { return prepared_; }
  /// The factor of each line, for the epilogue. Null if there are none.
  const float* line_scales() const { return line_scales_; }
  void queue(Stream stream) const;

 private:
  enum class Way { as_it_lies, copy, encode, decode };

  Way way_ = Way::as_it_lies;
  int lines_ = 0;  ///< of the whole batch
  Encoding encoding_;
  Decoding decoding_;
  Operand prepared_;
  const float* line_scales_ = nullptr;
  const float* tensor_scale_ = nullptr;
  float* spread_ = nullptr;
};

}  // namespace ulpbench::kernels::codes
