#include "python/bindings/arrays.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <utility>
#include <vector>

#include "reference/numbers/packed.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;

/// The Python half of this file, which knows the frameworks.
nb::handle arrays_module() {
  static nb::handle module;
  if (!module) module = nb::module_::import_("ulpbench._arrays").release();
  return module;
}

std::optional<int> gpu_of(const nb::ndarray<nb::ro>& array) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return std::nullopt;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return array.device_id();
    default: throw std::invalid_argument("the array is neither on the host nor on a CUDA device");
  }
}

/// NumPy has no bf16 or fp8 of its own, so the elements go out as integers of the same width.
nb::ndarray<nb::numpy> bits_of(Tensor& tensor) {
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype word{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Int),
                               static_cast<std::uint8_t>(8 * size_of(tensor.dtype())), 1};
  return {tensor.bytes().data(), shape.size(), shape.data(), nb::find(&tensor), nullptr, word};
}

}  // namespace

BorrowedArray borrow(nb::handle array, std::string_view argument) {
  const nb::object exported = arrays_module().attr("export")(array, argument);
  return naming(argument, [&] {
    BorrowedArray borrowed;
    if (!nb::try_cast(exported[0], borrowed.owner, /*convert=*/false)) {
      throw std::invalid_argument("the array does not share its memory through DLPack");
    }
    const nb::ndarray<nb::ro>& owner = borrowed.owner;
    borrowed.view = {.data = owner.data(),
                     .type = parse_dtype(nb::cast<std::string_view>(exported[1])),
                     .shape = Shape(owner.shape_ptr(), owner.shape_ptr() + owner.ndim()),
                     .strides = Shape(owner.stride_ptr(), owner.stride_ptr() + owner.ndim()),
                     .gpu = gpu_of(owner)};
    if (owner.data() == nullptr && owner.size() > 0) throw std::invalid_argument("the array holds no values");
    return borrowed;
  });
}

Tensor to_tensor(nb::handle array, std::string_view argument) {
  if (nb::isinstance<Tensor>(array)) return nb::cast<Tensor>(array);
  const nb::object bytes = arrays_module().attr("packed_bytes")(array);
  const std::optional<Packed> packed =
      bytes.is_none() ? std::nullopt : packed_named(nb::cast<std::string_view>(bytes[1]));
  const BorrowedArray borrowed =
      borrow(packed ? nb::object(bytes[0]) : arrays_module().attr("on_host")(array, argument), argument);
  const InLibrary scope;
  if (!packed) return dense_copy(borrowed.view);
  return unpack(dense_copy(borrowed.view), *packed, is_transposed(borrowed.view.strides));
}

nb::object to_array(Tensor tensor, nb::handle place) { return place.attr("put")(nb::cast(std::move(tensor))); }

DType to_dtype(nb::handle type, std::string_view argument) {
  const nb::object name = arrays_module().attr("type_name")(type, argument);
  return parse_dtype(nb::cast<std::string_view>(name));
}

void bind_arrays(nb::module_& module) {
  module.def("has_default_float_mode", has_default_float_mode);
  module.def("address_of",
             [](const nb::ndarray<nb::ro>& capsule) { return reinterpret_cast<std::uintptr_t>(capsule.data()); });

  nb::class_<Tensor>(module, "Tensor")
      .def(
          "__init__",
          [](Tensor* self, nb::handle array, std::string_view argument) {
            new (self) Tensor(to_tensor(array, argument));
          },
          "array"_a.none(), "argument"_a)
      .def_static("zeros",
                  [](std::string_view type, Shape shape) { return Tensor(parse_dtype(type), std::move(shape)); })
      .def_prop_ro("dtype", [](const Tensor& tensor) { return name_of(tensor.dtype()); })
      .def_prop_ro("shape", &Tensor::shape)
      .def("bits", bits_of)
      .def("transposed", &Tensor::transposed)
      .def("cast", [](const Tensor& tensor, nb::handle type) { return tensor.cast(to_dtype(type, "dtype")); });

  nb::class_<BorrowedArray>(module, "BorrowedArray")
      .def(
          "__init__",
          [](BorrowedArray* self, nb::handle array, std::string_view argument) {
            new (self) BorrowedArray(borrow(array, argument));
          },
          "array"_a.none(), "argument"_a)
      .def_prop_ro("address",
                   [](const BorrowedArray& self) { return reinterpret_cast<std::uintptr_t>(self.view.data); })
      .def_prop_ro("dtype", [](const BorrowedArray& self) { return name_of(self.view.type); })
      .def_prop_ro("shape", [](const BorrowedArray& self) { return self.view.shape; })
      .def_prop_ro("strides", [](const BorrowedArray& self) { return self.view.strides; })
      .def_prop_ro("gpu", [](const BorrowedArray& self) { return self.view.gpu; });
}

}  // namespace ulpbench::python
