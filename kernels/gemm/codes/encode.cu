// Quantises rows of floats, and writes either the codes and their scales, or each code times its scale in 16 bits.
//
// A value is read once and stays in registers until its scale is known. The lanes that hold a short block find its
// largest magnitude by shuffles. For int8 a whole row is one block, which one block of threads holds. Only nvfp4 reads
// twice, since its tensor scale needs the largest magnitude of all.
#include "kernels/gemm/codes/chunks.cuh"
#include "kernels/runtime/block.cuh"

namespace ulpbench::kernels::codes {
namespace {

/// So many threads hold a row of 16384 values. A longer row is read twice.
constexpr int kMostRowThreads = 512;

/// A lane's chunks of one span, with zeros past the row's end.
struct Held {
  __device__ void load(const Encoding& job, int row, std::int64_t first) {
    const Operand& source = job.source;
    const std::byte* start =
        source.data + row / source.rows * source.matrix_bytes + row % source.rows * source.pitch_bytes;
    const int left = static_cast<int>(job.k - first);
    with_stored_type(job.stored, [&]<class T>(std::type_identity<T>) {
      const T* from = reinterpret_cast<const T*>(start) + first;
      if (is_aligned(source) && left >= (kChunksInLane - 1) * kChunkStride + kChunk) {
#pragma unroll
        for (int i = 0; i < kChunksInLane; ++i) chunks[i] = load_aligned<kChunk>(from + i * kChunkStride);
      } else {
#pragma unroll
        for (int i = 0; i < kChunksInLane; ++i)
          chunks[i] = load_padded<kChunk>(from + i * kChunkStride, left - i * kChunkStride);
      }
    });
  }

  Chunk chunks[kChunksInLane];
};

__device__ std::uint32_t largest_in(const Chunk& chunk) {
  std::uint32_t largest = 0;
#pragma unroll
  for (const float value : chunk.values) largest = max(largest, magnitude_bits(value));
  return largest;
}

template <WeightFormat Format>
__device__ void store_codes(const Encoding& job, const Chunk& codes, std::int64_t row, std::int64_t k) {
  using Word = CodeWord<Format>;
  constexpr int kBits = code_bits(Format);
  Word word = 0;
#pragma unroll
  for (int i = 0; i < kChunk; ++i) word |= Word{bits_of_code<Format>(codes.values[i])} << i * kBits;
  // int4 stores a zero as 8, but the spare half of a row's last byte is 0.
  if (const std::int64_t left = job.k - k; Format == WeightFormat::int4 && left > 0 && left < kChunk)
    word &= (Word{1} << left * kBits) - 1;
  const std::int64_t offset = k / kChunk * kBits;
  std::byte* start = job.to.data + row * job.to.pitch_bytes + offset;
  const std::int64_t room = job.to.pitch_bytes - offset;
  if (room >= kBits && reinterpret_cast<std::uintptr_t>(start) % sizeof(Word) == 0) {
    *reinterpret_cast<Word*>(start) = word;
    return;
  }
#pragma unroll 1
  for (int i = 0; i < kBits && i < room; ++i) start[i] = static_cast<std::byte>(word >> i * 8 & 255);
}

template <WeightFormat Format>
__device__ void store_chunk(const Encoding& job, const Quantiser<Format>& quantiser, Chunk chunk, std::int64_t row,
                            std::int64_t k) {
#pragma unroll
  for (float& value : chunk.values) value = quantiser.code_of(value);
  if (job.to.type == Type::int8) return store_codes<Format>(job, chunk, row, k);
#pragma unroll
  for (float& value : chunk.values) value = __fmul_rn(value, quantiser.scale());
  if (job.to.type == Type::fp16) return store_values_as<Element::fp16>(chunk, job.to, row, k);
  store_values_as<Element::bf16>(chunk, job.to, row, k);
}

/// One thread does this for each block.
template <WeightFormat Format>
__device__ void store_scale(const Encoding& job, const Quantiser<Format>& quantiser, std::int64_t index) {
  if (!quantiser.is_finite() && job.nonfinite != nullptr) *job.nonfinite = 1;
  if (job.scales == nullptr) return;
  const float scale = quantiser.scale();
  switch (scale_type(Format, job.stored)) {
    case Type::fp32: static_cast<float*>(job.scales)[index] = scale; break;
    case Type::fp16: static_cast<__half*>(job.scales)[index] = __float2half_rn(scale); break;
    case Type::bf16: static_cast<__nv_bfloat16*>(job.scales)[index] = __float2bfloat16_rn(scale); break;
    default: static_cast<std::uint8_t*>(job.scales)[index] = byte_of_scale(Format, scale);
  }
}

__global__ void __launch_bounds__(kSpanThreads) find_largest(const __grid_constant__ Encoding job) {
  const SpanPlace place(job.k);
  std::uint32_t largest = 0;
  if (place.row < job.source.rows * job.batch) {
    Held held;
    held.load(job, place.row, place.first);
#pragma unroll
    for (int i = 0; i < kChunksInLane * kChunk; ++i) {
      const std::uint32_t magnitude = magnitude_bits(held.chunks[i / kChunk].values[i % kChunk]);
      largest = max(largest, magnitude < kInfinityBits ? magnitude : 0);
    }
  }
  largest = block_max(largest);
  if (threadIdx.x == 0) atomicMax(job.largest, largest);
}

template <WeightFormat Format>
__global__ void __launch_bounds__(kSpanThreads) encode_blocks(const __grid_constant__ Encoding job) {
  constexpr int kBlock = block_length(Format);
  const SpanPlace place(job.k);
  if (place.row >= job.source.rows * job.batch) return;
  Held held;
  held.load(job, place.row, place.first);
  float tensor_scale = 1;
  if constexpr (Format == WeightFormat::nvfp4) {
    tensor_scale = tensor_scale_for(*job.largest);
    if (place.row == 0 && place.first == 0) *job.tensor_scale = tensor_scale;
  }
#pragma unroll
  for (int i = 0; i < kChunksInLane; ++i) {
    const int k = place.first + i * kChunkStride;
    std::uint32_t largest = largest_in(held.chunks[i]);
#pragma unroll
    for (int apart = 1; apart < kBlock / kChunk; apart *= 2)
      largest = max(largest, __shfl_xor_sync(~0u, largest, apart));
    const Quantiser<Format> quantiser(largest, tensor_scale, scale_type(Format, job.stored));
    if (k % kBlock == 0 && k < job.k)
      store_scale(job, quantiser, place.row * scales_in_row(Format, job.k) + k / kBlock);
    store_chunk(job, quantiser, held.chunks[i], place.row, k);
  }
}

/// One block of threads for each row.
__global__ void __launch_bounds__(kMostRowThreads, 2) encode_int8_rows(const __grid_constant__ Encoding job) {
  const int row = blockIdx.x;
  const unsigned step = blockDim.x / 32 * kSpan;
  const unsigned own = threadIdx.x / 32 * kSpan + threadIdx.x % 32 * kChunk;
  const unsigned end = round_up<unsigned>(job.k, kSpan);
  Held held;
  std::uint32_t largest = 0;
  unsigned first = own;
#pragma unroll 1
  for (;; first += step) {
    held.load(job, row, first);
#pragma unroll
    for (const Chunk& chunk : held.chunks) largest = max(largest, largest_in(chunk));
    if (first + step >= end) break;
  }
  const Quantiser<WeightFormat::int8> quantiser(block_max(largest), 1, Type::fp32);
  if (threadIdx.x == 0) store_scale(job, quantiser, row);
  // Backwards, from the span that is still held.
#pragma unroll 1
  for (;; held.load(job, row, first -= step)) {
#pragma unroll
    for (int i = 0; i < kChunksInLane; ++i) store_chunk(job, quantiser, held.chunks[i], row, first + i * kChunkStride);
    if (first == own) break;
  }
}

}  // namespace

void encode(const Encoding& given, Stream stream) {
  const char* const doing = "quantising an operand";
  Encoding job = given;
  if (!job.source.k_major) job.source = copy_to_rows(job.source, job.stored, job.k, job.batch, job.copy, stream);
  const std::int64_t rows = std::int64_t{job.source.rows} * job.batch;
  const Grid spans = grid_of_spans(rows, job.k, stream);
  if (job.format == WeightFormat::nvfp4) {
    check(cudaMemsetAsync(job.largest, 0, sizeof(std::uint32_t), stream), doing);
    spans.launch(doing, find_largest, job);
  }
  with_format(job.format, [&]<WeightFormat Format>() {
    if constexpr (Format == WeightFormat::int8) {
      const int threads = std::min(ceil_div(job.k, kSpan), kMostRowThreads / 32) * 32;
      Grid{dim3(rows), threads, stream}.launch(doing, encode_int8_rows, job);
    } else {
      spans.launch(doing, encode_blocks<Format>, job);
    }
  });
}

}  // namespace ulpbench::kernels::codes
