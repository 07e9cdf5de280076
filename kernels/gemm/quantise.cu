// Prepare for e4m3, where an operand is cut into squares: to find block scales, or to be transposed.
//
// A thread block takes 128 lines by 128 of K, and each thread 8 by 8 of that. So an operand is read once, a
// transposition happens in registers, and the 16 threads that share some lines find their largest values by shuffles.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/gemm/convert.cuh"
#include "kernels/gemm/stages.hpp"
#include "kernels/runtime/block.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

constexpr int kSide = 8;
constexpr int kThreadsAlongK = kScaleBlock / kSide;
constexpr int kThreads = kThreadsAlongK * kThreadsAlongK;

constexpr float kLargestE4m3 = 448.0f;
constexpr float kSmallestMagnitude = 1e-4f;  // Keeps the scale of a block of zeros finite, and its inverse too.

template <class T>
using Code =
    std::conditional_t<sizeof(T) == 4, std::uint32_t, std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>;

/// Neighbours in memory, in whole words. As an array of a narrow type, each value would take a register.
template <class T>
struct alignas(std::min<std::size_t>(sizeof(T) * kSide, 16)) Eight {
  static constexpr int kPerWord = 4 / sizeof(T);
  std::uint32_t words[kSide / kPerWord];

  __device__ Code<T> code(int i) const { return words[i / kPerWord] >> (i % kPerWord * 8 * sizeof(T)); }
  /// In place of a zero.
  __device__ void put(int i, std::uint32_t code) { words[i / kPerWord] |= code << (i % kPerWord * 8 * sizeof(T)); }
  __device__ float value(int i) const {
    const Code<T> bits = code(i);
    T stored;
    memcpy(static_cast<void*>(&stored), &bits, sizeof stored);
    return static_cast<float>(stored);
  }
};

/// A thread's values. They stay in their stored type, so that more threads fit on an SM.
template <class T, bool KMajor>
class Square {
 public:
  /// What lies past an edge is zero.
  __device__ Square(const Operand& source, std::int64_t matrix, int line, int k, int length) {
    const int rows_left = KMajor ? source.rows - line : length - k;
    const int columns_left = KMajor ? length - k : source.rows - line;
    const std::byte* start = source.data + matrix * source.matrix_bytes + (KMajor ? line : k) * source.pitch_bytes +
                             (KMajor ? k : line) * sizeof(T);
    const bool is_aligned = (reinterpret_cast<std::uintptr_t>(start) | source.pitch_bytes) % alignof(Eight<T>) == 0;
    if (is_aligned && columns_left >= kSide) {
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        if (i < rows_left) rows_[i] = *reinterpret_cast<const Eight<T>*>(start + i * source.pitch_bytes);
      }
    } else if (columns_left > 0) {
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        const auto* row = reinterpret_cast<const Code<T>*>(start + i * source.pitch_bytes);
#pragma unroll
        for (int j = 0; j < kSide; ++j) {
          if (i < rows_left && j < columns_left) rows_[i].put(j, row[j]);
        }
      }
    }
  }

  /// It passes over NaN, but not over an infinity.
  __device__ float largest(int line) const {
    float found = 0;
#pragma unroll
    for (int k = 0; k < kSide; ++k) found = fmaxf(found, fabsf(at(line, k)));
    return found;
  }

  __device__ float largest_finite(int line) const {
    float found = 0;
#pragma unroll
    for (int k = 0; k < kSide; ++k) found = fmaxf(found, isinf(at(line, k)) ? 0 : fabsf(at(line, k)));
    return found;
  }

  /// As `round_e4m3`, two values at a time. Only the saturating conversion is an instruction, so what overflows must
  /// first become NaN.
  __device__ uint2 converted(int line, float factor, bool may_overflow) const {
    float values[kSide];
#pragma unroll
    for (int k = 0; k < kSide; ++k) values[k] = __fmul_rn(at(line, k), factor);
    if (may_overflow) {
#pragma unroll
      for (float& value : values) value = fabsf(value) > kE4m3Overflow ? NAN : value;
    }
    const auto pair = [&](int k) -> unsigned {
      return __nv_cvt_float2_to_fp8x2({values[k], values[k + 1]}, __NV_SATFINITE, __NV_E4M3);
    };
    return {pair(0) | pair(2) << 16, pair(4) | pair(6) << 16};
  }

  /// A line of one-byte values, as it is.
  __device__ uint2 copied(int line) const {
    const auto pair = [&](int k) -> unsigned { return __byte_perm(code(line, k), code(line, k + 1), 0x40); };
    return {__byte_perm(pair(0), pair(2), 0x5410), __byte_perm(pair(4), pair(6), 0x5410)};
  }

 private:
  __device__ Code<T> code(int line, int k) const { return KMajor ? rows_[line].code(k) : rows_[k].code(line); }
  __device__ float at(int line, int k) const { return KMajor ? rows_[line].value(k) : rows_[k].value(line); }

  Eight<T> rows_[kSide] = {};
};

/// Among the threads that share some lines.
__device__ float largest_along_k(float value) {
#pragma unroll
  for (int distance = 1; distance < kThreadsAlongK; distance *= 2) {
    value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
  }
  return value;
}

struct BlockScale {
  float scale;
  bool has_infinity;  ///< among this thread's values
};

/// B has one scale for the whole thread block. A has one for each line, and of the threads that share eight lines the
/// i-th gets that of line i, so that the divisions run side by side.
__device__ BlockScale find_scale(const auto& square, bool is_a) {
  float largest = 0;
  bool has_infinity = false;
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    float of_line = square.largest(i);
    if (isinf(of_line)) {
      has_infinity = true;
      of_line = square.largest_finite(i);
    }
    if (is_a) of_line = largest_along_k(of_line);
    if (!is_a || threadIdx.x % kThreadsAlongK == i) largest = fmaxf(largest, of_line);
  }
  if (!is_a) largest = __uint_as_float(block_max(__float_as_uint(largest)));  // Magnitudes order like their bits.
  return {__fdiv_rn(fmaxf(largest, kSmallestMagnitude), kLargestE4m3), has_infinity};
}

/// `index` counts this operand's squares of 128 through its batch, with K running fastest.
template <class T, bool KMajor>
__device__ void quantise_square(const Preparation& job, const Packing& packing, bool is_a, unsigned index) {
  const int lines = packing.source.rows;
  const unsigned k_blocks = ceil_div(job.k, kScaleBlock);
  const unsigned bands = ceil_div(lines, kScaleBlock);
  const unsigned k_block = index % k_blocks;
  const unsigned band_of_batch = index / k_blocks;
  const std::int64_t matrix = band_of_batch / bands;
  const int lane = threadIdx.x % kThreadsAlongK;
  const int line = band_of_batch % bands * kScaleBlock + threadIdx.x / kThreadsAlongK * kSide;
  const int k = k_block * kScaleBlock + lane * kSide;
  const bool has_own_line = lane < kSide && line + lane < lines;

  const Square<T, KMajor> square(packing.source, matrix, line, k, job.k);
  std::byte* to = packing.planes + (matrix * lines + line) * packing.pitch_bytes + k;
  const auto store_each = [&](auto bytes_of) {
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      const uint2 bytes = bytes_of(i);
      if (line + i < lines && k < job.k) *reinterpret_cast<uint2*>(to + i * packing.pitch_bytes) = bytes;
    }
  };

  if (job.recipe.scaling == Scaling::none) {
    if constexpr (std::is_same_v<T, __nv_fp8_e4m3>) {
      return store_each([&](int i) { return square.copied(i); });
    } else {
      return store_each([&](int i) { return square.converted(i, 1.0f, square.largest(i) > kE4m3Overflow); });
    }
  }
  BlockScale found{.scale = 1.0f, .has_infinity = true};
  if (job.recipe.scaling == Scaling::per_block) {
    found = find_scale(square, is_a);
    if (is_a && has_own_line) packing.scales[(matrix * k_blocks + k_block) * lines + line + lane] = found.scale;
    if (!is_a && threadIdx.x == 0) packing.scales[band_of_batch * packing.scales_in_band + k_block] = found.scale;
  } else if (has_own_line) {
    found.scale = packing.scales[matrix * lines + line + lane];
  }
  const float factor = __frcp_rn(found.scale);
  store_each(
      [&](int i) { return square.converted(i, __shfl_sync(~0u, factor, i, kThreadsAlongK), found.has_infinity); });
}

#if __CUDA_ARCH__ >= 890
constexpr int kNarrowBlocksOnSm = 3;
#else
constexpr int kNarrowBlocksOnSm = 2;  // Converting without the instruction takes more registers.
#endif

template <class T>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 4 ? 2 : kNarrowBlocksOnSm)
    quantise_squares(const __grid_constant__ Preparation job, unsigned squares_of_a) {
  const bool is_a = blockIdx.x < squares_of_a;
  const Packing& packing = is_a ? job.a : job.b;
  const unsigned index = is_a ? blockIdx.x : blockIdx.x - squares_of_a;
  if (packing.source.k_major) {
    quantise_square<T, true>(job, packing, is_a, index);
  } else {
    quantise_square<T, false>(job, packing, is_a, index);
  }
}

}  // namespace

void quantise(const Preparation& job, Stream stream) {
  const auto squares_of = [&](const Packing& packing) {
    return std::int64_t{job.batch} * ceil_div(packing.source.rows, kScaleBlock) * ceil_div(job.k, kScaleBlock);
  };
  const Grid grid{dim3(squares_of(job.a) + squares_of(job.b)), kThreads, stream};
  if (grid.blocks.x == 0) return;
  with_stored_type(job.stored, [&]<class T>(std::type_identity<T>) {
    grid.launch("quantising the operands", quantise_squares<T>, job, squares_of(job.a));
  });
}

}  // namespace ulpbench::kernels
