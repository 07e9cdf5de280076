// One block of threads replays one 64×64 tile of the result.
#pragma once

#include <cstdint>
#include <type_traits>

#include "bench/ops/gemm/gpu/replay/device_replay.hpp"
#include "bench/ops/gemm/gpu/replay/multipliers.cuh"
#include "bench/ops/gemm/gpu/replay/planes.cuh"
#include "reference/order/k_loop.hpp"

namespace ulpbench::bench {

struct ReplayJob {
  DeviceProduct product;
  GemmArithmetic arithmetic;
  DevicePlanes a;
  DevicePlanes b;
  KLoop loop;
};

constexpr std::int64_t tiles_along(std::int64_t extent) { return (extent + kTileSide - 1) / kTileSide; }

template <class Hardware>
class ReplayTile {
 public:
  using Slice = typename Hardware::Slice;

  __device__ ReplayTile(const ReplayJob& job, const Hardware& hardware, Slice& a, Slice& b)
      : job_(job), hardware_(hardware), a_(a), b_(b) {
    const GemmExtents& extents = job.product.extents;
    column_ = blockIdx.x % tiles_along(extents.n) * kTileSide;
    row_ = blockIdx.x / tiles_along(extents.n) % tiles_along(extents.m) * kTileSide;
    matrix_ = blockIdx.x / tiles_along(extents.n) / tiles_along(extents.m);
    // A warp has 4×8 thread tiles, so that each of its loads from shared memory covers at most 128 bytes.
    const int warp = threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
    origin_ = {(warp / 2 * 4 + lane / 8) * kThreadTileSide, (warp % 2 * 8 + lane % 8) * kThreadTileSide};
  }

  __device__ void add_chain(std::int64_t first, std::int64_t end) {
    const GemmExtents& extents = job_.product.extents;
    for (int pass = 0; pass < pass_count(job_.arithmetic.decomposition); ++pass) {
      const PlanePair planes = planes_of_pass(job_.arithmetic.decomposition, pass);
      for (std::int64_t k = first; k < end; k += kSlice) {
        const int length = end - k < kSlice ? static_cast<int>(end - k) : kSlice;
        const float* a = job_.a.plane(planes.a) + (matrix_ * extents.k + k) * extents.m;
        const float* b = job_.b.plane(planes.b) + (matrix_ * extents.k + k) * extents.n;
        const bool specials_a = load(a_, Operand::a, a, row_, extents.m, length);
        const bool specials_b = load(b_, Operand::b, b, column_, extents.n, length);
        const bool specials = __syncthreads_or(specials_a || specials_b) != 0;
        hardware_.add(a_, b_, length, specials, origin_, chain_);
        __syncthreads();
      }
    }
    if constexpr (std::is_same_v<Hardware, IntegerCores>)
      for_each_in_thread_tile([&](int i, int j) { chain_[i][j] = __int2float_rn(__float_as_int(chain_[i][j])); });
    if (!job_.arithmetic.scales_chains() || extents.k == 0) return move_into(part_, chain_);
    float scales_a[kThreadTileSide];
    float scales_b[kThreadTileSide];
#pragma unroll
    for (int i = 0; i < kThreadTileSide; ++i) {
      scales_a[i] = chain_scale(job_.a, row_ + origin_.row + i, extents.m, first);
      scales_b[i] = chain_scale(job_.b, column_ + origin_.column + i, extents.n, first);
    }
    for_each_in_thread_tile([&](int i, int j) {
      part_[i][j] = add_scaled_chain(part_[i][j], chain_[i][j], scales_a[i], scales_b[j]);
      chain_[i][j] = 0;
    });
  }
  __device__ void end_part() { move_into(total_, part_); }

  __device__ void write() const {
    for_each_in_thread_tile(
        [&](int i, int j) { write(row_ + origin_.row + i, column_ + origin_.column + j, total_[i][j]); });
  }

 private:
  /// What lies past the plane's edge or the slice's length is zero.
  __device__ bool load(Slice& slice, Operand which, const float* plane, std::int64_t first_line, std::int64_t lines,
                       int length) const {
    constexpr int kStep = kThreads / kTileSide;
    const int line = threadIdx.x % kTileSide;
    bool specials = false;
#pragma unroll
    for (int step = 0; step < kSlice; step += kStep) {
      const int k = step + threadIdx.x / kTileSide;
      const float value = k < length && first_line + line < lines ? __ldg(&plane[k * lines + first_line + line]) : 0;
      specials |= hardware_.put(slice, which, k, line, value);
    }
    return specials;
  }

  __device__ float chain_scale(const DevicePlanes& planes, std::int64_t line, std::int64_t lines,
                               std::int64_t k) const {
    return line < lines ? planes.scale_of(matrix_ * lines + line, k) : 0;
  }

  __device__ static void move_into(ThreadTile<float>& to, ThreadTile<float>& from) {
    for_each_in_thread_tile([&](int i, int j) {
      to[i][j] = __fadd_rn(to[i][j], from[i][j]);
      from[i][j] = 0;
    });
  }

  __device__ void write(std::int64_t row, std::int64_t column, float total) const {
    const GemmExtents& extents = job_.product.extents;
    if (row >= extents.m || column >= extents.n) return;
    row += matrix_ * extents.m;
    if (job_.arithmetic.has_scales() && !job_.arithmetic.scales_chains()) {
      total = times_scales(total, job_.a.scale_of(row, 0), job_.b.scale_of(matrix_ * extents.n + column, 0));
    }
    store(job_.product.result, job_.product.result_type, row * extents.n + column, total);
  }

  const ReplayJob& job_;
  const Hardware& hardware_;
  Slice& a_;
  Slice& b_;
  std::int64_t matrix_;
  std::int64_t row_;
  std::int64_t column_;
  ThreadOrigin origin_;
  ThreadTile<float> chain_ = {};
  ThreadTile<float> part_ = {};
  ThreadTile<float> total_ = {};
};

template <class Hardware>
__global__ void __launch_bounds__(kThreads, 1) replay_tiles(const ReplayJob job, const Hardware hardware) {
  __shared__ typename Hardware::Slice slices[2];
  ReplayTile<Hardware> tile(job, hardware, slices[0], slices[1]);
  job.loop.run(tile);
  tile.write();
}

}  // namespace ulpbench::bench
