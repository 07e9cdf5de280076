// `quantize` and `Quantized`. A part of a weight is a Tensor and the name of its type, as in WeightPart.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "launch/gemm/binding.hpp"
#include "launch/gpu_code.hpp"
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

UnpackedWeight read_quantized(const std::string& format, Part data, Part scales, std::optional<double> tensor_scale,
                              std::optional<std::int64_t> k) {
  return read_weight(format,
                     {{std::move(data.first), data.second}, {std::move(scales.first), scales.second}, tensor_scale, k});
}

// NOLINTBEGIN(performance-no-int-to-ptr): frameworks give addresses and streams as numbers.
template <class T = void>
T* pointer(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);
}
// NOLINTEND(performance-no-int-to-ptr)

/// The quantisation of a dense weight on a GPU. The caller allocates its arrays.
struct GpuQuantisation {
  GpuQuantisation(const std::string& format, std::string_view dtype, std::int64_t rows, std::int64_t k, int gpu)
      : device(gpu) {
    const DType type = parse_dtype(dtype);
    const Conversion conversion = weight_format(format, type);
    job = {.format = launch::kernel_weight_format(format), .n = rows, .k = k, .type = launch::kernel_type(type)};
    row_bytes = bytes_in_row(conversion.format, k);
    row_scales = BlockGrid(conversion.scaling, 1, k, true).k_blocks;
    scale_dtype = name_of(is_integer(conversion.format) ? dtype_of(conversion.scaling.format) : DType::int8);
    launch::gpu_launchers().arch_of(gpu);
    workspace_bytes = launch::gpu_launchers().workspace_bytes(job);
  }

  /// It waits for the stream, since the caller reads `nonfinite` next.
  void launch(const std::array<std::uintptr_t, 6>& addresses, std::uintptr_t stream) {
    const auto [values, codes, scales, tensor_scale, nonfinite, workspace] = addresses;
    job.values = pointer(values);
    job.codes = pointer(codes);
    job.scales = pointer(scales);
    job.tensor_scale = pointer<float>(tensor_scale);
    job.nonfinite = pointer<int>(nonfinite);
    launch::gpu_launchers().quantise(device, job, {pointer(workspace), workspace_bytes}, pointer<CUstream_st>(stream));
    launch::gpu_launchers().wait(device, pointer<CUstream_st>(stream));
  }

  int device;
  kernels::WeightQuantisation job;
  std::int64_t row_bytes;
  std::int64_t row_scales;
  std::string scale_dtype;
  std::size_t workspace_bytes;
};

void dequantize_on_gpu(const std::string& format, std::int64_t rows, std::int64_t k, std::string_view scale_dtype,
                       std::string_view dtype, int gpu, const std::array<std::uintptr_t, 4>& addresses,
                       std::uintptr_t stream, bool wait) {
  const auto [codes, scales, tensor_scale, values] = addresses;
  const launch::GpuLaunchers& launchers = launch::gpu_launchers();
  launchers.dequantise(
      gpu,
      {.format = launch::kernel_weight_format(format),
       .n = rows,
       .k = k,
       .codes = pointer(codes),
       .scales = {pointer(scales), launch::kernel_type(parse_dtype(scale_dtype)), pointer<float>(tensor_scale)},
       .values = pointer(values),
       .type = launch::kernel_type(parse_dtype(dtype))},
      pointer<CUstream_st>(stream));
  if (wait) launchers.wait(gpu, pointer<CUstream_st>(stream));
}

}  // namespace

void bind_quantized(nb::module_& module) {
  const nb::call_guard<InLibrary> in_library;
  nb::class_<UnpackedWeight>(module, "UnpackedWeight")
      .def_ro("codes", &UnpackedWeight::codes)
      .def_ro("scales", &UnpackedWeight::scales)
      .def_ro("tensor_scale", &UnpackedWeight::tensor_scale)
      .def("whole_scales", &UnpackedWeight::whole_scales, in_library);
  nb::class_<GpuQuantisation>(module, "GpuQuantisation")
      .def(nb::init<const std::string&, std::string_view, std::int64_t, std::int64_t, int>())
      .def_ro("row_bytes", &GpuQuantisation::row_bytes)
      .def_ro("row_scales", &GpuQuantisation::row_scales)
      .def_ro("scale_dtype", &GpuQuantisation::scale_dtype)
      .def_ro("workspace_bytes", &GpuQuantisation::workspace_bytes)
      .def("launch", &GpuQuantisation::launch, in_library);
  module.def("quantize", quantize, "format"_a, "w"_a, in_library);
  module.def("read_quantized", read_quantized, "format"_a, "data"_a, "scales"_a, "tensor_scale"_a.none(), "k"_a.none(),
             in_library);
  module.def("pack_codes", pack_codes, "format"_a, "codes"_a, in_library);
  module.def("dequantize", dequantise_weight, "format"_a, "weight"_a, in_library);
  module.def("dequantize_on_gpu", dequantize_on_gpu, in_library);
  module.def("variant_for_weight", [](std::string_view format, std::string_view name) {
    return launch::variant_for_weight(format, name).name;
  });
}

}  // namespace ulpbench::python
