// A thin fp16x3 product whose rows are too long for one SM. A row's scale needs its largest value over all of K before
// its first value can be split, so a cluster of blocks holds the rows between them, and memory is still read only once.
//
// Each block takes one part of K, and each of its warps one k-tile. The warp keeps that k-tile of the short operand in
// registers for good, while tiles of the long operand pass through its stages in shared memory. A tile has three steps:
//
//   measure    the blocks tell each other the largest value that they hold of each row
//   multiply   each warp splits its k-tile, and multiplies it into partial sums that start from zero
//   add        a block adds its warps' sums in rising k, and deals the totals out to the blocks, which add the parts
//
// Each iteration works on three tiles, one at each of these steps, so messages travel while the tensor cores work.
#pragma once

#include <algorithm>

#include "kernels/gemm/ptx/mailbox.cuh"
#include "kernels/gemm/thin/guard.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::thin {

/// A warp's k-tile of one tile, as it is stored. Odd rows exchange the halves of each 128 bytes, so that the eight
/// lanes that read together, four in each of two rows, meet all banks.
struct StoredKTile {
  float4 units[kTileRows][kTileK / 4];

  __device__ void start_loading(const Operand& operand, std::int64_t matrix, int first_row, int k_begin, int k_end) {
    const int row = threadIdx.x % 32 / 16;
    const int unit = threadIdx.x % 16;
    const int k = k_begin + unit * 4;
    const int rows_left = k < k_end ? operand.rows - first_row - row : 0;
    const std::byte* from =
        operand.data + matrix * operand.matrix_bytes + (first_row + row) * operand.pitch_bytes + k * 4;
    const ptx::SharedAddress to = ptx::shared_address(&units[row][unit ^ (row * 4)]);
#pragma unroll
    for (int i = 0; i < kTileRows; i += 2) {
      ptx::copy_16_async(to + i * sizeof(units[0]), from + i * operand.pitch_bytes, i < rows_left);
    }
  }

  __device__ RowShare<kSteps> read(int row) const {
    RowShare<kSteps> share;
#pragma unroll
    for (int i = 0; i < kSteps; ++i) share.steps[i] = units[row][(i ^ (row % 2)) * 4 + lane_in_row()];
    return share;
  }
};

/// The largest magnitudes of some rows, on their way from every warp of the cluster to every other.
template <int Rows, int Warps>
struct alignas(16) Maxima {
  float of_warp[Warps][Rows];
  float of_part[kLargestCluster][Rows];

  __device__ void note(int row, float largest) {
    if (lane_in_row() == 0) of_warp[threadIdx.x / 32][row] = largest;
  }

  /// After the block's barrier. The last threads do it, since the first ones add the partial sums.
  __device__ void send(ptx::Mailbox& mailbox, int parts) {
    const int turn = Warps * 32 - 1 - threadIdx.x;
    const int row = turn % (Rows / 4) * 4;
    const int block = turn / (Rows / 4);
    if (block >= parts) return;
    float4 most{};
#pragma unroll
    for (const auto& rows : of_warp) {
      const auto x = reinterpret_cast<const float4&>(rows[row]);
      most = {fmaxf(most.x, x.x), fmaxf(most.y, x.y), fmaxf(most.z, x.z), fmaxf(most.w, x.w)};
    }
    mailbox.send(block, reinterpret_cast<float4*>(&of_part[blockIdx.x][row]), most);
  }

  /// After the messages have come. The row's four lanes share the work.
  __device__ Scale scale(int row, int parts) const {
    float most = 0.0f;
#pragma unroll
    for (int i = 0; i < kLargestCluster; i += 4) {
      if (i + lane_in_row() < parts) most = fmaxf(most, of_part[i + lane_in_row()][row]);
    }
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 1));
    return Scale(fmaxf(most, __shfl_xor_sync(~0u, most, 2)));
  }
};

/// A tile's sums on their way from every warp of the cluster to the block that stores them. A packet is one lane's four
/// sums with one band, and each block owns `share` neighbouring packets.
template <int Bands, int Warps>
struct Sums {
  static constexpr int kPackets = Bands * 32;
  float4 of_warp[Warps][kPackets];
  float4 of_part[kPackets + kLargestCluster];

  /// After the block's barrier.
  __device__ void send(ptx::Mailbox& mailbox, Divisor share) {
    if (threadIdx.x >= kPackets) return;
    float4 sum{};
#pragma unroll
    for (const auto& packets : of_warp) {
      const float4 x = packets[threadIdx.x];
      sum = {__fadd_rn(sum.x, x.x), __fadd_rn(sum.y, x.y), __fadd_rn(sum.z, x.z), __fadd_rn(sum.w, x.w)};
    }
    const auto [owner, packet] = share.divide(threadIdx.x);
    mailbox.send(owner, &of_part[blockIdx.x * share.value() + packet], sum);
  }

  struct Total {
    float sum = 0.0f;
    float magnitude = 0.0f;  ///< The sum of the parts' magnitudes, for the guard.
  };

  /// After the messages have come: one of the sums that this block owns.
  __device__ Total total(int index, int share, int parts) const {
    Total total;
#pragma unroll 8
    for (int part = 0; part < parts; ++part) {
      const float sum = reinterpret_cast<const float*>(of_part + part * share)[index];
      total = {__fadd_rn(total.sum, sum), total.magnitude + fabsf(sum)};
    }
    return total;
  }
};

/// Two rounds of messages are enough. A block sends the next but one only after it has heard from every other in the
/// next, and each of those had by then finished with this one.
template <int Bands, int Warps, int Stages>
struct BlockMemory {
  struct Round {
    Maxima<kTileRows, Warps> maxima;
    Sums<Bands, Warps> sums;
    ptx::Mailbox mailbox;
  };
  StoredKTile stages[Warps][Stages];
  Round rounds[2];
  Maxima<Bands * 8, Warps> short_maxima;
  ptx::Mailbox short_mailbox;
  Scale short_scales[Bands * 8];
  Scale long_scales[4][kTileRows];  // Of the latest tiles.
};

/// The grid is parts × clusters that share the tiles × batch. The short operand has at most `Bands` bands.
template <int Bands, int Warps, int Stages>
__global__ void __launch_bounds__(Warps * 32, 1)
    long_rows_gemm(const __grid_constant__ ThinProduct job, const Divisor share) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ __align__(128) std::byte shared[];
  auto& memory = *reinterpret_cast<BlockMemory<Bands, Warps, Stages>*>(shared);
  const int warp = threadIdx.x / 32;
  const int parts = job.splits;
  const int matrix = blockIdx.z;
  const int k_begin = blockIdx.x * job.k_per_split + warp * kTileK;
  const int k_end = min(job.k, (blockIdx.x + 1) * job.k_per_split);
  const int tiles = ceil_div(ceil_div(job.long_operand.rows, kTileRows) - blockIdx.y, gridDim.y);
  const auto first_row_of = [&](int tile) -> int { return (tile * gridDim.y + blockIdx.y) * kTileRows; };
  const auto k_tile_of = [&](unsigned tile) -> StoredKTile& { return memory.stages[warp][tile % Stages]; };
  const auto start_loading = [&](int tile) {
    if (tile < tiles) k_tile_of(tile).start_loading(job.long_operand, matrix, first_row_of(tile), k_begin, k_end);
    ptx::commit_copies();
  };

  RowShare<kSteps> short_rows[Bands];
#pragma unroll
  for (int j = 0; j < Bands; ++j) {
    short_rows[j].load(job.short_operand, matrix, j * 8 + lane_row(), k_begin, k_end);
  }
  if (threadIdx.x == 0) {
    for (auto& round : memory.rounds) round.mailbox.open();
    memory.short_mailbox.open();
    memory.short_mailbox.expect(parts * sizeof(memory.short_maxima.of_part[0]));
  }
#pragma unroll 1
  for (int tile = 0; tile < Stages; ++tile) start_loading(tile);
  ptx::sync_cluster_relaxed();

#pragma unroll
  for (int j = 0; j < Bands; ++j) memory.short_maxima.note(j * 8 + lane_row(), short_rows[j].largest());
  __syncthreads();
  memory.short_maxima.send(memory.short_mailbox, parts);
  memory.short_mailbox.wait(0);
  BandFragment bands[Bands][kSteps];
#pragma unroll
  for (int j = 0; j < Bands; ++j) {
    const Scale scale = memory.short_maxima.scale(j * 8 + lane_row(), parts);
    if (warp == 0 && lane_in_row() == 0) memory.short_scales[j * 8 + lane_row()] = scale;
#pragma unroll
    for (int i = 0; i < kSteps; ++i) bands[j][i] = split(short_rows[j].steps[i], scale);
  }

  const int first_packet = blockIdx.x * share.value();
  const int own_packets = max(min(Sums<Bands, Warps>::kPackets - first_packet, static_cast<int>(share.value())), 0);
#pragma unroll 1
  for (int turn = 0; turn < tiles + 2; ++turn) {
    auto& round = memory.rounds[turn % 2];
    const bool adds = turn >= 2;
    if (turn < tiles) {
      if (turn == 0) {
        ptx::wait_for_copies<Stages - 1>();
      } else {
        ptx::wait_for_copies<Stages - 2>();
      }
      __syncwarp();
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        round.maxima.note(half * 8 + lane_row(), k_tile_of(turn).read(half * 8 + lane_row()).largest());
      }
    }
    __syncthreads();
    if (threadIdx.x == 0)
      round.mailbox.expect(parts * (kTileRows * sizeof(float) + (adds ? own_packets * sizeof(float4) : 0)));
    round.maxima.send(round.mailbox, parts);  // Also after the last tile, to keep the blocks in step.
    if (adds) round.sums.send(round.mailbox, share);

    if (turn >= 1 && turn <= tiles) {
      const RowShare<kSteps> upper = k_tile_of(turn - 1).read(lane_row());
      const RowShare<kSteps> lower = k_tile_of(turn - 1).read(lane_row() + 8);
      const Scale* scales = memory.long_scales[(turn - 1) % 4] + lane_row();
      TileFragment tile[kSteps];
#pragma unroll
      for (int i = 0; i < kSteps; ++i) tile[i] = split(upper.steps[i], scales[0], lower.steps[i], scales[8]);
      __syncwarp();
      start_loading(turn - 1 + Stages);
      float partials[Bands][4] = {};
      multiply_k_tile(partials, tile, bands, job.long_is_b);
      float4* packets = memory.rounds[(turn + 1) % 2].sums.of_warp[warp] + threadIdx.x % 32;
#pragma unroll
      for (int j = 0; j < Bands; ++j)
        packets[j * 32] = {partials[j][0], partials[j][1], partials[j][2], partials[j][3]};
    }

    // The last two warps find the scales, and the first ones store. The others go on to the next tile.
    if (warp >= Warps - 2 || warp * 8 < own_packets) round.mailbox.wait(turn / 2);
    if (warp >= Warps - 2) {
      const int row = warp % 2 * 8 + lane_row();
      const Scale scale = round.maxima.scale(row, parts);
      if (lane_in_row() == 0) memory.long_scales[turn % 4][row] = scale;
    }
#pragma unroll 1
    for (int i = threadIdx.x; adds && i < own_packets * 4; i += Warps * 32) {
      const unsigned packet = first_packet + i / 4;
      const int long_row = packet % 32 / 4 + i % 4 / 2 * 8;
      const int short_row = packet / 32 * 8 + packet % 4 * 2 + i % 2;
      const auto [sum, magnitude] = round.sums.total(i, share.value(), parts);
      const float long_inverse = memory.long_scales[(turn - 2) % 4][long_row].inverse();
      const float short_inverse = memory.short_scales[short_row].inverse();
      const int row = first_row_of(turn - 2) + long_row;
      store_one(job, matrix, row, short_row, unscale(sum, long_inverse, short_inverse));
      if (is_in_doubt(magnitude, job.k, long_inverse, short_inverse)) {
        guard_element<Warps == 16 && Bands == 4 ? 2 : 8>(job, matrix, row, short_row, long_inverse, short_inverse);
      }
    }
    __syncwarp();
  }
  ptx::sync_cluster_relaxed();  // No block leaves while its messages are on their way.
#endif
}

template <int Bands, int Warps, int Stages>
class LongRowsLauncher {
 public:
  explicit LongRowsLauncher(const ThinProduct& job) : job_(job) {
    check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes), kDoing);
    check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1), kDoing);
    cluster_.val.clusterDim = {static_cast<unsigned>(job.splits), 1, 1};
  }

  /// How many clusters the card holds at a time. A part of a card may hold none of more than 8 blocks, and a
  /// kernel that the driver made from Ampere's PTX is empty.
  int resident_clusters() {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kKernel), kDoing);
    if (attributes.ptxVersion < 90) return 0;
    const cudaLaunchConfig_t one = config(dim3(job_.splits), nullptr);
    int count = 0;
    check(cudaOccupancyMaxActiveClusters(&count, kKernel, &one), kDoing);
    return count;
  }

  void launch(Stream stream) {
    const int clusters = std::clamp(resident_clusters() / job_.batch, 1, ceil_div(job_.long_operand.rows, kTileRows));
    const cudaLaunchConfig_t all = config(dim3(job_.splits, clusters, job_.batch), stream);
    const Divisor share(ceil_div(Sums<Bands, Warps>::kPackets, job_.splits));
    check(cudaLaunchKernelEx(&all, kKernel, job_, share), kDoing);
  }

 private:
  static constexpr auto kKernel = long_rows_gemm<Bands, Warps, Stages>;
  static constexpr int kSharedBytes = sizeof(BlockMemory<Bands, Warps, Stages>);
  static constexpr const char* kDoing = "launching the thin product";

  cudaLaunchConfig_t config(dim3 blocks, Stream stream) {
    return {blocks, dim3(Warps * 32), kSharedBytes, stream, &cluster_, 1};
  }

  ThinProduct job_;
  cudaLaunchAttribute cluster_{.id = cudaLaunchAttributeClusterDimension};
};

}  // namespace ulpbench::kernels::thin
