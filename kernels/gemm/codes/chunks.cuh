// How the kernels of this folder share out a row. A lane takes chunks of eight values, which in 16 bits are one access
// of 16 bytes, and has four chunks in flight. A warp's chunks are neighbours, and make up a span.
#pragma once

#include <stdexcept>

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/codes/stages.hpp"
#include "kernels/gemm/convert.cuh"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels::codes {

constexpr int kChunk = 8;
constexpr int kChunksInLane = 4;
constexpr int kChunkStride = 32 * kChunk;  // Values from one of a lane's chunks to its next.
constexpr int kSpan = kChunksInLane * kChunkStride;
constexpr int kSpanThreads = 256;

using Chunk = Packet<float, kChunk>;

/// A chunk's codes, the first in the lowest bits.
template <WeightFormat Format>
using CodeWord = std::conditional_t<code_bits(Format) == 4, std::uint32_t, std::uint64_t>;

/// A launch with one warp for each span of each row.
inline Grid grid_of_spans(std::int64_t rows, int k, Stream stream) {
  return {dim3(ceil_div(rows * ceil_div(k, kSpan), kSpanThreads / 32)), kSpanThreads, stream};
}

/// This lane's place in such a launch. The row is counted through the batch, and may lie past the last.
struct SpanPlace {
  __device__ explicit SpanPlace(int k) {
    const std::uint64_t warp = std::uint64_t{blockIdx.x} * (kSpanThreads / 32) + threadIdx.x / 32;
    const unsigned spans = ceil_div(k, kSpan);
    row = static_cast<int>(warp / spans);
    first = static_cast<int>(warp % spans * kSpan + threadIdx.x % 32 * kChunk);
  }

  int row;
  int first;  ///< the k of the lane's first chunk
};

/// Stores what lies within the row's pitch.
template <Element To>
__device__ void store_values_as(const Chunk& values, const Rows& to, std::int64_t row, std::int64_t k) {
  using T = decltype(convert<To>(0.0f));
  T* start = reinterpret_cast<T*>(to.data + row * to.pitch_bytes) + k;
  const std::int64_t room = to.pitch_bytes / size_of(To) - k;
  if (room >= kChunk && reinterpret_cast<std::uintptr_t>(start) % 16 == 0)
    return store_as<To>(values, reinterpret_cast<std::byte*>(start));
#pragma unroll
  for (int i = 0; i < kChunk; ++i) {
    if (i < room) start[i] = convert<To>(values.values[i]);
  }
}

/// Calls `launch.template operator()<Format>()`.
void with_format(WeightFormat format, auto launch) {
  switch (format) {
    case WeightFormat::int8: return launch.template operator()<WeightFormat::int8>();
    case WeightFormat::int4: return launch.template operator()<WeightFormat::int4>();
    case WeightFormat::mxfp8: return launch.template operator()<WeightFormat::mxfp8>();
    case WeightFormat::mxfp4: return launch.template operator()<WeightFormat::mxfp4>();
    case WeightFormat::nvfp4: return launch.template operator()<WeightFormat::nvfp4>();
    case WeightFormat::none: break;
  }
  throw std::logic_error("codes need a format");
}

}  // namespace ulpbench::kernels::codes
