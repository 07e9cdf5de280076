// Products, sums and affine maps in one form: each element of the result is a line of A times a line of B, scaled, plus
// a bias, through an activation. A line is a row of A or a column of B. A sum has no B; an affine map's b ends in a 1.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "judge/explain/formula/value_range.hpp"
#include "reference/gemm/scaling.hpp"
#include "ulpbench/explain.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {

/// A matrix of scales for each matrix of an operand, or one for all. Each scale covers some lines and some of K.
struct BlockScales : BlockGrid {
  const Input* input = nullptr;

  /// Zero for a negative index, which stands for a place outside the scales.
  double at(std::int64_t index) const { return index < 0 ? 0 : input->values.at(index); }
  /// Where the scale of this term is stored. `line` may count on through stacked matrices.
  std::int64_t index_in(std::int64_t matrix, std::int64_t line, std::int64_t term) const {
    return index(matrix * lines + line, term) % input->values.size();
  }
};

/// An operand as lines of K terms: the rows of A, or the columns of B.
struct OperandView {
  const Tensor* values = nullptr;
  std::span<const double> radius;
  std::string_view name;
  ValueRange range;
  std::int64_t lines = 1;
  std::int64_t line_step = 0;
  std::int64_t k_step = 1;
  std::int64_t batch_step = 0;
  /// Which matrix each member of the batch uses, where NumPy's broadcasting repeats them. Else empty.
  std::vector<std::int64_t> matrices;
  /// Terms from this index on are not stored, and equal 1. That is how an affine map adds its translation.
  std::int64_t stored_terms = INT64_MAX;
  /// At most one of these is set. A line's scale is applied to the finished sum, and a block's to the operand.
  const Input* line_scales = nullptr;
  std::optional<BlockScales> block_scales;

  /// Only for a product's B. One variant scales blocks of several lines, and a sample lacks most of a block's lines. So
  /// that variant's blocks, and the largest magnitude in each, are kept here.
  std::optional<BlockGrid> grid;
  std::vector<double> block_maxima;

  /// The `block_maxima` of the blocks that this line runs through.
  std::span<const double> maxima_along(std::int64_t batch, std::int64_t line) const;
  std::int64_t matrix(std::int64_t batch) const { return matrices.empty() ? batch : matrices[batch]; }
  std::int64_t offset(std::int64_t batch, std::int64_t line, std::int64_t k) const {
    return matrix(batch) * batch_step + line * line_step + k * k_step;
  }
  /// The values as they are stored.
  void read_stored(std::int64_t batch, std::int64_t line, std::span<double> terms) const;
  /// With the scales of their blocks.
  void read(std::int64_t batch, std::int64_t line, std::span<double> terms) const;
};

struct Position {
  std::int64_t batch = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;
};

/// A number that may be known only to its printed digits.
struct Printed {
  double value = 0;
  double radius = 0;
};

/// The terms of a sum over axes that are not neighbours, copied so that they are.
struct JoinedAxes {
  Tensor values;
  std::vector<double> radius = {};
};

/// Scales of 8×1 for a B of 1024×8 may belong to its 8 columns, or to its 8 blocks of 128 terms. With `decoded_lines`,
/// a line's scale is applied to its codes, as a block's is, and not to the finished sum.
enum class ScalesOf { lines, blocks, decoded_lines };

/// What the result should be, with the operands that it is made of.
struct Formula {
  Operation operation = Operation::gemm;
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 0;
  OperandView a;
  OperandView b;
  Shape result_shape;
  bool batch_last = false;  ///< Julia's layout of an affine map
  Options options;
  Shape bias_strides;
  std::shared_ptr<const JoinedAxes> joined;
  std::vector<std::string> notes;
  bool has_ambiguous_scales = false;

  std::int64_t size() const { return batch * m * n; }
  bool has_b() const { return b.values != nullptr; }
  /// Whether the finished sum is multiplied by anything.
  bool has_scale() const { return options.mean || a.line_scales != nullptr || b.line_scales != nullptr; }
  bool has_block_scales() const { return a.block_scales || b.block_scales; }
  /// If one operand has scales and the other is in 16 bits: that format, to which a kernel may decode the first.
  std::optional<Format> decoded_format() const;
  /// The longest stretch of K within which no block's scale changes.
  std::int64_t scale_segment() const;
  /// Whether the result is anything more than the sum.
  bool has_epilogue() const { return has_scale() || options.add != nullptr || options.activation != Activation::none; }
  /// A position counts through the whole result, as its file would store it.
  Position place_of(std::int64_t position) const;
  std::int64_t position_of(Position place) const;
  Printed scale_at(Position place) const;
  /// Where the bias of this place is stored. There must be a bias.
  std::int64_t bias_index(Position place) const;
  Printed bias_at(Position place) const;
  /// What the result should hold there, if its terms add up to `sum`.
  double result_at(Position place, double sum) const;
};

/// One of the user's results, which may be only a part of the whole. An index counts the elements that were given, and
/// a position counts those of the whole result.
struct Observed {
  const Formula& formula;
  const Input& input;
  /// The position of each element, in rising order. Empty when all are there.
  std::vector<std::int64_t> positions;
  /// Which of the results this is.
  Progress progress = {};

  std::int64_t size() const { return input.values.size(); }
  double value(std::int64_t index) const { return input.values.at(index); }
  double radius(std::int64_t index) const { return input.radius_at(index); }
  std::int64_t position(std::int64_t index) const { return positions.empty() ? index : positions[index]; }
  Position place(std::int64_t index) const { return formula.place_of(position(index)); }
  /// A faster `place` for loops. If `follows`, `previous` must be that of index - 1.
  Position place_after(Position previous, std::int64_t index, bool follows) const {
    if (!follows || !positions.empty() || formula.batch_last) return place(index);
    if (++previous.column < formula.n) return previous;
    return previous.row + 1 < formula.m ? Position{previous.batch, previous.row + 1} : Position{previous.batch + 1};
  }
  /// -1 if the result does not show that position.
  std::int64_t index_at(std::int64_t position) const;
  /// Whether the computation is all in integers, so that nothing may be rounded.
  bool is_integral() const;
  /// Whether the result, the bias or a scale is known only as intervals.
  bool has_printed_digits() const;
  /// Whether a file has this format, or an operand's values need just its digits, as when they were widened for saving.
  bool shows(Format format) const;
  /// Calls Options::progress, and throws Stopped if that returns false.
  void report(std::string_view stage, double done) const;
};

// These check the shapes and options, and throw std::invalid_argument.
Formula gemm_formula(const Input& a, const Input& b, const Options& options, ScalesOf preferred = ScalesOf::lines);
Formula sum_formula(const Input& x, const std::vector<int>& axes, const Options& options);
Formula affine_formula(const Input& matrices, const Input& vectors, const Options& options);
Observed observe(const Formula& formula, const Input& result);

}  // namespace ulpbench::explain
