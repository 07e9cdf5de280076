#include "io/tensors/stored_array.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "io/tensors/refusal.hpp"

namespace ulpbench::io {
namespace {

using Meaning = StoredType::Meaning;

struct TypeNames {
  StoredType type;
  std::array<std::string_view, 4> names;  ///< By `Naming`.
};

// NumPy has no names for the types of ml_dtypes, and saves them as V2, V1 or f1.
constexpr std::array<TypeNames, 21> kTypeNames{{
    {{DType::fp64}, {"f8", "F64", "DoubleStorage", "float64"}},
    {{DType::fp32}, {"f4", "F32", "FloatStorage", "float32"}},
    {{DType::fp16}, {"f2", "F16", "HalfStorage", "float16"}},
    {{DType::bf16}, {"", "BF16", "BFloat16Storage", "bfloat16"}},
    {{DType::e4m3}, {"", "F8_E4M3", "", "float8_e4m3fn"}},
    {{DType::e5m2}, {"", "F8_E5M2", "", "float8_e5m2"}},
    {{DType::int8}, {"i1", "I8", "CharStorage", "int8"}},
    {{DType::int16}, {"i2", "I16", "ShortStorage", "int16"}},
    {{DType::int32}, {"i4", "I32", "IntStorage", "int32"}},
    {{DType::int64}, {"i8", "I64", "LongStorage", "int64"}},
    {{DType::boolean}, {"b1", "BOOL", "BoolStorage", "bool"}},
    {{DType::int8, Meaning::unsigned_integer}, {"u1", "U8", "ByteStorage", "uint8"}},
    {{DType::int16, Meaning::unsigned_integer}, {"u2", "U16", "", "uint16"}},
    {{DType::int32, Meaning::unsigned_integer}, {"u4", "U32", "", "uint32"}},
    {{DType::int64, Meaning::unsigned_integer}, {"u8", "U64", "", "uint64"}},
    {{DType::int8, Meaning::as_carrier, Packed::e2m1}, {"", "", "", "float4_e2m1fn"}},
    {{DType::int8, Meaning::as_carrier, Packed::e2m1_pairs}, {"", "F4", "", "float4_e2m1fn_x2"}},
    {{DType::int8, Meaning::as_carrier, Packed::e8m0}, {"", "F8_E8M0", "", "float8_e8m0fnu"}},
    {{DType::int16, Meaning::unnamed}, {"V2"}},
    {{DType::int8, Meaning::unnamed}, {"V1"}},
    {{DType::int8, Meaning::unnamed}, {"f1"}},
}};

/// In the next wider signed type.
Tensor widen_unsigned(const Tensor& bits) {
  const std::size_t bytes = size_of(bits.dtype());
  Tensor wide(bytes == 1 ? DType::int16 : bytes == 2 ? DType::int32 : DType::int64, bits.shape());
  const std::uint64_t mask = UINT64_MAX >> (64 - 8 * bytes);
  for (std::int64_t i = 0; i < bits.size(); ++i) {
    const std::uint64_t value = static_cast<std::uint64_t>(bits.integer_at(i)) & mask;
    if (value > INT64_MAX) refuse("element {} is {}, which does not fit int64", i, value);
    wide.set_integer(i, static_cast<std::int64_t>(value));
  }
  return wide;
}

/// A double cannot tell neighbouring int64 values apart.
long double exactly_at(const Tensor& tensor, std::int64_t index) {
  return is_float(tensor.dtype()) ? tensor.at(index) : static_cast<long double>(tensor.integer_at(index));
}

void cast_exactly(TensorFile& file, DType type) {
  if (type == file.tensor.dtype()) return;
  Tensor result = file.tensor.cast(type);
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const long double before = exactly_at(file.tensor, i), after = exactly_at(result, i);
    if (after == before || (std::isnan(after) && std::isnan(before))) continue;
    if (!file.half_widths.empty() && std::abs(after - before) <= file.half_widths[i]) continue;
    const std::string shown =
        is_float(file.tensor.dtype()) ? fmt::to_string(file.tensor.at(i)) : fmt::to_string(file.tensor.integer_at(i));
    refuse("element {} is {}, which is no {} value", i, shown, name_of(type));
  }
  file.tensor = std::move(result);
  file.half_widths.clear();
}

}  // namespace

StoredType stored_type(Naming naming, std::string_view name) {
  for (const TypeNames& entry : kTypeNames) {
    if (!name.empty() && entry.names[static_cast<std::size_t>(naming)] == name) return entry.type;
  }
  refuse("its type {} is not supported; save fp64, fp32, fp16, bf16, e4m3, e5m2, e2m1, e8m0, integers or bool",
         excerpt(name));
}

Tensor read_elements(ByteStream& stream, DType type, const Shape& shape) {
  check_rank(shape.size());
  stream.require(element_count(shape) * size_of(type), "the shape " + to_string(shape));
  Tensor tensor(type, shape);
  stream.read(tensor.bytes());
  return tensor;
}

void swap_bytes(Tensor& tensor) {
  const std::size_t size = size_of(tensor.dtype());
  const std::span<std::byte> bytes = tensor.bytes();
  for (std::size_t first = 0; first < bytes.size(); first += size) std::ranges::reverse(bytes.subspan(first, size));
}

Tensor gather(const Tensor& storage, const Shape& shape, const Shape& strides) {
  return dense_copy({storage.bytes().data(), storage.dtype(), shape, strides});
}

void convert_exactly(TensorFile& file, DType type) try {
  cast_exactly(file, type);
} catch (const std::invalid_argument& error) {
  refuse("{}: {}", file.argument, error.what());
}

TensorFile interpret(StoredArray array, std::optional<DType> wanted) {
  TensorFile file{.tensor = std::move(array.bits)};
  const DType carrier = file.tensor.dtype();
  const std::size_t bytes = size_of(carrier);
  if (array.meaning == Meaning::unnamed) {
    if (bytes == 1 && !wanted)
      refuse("it does not name its one-byte type; add :e4m3 or :e5m2, or :e2m1, :e8m0 or :int4");
    wanted = wanted.value_or(DType::bf16);
    if (size_of(*wanted) != bytes) refuse("its elements have {} bytes each, unlike {}", bytes, name_of(*wanted));
    file.tensor = with_same_bits(file.tensor, *wanted);
  } else if (wanted && is_float(*wanted) && !is_float(carrier) && size_of(*wanted) == bytes) {
    file.tensor = with_same_bits(file.tensor, *wanted);
    file.notes.push_back(fmt::format("its integers were read as the bits of {} values", name_of(*wanted)));
  } else if (array.meaning == Meaning::unsigned_integer) {
    file.tensor = widen_unsigned(file.tensor);
    file.unsigned_bits = wanted ? 0 : 8 * static_cast<int>(bytes);
    const char* const hint =
        bytes == 1   ? "; if they are fp8 bits, add :e4m3 or :e5m2, or for narrow codes :e8m0, :e2m1x2 or :int4x2"
        : bytes == 2 ? "; if they are the bits of floats, add :bf16 or :fp16"
                     : "";
    if (!wanted)
      file.notes.push_back(
          fmt::format("its uint{} values were read as {}{}", 8 * bytes, name_of(file.tensor.dtype()), hint));
  }
  if (wanted) cast_exactly(file, *wanted);
  if (file.tensor.dtype() == DType::boolean) {
    for (std::uint8_t& byte : file.tensor.as<std::uint8_t>()) byte = byte != 0;  // Kernels add the bytes.
  }
  return file;
}

}  // namespace ulpbench::io
