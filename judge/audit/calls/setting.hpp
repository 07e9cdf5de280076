// Everything about a call but its values: the shape, and how each operand lies in memory.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "judge/audit/form.hpp"
#include "judge/audit/kernel.hpp"

namespace ulpbench::audit {

/// The default is dense, row-major and aligned. Each member counts elements.
struct Storage {
  std::int64_t transposed = 0;  ///< 1 if the last two axes are exchanged in memory
  std::int64_t gap = 0;         ///< unused after each stored row, and after each matrix
  std::int64_t skip = 0;        ///< unused after each element
  std::int64_t offset = 0;      ///< from an aligned address
  bool operator==(const Storage&) const = default;
};

/// One way in which a view differs from a dense array.
struct ViewFeature {
  std::string_view words;  ///< that follow an operand's name
  std::int64_t Storage::* amount;
};

inline constexpr std::array<ViewFeature, 4> kViewFeatures = {{{"is transposed", &Storage::transposed},
                                                              {"has gaps between its rows", &Storage::gap},
                                                              {"has gaps between its elements", &Storage::skip},
                                                              {"is not aligned", &Storage::offset}}};

struct Setting {
  Extents extents;
  std::array<Storage, 2> storage = {};
  /// Whether the memory around the operands holds NaN, and not zeros.
  bool guarded = true;

  bool is_dense() const { return storage == std::array<Storage, 2>{}; }
  bool operator==(const Setting&) const = default;
};

/// Such as "A is transposed and B is not aligned". Empty for dense operands.
std::string describe_views(const Form& form, const Setting& setting);

/// The operands of this setting, with every value zero.
std::vector<Array> zero_operands(const Form& form, DType type, const Setting& setting);

/// The guard zone on each side of an operand. It keeps the alignment of user_kernel.h, and is as long as a tile's
/// overrun.
inline constexpr std::int64_t kGuardBytes = 1024;
/// The byte that fills the memory around a guarded operand.
std::byte guard_byte(DType type);

/// Maps a matrix, a line and an index along K to the offset in an operand's buffer.
class LineIndex {
 public:
  LineIndex(const Array& array, int operand)
      : offset_(array.offset),
        matrix_(array.strides.size() > 2 ? array.strides[0] : 0),
        line_(array.strides.end()[operand == 0 ? -2 : -1]),
        k_(array.strides.end()[operand == 0 ? -1 : -2]) {}

  std::int64_t operator()(std::int64_t matrix, std::int64_t line, std::int64_t k) const {
    return offset_ + matrix * matrix_ + line * line_ + k * k_;
  }

 private:
  std::int64_t offset_;
  std::int64_t matrix_;
  std::int64_t line_;
  std::int64_t k_;
};

}  // namespace ulpbench::audit
