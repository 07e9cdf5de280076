// A warp's box of results in shared memory, from where TMA or the warp itself takes it to global memory.
//
// The box lies as the result does in memory, so with exchanged operands the warp transposes it on the way in.
#pragma once

#include "kernels/gemm/wgmma/work.cuh"

namespace ulpbench::kernels::hopper {

/// TMA's swizzle for rows of this length: the number of a 128-byte line permutes the 16-byte units of each row.
__device__ inline unsigned place_in_box(unsigned row, unsigned byte, unsigned row_bytes) {
  const unsigned offset = row * row_bytes + byte;
  return offset ^ (offset >> 3 & (row_bytes - 16));
}

/// Fills a box from a lane's accumulator fragments: floats, or pairs of 16 bits. `with_words` calls its argument on
/// them.
template <int ElementBytes, bool Exchanged>
__device__ void fill_box(std::byte* box, auto with_words) {
  constexpr int kRowBytes = box_row_bytes(ElementBytes, Exchanged);
  const unsigned lane = ptx::lane();
  if constexpr (ElementBytes == 2) {
    const unsigned first = Exchanged ? place_in_box(lane / 16 * 8 + lane % 8, lane / 8 % 2 * 16, kRowBytes)
                                     : place_in_box(lane % 16, lane / 16 * 16, kRowBytes);
    with_words([&](const std::uint32_t* words) {
#pragma unroll
      for (int i = 0; i < kBoxWords / 4; ++i) {
        const unsigned place = Exchanged ? first + i * 16 * kRowBytes : first ^ i * 32;
        ptx::store_matrices<Exchanged>(ptx::shared_address(box) + place, words + 4 * i);
      }
    });
  } else if constexpr (Exchanged) {
    const unsigned first = place_in_box(lane % 4 * 2, lane / 4 * 4, kRowBytes);
    with_words([&](const std::uint32_t* words) {
#pragma unroll
      for (int i = 0; i < kBoxWords; ++i) {
        *reinterpret_cast<std::uint32_t*>(box + (first ^ i % 4 / 2 * 32) + (i / 4 * 8 + i % 2) * kRowBytes) = words[i];
      }
    });
  } else {
    const unsigned first = place_in_box(lane / 4, lane % 4 * 8, kRowBytes);
    with_words([&](const std::uint32_t* words) {
#pragma unroll
      for (int i = 0; i < kBoxWords; i += 2) {
        *reinterpret_cast<uint2*>(box + (first ^ i / 4 * 32) + i % 4 * 4 * kRowBytes) = {words[i], words[i + 1]};
      }
    });
  }
}

/// The warp itself stores so many rows and columns of a box as it lies, and neighbouring lanes write neighbouring
/// addresses.
template <int ElementBytes, bool Exchanged, int InFlight>
__device__ void copy_box(const std::byte* box, int rows, int columns, std::byte* to, std::int64_t pitch_bytes) {
  using Element = std::conditional_t<ElementBytes == 2, std::uint16_t, std::uint32_t>;
  constexpr int kRowBytes = box_row_bytes(ElementBytes, Exchanged);
  constexpr int kLanesInRow = std::min(kRowBytes / ElementBytes, 32);
  constexpr int kPasses = kRowBytes / ElementBytes / kLanesInRow;
  constexpr int kRowsAtOnce = 32 / kLanesInRow;
  constexpr int kRowsInFlight = InFlight / kPasses;
  const unsigned lane = ptx::lane();
  const int column = lane % kLanesInRow;
  to += lane / kLanesInRow * pitch_bytes + column * ElementBytes;
#pragma unroll 1
  for (int first = 0; first < rows; first += kRowsInFlight * kRowsAtOnce) {
    const auto row_of = [&](int i) -> int { return first + i / kPasses * kRowsAtOnce + lane / kLanesInRow; };
    Element elements[InFlight];
#pragma unroll
    for (int i = 0; i < InFlight; ++i) {
      elements[i] = *reinterpret_cast<const Element*>(
          box + place_in_box(row_of(i), (column + i % kPasses * 32) * ElementBytes, kRowBytes));
    }
#pragma unroll
    for (int i = 0; i < InFlight; ++i) {
      if (row_of(i) < rows && column + i % kPasses * 32 < columns)
        reinterpret_cast<Element*>(to)[i % kPasses * 32] = elements[i];
      if (i % kPasses == kPasses - 1) to += kRowsAtOnce * pitch_bytes;
    }
  }
}

}  // namespace ulpbench::kernels::hopper
