// What `survey` needs to know of the table of variants.
#include "ulpbench/variants.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cmath>

#include "reference/numbers/format.hpp"

namespace nb = nanobind;

namespace ulpbench::python {
namespace {

using namespace nb::literals;

unsigned stored_bits(Format format) {
  const FormatTraits traits = traits_of(format);
  const int sign_bits = format == Format::e8m0 ? 0 : 1;
  return std::bit_ceil(static_cast<unsigned>(sign_bits + traits.exponent_bits + traits.fraction_bits));
}

/// Of a weight with `n` lines of `k` values, with its scales.
double weight_bits(std::string_view variant, double n, double k) {
  const GemmArithmetic& arithmetic = find_variant(Operation::gemm, variant).gemm();
  const Scaling& scaling = arithmetic.b.scaling;
  const auto blocks = [](double extent, int side) { return side == kWhole ? 1 : std::ceil(extent / side); };
  const double scales = arithmetic.b.is_scaled() ? blocks(n, scaling.lines) * blocks(k, scaling.terms) : 0;
  const int planes = arithmetic.decomposition == Decomposition::whole ? 1 : 2;
  return n * k * planes * stored_bits(arithmetic.b.format) + scales * stored_bits(scaling.format);
}

/// Our products that give up some precision for the speed of the tensor cores.
std::vector<std::string_view> tensor_core_variants() {
  std::vector<std::string_view> names;
  for (const Variant& variant : variants(Operation::gemm)) {
    const Multiplier multiplier = variant.gemm().multiplier;
    const bool is_slow =
        multiplier == Multiplier::fused || multiplier == Multiplier::separate || multiplier == Multiplier::exact;
    if (!variant.peer && !variant.emulated && !is_slow) names.push_back(variant.name);
  }
  return names;
}

}  // namespace

void bind_variants(nb::module_& module) {
  module.def("weight_bits", weight_bits, "variant"_a, "n"_a, "k"_a);
  module.def("tensor_core_variants", tensor_core_variants);
  module.def("is_emulated", [](std::string_view variant) { return find_variant(Operation::gemm, variant).emulated; });
}

}  // namespace ulpbench::python
