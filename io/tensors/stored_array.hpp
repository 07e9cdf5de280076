// The elements of a binary file: their type as the file gives it, their order, and what a `:type` suffix makes of them.
#pragma once

#include <optional>
#include <string_view>

#include "io/tensors/byte_stream.hpp"
#include "io/tensors/tensor_file.hpp"
#include "reference/numbers/packed.hpp"
#include "reference/numbers/view.hpp"

namespace ulpbench::io {

struct StoredType {
  enum class Meaning { as_carrier, unsigned_integer, unnamed };
  /// Holds the bits. For the last two meanings it is the signed integer of their size.
  DType carrier = DType::fp32;
  Meaning meaning = Meaning::as_carrier;
  /// If set, the carrier's bytes are to be decoded as this.
  std::optional<Packed> packed = {};
};

struct StoredArray {
  Tensor bits;
  StoredType::Meaning meaning = StoredType::Meaning::as_carrier;
  /// If set, the file names this type, and `bits` holds the decoded values.
  std::optional<Packed> unpacked = {};
};

/// Who names the type: .npy's `f4` without its byte order, safetensors' `F32`, or PyTorch's `FloatStorage`. The
/// `python` names, such as `float32`, are those of torch.dtype and of prints.
enum class Naming { npy, safetensors, torch_storage, python };
/// Refuses a name that it does not know.
StoredType stored_type(Naming naming, std::string_view name);

/// Checks that the stream holds them all before it allocates.
Tensor read_elements(ByteStream& stream, DType type, const Shape& shape);
void swap_bytes(Tensor& tensor);
/// The dense copy of a view, whose strides count elements and must stay within `storage`.
Tensor gather(const Tensor& storage, const Shape& shape, const Shape& strides);

/// With `wanted`, integers and unnamed bytes of its size are taken as its bits, and other values must be exact in it.
TensorFile interpret(StoredArray array, std::optional<DType> wanted);

}  // namespace ulpbench::io
