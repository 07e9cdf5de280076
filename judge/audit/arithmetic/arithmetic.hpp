// What a foreign kernel computes at one shape, as a plain value from which its bits follow. It says more about the
// order than GemmOrder can: K is divided by each level in turn, and each piece that is left is one running sum.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "judge/audit/form.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::audit {

/// The order in which the pieces of a level are added.
enum class Meeting {
  forward,
  backward,
  neighbours,  ///< a tree: 0+1, 2+3, ...
  halves,      ///< a tree that adds the upper half onto the lower
};

struct Level {
  enum class Kind {
    parts,            ///< consecutive pieces of `length`
    lanes,            ///< runs of `length`, dealt in turn to so many `lanes`
    remainder_first,  ///< one piece, in tiles of `length`, of which the first is the short one
    /// NumPy's order, and always the innermost level. Anything longer than `length` is cut in half at a multiple of
    /// `lanes`. A piece deals its whole rounds to the lanes, adds those as neighbours, and then adds its last terms.
    pairwise,
  };
  Kind kind = Kind::parts;
  std::int64_t length = 1;
  std::int64_t lanes = 1;
  Meeting meeting = Meeting::forward;
  Format total = Format::fp32;         ///< in which the pieces are added
  std::optional<Format> rounded = {};  ///< to which each piece is rounded before that
  bool operator==(const Level&) const = default;
};

struct Arithmetic {
  Operation operation = Operation::gemm;
  /// A sum's terms are its A. The `chain_length` is unused, since a chain is a level.
  GemmArithmetic products;
  Arch arch = Arch::hopper;
  Path path = Path::wgmma;
  /// Whether each instruction fills only half of the tensor core's block, as m16n8k8 does on Hopper.
  bool half_blocks = false;
  /// Whether nothing is rounded before the result.
  bool exact = false;
  std::vector<Level> levels = {};  ///< the outermost first
  Conversion result = {};
  DType result_type = DType::fp32;
};

/// A place along K, or kPadding for a zero that fills a tile.
using Place = std::int32_t;
inline constexpr Place kPadding = -1;

/// One value for each element that is being computed.
using Sums = std::vector<double>;

/// Divides K by the levels, has `running_sum` add up each piece from zero, and adds those as the levels say.
Sums add_in_order(const Arithmetic& arithmetic, std::int64_t k,
                  const std::function<Sums(std::span<const Place>)>& running_sum);

/// The same arithmetic in the terms of `replay_gemm`, if it can be said in them.
std::optional<std::pair<GemmArithmetic, GemmOrder>> as_plain(const Arithmetic& arithmetic);
/// The name of our variant that has this arithmetic, whatever the split of K. Empty if there is none.
std::string_view variant_name(const Arithmetic& arithmetic);

/// For rows of A and columns of B, both with K last and with any batch axes first. Returns batch × rows × columns.
Tensor replay_lines(const Arithmetic& arithmetic, const Tensor& rows, const Tensor& columns);
/// For the operands as the kernel takes them. Throws std::invalid_argument if they do not fit the operation.
Tensor replay(const Arithmetic& arithmetic, std::span<const Tensor> operands);

std::string describe(const Arithmetic& arithmetic);

}  // namespace ulpbench::audit
