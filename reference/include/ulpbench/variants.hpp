// The one list of variants. `list`, the benchmark, the tests and `explain` all read it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench {

enum class Operation { gemm, sum, affine };

std::string_view name_of(Operation operation);
/// Throws std::invalid_argument, listing the valid names.
Operation parse_operation(std::string_view name);

/// How to ask other libraries for the same kind of arithmetic, though not for the same bits.
/// Empty where a library has no such thing.
struct Equivalents {
  std::string_view cublas;  ///< or CUB and plain CUDA, for sums and the affine map
  std::string_view pytorch;
  std::string_view triton;
  std::string_view jax = {};
};

struct Variant {
  std::string_view name;
  /// A peer's is the arithmetic that its result is screened against. Its order, and so its bits, are unknown.
  std::variant<GemmArithmetic, SumArithmetic, AffineArithmetic> arithmetic;
  Equivalents elsewhere;
  bool peer = false;  ///< the vendor's kernel, not ours
  bool emulated =
      false;  ///< It reaches its arithmetic by other means. The speed of such a variant of ours says nothing.

  Operation operation() const {
    struct Of {
      Operation operator()(const GemmArithmetic&) const { return Operation::gemm; }
      Operation operator()(const SumArithmetic&) const { return Operation::sum; }
      Operation operator()(AffineArithmetic) const { return Operation::affine; }
    };
    return std::visit(Of{}, arithmetic);
  }
  /// These throw std::bad_variant_access for a variant of another operation.
  const GemmArithmetic& gemm() const { return std::get<GemmArithmetic>(arithmetic); }
  const SumArithmetic& sum() const { return std::get<SumArithmetic>(arithmetic); }
  AffineArithmetic affine() const { return std::get<AffineArithmetic>(arithmetic); }
};

std::span<const Variant> variants();
std::span<const Variant> variants(Operation operation);
/// `fp64-int8` with each number of moduli, from `fp64-int8x6` to `fp64-int8x16`. The lists above leave them out.
std::span<const Variant> moduli_sweep();
/// `int8-weights` and `mxfp8-weights`, with which `matmul` takes such a weight. The lists above leave them out too.
std::span<const Variant> byte_weight_variants();
/// A name is unique within its operation. Null if there is no such variant.
const Variant* variant_named(Operation operation, std::string_view name);
/// The same, but it throws std::invalid_argument, listing the valid names.
const Variant& find_variant(Operation operation, std::string_view name);

/// The values on which the variant keeps its accuracy, such as "values from 6.10e-05 to 6.55e+04", when data of one
/// type is stored in another. Nothing if it does on all.
std::optional<std::string> range_limit(const Variant& variant, DType stored, DType data);

/// One line, made from the arithmetic.
std::string describe(const Variant& variant);
std::string describe(const GemmArithmetic& arithmetic);

}  // namespace ulpbench
