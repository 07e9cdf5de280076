// Copies an operand bit for bit into aligned K-major rows, through squares in shared memory.
#include "kernels/gemm/codes/stages.hpp"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::codes {
namespace {

constexpr int kSide = 64;
constexpr int kCopyThreads = 256;
constexpr int kRowsAtOnce = kCopyThreads / kSide;

/// One block for each square. What lies past K is zero.
template <class Bits>
__global__ void __launch_bounds__(kCopyThreads) copy_squares(Operand source, int k, Rows to) {
  __shared__ std::uint32_t square[kSide][kSide + 1];
  const unsigned along_k = ceil_div(k, kSide);
  const unsigned along_rows = ceil_div(source.rows, kSide);
  const int first_k = blockIdx.x % along_k * kSide;
  const int first_row = blockIdx.x / along_k % along_rows * kSide;
  const std::int64_t matrix = blockIdx.x / along_k / along_rows;
  const int inner = threadIdx.x % kSide;
#pragma unroll
  for (int i = 0; i < kSide / kRowsAtOnce; ++i) {
    const int outer = i * kRowsAtOnce + threadIdx.x / kSide;
    const int row = first_row + (source.k_major ? outer : inner);
    const int term = first_k + (source.k_major ? inner : outer);
    const std::byte* line =
        source.data + matrix * source.matrix_bytes + (source.k_major ? row : term) * source.pitch_bytes;
    square[row - first_row][term - first_k] =
        row < source.rows && term < k ? reinterpret_cast<const Bits*>(line)[source.k_major ? term : row] : 0;
  }
  __syncthreads();
  for (int row = threadIdx.x / kSide; row < kSide && first_row + row < source.rows; row += kRowsAtOnce) {
    std::byte* line = to.data + (matrix * source.rows + first_row + row) * to.pitch_bytes;
    reinterpret_cast<Bits*>(line)[first_k + inner] = square[row][inner];
  }
}

}  // namespace

Operand copy_to_rows(const Operand& source, Type stored, int k, int batch, std::byte* copy, Stream stream) {
  const Rows to{copy, pitch_of_copy(stored, k)};
  const auto kernel = size_of(stored) == 1   ? copy_squares<std::uint8_t>
                      : size_of(stored) == 2 ? copy_squares<std::uint16_t>
                                             : copy_squares<std::uint32_t>;
  const std::int64_t squares = std::int64_t{batch} * ceil_div(source.rows, kSide) * ceil_div(k, kSide);
  Grid{dim3(squares), kCopyThreads, stream}.launch("copying an operand to rows", kernel, source, k, to);
  return {copy, source.rows, true, to.pitch_bytes, source.rows * to.pitch_bytes};
}

}  // namespace ulpbench::kernels::codes
