#include "launch/gemm/on_views.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/gemm/binding.hpp"
#include "launch/gemm/scale_shapes.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/broadcast.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::launch {
namespace {

/// How the rows of A, or the columns of B, lie in one matrix.
struct MatrixStorage {
  bool k_major = true;
  std::int64_t leading = 0;
};

/// For `count` rows of A or columns of B. Empty if no kernel can read them. The stride of an axis with one entry is
/// ignored.
std::optional<MatrixStorage> storage_of(std::int64_t count, std::int64_t stride, std::int64_t k,
                                        std::int64_t k_stride) {
  if (count == 0 || k == 0) return MatrixStorage{};
  if ((k == 1 || k_stride == 1) && (count == 1 || stride >= k)) return MatrixStorage{true, count == 1 ? k : stride};
  if ((count == 1 || stride == 1) && (k == 1 || k_stride >= count))
    return MatrixStorage{false, k == 1 ? count : k_stride};
  return std::nullopt;
}

/// Strides are in elements, and zero where an operand is broadcast.
struct BatchAxis {
  std::int64_t extent;
  std::int64_t a;
  std::int64_t b;
  std::int64_t c;
};

std::int64_t batch_stride(const View& operand, const Shape& own_batch, std::size_t from_the_end) {
  if (from_the_end >= own_batch.size()) return 0;
  const std::size_t axis = own_batch.size() - 1 - from_the_end;
  return own_batch[axis] == 1 ? 0 : operand.strides[axis];
}

/// The batch axes, innermost first. Neighbours are joined where one stride serves both.
std::vector<BatchAxis> batch_axes(const MatmulShape& shape, const View& a, const View& b) {
  std::vector<BatchAxis> axes;
  std::int64_t c_stride = shape.m * shape.n;
  for (std::size_t i = 0; i < shape.batch.size(); ++i) {
    const BatchAxis axis{shape.batch.rbegin()[i], batch_stride(a, shape.a_batch, i), batch_stride(b, shape.b_batch, i),
                         c_stride};
    c_stride *= axis.extent;
    if (axis.extent == 1) continue;
    BatchAxis* inner = axes.empty() ? nullptr : &axes.back();
    if (inner != nullptr && axis.a == inner->a * inner->extent && axis.b == inner->b * inner->extent) {
      inner->extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

MatmulShape checked_shape(const View& a, const View& b) {
  const std::string operands = fmt::format("a ({}) and b ({})", to_string(a.shape), to_string(b.shape));
  if (!a.shape.empty() && !b.shape.empty()) {
    const std::int64_t rows_of_b = b.shape[b.shape.size() > 1 ? b.shape.size() - 2 : 0];
    if (a.shape.back() != rows_of_b) {
      throw std::invalid_argument(fmt::format("{} do not fit a product: a has {} columns and b has {} rows", operands,
                                              a.shape.back(), rows_of_b));
    }
  }
  return matmul_shape(a.shape, b.shape, operands);
}

/// The descriptor for one matrix. Its split of K is that of the whole product, as the replay plans it, so that the bits
/// do not depend on how many launches the strides need.
kernels::Gemm planned_gemm(const ProductChoices& choices, const MatmulShape& shape, DType stored, Arch arch) {
  const std::int64_t matrices = element_count(shape.batch);
  const GemmExtents extents = shape.has_one_b() ? GemmExtents{1, matrices * shape.m, shape.n, shape.k}
                                                : GemmExtents{matrices, shape.m, shape.n, shape.k};
  kernels::Gemm gemm = bind_gemm(*choices.variant, extents, stored, choices.result, Layout::nt, choices.path);
  gemm.split_k = choices.split_k;
  gemm.b_is_quantised = choices.weight_scales.has_value();
  if (choices.weight_scales) gemm.weight_scales.type = kernel_type(*choices.weight_scales);
  kernels::Gemm checked = gemm;
  alignas(8) static constexpr float kAnyScale = 1;
  if (stored == DType::int8 && !choices.scale_shapes.empty()) checked.scales_a = checked.scales_b = &kAnyScale;
  if (const auto reason = kernels::why_unsupported(checked, kernel_arch(arch))) {
    throw std::invalid_argument(fmt::format("variant {} cannot multiply a and b into {} on {}: {}",
                                            choices.variant->name, name_of(choices.result), name_of(arch), *reason));
  }
  gemm.split_k = kernels::plan_gemm(gemm, kernel_arch(arch)).splits;
  gemm.m = shape.m;
  gemm.batch = 1;
  return gemm;
}

/// Matrices of A that follow each other and meet the same B are one tall matrix, as in a linear layer.
void fold_into_m(std::vector<BatchAxis>& axes, MatrixStorage& rows, kernels::Gemm& gemm) {
  if (axes.empty() || axes[0].b != 0 || !rows.k_major) return;
  if (gemm.m == 1 && axes[0].a >= gemm.k) rows.leading = axes[0].a;
  if (axes[0].a != gemm.m * rows.leading) return;
  gemm.m *= axes[0].extent;
  axes.erase(axes.begin());
}

/// The launcher takes the longest axis as its batch.
void take_batch(std::vector<BatchAxis>& axes, kernels::Gemm& gemm) {
  if (axes.empty()) return;
  const auto longest = std::ranges::max_element(axes, {}, &BatchAxis::extent);
  gemm.batch = longest->extent;
  gemm.batch_stride_a = longest->a != 0 ? longest->a : kernels::kSameMatrix;
  gemm.batch_stride_b = longest->b != 0 ? longest->b : kernels::kSameMatrix;
  gemm.batch_stride_c = longest->c;
  axes.erase(longest);
}

/// The shapes of the scales that the launch takes. Empty without scales, or if K is zero.
std::vector<Shape> scales_to_take(const ProductChoices& choices, const MatmulShape& shape, DType stored) {
  if (choices.scale_shapes.empty()) return {};
  const GemmArithmetic& arithmetic = choices.variant->gemm();
  if (arithmetic.takes_scales() && stored != dtype_of(arithmetic.a.format)) {
    throw std::invalid_argument(fmt::format("scale_a: operands with scales must hold {}, but a holds {}",
                                            name_of(arithmetic.a.format), name_of(stored)));
  }
  std::vector<Shape> shapes{fit_scales(*choices.variant, Operand::a, shape, choices.scale_shapes.at(0), "scale_a"),
                            fit_scales(*choices.variant, Operand::b, shape, choices.scale_shapes.at(1), "scale_b")};
  if (shape.k == 0) shapes.clear();
  return shapes;
}

kernels::Layout layout_of(const MatrixStorage& rows, const MatrixStorage& columns) {
  if (rows.k_major) return columns.k_major ? kernels::Layout::nt : kernels::Layout::nn;
  return columns.k_major ? kernels::Layout::tt : kernels::Layout::tn;
}

}  // namespace

const Variant& native_variant(DType type) {
  if (type == DType::fp64) return find_variant(Operation::gemm, "fp64-fma");
  const bool has_its_own = type == DType::int8 || (type != DType::fp32 && is_float(type));
  return find_variant(Operation::gemm, has_its_own ? name_of(type) : "fp32-fma");
}

ViewLaunch plan_product(const ProductChoices& choices, const View& a, const View& b, Arch arch) {
  const MatmulShape shape = checked_shape(a, b);
  kernels::Gemm gemm = planned_gemm(choices, shape, a.type, arch);
  ViewLaunch plan{.result_shape = shape.result, .result_type = choices.result, .descriptor = gemm};
  plan.scale_shapes = scales_to_take(choices, shape, a.type);
  if (choices.weight_scales) {
    const Shape scales = scale_shape(choices.variant->gemm().b.scaling, Operand::b, b.shape, Layout::nn);
    fit_scales(*choices.variant, Operand::b, shape, scales, "b", true);
  }
  if (element_count(shape.result) == 0) {
    plan.repeats = {{.count = 0}};
    return plan;
  }

  const bool b_is_matrix = b.shape.size() > 1;
  std::optional<MatrixStorage> rows =
      storage_of(shape.m, a.shape.size() > 1 ? a.strides.end()[-2] : 0, shape.k, a.strides.back());
  const std::optional<MatrixStorage> columns =
      storage_of(shape.n, b_is_matrix ? b.strides.back() : 0, shape.k, b.strides.end()[b_is_matrix ? -2 : -1]);
  std::vector<BatchAxis> axes = batch_axes(shape, a, b);
  if (!rows || std::ranges::any_of(axes, [](const BatchAxis& axis) { return axis.a < 0; })) plan.to_copy.push_back(0);
  if (!columns || std::ranges::any_of(axes, [](const BatchAxis& axis) { return axis.b < 0; }))
    plan.to_copy.push_back(1);
  if (!plan.to_copy.empty()) return plan;

  // Scales have no strides, and a tensor's scale spans its batch. So both need a single launch, with the batch folded
  // into M exactly if B is one matrix.
  const bool has_scales = !plan.scale_shapes.empty() || choices.weight_scales ||
                          choices.variant->gemm().b.scaling.rule == ScaleRule::two_level;
  if (!has_scales || shape.has_one_b()) fold_into_m(axes, *rows, gemm);
  if (has_scales && axes.size() > (shape.has_one_b() ? 0 : 1)) {
    if (!shape.has_one_b() && is_dense(a) && is_dense(b)) {
      throw std::invalid_argument(fmt::format("a ({}) and b ({}): {} broadcasts only a single matrix",
                                              to_string(a.shape), to_string(b.shape), choices.variant->name));
    }
    plan.to_copy = shape.has_one_b() || choices.weight_scales ? std::vector{0} : std::vector{0, 1};
    return plan;
  }
  take_batch(axes, gemm);
  gemm.layout = layout_of(*rows, *columns);
  gemm.lda = rows->leading;
  gemm.ldb = columns->leading;
  if (choices.weight_scales) gemm.ldb = gemm.batch_stride_b = 0;
  plan.descriptor = gemm;
  for (const BatchAxis& axis : axes) {
    plan.repeats.push_back(
        {axis.extent, {{axis.a * size_of(a.type), axis.b * size_of(b.type)}, axis.c * size_of(choices.result)}});
  }
  return plan;
}

}  // namespace ulpbench::launch
