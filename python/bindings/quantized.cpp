// `quantize` and `Quantized`. A part of a weight is a Tensor and the name of its type, as in WeightPart.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "python/bindings/arrays.hpp"
#include "reference/gemm/weight_formats.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;
using Part = std::pair<Tensor, std::string>;

std::tuple<Part, Part, std::optional<double>> quantize(const std::string& format, const Tensor& weight) {
  StoredWeight stored = quantise_weight(format, weight);
  return {Part{std::move(stored.data.values), stored.data.type},
          Part{std::move(stored.scales.values), stored.scales.type}, stored.tensor_scale};
}

std::pair<Tensor, Tensor> read_quantized(const std::string& format, Part data, Part scales,
                                         std::optional<double> tensor_scale, std::optional<std::int64_t> k) {
  Quantised weight = read_weight(
      format, {{std::move(data.first), data.second}, {std::move(scales.first), scales.second}, tensor_scale, k});
  return {std::move(weight.values), std::move(weight.scales)};
}

Tensor dequantize(const std::string& format, Tensor codes, Tensor scales) {
  return dequantise_weight(format, {std::move(codes), std::move(scales)});
}

}  // namespace

void bind_quantized(nb::module_& module) {
  const nb::call_guard<InLibrary> in_library;
  module.def("quantize", quantize, "format"_a, "w"_a, in_library);
  module.def("read_quantized", read_quantized, "format"_a, "data"_a, "scales"_a, "tensor_scale"_a.none(), "k"_a.none(),
             in_library);
  module.def("dequantize", dequantize, "format"_a, "codes"_a, "scales"_a, in_library);
}

}  // namespace ulpbench::python
