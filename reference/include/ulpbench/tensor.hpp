// A dense row-major array on the host, in one of the stored types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ulpbench {

enum class DType { fp64, fp32, fp16, bf16, e4m3, e5m2, int8, int16, int32, int64, boolean };

std::string_view name_of(DType type);
/// Throws std::invalid_argument, listing the valid names.
DType parse_dtype(std::string_view name);
std::size_t size_of(DType type);
bool is_float(DType type);

using Shape = std::vector<std::int64_t>;

/// Throws std::invalid_argument if an extent is negative or the product overflows. An empty shape is a scalar.
std::int64_t element_count(const Shape& shape);
/// Such as "128x64".
std::string to_string(const Shape& shape);

class Tensor {
 public:
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DType type, Shape shape);
  Tensor(const Tensor& other);
  Tensor(Tensor&&) = default;
  Tensor& operator=(const Tensor& other) { return *this = Tensor(other); }
  Tensor& operator=(Tensor&&) = default;
  ~Tensor() = default;

  DType dtype() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const { return static_cast<std::int64_t>(bytes_.size() / size_of(type_)); }

  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  /// The elements as `T`, which must have the stored type's size.
  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  /// Exact for every type except int64 beyond 2^53.
  double at(std::int64_t index) const;
  /// For the integer types and bool.
  std::int64_t integer_at(std::int64_t index) const;
  /// Floats round to nearest even and overflow to an infinity (NaN in e4m3).
  void set(std::int64_t index, double value);
  /// For the integer types, which wrap, and bool.
  void set_integer(std::int64_t index, std::int64_t value);

  /// Every element converted as by `set`.
  Tensor cast(DType type) const;
  /// With the last two axes exchanged.
  Tensor transposed() const;
  /// Throws std::invalid_argument unless the number of elements stays the same.
  void reshape(Shape shape);

 private:
  /// Leaves new bytes as they are, so that all cores can zero them. One core takes longer than all take to draw them.
  template <class T>
  struct Unfilled : std::allocator<T> {
    void construct(T*) const {}
  };

  DType type_ = DType::fp32;
  Shape shape_{0};
  std::vector<std::byte, Unfilled<std::byte>> bytes_;
};

}  // namespace ulpbench
