#include "reference/gemm/weight_formats.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "reference/gemm/quantiser.hpp"
#include "reference/numbers/names.hpp"
#include "reference/numbers/packed.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

constexpr std::string_view kBytes = "uint8";

constexpr Named<Conversion> kWeightFormats[] = {
    {kInt8, "int8"}, {kInt4, "int4"}, {kMxfp8, "mxfp8"}, {kMxfp4, "mxfp4"}, {kNvfp4, "nvfp4"}};

[[noreturn]] void refuse_argument(std::string_view argument, const std::string& cause) {
  throw std::invalid_argument(std::string(argument) + ": " + cause);
}

std::string element_text(const Tensor& tensor, std::int64_t index) {
  const std::int64_t width = tensor.shape().back();
  return "row " + std::to_string(index / width) + ", column " + std::to_string(index % width);
}

void require_matrix(const Tensor& tensor, std::string_view argument) {
  if (tensor.shape().size() < 2)
    refuse_argument(argument, "expected NxK, but its shape is " + to_string(tensor.shape()));
}

void require_finite(const Tensor& tensor, std::string_view argument) {
  for (std::int64_t at = 0; at < tensor.size(); ++at) {
    const double value = tensor.at(at);
    if (std::abs(value) <= largest_finite(Format::fp32)) continue;
    const std::string what = std::isnan(value) ? "NaN" : std::isinf(value) ? "an infinity" : "a value beyond fp32";
    refuse_argument(argument, "it holds " + what + " at " + element_text(tensor, at));
  }
}

Shape with_width(Shape shape, std::int64_t width) {
  shape.back() = width;
  return shape;
}

/// The first `width` entries of each row.
Tensor first_columns(const Tensor& tensor, std::int64_t width) {
  Tensor result(tensor.dtype(), with_width(tensor.shape(), width));
  for (std::int64_t at = 0; at < result.size(); ++at)
    result.set(at, tensor.at(at / width * tensor.shape().back() + at % width));
  return result;
}

bool has_pairs(Format format) { return format == Format::e2m1 || format == Format::int4; }

/// Writes a row of codes as `quantise_weight` returns them.
void store_codes(std::span<const float> codes, Format format, std::span<std::uint8_t> bytes) {
  for (std::size_t at = 0; at < codes.size(); ++at) {
    if (has_pairs(format)) {
      bytes[at / 2] |= (is_integer(format) ? nearest_integer(codes[at]) + 8 : encode(codes[at], format))
                       << (at % 2 * 4);
    } else {
      bytes[at] = is_integer(format) ? nearest_integer(codes[at]) : encode(codes[at], format);
    }
  }
}

void require_type(const WeightPart& part, std::string_view argument, std::string_view format,
                  std::initializer_list<std::string_view> types) {
  if (std::ranges::count(types, part.type) > 0) return;
  std::string listed;
  for (const std::string_view type : types) listed.append(listed.empty() ? "" : ", ").append(type);
  refuse_argument(argument, "its type is " + part.type + ", but " + std::string(format) + " takes one of " + listed);
}

Tensor e4m3_of(const WeightPart& part, std::string_view argument, std::string_view format) {
  require_type(part, argument, format, {"float8_e4m3fn", kBytes});
  return with_same_bits(part.values, DType::e4m3);
}

Tensor scales_of(const WeightPart& part, const Conversion& conversion, std::string_view format) {
  if (conversion.scaling.format == Format::e4m3) return e4m3_of(part, "scales", format).cast(DType::fp32);
  if (conversion.scaling.format == Format::e8m0) {
    require_type(part, "scales", format, {"float8_e8m0fnu", kBytes});
    return part.type == kBytes ? unpack(part.values, Packed::e8m0) : part.values;
  }
  require_type(part, "scales", format, {"float32", "float16", "bfloat16", "float64"});
  return part.values.cast(DType::fp32);
}

/// uint8 holds pairs of 4-bit codes, unless they are e2m1, `may_be_single`, and no byte has a high half.
Tensor codes_of(const WeightPart& part, Format codes, std::string_view format, bool may_be_single) {
  const Tensor& values = part.values;
  if (codes == Format::e4m3) return e4m3_of(part, "data", format);
  if (codes == Format::int8) {
    require_type(part, "data", format, {"int8", kBytes});
    return values;
  }
  if (codes == Format::e2m1) {
    require_type(part, "data", format, {"float4_e2m1fn", "float4_e2m1fn_x2", kBytes});
    if (part.type == "float4_e2m1fn") return values;
    const bool is_single = may_be_single && part.type == kBytes &&
                           std::ranges::all_of(values.as<std::uint8_t>(), [](int byte) { return byte < 16; });
    return unpack(values, is_single ? Packed::e2m1 : Packed::e2m1_pairs);
  }
  require_type(part, "data", format, {"int8", "int4", "int32", kBytes});
  if (part.type == kBytes || part.type == "int32") return unpack(values, Packed::int4_pairs);
  for (std::int64_t at = 0; at < values.size(); ++at) {
    const std::int64_t code = values.integer_at(at);
    if (code < -8 || code > 7)
      refuse_argument("data", "int4 has codes from -8 to 7, but it holds " + std::to_string(code) + " at " +
                                  element_text(values, at));
  }
  return values;
}

float tensor_scale_in(const StoredWeight& stored, const Conversion& conversion, std::string_view format) {
  const bool has_one = conversion.scaling.rule == ScaleRule::two_level;
  if (has_one != stored.tensor_scale.has_value())
    refuse_argument("tensor_scale", std::string(format) + (has_one ? " needs one" : " has none"));
  const auto scale = static_cast<float>(stored.tensor_scale.value_or(1));
  if (!std::isfinite(scale) || scale < 0) refuse_argument("tensor_scale", "it must be finite and not negative");
  return scale;
}

BlockGrid row_grid(const Conversion& conversion, std::int64_t k) { return {conversion.scaling, 1, k, true}; }

}  // namespace

Conversion weight_format(std::string_view format, DType weight) {
  Conversion conversion = parse_name(format, kWeightFormats, "format");
  if (conversion.format == Format::int4 && size_of(weight) == 2) conversion.scaling.format = format_of(weight);
  return conversion;
}

std::int64_t bytes_in_row(Format codes, std::int64_t k) { return has_pairs(codes) ? (k + 1) / 2 : k; }

bool is_weight_format(Conversion conversion) {
  conversion.scaling.decoded = Format::fp64;
  if (conversion.format == Format::int4 && size_of(dtype_of(conversion.scaling.format)) == 2)
    conversion.scaling.format = Format::fp32;
  return std::ranges::count(kWeightFormats, conversion, &Named<Conversion>::value) > 0;
}

GemmArithmetic on_operands(GemmArithmetic arithmetic, DType stored) {
  if (!arithmetic.quantises_only_b() || (stored != DType::fp16 && stored != DType::bf16)) return arithmetic;
  arithmetic.a.format = arithmetic.b.scaling.decoded = format_of(stored);
  if (arithmetic.b.format == Format::int4) arithmetic.b.scaling.format = format_of(stored);
  return arithmetic;
}

StoredWeight quantise_weight(std::string_view format, const Tensor& weight) {
  const Conversion conversion = weight_format(format, weight.dtype());
  if (!is_float(weight.dtype()))
    refuse_argument("w", "expected floats, but got " + std::string(name_of(weight.dtype())));
  require_matrix(weight, "w");
  require_finite(weight, "w");
  Tensor values = weight.cast(DType::fp32);
  const float tensor_scale = tensor_scale_of(block_range(values.as<float>()).absmax(), conversion);
  const BlockGrid grid = row_grid(conversion, weight.shape().back());
  const std::int64_t width = bytes_in_row(conversion.format, grid.k);
  Tensor data(DType::int8, with_width(weight.shape(), width));
  Tensor scales(DType::fp32, with_width(weight.shape(), grid.k_blocks));
  parallel_for(element_count(with_width(weight.shape(), 1)), weight.size() > kWorthThreads, [&](std::int64_t row) {
    const std::span line = values.as<float>().subspan(row * grid.k, grid.k);
    for (std::int64_t block = 0; block < grid.k_blocks; ++block) {
      const std::int64_t first = block * grid.block_terms;
      const std::span terms = line.subspan(first, std::min(grid.block_terms, grid.k - first));
      const BlockQuantiser quantiser(conversion, block_range(terms), tensor_scale);
      quantiser.to_codes(terms);
      scales.as<float>()[row * grid.k_blocks + block] = quantiser.stored_scale();
    }
    store_codes(line, conversion.format, data.as<std::uint8_t>().subspan(row * width, width));
  });

  const Format scale_format = conversion.scaling.format;
  if (is_integer(conversion.format)) {
    const std::string type = scale_format == Format::fp32   ? "float32"
                             : scale_format == Format::fp16 ? "float16"
                                                            : "bfloat16";
    return {{std::move(data), std::string(has_pairs(conversion.format) ? kBytes : "int8")},
            {scales.cast(dtype_of(scale_format)), type},
            std::nullopt,
            grid.k};
  }
  Tensor scale_bytes(DType::int8, scales.shape());
  std::ranges::transform(scales.as<float>(), scale_bytes.as<std::uint8_t>().begin(), [&](float scale) -> std::uint8_t {
    return scale_format == Format::e8m0 ? exponent_of(scale) + 127 : encode(scale, scale_format);
  });
  return {{std::move(data), std::string(kBytes)},
          {std::move(scale_bytes), std::string(kBytes)},
          conversion.scaling.rule == ScaleRule::two_level ? std::optional<double>(tensor_scale) : std::nullopt,
          grid.k};
}

UnpackedWeight read_weight(std::string_view format, const StoredWeight& stored) {
  const Conversion conversion = weight_format(format);
  require_matrix(stored.data.values, "data");
  Tensor scales = scales_of(stored.scales, conversion, format);
  const auto scale_shape_for = [&](std::int64_t k) {
    return with_width(stored.data.values.shape(), row_grid(conversion, k).k_blocks);
  };
  const std::int64_t width = stored.data.values.shape().back();
  const bool may_be_single = stored.k ? *stored.k == width : scales.shape() != scale_shape_for(2 * width);
  Tensor codes = codes_of(stored.data, conversion.format, format, may_be_single);
  if (const std::int64_t held = codes.shape().back(); stored.k && *stored.k != held) {
    const auto per_word = static_cast<std::int64_t>(2 * size_of(stored.data.values.dtype()));
    if (held == width || *stored.k > held || *stored.k <= std::max<std::int64_t>(held - per_word, -1))
      refuse_argument(
          "k", "it is " + std::to_string(*stored.k) + ", but a row of data has " + std::to_string(held) + " codes");
    codes = first_columns(codes, *stored.k);
  }
  const Shape wanted = scale_shape_for(codes.shape().back());
  if (conversion.scaling.terms == kWhole && scales.shape() == Shape(wanted.begin(), wanted.end() - 1))
    scales.reshape(wanted);
  if (scales.shape() != wanted) {
    refuse_argument("scales", "its shape is " + to_string(scales.shape()) + ", but " + to_string(codes.shape()) +
                                  " codes of " + std::string(format) + " need " + to_string(wanted));
  }
  if (conversion.format == Format::e4m3) require_finite(codes, "data");
  // The scale of a whole line is divided by, so a line of zeros gets another than zero.
  for (std::int64_t row = 0; conversion.scaling.terms == kWhole && row < scales.size(); ++row) {
    if (scales.at(row) != 0) continue;
    scales.set(row, 1);
    std::ranges::fill(codes.as<std::int8_t>().subspan(row * width, width), 0);
  }
  UnpackedWeight weight{std::move(codes), std::move(scales), tensor_scale_in(stored, conversion, format)};
  require_finite(weight.whole_scales(), "scales");
  return weight;
}

Tensor UnpackedWeight::whole_scales() const {
  Tensor whole = scales;
  for (float& scale : whole.as<float>()) scale *= tensor_scale;
  return whole;
}

Tensor pack_codes(std::string_view format, const Tensor& codes) {
  const Format code_format = weight_format(format).format;
  const std::int64_t k = codes.shape().back();
  const std::int64_t width = bytes_in_row(code_format, k);
  const Tensor values = codes.cast(DType::fp32);
  Tensor data(DType::int8, with_width(codes.shape(), width));
  parallel_for(element_count(with_width(codes.shape(), 1)), codes.size() > kWorthThreads, [&](std::int64_t row) {
    store_codes(values.as<float>().subspan(row * k, k), code_format,
                data.as<std::uint8_t>().subspan(row * width, width));
  });
  return data;
}

Tensor dequantise_weight(std::string_view format, const UnpackedWeight& weight) {
  Tensor values = weight.codes.cast(DType::fp32);
  const Tensor scales = weight.whole_scales();
  const BlockGrid grid = row_grid(weight_format(format), values.shape().back());
  const std::span<float> all = values.as<float>();
  for (std::int64_t at = 0; at < std::ssize(all); ++at)
    all[at] *= scales.as<float>()[at / grid.k * grid.k_blocks + at % grid.k / grid.block_terms];
  return values;
}

}  // namespace ulpbench
