#include "judge/check/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "judge/check/segments.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/generator.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::check {
namespace {

constexpr double kLargestInt8 = 127;
/// To break a tie of infinities, such as a mask's, they are replaced by this value, which fp32 still holds.
constexpr double kForInfinity = 0x1p100;

Format computing_format(const Tensor& array) {
  return is_fp8(format_of(array.dtype())) ? Format::bf16 : format_of(array.dtype());
}

Mover mover_for(Precision precision, double roundings, double largest) {
  return {
      .roundings = roundings,
      .largest = largest,
      // Tensor cores cut fp32 to tf32 toward zero, so all its errors have one sign.
      .lean = precision.format == Format::tf32 ? 1.0 : 0.0,
      .fixed_reach = precision.is_int8 ? largest / kLargestInt8 / 2 : 0,
      .relative_reach = precision.is_int8 ? 0 : std::numbers::sqrt3 * kTypicalRoundoff * roundoff_of(precision.format)};
}

/// `chance` lies between -1 and 1. Zeros stay, and no value changes its sign or outgrows the array's largest, since a
/// reference may demand that of a probability or a variance.
double moved_value(const Mover& mover, double value, double chance) {
  const double before = std::abs(value);
  const double step = mover.roundings * (chance - mover.lean) * (mover.fixed_reach + mover.relative_reach * before);
  const double size = before + (before + step > mover.largest ? -step : step);
  const double unless_zero = before > 0 ? std::copysign(size > 0 ? size : 0, value) : value;
  return mover.factor * (before < kInfinity ? unless_zero : value);
}

Tensor moved_copy(const Tensor& array, const Mover& shared) {
  Tensor copy(shared.type, array.shape());
  for_each_segment({1, array.size()}, [&](const Segment& segment, std::int64_t) {
    const Mover mover = shared;
    Buffer values;
    load_values(array, segment.first, std::span(values).first(segment.count));
#pragma omp simd
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const auto bits = static_cast<std::int64_t>(random_bits(mover.key, segment.first + i));
      values[i] = moved_value(mover, values[i], static_cast<double>(bits) * 0x1p-63);
    }
    store_values(std::span(values).first(segment.count), copy, segment.first);
  });
  return copy;
}

struct Contents {
  double largest = 0;  ///< of the finite magnitudes
  std::int64_t nans = 0;
  bool has_fractions = false;

  void operator+=(const Contents& other) {
    largest = std::max(largest, other.largest);
    nans += other.nans;
    has_fractions |= other.has_fractions;
  }
};

Contents contents_of(const Tensor& array) {
  return total(sum_rows({1, array.size()}, [&](const Segment& segment) {
    Buffer buffer;
    const double* values = read(array, segment, buffer);
    double largest = 0;
    std::int64_t nans = 0;
#pragma omp simd reduction(max : largest) reduction(+ : nans)
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const double size = std::abs(values[i]) < kInfinity ? std::abs(values[i]) : 0;
      largest = size > largest ? size : largest;
      nans += std::isnan(values[i]) ? 1 : 0;
    }
    const auto is_fraction = [](double value) { return value > std::floor(value); };
    return Contents{largest, nans, std::any_of(values, values + segment.count, is_fraction)};
  }));
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  load_values(tensor, 0, values);
  return values;
}

}  // namespace

bool Precision::is_narrow() const { return is_coarser(format, Format::fp32); }

Precision parse_precision(std::string_view name) {
  constexpr Named<Precision> kNames[] = {
      {{Format::fp64}, "fp64"}, {{Format::fp32}, "fp32"}, {{Format::tf32}, "tf32"}, {{Format::fp16}, "fp16"},
      {{Format::bf16}, "bf16"}, {{Format::e4m3}, "e4m3"}, {{Format::e5m2}, "e5m2"}, {{Format::e4m3, true}, "int8"}};
  return parse_name(name, kNames, "format");
}

double roundoff_of(Format format) { return unit_roundoff({format}); }

Arguments::Arguments(std::vector<Tensor> arrays, std::vector<Shape> shapes, std::size_t upstream_gradients)
    : arrays_(std::move(arrays)), shapes_(std::move(shapes)) {
  for (const Tensor& array : arrays_) {
    const Contents contents = contents_of(array);
    hold_nan_ |= contents.nans > 0;
    largest_.push_back(contents.largest);
    stays_.push_back(!contents.has_fractions);
  }
  // An array of whole numbers is taken for a mask, labels or positions, and is not moved, unless all arrays are such.
  const auto drawn = stays_.end() - static_cast<std::ptrdiff_t>(upstream_gradients);
  std::fill(std::count(stays_.begin(), drawn, false) == 0 ? stays_.begin() : drawn, stays_.end(), false);
}

Format Arguments::format() const {
  Format coarsest = Format::fp64;
  for (const Tensor& array : arrays_) {
    if (is_coarser(computing_format(array), coarsest)) coarsest = computing_format(array);
  }
  return coarsest;
}

std::int64_t Arguments::longest_sum(std::int64_t elements) const {
  std::int64_t terms = 1;
  for (const Shape& shape : shapes_) {
    terms = std::max(terms, element_count(shape) / elements);
    for (const std::int64_t extent : shape) terms = std::max(terms, extent);
  }
  return terms;
}

std::vector<Replacement> Arguments::moved(const Move& move, Precision declared) const {
  const Precision coarsest = is_coarser(format(), declared.format) ? Precision{format()} : declared;
  const double roundings = move.roundings * (coarsest.is_narrow() ? 1 : kRoundingsOfWideMove);
  std::vector<Replacement> copies;
  for (const Tensor& array : arrays_) {
    const std::size_t place = copies.size();
    const bool keeps_type = move.types == Move::Types::own;
    // A copy in fp8 would round a smaller move away.
    const Format own = keeps_type ? format_of(array.dtype()) : computing_format(array);
    const Precision precision = is_coarser(own, declared.format) ? Precision{own} : declared;
    Mover mover = stays_[place] ? Mover{} : mover_for(precision, roundings, largest_[place]);
    mover.factor = stays_[place] ? 1 : move.factor;
    mover.key = random_bits(mix_bits(move.seed), place);
    mover.type = keeps_type ? array.dtype() : move.types == Move::Types::fp32 ? DType::fp32 : DType::fp64;
    if (array.shape() != shapes_[place]) {
      copies.emplace_back(mover);
    } else {
      copies.emplace_back(stays_[place] ? array.cast(mover.type) : moved_copy(array, mover));
    }
  }
  return copies;
}

std::vector<Replacement> Arguments::with_ties_broken(std::span<const long double> chosen,
                                                     std::span<const long double> truth, bool upward) const {
  if (!std::ranges::equal(arrays_, shapes_, {}, &Tensor::shape)) return {};
  bool has_ties = false;
  std::vector<Replacement> copies;
  for (const Tensor& array : arrays_) {
    const std::vector<double> given = values_of(array);
    std::vector<double> values = given;
    const std::int64_t choices = array.shape().empty() ? 1 : array.shape().back();
    const std::int64_t rows = stays_[copies.size()] || choices < 2 ? 0 : array.size() / choices;
    const std::int64_t picks = rows > 0 && std::ssize(chosen) % rows == 0 ? std::ssize(chosen) / rows : 0;
    // The move is at least a rounding to fp32. One to fp64 would leave no digits to put a row's picks in order.
    const double roundoff = std::max(roundoff_of(computing_format(array)), roundoff_of(Format::fp32));
    double least = 1;
    for (const double value : given) least = value != 0 && std::abs(value) < least ? std::abs(value) : least;
    const auto is_index = [&](long double index) { return index >= 0 && index < choices; };
    for (std::int64_t i = 0; i < rows * picks; ++i) {
      if (!is_index(chosen[i]) || !is_index(truth[i])) continue;
      const std::int64_t at = i / picks * choices + static_cast<std::int64_t>(chosen[i]);
      if (given[at] != given[i / picks * choices + static_cast<std::int64_t>(truth[i])]) continue;
      has_ties |= chosen[i] != truth[i];
      const double value = std::isinf(given[at]) ? std::copysign(kForInfinity, given[at]) : given[at];
      const double reach = (value == 0 ? least : std::abs(value) * roundoff) / 4;
      values[at] = value + (upward ? reach : -reach) * static_cast<double>(picks - i % picks) / picks;
    }
    store_values(values, std::get<Tensor>(copies.emplace_back(Tensor(DType::fp64, array.shape()))), 0);
  }
  return has_ties ? std::move(copies) : std::vector<Replacement>();
}

}  // namespace ulpbench::check
