// Decodes a weight: each code times its block's scale, in 16 bits or in fp32.
//
// Most of the traffic is the stores, so a lane's chunk is the 16 bytes that it stores, and it loads the few bytes of
// codes that give them.
#include "kernels/gemm/codes/chunks.cuh"

namespace ulpbench::kernels::codes {
namespace {

/// The codes of the chunk at `k`, with zero bits past the row's end.
template <WeightFormat Format>
__device__ CodeWord<Format> load_codes(const Decoding& job, std::int64_t row, int k) {
  using Word = CodeWord<Format>;
  constexpr int kBytes = sizeof(Word);
  const std::int64_t row_bytes = bytes_in_row(Format, job.k);
  const int offset = k / kChunk * kBytes;
  const auto* start = reinterpret_cast<const std::uint8_t*>(job.codes) + row * row_bytes + offset;
  if (offset + kBytes <= row_bytes && reinterpret_cast<std::uintptr_t>(start) % kBytes == 0)
    return *reinterpret_cast<const Word*>(start);
  Word word = 0;
#pragma unroll 1
  for (int i = 0; i < kBytes && offset + i < row_bytes; ++i) word |= Word{start[i]} << i * 8;
  return word;
}

/// Past the row's end it is the last block's.
template <WeightFormat Format>
__device__ float load_scale(const Decoding& job, std::int64_t row, int k) {
  const void* scales = job.scales.blocks;
  if constexpr (Format == WeightFormat::int8) {
    return static_cast<const float*>(scales)[row];
  } else {
    const std::int64_t index = row * scales_in_row(Format, job.k) + min(k, job.k - 1) / block_length(Format);
    if (Format != WeightFormat::int4) return scale_of_byte(Format, static_cast<const std::uint8_t*>(scales)[index]);
    if (job.scales.type == Type::fp16) return __half2float(static_cast<const __half*>(scales)[index]);
    if (job.scales.type == Type::bf16) return __bfloat162float(static_cast<const __nv_bfloat16*>(scales)[index]);
    return static_cast<const float*>(scales)[index];
  }
}

template <WeightFormat Format>
__global__ void __launch_bounds__(kSpanThreads, 1024 / kSpanThreads)
    decode_blocks(const __grid_constant__ Decoding job) {
  const SpanPlace place(job.k);
  if (place.row >= job.rows) return;
  CodeWord<Format> words[kChunksInLane];
  float scales[kChunksInLane];
#pragma unroll
  for (int i = 0; i < kChunksInLane; ++i) words[i] = load_codes<Format>(job, place.row, place.first + i * kChunkStride);
#pragma unroll
  for (int i = 0; i < kChunksInLane; ++i)
    scales[i] = load_scale<Format>(job, place.row, place.first + i * kChunkStride);
  const float tensor_scale = job.scales.tensor != nullptr ? *job.scales.tensor : 1.0f;
#pragma unroll
  for (int i = 0; i < kChunksInLane; ++i) {
    const int k = place.first + i * kChunkStride;
    const float scale = __fmul_rn(scales[i], tensor_scale);
    Chunk chunk;
#pragma unroll
    for (int j = 0; j < kChunk; ++j) {
      const float code = value_of_code<Format>(static_cast<std::uint32_t>(words[i] >> j * code_bits(Format)));
      chunk.values[j] = j < job.k - k ? __fmul_rn(code, scale) : 0.0f;
    }
    switch (job.to.type) {
      case Type::fp16: store_values_as<Element::fp16>(chunk, job.to, place.row, k); break;
      case Type::bf16: store_values_as<Element::bf16>(chunk, job.to, place.row, k); break;
      default: store_values_as<Element::fp32>(chunk, job.to, place.row, k);
    }
  }
}

__global__ void fill_with_scale(const float* scale, float* lines, std::int64_t count) {
  const std::int64_t line = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (line < count) lines[line] = scale != nullptr ? *scale : 1.0f;
}

}  // namespace

void decode(const Decoding& job, Stream stream) {
  with_format(job.format, [&]<WeightFormat Format>() {
    grid_of_spans(job.rows, job.k, stream).launch("decoding a weight", decode_blocks<Format>, job);
  });
}

void spread_scale(const float* scale, float* lines, std::int64_t count, Stream stream) {
  const Grid grid{dim3(ceil_div(count, kSpanThreads)), kSpanThreads, stream};
  grid.launch("spreading a tensor's scale", fill_with_scale, scale, lines, count);
}

}  // namespace ulpbench::kernels::codes
