#include "report/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/ops/list.hpp"
#include "report/results.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::report {
namespace {

const Variant* variant_of(const Row& row) {
  if (row.origin == io::Origin::user) return nullptr;
  const bench::OperationModule* module = bench::find_module(row.op);
  return module != nullptr ? variant_named(module->traits.operation, row.variant) : nullptr;
}

/// The variant itself or, for a peer, the first of ours that declares the same arithmetic.
const Variant* our_equivalent(const Variant& variant) {
  if (!variant.peer) return &variant;
  for (const Variant& ours : variants()) {
    if (!ours.peer && ours.arithmetic == variant.arithmetic) return &ours;
  }
  return nullptr;
}

/// Whether the row was measured on operands that were already quantised. The advised call must then pass their scales.
bool came_with_scales(const Variant& variant, const Row& row) {
  return variant.operation() == Operation::gemm && variant.gemm().takes_scales() &&
         row.dtype == name_of(variant.gemm().a.format);
}

std::string cpp_call(const Variant& variant, const Row& row) {
  const auto* product = std::get_if<GemmArithmetic>(&variant.arithmetic);
  const int moduli = product != nullptr ? product->moduli : 0;
  std::string method(moduli > 0 ? "fp64-int8" : variant.name);
  std::ranges::replace(method, '-', '_');
  std::string fields = fmt::format(".method = {}Method::{}", presentation_of(row.op).descriptor, method);
  const auto add_type = [&](std::string_view name, const std::string& dtype) {
    if (dtype.empty() || dtype == "fp32") return;
    fields += fmt::format(", .{} = Type::{}", name, dtype == "bool" ? "boolean" : dtype);
  };
  add_type("operand_type", row.dtype);
  add_type("result_type", row.result_dtype);
  if (!row.layout.empty() && row.layout != "nt") fields += ", .layout = Layout::" + row.layout;
  if (has_unusual_path(row)) fields += ", .path = Path::" + row.path;
  if (const std::string split = fixed_split_of(row); !split.empty()) {
    fields += ", .split_k = " + (split == "invariant" ? "kSplitInvariant" : split);
  }
  if (came_with_scales(variant, row)) fields += ", .scales_a = sa, .scales_b = sb";
  if (has_packed_weight(row)) fields += ", .b_is_quantised = true, .weight_scales = scales";
  if (moduli > 0) fields += fmt::format(", .moduli = {}", moduli);
  return fmt::format("kernels::{0} of <ulpbench/{0}.hpp>, with {1}", row.op, fields);
}

std::string python_call(const Variant& variant, const Row& row) {
  std::string opening(presentation_of(row.op).python_call);
  if (opening.empty()) return {};
  if (has_packed_weight(row)) opening = "matmul(a, q.T";
  std::string call = fmt::format(R"(ulpbench.{}, variant="{}")", opening, variant.name);
  if (came_with_scales(variant, row)) call += ", scale_a=sa, scale_b=sb";
  if (row.axis) call += fmt::format(", axis={}", *row.axis);
  if (!row.result_dtype.empty() && (row.result_dtype != "fp32" || row.dtype == "fp64")) {
    call += fmt::format(R"(, result_dtype="{}")", row.result_dtype);
  }
  if (has_unusual_path(row)) call += fmt::format(R"(, path="{}")", row.path);
  if (const std::string split = fixed_split_of(row); !split.empty()) {
    call += ", split_k=" + (split == "invariant" ? R"("invariant")" : split);
  }
  if (!has_packed_weight(row)) return call + ")";
  return call + fmt::format(R"()  # q = ulpbench.quantize(w, "{}"), made once)",
                            variant.name.substr(0, variant.name.find('-')));
}

/// The table's recipes for a sum accumulate in fp32. With terms in fp64 our kernels accumulate in fp64, so others
/// apply.
Equivalents recipes_for(const Variant& variant, const Row& row) {
  if (variant.operation() != Operation::sum || row.dtype != "fp64") return variant.elsewhere;
  const auto [accumulator, schedule] = variant.sum();
  if (schedule == Schedule::atomic || schedule == Schedule::shuffle_atomic) return {.cublas = "atomicAdd on a double"};
  if (schedule == Schedule::sequential || accumulator != Accumulator::wide) return variant.elsewhere;
  return find_variant(Operation::sum, "fp64").elsewhere;
}

std::string describe_foreign(const Row& row) {
  if (is_raced_function(row)) return fmt::format("one of the implementations of {} that you raced", row.function);
  return row.origin == io::Origin::user ? "your own kernel" : "not a variant of this version";
}

}  // namespace

Advice advice_for(const Row& row) {
  const Variant* variant = variant_of(row);
  if (variant == nullptr) return {describe_foreign(row)};
  const Variant* ours = our_equivalent(*variant);
  const Equivalents recipes = recipes_for(*variant, row);
  return {.description = describe(*variant),
          .cpp = ours != nullptr ? cpp_call(*ours, row) : "",
          .python = ours != nullptr ? python_call(*ours, row) : "",
          .cublas = std::string(recipes.cublas),
          .pytorch = std::string(recipes.pytorch),
          .triton = std::string(recipes.triton),
          .jax = std::string(recipes.jax)};
}

std::string how_to_get(const Row& row) {
  const Advice advice = advice_for(row);
  const Variant* variant = variant_of(row);
  if (variant == nullptr) return wrapped(fmt::format("{} is {}.", row.variant, advice.description));
  std::string text = wrapped(fmt::format("{}: {}", row.variant, advice.description), 0, 2);
  const auto add = [&](std::string_view library, std::string_view how) {
    constexpr std::size_t kNameWidth = 10;
    text += wrapped(fmt::format("{:<{}}{}", library, kNameWidth, how.empty() ? "nothing ready-made" : how), 2,
                    2 + kNameWidth);
  };
  // Our package takes the tensors of both frameworks.
  const std::string package = advice.python.empty() ? "" : fmt::format("`{}`", advice.python);
  add("ulpbench", advice.cpp);
  if (!package.empty() && !advice.pytorch.empty()) add("", "or, in Python, " + package);
  add(presentation_of(row.op).vendor, advice.cublas);
  add("PyTorch", advice.pytorch.empty() ? package : advice.pytorch);
  add("Triton", advice.triton);
  add("JAX", advice.jax.empty() ? package : advice.jax);
  if (has_packed_weight(row)) {
    text += wrapped(fmt::format(R"(The time leaves out quantising the weight, once: `q = ulpbench.quantize(w, "{}")`.)",
                                row.variant.substr(0, row.variant.find('-'))),
                    2, 2);
  }
  return text;
}

}  // namespace ulpbench::report
