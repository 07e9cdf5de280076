// A consumer: a warpgroup that multiplies 64 rows of each tile. The policy chooses the inner loop.
#pragma once

#include "kernels/gemm/codes/fragments.cuh"
#include "kernels/gemm/ptx/wgmma.cuh"
#include "kernels/gemm/wgmma/cluster_reduction.cuh"
#include "kernels/gemm/wgmma/remainder_writer.cuh"
#include "kernels/gemm/wgmma/writer.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class Consumer {
 public:
  /// `warp` counts the consumers' warps from zero.
  __device__ Consumer(const Arguments& arguments, std::byte* shared, int warp)
      : arguments_(arguments),
        shared_(shared),
        state_(arguments, ptx::shared_address(shared)),
        writer_(arguments, shared + Shape::kFirstBuffer + warp * Shape::kBuffers * kBoxBytes),
        warp_(warp) {}

  __device__ void run() {
    if (group() == 1) pass_turn();
    for_each_tile<Shape>(arguments_, [&](const Work& work) {
      const int k_tiles = ceil_div(work.k_end - work.k_begin, Policy::kTileK);
      Sums sums;
      if constexpr (Policy::kPromotes) {
        multiply_with_promotion(sums, k_tiles, work.column);
      } else if constexpr (Policy::kDecodes) {
        codes::with_weight_rows<Policy::kElement>(arguments_.code_scales, work.batch, work.row + warp_ * kBoxRows,
                                                  arguments_.a_source.rows, work.k_begin,
                                                  [&](auto weight) { multiply_decoding(sums, k_tiles, weight); });
      } else if constexpr (Shape::kAInRegisters) {
        multiply_from_registers(sums, k_tiles, [&](auto& fragments) { load_rounding_away(fragments); });
      } else {
        part_by_part(sums, k_tiles, [&](int in_part) { multiply_streaming(sums, in_part); });
      }
      if (kHasIntegerSums || __builtin_expect(arguments_.parts_in_cluster == 1, true)) {
        // If the stages cover the writer's buffers, all warps must have finished with them.
        if (!Shape::kHasFixedStages && arguments_.first_stage != Shape::kFirstStage) sync_consumers<Shape>();
        writer_.take(sums, {work.output_matrix, work.row + warp_ * kBoxRows, work.column});
      } else if constexpr (!kHasIntegerSums) {
        const ClusterReduction<Shape> reduction(arguments_, shared_, work);
        reduction.leave_part(sums, warp_);
        reduction.add_parts();
        writer_.hold_nothing();
      }
    });
    if (group() == 0) await_turn();  // Leaves no barrier half full.
    writer_.finish(shared_ + Shape::kFirstStage, warp_);
  }

 private:
  using Policy = Shape::Policy;
  static constexpr bool kHasIntegerSums = Policy::kElement == Element::int8;  // Their K is never split.
  using Sums = Accumulators<Policy, Shape::kSums>;
  using TileWriter = std::conditional_t<Policy::kIsModular, RemainderWriter<Shape>, Writer<Shape>>;

  /// Calls `multiply` for each k-tile, and lets the last tile's results trickle out at even intervals between them.
  __device__ void for_each_k_tile(int k_tiles, auto multiply) {
    const int interval = max(k_tiles / (TileWriter::kHeld + 1), 1);
    int k_tile = 0;
#pragma unroll 1
    do {
      const int end = writer_.holds_results() ? min(k_tile + interval, k_tiles) : k_tiles;
#pragma unroll 1
      for (; k_tile < end; ++k_tile) multiply(k_tile);
      if (writer_.holds_results()) writer_.store_next();
    } while (k_tile < k_tiles || writer_.holds_results());
  }

  /// No promotion. A k-tile is queued before the previous one has finished, so the tensor core never waits.
  __device__ void multiply_streaming(Sums& sums, int k_tiles) {
    ptx::Barrier previous{};
    for_each_k_tile(k_tiles, [&](int k_tile) {
      state_.wait_until_full();
      ptx::begin_wgmmas();
      queue_product<Shape::kTileN>(sums, state_.a(0), state_.b(0), k_tile > 0);
      ptx::commit_wgmmas();
      ptx::wait_for_wgmmas<1>();
      if (k_tile > 0) release(previous);
      previous = state_.empty();
      state_.advance();
    });
    ptx::wait_for_wgmmas<0>();
    ptx::pin(sums);
    release(previous);
  }

  /// The bits of a split K without its traffic, so that a tall product can add its terms as a thin one does.
  __device__ void part_by_part(Sums& sums, int k_tiles, auto multiply) {
    if constexpr (!Shape::kCanKeepParts) {
      multiply(k_tiles);
    } else {
      for (bool is_first = true;; is_first = false) {
        multiply(min(k_tiles, arguments_.k_tiles_in_part));
        if (__builtin_expect(!is_first, false)) writer_.add_kept(sums);
        k_tiles -= arguments_.k_tiles_in_part;
        if (__builtin_expect(k_tiles <= 0, true)) return;
        writer_.keep(sums);
      }
    }
  }

  /// The promotion interval is one k-tile: its sums start from zero, and are then added to the totals with a proper
  /// rounding.
  __device__ void multiply_with_promotion(Sums& totals, int k_tiles, int column) {
    constexpr int kParts = Shape::kTileN / Shape::kPartialN;
    // Such a tile starts on a multiple of 32, and so reaches into two of B's blocks.
    constexpr bool kStraddles = Shape::kPartialN > kScaleBlock;
    const int in_first_block = kScaleBlock - column % kScaleBlock;
    float partial[Shape::kPartialN / 2];
#pragma unroll
    for (float& total : totals) total = 0.0f;
    for_each_k_tile(k_tiles, [&](int) {
      state_.wait_until_full();
#pragma unroll
      for (int part = 0; part < kParts; ++part) {
        const RowScales first = scales_of(part);
        const RowScales second = kStraddles ? scales_of(1) : first;
        ping_pong(partial, [&] {
#pragma unroll
          for (int product = 0; product < Policy::kProducts; ++product) {
            const ptx::SharedAddress b = state_.b(Policy::plane_of_b(product)) + part * Shape::kPartialN * kKTileBytes;
            queue_product<Shape::kPartialN>(partial, state_.a(Policy::plane_of_a(product)), b, product > 0);
          }
        });
        if (part == kParts - 1) release(state_.empty());
#pragma unroll
        for (int i = 0; i < Shape::kPartialN / 2; ++i) {
          const RowScales scales = i / 16 * 32 < in_first_block ? first : second;
          float& total = totals[part * Shape::kPartialN / 2 + i];
          total = Policy::kScalesBlocks ? __fmaf_rn(i % 4 < 2 ? scales.upper : scales.lower, partial[i], total)
                                        : __fadd_rn(total, partial[i]);
        }
      }
      state_.advance();
    });
  }

  /// What a k-tile's sums are multiplied by, in each of this lane's two rows.
  struct RowScales {
    float upper = 1;
    float lower = 1;
  };

  __device__ RowScales scales_of(int block_of_b) const {
    if constexpr (!Policy::kScalesBlocks) {
      return {};
    } else {
      const int row = warp_ * kBoxRows + threadIdx.x % 32 / 4;
      const float of_b = ptx::load_float(state_.scale(Shape::kTileM + block_of_b));
      return {__fmul_rn(ptx::load_float(state_.scale(row)), of_b),
              __fmul_rn(ptx::load_float(state_.scale(row + 8)), of_b)};
    }
  }

  /// No load rounds ties away from zero, so A passes through registers. B was rounded beforehand.
  __device__ void load_rounding_away(std::uint32_t (&fragments)[kSteps][4]) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      ptx::load_matrices(fragments[step], state_.a(0) + ptx::swizzled(warp_ * 16 + lane % 16, step * 2 + lane / 16));
#pragma unroll
      for (std::uint32_t& bits : fragments[step]) bits = __float_as_uint(round_tf32_away(__uint_as_float(bits)));
    }
  }

  __device__ void multiply_decoding(Sums& sums, int k_tiles, auto& weight) {
    unsigned turn = 0;
    const auto decode = [&](auto& fragments) {
      const int row = warp_ * kBoxRows + threadIdx.x % 32 / 4;
      weight.template decode_next<Shape::kALineBytes>(state_.a(0) + row * Shape::kALineBytes, turn++, fragments);
    };
    part_by_part(sums, k_tiles, [&](int in_part) { multiply_from_registers(sums, in_part, decode); });
  }

  /// `make` gives A's fragments. Meanwhile the tensor cores work for the SM's other consumers.
  __device__ void multiply_from_registers(Sums& sums, int k_tiles, auto make) {
    for_each_k_tile(k_tiles, [&](int k_tile) {
      state_.wait_until_full();
      std::uint32_t a[kSteps][4];
      make(a);
#pragma unroll
      for (auto& fragment : a) ptx::pin(fragment);
      const std::uint64_t b = ptx::describe_tile(state_.b(0));
      ping_pong(sums, [&] {
#pragma unroll
        for (int step = 0; step < kSteps; ++step) {
          ptx::wgmma_from_registers<Policy::kElement, Shape::kTileN>(sums, a[step], ptx::advanced(b, step * kStepBytes),
                                                                     k_tile > 0 || step > 0);
        }
      });
      release(state_.empty());
      state_.advance();
    });
  }

  /// Queues the product of one k-tile of a plane of A and one of B.
  template <int N, class Register>
  __device__ void queue_product(Register* sums, ptx::SharedAddress a_tile, ptx::SharedAddress b_tile, bool add) const {
    constexpr int kAStepBytes = Shape::kAIsKMajor ? kStepBytes : kStripBytes / kSteps;
    constexpr int kBStepBytes = Shape::kBIsKMajor ? kStepBytes : kStripBytes / kSteps;
    const std::uint64_t a = ptx::describe_tile(a_tile + group() * 64 * kKTileBytes);
    const std::uint64_t b = Shape::kBIsKMajor ? ptx::describe_tile(b_tile) : ptx::describe_tile(b_tile, kStripBytes);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      ptx::wgmma<Policy::kElement, N, Shape::kAIsKMajor, Shape::kBIsKMajor>(
          sums, {ptx::advanced(a, step * kAStepBytes)}, ptx::advanced(b, step * kBStepBytes), add || step > 0);
    }
  }

  /// Queues wgmmas and waits for them. With split operands the two consumers ping-pong: one has the tensor core
  /// while the other works on its registers.
  __device__ void ping_pong(auto& accumulators, auto queue) const {
    await_turn();
    ptx::begin_wgmmas();
    queue();
    ptx::commit_wgmmas();
    pass_turn();
    ptx::wait_for_wgmmas<0>();
    ptx::pin(accumulators);
  }

  __device__ void await_turn() const {
    if constexpr (Shape::kPingPongs) ptx::sync_named(1 + group(), 2 * kWarpgroup);
  }
  __device__ void pass_turn() const {
    if constexpr (Shape::kPingPongs) ptx::arrive_named(2 - group(), 2 * kWarpgroup);
  }

  /// Each warp tells all the producers of its multicast, since they write into this stage. A branch here costs some
  /// variants 4%.
  __device__ void release(ptx::Barrier empty) const {
    if (Policy::kScalesBlocks) __syncwarp();  // Each lane has read its own.
    const unsigned lane = threadIdx.x % 32;
    if (lane < arguments_.multicast_blocks) empty.arrive_in_block(lane ^ ptx::rank_in_cluster());
  }

  __device__ int group() const { return warp_ / 4; }

  const Arguments& arguments_;
  std::byte* shared_;
  PipelineState<Shape> state_;
  TileWriter writer_;
  int warp_;
};

}  // namespace ulpbench::kernels::hopper
