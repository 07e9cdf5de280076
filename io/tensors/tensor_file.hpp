// Tensors in the files that people have: .npy, .npz, .safetensors, PyTorch's .pt, raw bytes and text.
// Whatever cannot be used throws std::invalid_argument, with a message that names the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ulpbench/tensor.hpp"

namespace ulpbench::io {

/// A print shows the first `leading` and the last `trailing` entries of this axis, with `...` between them.
struct Elision {
  int axis = 0;
  std::int64_t leading = 0;
  std::int64_t trailing = 0;
  bool operator==(const Elision&) const = default;
};

struct TensorFile {
  std::string argument;  ///< As the user wrote it, for messages.
  /// Text gives the type that it names if its digits identify values of that type, fp32 if they identify fp32
  /// values, int64 or bool if it holds only those, and otherwise fp64 with `half_widths`.
  Tensor tensor;
  /// Empty when the values are exact. Otherwise the true element i lies within half_widths[i] of tensor.at(i).
  std::vector<double> half_widths;
  /// Empty when `tensor` holds every element.
  std::vector<Elision> elisions;
  /// The whole shape, if an elided print states it.
  std::optional<Shape> stated_shape;
  /// A table of text has two axes even when it holds a vector or a scalar.
  bool is_table = false;
  /// What the user should know about how the file was read. Each is a sentence that names the file.
  std::vector<std::string> notes;
  /// For unsigned integers, which `tensor` holds in a signed type: how many bits their own type has. Else 0.
  int unsigned_bits = 0;
};

/// Reads `FILE[:name|:type[:shape]][:T]`. The format is told from the content.
TensorFile load_tensor(const std::string& argument);

/// The file that such an argument names.
std::filesystem::path path_in(const std::string& argument);

/// Gives the tensor this type, and refuses if that would change a value, or move it out of its interval.
void convert_exactly(TensorFile& file, DType type);

/// Refuses a print with "...".
void require_whole(const TensorFile& file);

/// A vector is saved as one column of text, so that is how such a file is read wherever a vector fits.
bool is_text_column(const TensorFile& file);
/// Makes such a column the vector that multiplies `b`, unless it fits as it is, with K = 1.
void fit_left_vector(TensorFile& a, const TensorFile& b);

/// Exchanges the last two axes, with the half-widths and elisions. A vector stays as it is.
void transpose(TensorFile& file);

/// Writes a .npy file, or leaves an existing one as it was. bf16 and fp8 are widened to float32.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

struct ProductShape {
  std::int64_t batch = 1;  ///< The product of the leading extents.
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Shape result;  ///< What numpy.matmul gives for the files' shapes.
};

/// Fits the operands of A·B together by numpy.matmul's rules, and leaves `a` as batch×M×K and `b` as batch×K×N. B
/// saved as N×K is transposed, with a note in `b.notes`, when only that fits. When B is one matrix, A's leading
/// axes are folded into M, as a linear layer does; any other broadcast is copied. Elided prints are refused.
ProductShape fit_product(TensorFile& a, TensorFile& b);

/// Leaves an affine map's operands as N×3×4 and N×3, and returns {N}. Julia's 3×4×N and 3×N are turned.
Shape fit_affine(TensorFile& matrices, TensorFile& vectors);

/// Repeats `file` to `shape` by NumPy's rules, as for a bias.
void broadcast(TensorFile& file, const Shape& shape);

}  // namespace ulpbench::io
