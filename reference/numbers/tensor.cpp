#include "ulpbench/tensor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

/// Calls `body` with a zero of the unsigned type that has this many bytes.
template <class Body>
void with_word_of(std::size_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::uint8_t{});
    case 2: return body(std::uint16_t{});
    case 4: return body(std::uint32_t{});
    default: return body(std::uint64_t{});
  }
}

template <class Word>
void transpose(std::span<const Word> from, std::span<Word> to, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kBand = 32;  // rows that stay in the cache while their columns are written
  const std::int64_t matrices = std::ssize(from) / (rows * columns);
  const std::int64_t bands = piece_count(rows, kBand);
  parallel_for(matrices * bands, std::ssize(from) > kWorthThreads, [=](std::int64_t number) {
    const std::int64_t start = number / bands * rows * columns;
    const std::int64_t band = number % bands * kBand;
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = band; row < std::min(band + kBand, rows); ++row) {
        to[start + column * rows + row] = from[start + row * columns + column];
      }
    }
  });
}

/// For an element's conversion, which is too short to set the mode every time.
template <class Convert>
[[gnu::noinline]] void in_default_float_mode(const Convert& convert) {
  const DefaultFloatMode mode;
  convert();
}

/// The first touch of a large array takes several times as long in pages of 4 KiB. NumPy gives the same advice.
void prefer_huge_pages(std::span<std::byte> bytes) {
  constexpr std::size_t kHugePage = 1 << 21;
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(kHugePage, 2 * kHugePage, start, size) != nullptr)
    madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
}

}  // namespace

std::size_t size_of(DType type) { return traits_of(type).bytes; }

bool is_float(DType type) { return traits_of(type).is_float; }

std::int64_t element_count(const Shape& shape) {
  constexpr std::int64_t kLimit = INT64_MAX / 8;  // so that the count of bytes fits too
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw std::invalid_argument("the shape " + to_string(shape) + " has a negative extent");
    if (extent > kLimit / count) throw std::invalid_argument("the shape " + to_string(shape) + " is too large");
    count *= std::max<std::int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) text.append(text.empty() ? "" : "x").append(std::to_string(extent));
  return shape.empty() ? "scalar" : text;
}

Tensor::Tensor(DType type, Shape shape)
    : type_(type), shape_(std::move(shape)), bytes_(element_count(shape_) * size_of(type)) {
  prefer_huge_pages(bytes_);
  const std::int64_t count = std::ssize(bytes_);
  parallel_ranges(count, count > 64 * kWorthThreads, [&](std::int64_t first, std::int64_t end) {
    std::fill(bytes_.begin() + first, bytes_.begin() + end, std::byte{});
  });
}

/// With our allocator, the vector would copy a byte at a time.
Tensor::Tensor(const Tensor& other) : type_(other.type_), shape_(other.shape_), bytes_(other.bytes_.size()) {
  prefer_huge_pages(bytes_);
  std::ranges::copy(other.bytes_, bytes_.begin());
}

double Tensor::at(std::int64_t index) const {
  if (type_ == DType::fp64) return as<double>()[index];
  if (!is_float(type_)) return static_cast<double>(integer_at(index));
  const double value = load_as_fp32(bytes_.data(), type_, index);
  if (value != 0 || has_default_float_mode()) return value;  // Widening is exact, unless it flushes.
  volatile double unflushed = 0;  // So that the compiler leaves the conversion where the mode is set.
  in_default_float_mode([&] { unflushed = load_as_fp32(bytes_.data(), type_, index); });
  return unflushed;
}

std::int64_t Tensor::integer_at(std::int64_t index) const {
  switch (type_) {
    case DType::int8: return as<std::int8_t>()[index];
    case DType::int16: return as<std::int16_t>()[index];
    case DType::int32: return as<std::int32_t>()[index];
    case DType::int64: return as<std::int64_t>()[index];
    case DType::boolean: return as<std::uint8_t>()[index] != 0;
    case DType::fp64: return nearest_integer(as<double>()[index]);
    default: return nearest_integer(load_as_fp32(bytes_.data(), type_, index));
  }
}

void Tensor::set(std::int64_t index, double value) {
  // The narrower floats are rounded with integers.
  const bool depends_on_mode = type_ == DType::fp32 ? static_cast<float>(value) != value : !is_float(type_);
  if (!depends_on_mode || has_default_float_mode()) return store(bytes_.data(), type_, index, value);
  const volatile double unrounded = value;
  in_default_float_mode([&] { store(bytes_.data(), type_, index, unrounded); });
}

void Tensor::set_integer(std::int64_t index, std::int64_t value) {
  if (is_float(type_) || type_ == DType::boolean) return set(index, static_cast<double>(value));
  with_word_of(size_of(type_), [&]<class Word>(Word) { as<Word>()[index] = static_cast<Word>(value); });
}

Tensor Tensor::cast(DType type) const {
  if (type == type_) return *this;
  Tensor result(type, shape_);
  for_each_piece(size(), [&](std::int64_t first, std::int64_t count) {
    if (is_float(type_) || is_float(type)) {
      std::array<double, kPiece> values;
      load_values(*this, first, std::span(values).first(count));
      store_values(std::span(values).first(count), result, first);
    } else {
      for (std::int64_t i = first; i < first + count; ++i) result.set_integer(i, integer_at(i));
    }
  });
  return result;
}

Tensor Tensor::transposed() const {
  const std::size_t rank = shape_.size();
  if (rank < 2) throw std::invalid_argument("cannot transpose a tensor of shape " + to_string(shape_));
  Shape shape = shape_;
  std::swap(shape[rank - 2], shape[rank - 1]);
  Tensor result(type_, shape);
  if (size() == 0) return result;
  with_word_of(size_of(type_),
               [&]<class Word>(Word) { transpose(as<Word>(), result.as<Word>(), shape_[rank - 2], shape_[rank - 1]); });
  return result;
}

void Tensor::reshape(Shape shape) {
  if (element_count(shape) != size()) {
    throw std::invalid_argument("cannot reshape " + to_string(shape_) + " to " + to_string(shape));
  }
  shape_ = std::move(shape);
}

}  // namespace ulpbench
