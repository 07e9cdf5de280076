#include "reference/numbers/bulk.hpp"

#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// A loop runs on vectors only if the compiler knows its format. So this calls `body` in a branch of its own for
/// each of the listed values, and returns whether `value` was among them.
template <auto... kValues, class Body>
bool with_constant(auto value, const Body& body) {
  return ((value == kValues && (body(kValues), true)) || ...);
}

template <class Body>
bool with_narrow_float(DType type, const Body& body) {
  return with_constant<DType::fp32, DType::fp16, DType::bf16, DType::e4m3, DType::e5m2>(type, body);
}

ULPBENCH_VECTORISED bool load_narrow_floats(const void* data, DType type, std::span<double> values) {
  return with_narrow_float(type, [=](DType known) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = load_as_fp32(data, known, i);
  });
}

ULPBENCH_VECTORISED void store_any(std::span<const double> values, void* data, DType type) {
  const auto store_all = [=](DType known) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) store(data, known, i, values[i]);
  };
  if (!with_narrow_float(type, store_all)) store_all(type);
}

ULPBENCH_VECTORISED void convert_to_narrow(std::span<float> values, Conversion conversion) {
  with_constant<Format::tf32, Format::fp16, Format::bf16, Format::e4m3, Format::e5m2, Format::e2m1>(
      conversion.format, [=](Format known) {
        const auto convert_all = [=](Rounding rounding) {
          for (float& value : values) value = convert(value, {known, rounding});
        };
        with_constant<Rounding::nearest_even, Rounding::nearest_away, Rounding::toward_zero>(conversion.rounding,
                                                                                             convert_all);
      });
}

template <class Stored, class Wide>
void copy_from(const Tensor& tensor, std::int64_t first, std::span<Wide> values) {
  std::ranges::copy(tensor.as<Stored>().subspan(first, values.size()), values.begin());
}

}  // namespace

void load_values(const Tensor& tensor, std::int64_t first, std::span<double> values) {
  if (tensor.dtype() == DType::fp64) return copy_from<double>(tensor, first, values);
  if (load_narrow_floats(tensor.bytes().data() + first * size_of(tensor.dtype()), tensor.dtype(), values)) return;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = tensor.at(first + i);
}

void load_values(const Tensor& tensor, std::int64_t first, std::span<std::int64_t> values) {
  switch (tensor.dtype()) {
    case DType::int8: return copy_from<std::int8_t>(tensor, first, values);
    case DType::int16: return copy_from<std::int16_t>(tensor, first, values);
    case DType::int32: return copy_from<std::int32_t>(tensor, first, values);
    case DType::int64: return copy_from<std::int64_t>(tensor, first, values);
    default:
      for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = tensor.integer_at(first + i);
  }
}

void store_values(std::span<const double> values, Tensor& tensor, std::int64_t first) {
  store_any(values, tensor.bytes().data() + first * size_of(tensor.dtype()), tensor.dtype());
}

void convert_values(std::span<float> values, Conversion conversion) { convert_to_narrow(values, conversion); }

}  // namespace ulpbench
