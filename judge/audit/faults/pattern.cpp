#include "judge/audit/faults/pattern.hpp"

#include <algorithm>
#include <cstring>

#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

std::int64_t ceil_div(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

std::int64_t hash_of(int operand, std::int64_t line, std::int64_t k, std::int64_t salt) {
  const std::int64_t x = (kSignPerLine * line + kSignPerPlace * k + kSignPerOperand * operand + salt) % kSignPrime;
  return x * x % kSignPrime;
}

/// Stores the values -2 to 2 by copying their codes, which is much quicker than rounding each one.
class Writer {
 public:
  Writer(Array& array, int operand)
      : buffer_(array.buffer),
        index_(array, operand),
        data_(array.buffer.bytes().data()),
        bytes_(static_cast<std::int64_t>(size_of(array.buffer.dtype()))),
        codes_(array.buffer.dtype(), {5}) {
    for (int value = -2; value <= 2; ++value) codes_.set(value + 2, value);
  }

  void write(std::int64_t matrix, std::int64_t line, std::int64_t k, int value) const {
    std::byte* const to = data_ + index_(matrix, line, k) * bytes_;
    const std::byte* const from = codes_.bytes().data() + (value + 2) * bytes_;
    switch (bytes_) {
      case 1: std::memcpy(to, from, 1); break;
      case 2: std::memcpy(to, from, 2); break;
      case 4: std::memcpy(to, from, 4); break;
      default: std::memcpy(to, from, 8);
    }
  }

  /// Stores the value times a random magnitude, and returns that.
  double write_scaled(std::int64_t matrix, std::int64_t line, std::int64_t k, int value, int exponent,
                      std::int64_t hash) const {
    const int bits = fraction_bits_at(buffer_.dtype(), exponent);
    const std::int64_t one = std::int64_t{1} << bits;
    const double scaled =
        value * static_cast<double>(one + hash * fraction_step(bits) % one) * power_of_two(exponent - bits);
    buffer_.set(index_(matrix, line, k), scaled);
    return scaled;
  }

 private:
  Tensor& buffer_;
  LineIndex index_;
  std::byte* data_;
  std::int64_t bytes_;
  Tensor codes_;
};

class Builder {
 public:
  Builder(const Form& form, DType type, const Trial& trial)
      : pattern_(trial.pattern),
        extents_(trial.setting.extents),
        is_signed_(trial.pattern.salt && type != DType::boolean),
        inputs_{zero_operands(form, type, trial.setting), std::vector<double>(extents_.results())},
        b_row_(extents_.n, 1) {
    for (int operand = 0; operand < form.operand_count(); ++operand) {
      writers_.emplace_back(inputs_.operands[operand], operand);
    }
  }

  Inputs build() && {
    const std::int64_t first = pattern_.unbounded ? 0 : pattern_.first;
    const std::int64_t end = pattern_.unbounded ? extents_.k : pattern_.end;
    const std::int64_t middle = std::clamp(pattern_.head, first, end);
    const std::int64_t tail = std::clamp(extents_.k - pattern_.tail, middle, end);
    const std::int64_t stride = pattern_.stride;
    for (std::int64_t matrix = 0; matrix < extents_.matrices(); ++matrix) {
      for (std::int64_t k = first; k < middle; ++k) add_place(matrix, k, {0, 0}, {1, 1});
      for (std::int64_t k = middle + (pattern_.phase + stride - middle % stride) % stride; k < tail; k += stride) {
        const auto [rows, columns] = pattern_.classes;
        add_place(matrix, k, {k / stride % rows, k / stride / rows % columns}, pattern_.classes);
      }
      for (std::int64_t k = tail; k < end; ++k) add_place(matrix, k, {0, 0}, {1, 1});
    }
    return std::move(inputs_);
  }

 private:
  using Pair = std::array<std::int64_t, 2>;

  /// Stores the operand's value for this line and k, and returns it.
  double put(int operand, std::int64_t matrix, std::int64_t line, std::int64_t k) const {
    const std::int64_t counted = matrix * extents_.lines(operand) + line;
    if (pattern_.blank == operand || (pattern_.only_lines && (*pattern_.only_lines)[operand] != counted)) return 0;
    if ((k < pattern_.first || k >= pattern_.end) && pattern_.unbounded != operand) return 0;
    int value = pattern_.doubled && (counted + k / kScaleBlock) % 3 == 0 ? 2 : 1;
    if (is_signed_) value *= 1 - 2 * static_cast<int>(hash_of(operand, counted, k, *pattern_.salt) % 2);
    if (const std::optional<Magnitudes>& magnitudes = pattern_.magnitudes) {
      const std::int64_t hash = hash_of(operand, counted, k, pattern_.value_salt);
      const int exponent = magnitudes->exponents[operand] - static_cast<int>(hash % magnitudes->binades);
      return writers_[operand].write_scaled(matrix, line, k, value, exponent, hash);
    }
    writers_[operand].write(matrix, line, k, value);
    return value;
  }

  /// Fills term k of the lines `start`, `start + step`, ... of each operand, and adds their products to the answer.
  void add_place(std::int64_t matrix, std::int64_t k, Pair start, Pair step) {
    const std::int64_t n = extents_.n;
    if (writers_.size() > 1) {
      for (std::int64_t column = start[1]; column < n; column += step[1]) b_row_[column] = put(1, matrix, column, k);
    }
    for (std::int64_t row = start[0]; row < extents_.m; row += step[0]) {
      const double a = put(0, matrix, row, k);
      double* const answer = &inputs_.answer[(matrix * extents_.m + row) * n];
      for (std::int64_t column = start[1]; column < n; column += step[1]) answer[column] += a * b_row_[column];
    }
  }

  const Pattern& pattern_;
  const Extents& extents_;
  bool is_signed_;
  Inputs inputs_;
  std::vector<Writer> writers_;
  std::vector<double> b_row_;  ///< It stays all ones for a sum.
};

}  // namespace

int fraction_bits_at(DType type, int exponent) {
  return is_float(type) ? traits_of(format_of(type)).fraction_bits : exponent;
}

std::int64_t fraction_step(int bits) { return (std::int64_t{1} << bits) / kSignPrime | 1; }

std::int64_t most_terms_in(const Trial& trial) {
  const Pattern& pattern = trial.pattern;
  const std::int64_t k = trial.setting.extents.k;
  const std::int64_t dealt = ceil_div(k, pattern.stride * pattern.classes[0] * pattern.classes[1]);
  return std::min(pattern.unbounded ? k : pattern.end - pattern.first, pattern.head + dealt + pattern.tail);
}

Pattern covering_pattern(const Extents& extents, std::int64_t most_terms, Random& random) {
  constexpr std::int64_t kLongestTail = 16;
  Pattern pattern{.end = extents.k, .salt = random.between(0, kSignPrime - 1)};
  if (extents.k <= most_terms) return pattern;

  pattern.tail = std::clamp<std::int64_t>(most_terms / 7, 1, kLongestTail);
  pattern.head = pattern.tail / 2;
  const std::int64_t shares = ceil_div(extents.k, std::max<std::int64_t>(most_terms - pattern.head - pattern.tail, 1));
  // Classes of both rows and columns keep both operands sparse, and so quick to fill.
  std::int64_t rows = 1;
  while (rows < extents.m && (rows * rows < shares || rows * extents.n < shares)) ++rows;
  pattern.classes = {rows, std::min(ceil_div(shares, rows), extents.n)};
  pattern.stride = ceil_div(shares, rows * pattern.classes[1]) | 1;  // An odd stride visits every lane.
  pattern.phase = random.between(0, pattern.stride - 1);
  return pattern;
}

Inputs inputs_of(const Form& form, DType type, const Trial& trial) { return Builder(form, type, trial).build(); }

}  // namespace ulpbench::audit
