// The arrays of NumPy, PyTorch, JAX and CuPy, as the library's views and tensors. All of this needs the GIL.
//
// `argument` is the name that the user knows the value by. Every TypeError and ValueError begins with it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "python/bindings/scopes.hpp"
#include "reference/numbers/view.hpp"
#include "ulpbench/tensor.hpp"

namespace nb = nanobind;

namespace ulpbench::python {

/// A view of an array's own memory, which stays alive as long as this does.
struct BorrowedArray {
  View view;
  nb::ndarray<nb::ro> owner;
};

/// With any strides, on the host or a GPU. It neither copies nor waits for the array's stream.
BorrowedArray borrow(nb::handle array, std::string_view argument);

/// A dense copy on the host, of an array on any device, a number or nested lists. Unsigned integers are widened.
Tensor to_tensor(nb::handle array, std::string_view argument);

/// `place` is a Place of _arrays.py: a framework and one of its devices.
nb::object to_array(Tensor tensor, nb::handle place);

/// From a name such as "bf16", or a framework's own type.
DType to_dtype(nb::handle type, std::string_view argument);

/// Calls `body`, and puts the argument's name before the message of a std::invalid_argument.
template <class Body>
decltype(auto) naming(std::string_view argument, const Body& body) {
  try {
    return body();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string(argument) + ": " + error.what());
  }
}

}  // namespace ulpbench::python
