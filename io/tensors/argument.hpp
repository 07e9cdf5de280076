// The parts of `FILE[:name][:type[:shape]][:T]`. Paths and names may hold colons, and a tensor may be called `fp16`
// or `T`, so each part is the longest one that exists.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/numbers/packed.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench::io {

struct Suffixes {
  std::optional<DType> type;
  std::optional<Packed> packed;  ///< in place of a type
  std::optional<Shape> shape;
  bool transposed = false;
};

class Argument {
 public:
  /// Refuses an argument that does not begin with the path of something that exists.
  explicit Argument(const std::string& text);

  const std::filesystem::path& path() const { return path_; }
  /// For a container: the place in `names` of the tensor that is meant. An only tensor need not be named.
  std::size_t take_name(const std::vector<std::string>& names);
  /// Whatever follows the path, and the name if one was taken.
  Suffixes suffixes() const;
  /// The same, or nothing if that is not a type, a shape and T, in this order.
  std::optional<Suffixes> valid_suffixes() const;

 private:
  std::filesystem::path path_;
  std::string rest_;  ///< Empty, or from a colon on.
};

}  // namespace ulpbench::io
