#include "judge/explain/formula/scales.hpp"

#include <bit>
#include <cmath>

#include "judge/explain/formula/inputs.hpp"
#include "reference/gemm/quantised.hpp"

namespace ulpbench::explain {
namespace {

/// Scales that fit the lines are never read as shorter blocks than this. That would excuse a kernel that applies them
/// along the wrong axis of a square.
constexpr std::int64_t kShortestUsualBlock = 16;

/// An operand as the user gave it.
struct Scaled {
  std::string_view flag;
  std::string_view line_name;
  std::int64_t matrices = 1;
  std::int64_t lines = 1;
  std::int64_t k = 0;
  bool k_is_last = true;
};

/// The smallest power of two that cuts `extent` into `count` blocks, or else the exact quotient.
std::optional<std::int64_t> block_length(std::int64_t extent, std::int64_t count) {
  if (count < 1 || count > extent) return std::nullopt;
  for (std::int64_t length = 1; length < 2 * extent; length *= 2) {
    if ((extent + length - 1) / length == count) return length;
  }
  return extent % count == 0 ? std::optional(extent / count) : std::nullopt;
}

bool is_one_for_each_line(const Shape& shape, std::int64_t lines, const Formula& formula) {
  const std::int64_t count = element_count(shape);
  if (count != 1 && count != lines && count != lines * formula.batch) return false;
  // A matrix of block scales may have that count by chance. It holds line scales only if its shape suits a batch.
  const bool is_matrix = shape.size() >= 2 && shape.back() > 1 && shape.end()[-2] > 1;
  const Shape& result = formula.result_shape;
  return !is_matrix || (result.size() > 2 && (shape.back() == lines || shape.back() == result.end()[-2]));
}

std::optional<BlockScales> blocks_of(const Input& scales, const Scaled& operand, const OperandView& view) {
  const Shape& shape = scales.values.shape();
  if (shape.size() < 2 || scales.values.size() == 0) return std::nullopt;
  const std::int64_t rows = shape.end()[-2];
  const std::int64_t columns = shape.back();
  const std::int64_t matrices = scales.values.size() / (rows * columns);
  const std::int64_t lines = matrices == 1 ? view.lines : operand.lines;
  const auto block_lines = block_length(lines, operand.k_is_last ? rows : columns);
  const auto block_terms = block_length(operand.k, operand.k_is_last ? columns : rows);
  if (!block_lines || !block_terms || (matrices != 1 && matrices != operand.matrices)) return std::nullopt;
  const Scaling scaling{.lines = static_cast<int>(*block_lines), .terms = static_cast<int>(*block_terms)};
  return BlockScales{{scaling, lines, operand.k, operand.k_is_last}, &scales};
}

void measure_blocks(const MatmulShape& product, OperandView& b) {
  for (const Variant& variant : variants(Operation::gemm)) {
    if (const Scaling& scaling = variant.gemm().b.scaling; scaling.lines > 1)
      b.grid.emplace(scaling, product.n, product.k, true);
  }
  if (!b.grid) return;
  for (const std::uint32_t largest : block_maxima(*b.values, *b.grid, product.b_is_n_by_k || product.n == 1)) {
    b.block_maxima.push_back(std::bit_cast<float>(largest));
  }
}

void attach(const Input* scales, const Scaled& operand, ScalesOf preferred, OperandView& view, Formula& formula) {
  if (scales == nullptr) return;
  require_whole(*scales, operand.flag);
  const Tensor& values = scales->values;
  const bool fits_lines = is_one_for_each_line(values.shape(), view.lines, formula);
  const std::optional<BlockScales> blocks = blocks_of(*scales, operand, view);
  const bool is_ambiguous =
      fits_lines && blocks && blocks->block_terms >= kShortestUsualBlock && blocks->block_terms < operand.k;
  formula.has_ambiguous_scales |= is_ambiguous;
  const bool decodes = preferred == ScalesOf::decoded_lines && blocks && blocks->k_blocks == 1;
  if (fits_lines && !decodes && (!is_ambiguous || preferred != ScalesOf::blocks)) {
    view.line_scales = scales;
  } else if (blocks) {
    view.block_scales = blocks;
    formula.notes.push_back(
        fmt::format("{} has one scale for each block of {}x{}.", operand.flag,
                    operand.k_is_last ? view.block_scales->block_lines : view.block_scales->block_terms,
                    operand.k_is_last ? view.block_scales->block_terms : view.block_scales->block_lines));
  } else {
    throw std::invalid_argument(fmt::format(
        "{} ({}) must have 1 value, or {}: one for each {}. Or it must be a matrix with one value for each block of "
        "{}, where a block's sides are powers of two or divide the operand's. A last :T transposes a file",
        operand.flag, text_of(values.shape()), view.lines, operand.line_name,
        text_of(operand.k_is_last ? Shape{operand.lines, operand.k} : Shape{operand.k, operand.lines})));
  }
  for (std::int64_t index = 0; index < values.size(); ++index) {
    const double scale = values.at(index);
    if (std::isnormal(scale) || (view.block_scales && scale == 0)) continue;  // A block of zeros may have a scale of 0.
    throw std::invalid_argument(fmt::format("{} must be finite and not 0, but has {}", operand.flag, scale));
  }
}

}  // namespace

void attach_scales(const Options& options, const MatmulShape& product, ScalesOf preferred, Formula& formula) {
  measure_blocks(product, formula.b);
  attach(options.scale_a, {"--scale-a", "row of A", element_count(product.a_batch), product.m, product.k, true},
         preferred, formula.a, formula);
  attach(options.scale_b,
         {"--scale-b", "column of B", element_count(product.b_batch), product.n, product.k, product.b_is_n_by_k},
         preferred, formula.b, formula);
}

}  // namespace ulpbench::explain
