#include "reference/reduce/terms.hpp"

#include "reference/numbers/format.hpp"

namespace ulpbench {
namespace {

std::int64_t strips_across(const SumExtents& extents) { return (extents.inner + kStripWidth - 1) / kStripWidth; }

template <class Stored, class Term, class Widen>
void read_as(const Tensor& x, const Strip& strip, Term* terms, Widen widen) {
  const Stored* stored = x.as<Stored>().data() + strip.first_element + strip.begin * strip.stride;
  const std::int64_t count = strip.end - strip.begin;
  if (strip.stride == strip.width) {
    std::transform(stored, stored + count * strip.width, terms, widen);
    return;
  }
  for (std::int64_t k = 0; k < count; ++k) {
    std::transform(stored + k * strip.stride, stored + k * strip.stride + strip.width, terms + k * strip.width, widen);
  }
}

constexpr auto kAsItIs = [](auto value) { return value; };
template <Format kFormat>
constexpr auto kDecoded = [](std::uint32_t code) { return decode(code, kFormat); };

}  // namespace

std::int64_t strip_count(const SumExtents& extents) { return extents.outer * strips_across(extents); }

Strip strip_at(const SumExtents& extents, std::int64_t index) {
  const std::int64_t outer = index / strips_across(extents);
  const std::int64_t column = index % strips_across(extents) * kStripWidth;
  return {.first_sum = outer * extents.inner + column,
          .width = static_cast<int>(std::min<std::int64_t>(kStripWidth, extents.inner - column)),
          .first_element = outer * extents.length * extents.inner + column,
          .stride = extents.inner,
          .end = extents.length};
}

void read_terms(const Tensor& x, const Strip& strip, double* terms) {
  switch (x.dtype()) {
    case DType::fp32: return read_as<float>(x, strip, terms, kAsItIs);
    case DType::fp16: return read_as<std::uint16_t>(x, strip, terms, kDecoded<Format::fp16>);
    case DType::bf16: return read_as<std::uint16_t>(x, strip, terms, kDecoded<Format::bf16>);
    case DType::e4m3: return read_as<std::uint8_t>(x, strip, terms, kDecoded<Format::e4m3>);
    case DType::e5m2: return read_as<std::uint8_t>(x, strip, terms, kDecoded<Format::e5m2>);
    default: return read_as<double>(x, strip, terms, kAsItIs);
  }
}

void read_terms(const Tensor& x, const Strip& strip, std::int64_t* terms) {
  switch (x.dtype()) {
    case DType::int64: return read_as<std::int64_t>(x, strip, terms, kAsItIs);
    case DType::int32: return read_as<std::int32_t>(x, strip, terms, kAsItIs);
    case DType::int16: return read_as<std::int16_t>(x, strip, terms, kAsItIs);
    case DType::int8: return read_as<std::int8_t>(x, strip, terms, kAsItIs);
    default: return read_as<std::uint8_t>(x, strip, terms, [](std::uint8_t byte) { return byte != 0; });
  }
}

}  // namespace ulpbench
