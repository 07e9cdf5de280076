#include "reference/numbers/packed.hpp"

#include <algorithm>
#include <stdexcept>

#include "reference/numbers/format.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench {
namespace {

constexpr Named<Packed> kPackedNames[] = {{Packed::e2m1, "e2m1"},         {Packed::e2m1, "float4_e2m1fn"},
                                          {Packed::e2m1_pairs, "e2m1x2"}, {Packed::e2m1_pairs, "float4_e2m1fn_x2"},
                                          {Packed::e8m0, "e8m0"},         {Packed::e8m0, "float8_e8m0fnu"},
                                          {Packed::int4, "int4"},         {Packed::int4_pairs, "int4x2"}};

double value_of(int code, Packed packed) {
  switch (packed) {
    case Packed::e8m0: return code == 255 ? kNan : power_of_two(code - 127);
    case Packed::int4: return ((code & 15) ^ 8) - 8;
    case Packed::int4_pairs: return (code & 15) - 8;
    default: return decode(code & 15, Format::e2m1);
  }
}

/// For so many values in place of each element.
Shape widened(Shape shape, std::int64_t factor) {
  if (factor == 1) return shape;
  if (shape.empty()) return {factor};
  shape.back() *= factor;
  return shape;
}

}  // namespace

Tensor with_same_bits(const Tensor& tensor, DType type) {
  Tensor result(type, widened(tensor.shape(), static_cast<std::int64_t>(size_of(tensor.dtype()) / size_of(type))));
  std::ranges::copy(tensor.bytes(), result.bytes().begin());
  return result;
}

std::optional<Packed> packed_named(std::string_view name) {
  const auto* found = std::ranges::find(kPackedNames, name, &Named<Packed>::name);
  return found == std::end(kPackedNames) ? std::nullopt : std::optional(found->value);
}

Tensor unpack(const Tensor& bytes, Packed packed, bool transposed) {
  if (packed == Packed::int4_pairs && bytes.dtype() == DType::int32)
    return unpack(with_same_bits(bytes, DType::int8), packed);
  if (size_of(bytes.dtype()) != 1) {
    throw std::invalid_argument(std::string(name_in(kPackedNames, packed)) + " is stored in single bytes, not in " +
                                std::string(name_of(bytes.dtype())));
  }
  const bool pairs = packed == Packed::e2m1_pairs || packed == Packed::int4_pairs;
  if (pairs && transposed) return unpack(bytes.transposed(), packed).transposed();
  const Shape shape = widened(bytes.shape(), pairs ? 2 : 1);
  const bool integers = packed == Packed::int4 || packed == Packed::int4_pairs;
  Tensor values(integers ? DType::int8 : packed == Packed::e8m0 ? DType::fp32 : DType::bf16, shape);
  std::int64_t at = 0;
  for (const std::uint8_t byte : bytes.as<std::uint8_t>()) {
    values.set(at++, value_of(byte, packed));
    if (pairs) values.set(at++, value_of(byte >> 4, packed));
  }
  return values;
}

}  // namespace ulpbench
