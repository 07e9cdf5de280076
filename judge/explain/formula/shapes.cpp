// Fits the user's tensors together into a Formula, or says why they do not fit.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "judge/explain/formula/formula.hpp"
#include "judge/explain/formula/inputs.hpp"
#include "judge/explain/formula/scales.hpp"
#include "reference/numbers/broadcast.hpp"
#include "reference/numbers/host_memory.hpp"
#include "reference/numbers/view.hpp"

namespace ulpbench::explain {
namespace {

/// The longest K. It limits the memory, since several copies of an element's terms are held in fp64.
constexpr std::int64_t kMaxTerms = std::int64_t{1} << 28;
/// A sum of one long line peaks at this much.
constexpr double kBytesOfTerm = 20;

OperandView operand_of(const Input& input, std::string_view role) {
  require_whole(input, role);
  return {.values = &input.values, .radius = input.radius, .name = input.name, .range = range_of(input.values)};
}

/// Which of an operand's matrices each member of the batch uses.
std::vector<std::int64_t> matrices_used(const Shape& own, const Shape& batch) {
  const Shape strides = broadcast_strides(own, batch).value_or(Shape{});
  std::vector<std::int64_t> matrices(element_count(batch));
  for (std::int64_t at = 0; at < std::ssize(matrices); ++at) matrices[at] = offset_at(at, batch, strides);
  return matrices;
}

/// A copy of `x` with the summed axes joined into one last axis.
std::shared_ptr<const JoinedAxes> join_axes(const Input& x, const std::vector<bool>& summed) {
  const Shape& shape = x.values.shape();
  const Shape strides = row_major_strides(shape);
  View view{.data = x.values.bytes().data(), .type = x.values.dtype()};
  for (const bool last : {false, true}) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (summed[axis] != last) continue;
      view.shape.push_back(shape[axis]);
      view.strides.push_back(strides[axis]);
    }
  }
  auto joined = std::make_shared<JoinedAxes>(JoinedAxes{dense_copy(view)});
  for (std::int64_t at = 0; at < std::ssize(x.radius); ++at) {
    joined->radius.push_back(x.radius[offset_at(at, view.shape, view.strides)]);
  }
  return joined;
}

/// No axes means all of them.
std::vector<bool> summed_axes(const Shape& shape, const std::vector<int>& axes) {
  std::vector<bool> summed(shape.size(), axes.empty());
  sum_extents(shape, std::nullopt);  // Checks the rank.
  for (const int axis : axes) {
    sum_extents(shape, axis);  // Checks the axis.
    const std::size_t from_start = axis < 0 ? axis + shape.size() : axis;
    if (summed[from_start]) throw std::invalid_argument(fmt::format("--axis names axis {} twice", from_start));
    summed[from_start] = true;
  }
  return summed;
}

Formula checked(Formula formula, const Options& options) {
  formula.options = options;
  if (formula.k > kMaxTerms) {
    throw std::invalid_argument(
        fmt::format("each element has {} terms, and explain takes at most {}", formula.k, kMaxTerms));
  }
  require_host_memory(kBytesOfTerm * static_cast<double>(formula.k), fmt::format("an element of {} terms", formula.k));
  if (options.mean && formula.operation != Operation::sum) throw std::invalid_argument("--mean applies only to sum");
  if (options.mean && formula.k == 0) throw std::invalid_argument("--mean needs at least one term");
  if (formula.operation != Operation::gemm && (options.scale_a != nullptr || options.scale_b != nullptr)) {
    throw std::invalid_argument("--scale-a and --scale-b apply only to gemm");
  }
  if (options.add != nullptr) {
    require_whole(*options.add, "--add");
    const std::optional<Shape> strides = broadcast_strides(options.add->values.shape(), formula.result_shape);
    if (!strides) {
      throw std::invalid_argument(fmt::format("--add ({}) does not broadcast to the result ({})",
                                              text_of(options.add->values.shape()), text_of(formula.result_shape)));
    }
    formula.bias_strides = *strides;
  }
  validate_expect(formula.operation, options.expect);
  return formula;
}

}  // namespace

Formula gemm_formula(const Input& a, const Input& b, const Options& options, ScalesOf preferred) {
  Formula formula{.a = operand_of(a, "A"), .b = operand_of(b, "B")};
  const MatmulShape product = matmul_shape(a.values.shape(), b.values.shape(), label(a, "A") + " and " + label(b, "B"));
  if (product.b_is_n_by_k) formula.notes.push_back(label(b, "B") + " was read as NxK, since only that fits.");
  formula.batch = product.folded_batch();
  formula.m = product.folded_m();
  formula.n = product.n;
  formula.k = product.k;
  formula.result_shape = product.result;
  if (!product.has_one_b() && formula.m * formula.n * formula.k > 0) {
    formula.a.matrices = matrices_used(product.a_batch, product.batch);
    formula.b.matrices = matrices_used(product.b_batch, product.batch);
  }
  formula.a.lines = formula.m;
  formula.a.line_step = formula.k;
  formula.a.batch_step = formula.m * formula.k;
  formula.b.lines = formula.n;
  formula.b.line_step = product.b_is_n_by_k ? formula.k : 1;
  formula.b.k_step = product.b_is_n_by_k ? 1 : formula.n;
  formula.b.batch_step = formula.n * formula.k;
  attach_scales(options, product, preferred, formula);
  return checked(std::move(formula), options);
}

Formula sum_formula(const Input& x, const std::vector<int>& axes, const Options& options) {
  const Shape& shape = x.values.shape();
  const std::vector<bool> summed = summed_axes(shape, axes);
  Formula formula{.operation = Operation::sum, .k = 1, .a = operand_of(x, "X")};
  SumExtents extents;
  bool adjacent = true;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool after_a_summed_axis = std::find(summed.begin(), summed.begin() + axis, true) != summed.begin() + axis;
    if (summed[axis]) {
      formula.k *= shape[axis];
      adjacent = adjacent && (!after_a_summed_axis || summed[axis - 1]);
    } else {
      formula.result_shape.push_back(shape[axis]);
      (after_a_summed_axis ? extents.inner : extents.outer) *= shape[axis];
    }
  }
  extents.length = formula.k;
  if (!adjacent) {
    formula.joined = join_axes(x, summed);
    formula.a.values = &formula.joined->values;
    formula.a.radius = formula.joined->radius;
    extents.outer *= std::exchange(extents.inner, 1);
  }
  const bool last_axis = extents.inner == 1;
  formula.batch = last_axis ? 1 : extents.outer;
  formula.m = last_axis ? extents.outer : extents.inner;
  formula.a.lines = formula.m;
  formula.a.line_step = last_axis ? extents.length : 1;
  formula.a.k_step = extents.inner;
  formula.a.batch_step = formula.m * formula.k;
  return checked(std::move(formula), options);
}

Formula affine_formula(const Input& matrices, const Input& vectors, const Options& options) {
  const auto [count, julia, vector_shape] = affine_shape(matrices.values.shape(), vectors.values.shape(),
                                                         label(matrices, "A") + " and " + label(vectors, "B"));
  Formula formula{.operation = Operation::affine,
                  .batch = count,
                  .m = 3,
                  .k = 4,
                  .a = operand_of(matrices, "A"),
                  .b = operand_of(vectors, "B"),
                  .result_shape = vector_shape,
                  .batch_last = julia};
  formula.a.lines = 3;
  formula.a.k_step = formula.b.k_step = julia ? count : 1;
  formula.a.line_step = 4 * formula.a.k_step;
  formula.a.batch_step = julia ? 1 : 12;
  formula.b.batch_step = julia ? 1 : 3;
  formula.b.stored_terms = 3;
  return checked(std::move(formula), options);
}

}  // namespace ulpbench::explain
