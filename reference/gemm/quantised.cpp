#include "reference/gemm/quantised.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "reference/gemm/scaling.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

std::string argument_name(Operand which) { return which == Operand::a ? "scale_a" : "scale_b"; }

/// Whether the operand lies in memory as the transpose of the one in the formula.
bool is_transposed(Operand which, Layout layout) { return has_k_last(which, layout) != (which == Operand::a); }

bool fits(const Shape& scales, Scaling scaling, Operand which, const Shape& operand, Layout layout) {
  Shape wanted = scale_shape(scaling, which, operand, layout);
  if (scales == wanted) return true;
  wanted.erase(wanted.end() - (which == Operand::a ? 1 : 2));
  return scaling == Scaling::per_line && scales == wanted;
}

/// Up to a block's side of neighbouring elements in memory, and the factors that they have.
struct Run {
  std::int64_t first;
  int count;
  std::int64_t first_factor;
  bool shares_a_factor;  ///< Otherwise each element has the next one.
};

using RunValues = std::array<double, kScaleBlock>;

/// An operand's blocks as they lie in memory. Its factors are in that order too, until `exchange` turns them.
class Grid {
 public:
  Grid(Scaling scaling, Operand which, const Shape& operand, Layout layout)
      : is_transposed_(is_transposed(which, layout)),
        matrices_(element_count({operand.begin(), operand.end() - 2})),
        rows_(operand.end()[-2]),
        columns_(operand.back()),
        shape_(scale_shape(scaling, which, operand, layout)) {
    const bool k_last = has_k_last(which, layout);
    const std::int64_t lines = scaling == Scaling::per_block && which == Operand::b ? kScaleBlock : 1;
    const std::int64_t terms =
        scaling == Scaling::per_block ? kScaleBlock : std::max<std::int64_t>(k_last ? columns_ : rows_, 1);
    block_rows_ = k_last ? lines : terms;
    block_columns_ = k_last ? terms : lines;
    if (is_transposed_) std::swap(shape_.end()[-2], shape_.back());
  }

  const Shape& shape() const { return shape_; }
  /// From the order of memory to that of the formula, or back.
  Tensor exchange(const Tensor& scales) const { return is_transposed_ ? scales.transposed() : scales; }

  /// One thread takes all the runs of a block.
  template <class Body>
  void for_each_run(const Body& body) const {
    const std::int64_t width = block_columns_ == 1 || block_columns_ == kScaleBlock ? 8 * kScaleBlock : block_columns_;
    const std::int64_t band = block_rows_ == 1 ? 16 : block_rows_;
    const std::int64_t down = piece_count(rows_, band);
    const std::int64_t across = piece_count(columns_, width);
    parallel_for(matrices_ * down * across, matrices_ * rows_ * columns_ > kWorthThreads, [&](std::int64_t number) {
      const std::int64_t top = number / across % down * band;
      const std::int64_t left = number % across * width;
      for (std::int64_t row = top; row < std::min(top + band, rows_); ++row) {
        for (std::int64_t column = left; column < std::min(left + width, columns_); column += kScaleBlock) {
          body(run_at(number / across / down, row, column));
        }
      }
    });
  }

 private:
  Run run_at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return {(matrix * rows_ + row) * columns_ + column,
            static_cast<int>(std::min<std::int64_t>(kScaleBlock, columns_ - column)),
            (matrix * shape_.end()[-2] + row / block_rows_) * shape_.back() + column / block_columns_,
            block_columns_ > 1};
  }

  bool is_transposed_;
  std::int64_t matrices_;
  std::int64_t rows_;
  std::int64_t columns_;
  Shape shape_;
  std::int64_t block_rows_ = 1;
  std::int64_t block_columns_ = 1;
};

ULPBENCH_VECTORISED void note_largest(std::span<const double> values, bool shared, std::uint32_t* largest) {
  const auto magnitude = [&](std::size_t i) { return finite_magnitude(static_cast<float>(values[i])); };
  if (shared) {
    std::uint32_t found = *largest;
    for (std::size_t i = 0; i < values.size(); ++i) found = std::max(found, magnitude(i));
    *largest = found;
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) largest[i] = std::max(largest[i], magnitude(i));
  }
}

ULPBENCH_VECTORISED void divide(std::span<double> values, bool shared, const float* scales) {
  if (shared) {
    const float scale = *scales;
    for (double& value : values) value = over_scale(static_cast<float>(value), scale);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = over_scale(static_cast<float>(values[i]), scales[i]);
  }
}

void check_scale(Scaling scaling, const Tensor& scales, Operand which, const Tensor& operand, Layout layout) {
  const std::string name = argument_name(which);
  if (operand.dtype() != DType::e4m3) {
    throw std::invalid_argument(name + " needs an operand in e4m3, not in " + std::string(name_of(operand.dtype())));
  }
  if (scales.dtype() != DType::fp32) {
    throw std::invalid_argument(name + " must be in fp32, not in " + std::string(name_of(scales.dtype())));
  }
  if (!fits(scales.shape(), scaling, which, operand.shape(), layout)) {
    throw std::invalid_argument(name + " is " + to_string(scales.shape()) + ", but this variant needs " +
                                to_string(scale_shape(scaling, which, operand.shape(), layout)));
  }
}

}  // namespace

Shape scale_shape(Scaling scaling, Operand which, const Shape& operand, Layout layout) {
  if (operand.size() < 2) throw std::invalid_argument("an operand needs at least two dimensions");
  Shape shape = operand;
  if (is_transposed(which, layout)) std::swap(shape.end()[-2], shape.back());
  std::int64_t& k = shape.end()[which == Operand::a ? -1 : -2];
  k = scaling == Scaling::per_block ? scale_blocks(k) : 1;
  if (scaling == Scaling::per_block && which == Operand::b) shape.back() = scale_blocks(shape.back());
  return shape;
}

Scaling scaling_of(const Tensor& scales, Operand which, const Shape& operand, Layout layout) {
  for (const Scaling scaling : {Scaling::per_line, Scaling::per_block}) {
    if (scales.dtype() == DType::fp32 && fits(scales.shape(), scaling, which, operand, layout)) return scaling;
  }
  throw std::invalid_argument(argument_name(which) + " must hold one fp32 factor for each line or for each block");
}

Tensor choose_scales(Scaling scaling, Operand which, const Tensor& operand, Layout layout) {
  const Grid grid(scaling, which, operand.shape(), layout);
  std::vector<std::uint32_t> largest(element_count(grid.shape()));
  grid.for_each_run([&](const Run& run) {
    RunValues buffer;
    const std::span values = std::span(buffer).first(run.count);
    load_values(operand, run.first, values);
    note_largest(values, run.shares_a_factor, &largest[run.first_factor]);
  });
  Tensor scales(DType::fp32, grid.shape());
  std::ranges::transform(largest, scales.as<float>().begin(), [&](std::uint32_t magnitude) {
    return scaling == Scaling::per_block ? block_scale(magnitude) : shifted(1, -scale_shift(magnitude, Format::e4m3));
  });
  return grid.exchange(scales);
}

Quantised quantise(Scaling scaling, Operand which, const Tensor& operand, Layout layout) {
  Quantised result{Tensor(DType::e4m3, operand.shape()), choose_scales(scaling, which, operand, layout)};
  const Grid grid(scaling, which, operand.shape(), layout);
  const Tensor scales = grid.exchange(result.scales);
  grid.for_each_run([&](const Run& run) {
    RunValues buffer;
    const std::span values = std::span(buffer).first(run.count);
    load_values(operand, run.first, values);
    divide(values, run.shares_a_factor, &scales.as<float>()[run.first_factor]);
    store_values(values, result.values, run.first);
  });
  return result;
}

Tensor dequantise(const Tensor& values, const Tensor& scales, Operand which, Layout layout) {
  const Scaling scaling = scaling_of(scales, which, values.shape(), layout);
  const Grid grid(scaling, which, values.shape(), layout);
  Tensor in_memory = scales;
  in_memory.reshape(scale_shape(scaling, which, values.shape(), layout));
  in_memory = grid.exchange(in_memory);
  const std::span<const float> factors = in_memory.as<float>();
  Tensor result(DType::fp64, values.shape());
  grid.for_each_run([&](const Run& run) {
    const std::span<double> wide = result.as<double>().subspan(run.first, run.count);
    load_values(values, run.first, wide);
    for (int i = 0; i < run.count; ++i) wide[i] *= factors[run.first_factor + (run.shares_a_factor ? 0 : i)];
  });
  return result;
}

void check_scales(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b, const GemmOptions& options) {
  if (options.scale_a == nullptr && options.scale_b == nullptr) return;
  if (options.scale_a == nullptr || options.scale_b == nullptr) {
    throw std::invalid_argument("give both scale_a and scale_b, or neither");
  }
  if (!arithmetic.takes_scales())
    throw std::invalid_argument("only e4m3-scaled and e4m3-block take scale_a and scale_b");
  check_scale(arithmetic.scaling(), *options.scale_a, Operand::a, a, options.layout);
  check_scale(arithmetic.scaling(), *options.scale_b, Operand::b, b, options.layout);
}

}  // namespace ulpbench
