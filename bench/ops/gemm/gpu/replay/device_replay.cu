#include "bench/ops/gemm/gpu/replay/device_replay.hpp"

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>

#include "bench/ops/gemm/gpu/replay/fp64.cuh"
#include "bench/ops/gemm/gpu/replay/tile.cuh"
#include "kernels/runtime/device.hpp"

namespace ulpbench::bench {
namespace {

/// In 32-bit words: the planes, each block's largest magnitude, the largest of all, and each block's scale.
std::size_t scratch_words(const GemmArithmetic& arithmetic, Operand which, const GemmExtents& extents) {
  const std::int64_t lines = which == Operand::a ? extents.m : extents.n;
  return 1 + extents.batch * (lines * extents.k * plane_count(arithmetic.decomposition) +
                              2 * device_grid(arithmetic.of(which).scaling, which, lines, extents.k).per_matrix());
}

unsigned blocks_for(std::int64_t threads) { return static_cast<unsigned>(threads / kThreads + 1); }

struct FreeOnDevice {
  void operator()(float* data) const { cudaFree(data); }
};

DevicePlanes make_planes(const GemmArithmetic& arithmetic, Operand which, const DeviceProduct& product, float* scratch,
                         cudaStream_t stream) {
  const auto [batch, m, n, k] = product.extents;
  const Conversion& conversion = arithmetic.of(which);
  const StoredOperand operand = product.stored(which);
  DevicePlanes planes{.values = scratch,
                      .plane_size = batch * operand.lines * k,
                      .count = plane_count(arithmetic.decomposition),
                      .conversion = conversion,
                      .grid = device_grid(conversion.scaling, which, operand.lines, k),
                      .scales = which == Operand::a ? product.scales_a : product.scales_b};
  const unsigned blocks = blocks_for(planes.plane_size);
  if (conversion.is_scaled() && planes.scales == nullptr && k > 0) {
    planes.largest = reinterpret_cast<std::uint32_t*>(scratch + planes.count * planes.plane_size);
    planes.largest_of_all = planes.largest + batch * planes.grid.per_matrix();
    planes.scales = planes.chosen = reinterpret_cast<float*>(planes.largest_of_all + 1);
    const std::size_t bytes = (batch * planes.grid.per_matrix() + 1) * sizeof(std::uint32_t);
    kernels::check(cudaMemsetAsync(planes.largest, 0, bytes, stream), "replaying a product");
    replay_find_largest<<<blocks, kThreads, 0, stream>>>(operand, planes);
  }
  replay_convert<<<blocks, kThreads, 0, stream>>>(operand, planes);
  return planes;
}

void require_supported(const GemmArithmetic& arithmetic, const GemmOrder& order) {
  if (const auto reason = why_unsupported(arithmetic, order)) throw std::invalid_argument(*reason);
  if (arithmetic.multiplier == Multiplier::exact) {
    if (arithmetic.moduli > 0 || (arithmetic.a.format != Format::fp64 && arithmetic.b.format != Format::fp64)) return;
  } else if (arithmetic.multiplier != Multiplier::tensor_core) {
    if (arithmetic.accumulator == Format::fp32) return;
    if (arithmetic.accumulator == Format::fp64 && arithmetic.multiplier == Multiplier::fused &&
        arithmetic.chain_length == 0)
      return;
  } else if (!is_fp8(arithmetic.a.multiplied()) || tensor_core_of(arithmetic, order).aligned_bits < 24) {
    return;  // Ada's and Hopper's fp8 units keep so few bits that a block of 32 products fits in an int32.
  }
  throw std::invalid_argument("this arithmetic can be replayed only on the CPU");
}

void queue_tiles(const GemmArithmetic& arithmetic, const GemmOrder& order, const DeviceProduct& product, float* scratch,
                 cudaStream_t stream) {
  const auto [batch, m, n, k] = product.extents;
  const auto tiles = static_cast<unsigned>(batch * tiles_along(m) * tiles_along(n));
  float* scratch_b = scratch + scratch_words(arithmetic, Operand::a, product.extents);
  const ReplayJob job{product, arithmetic, make_planes(arithmetic, Operand::a, product, scratch, stream),
                      make_planes(arithmetic, Operand::b, product, scratch_b, stream),
                      KLoop(arithmetic, arithmetic.multiplier == Multiplier::integer ? 0 : order.k_per_split, k)};

  if (arithmetic.multiplier == Multiplier::integer) {
    replay_tiles<<<tiles, kThreads, 0, stream>>>(job, IntegerCores{});
  } else if (arithmetic.multiplier != Multiplier::tensor_core) {
    replay_tiles<<<tiles, kThreads, 0, stream>>>(job, CudaCores{arithmetic.multiplier == Multiplier::fused});
  } else if (arithmetic.accumulator == Format::fp16) {
    replay_tiles<<<tiles, kThreads, 0, stream>>>(job, TensorCores<Format::fp16>{tensor_core_of(arithmetic, order)});
  } else {
    replay_tiles<<<tiles, kThreads, 0, stream>>>(job, TensorCores<Format::fp32>{tensor_core_of(arithmetic, order)});
  }
}

/// The exact product, sums in fp64, or the guard after the tiles: all that takes a thread for each element.
void queue_elements(const GemmArithmetic& arithmetic, const GemmOrder& order, const DeviceProduct& product,
                    double* scratch, cudaStream_t stream) {
  const auto [batch, m, n, k] = product.extents;
  const auto gather = [&](Operand which, Conversion conversion) {
    const StoredOperand stored = product.stored(which);
    const std::int64_t lines = stored.batch * stored.lines;
    const ExactOperand operand{stored, scratch, reinterpret_cast<int*>(scratch + lines * stored.k)};
    scratch += ExactOperand::doubles_for(lines, stored.k);
    replay_gather_lines<<<blocks_for(lines), kThreads, 0, stream>>>(
        operand, arithmetic.guard != Guard::none ? Conversion{} : conversion, arithmetic.moduli);
    return operand;
  };
  const ExactOperand a = gather(Operand::a, arithmetic.a);
  const ExactOperand b = gather(Operand::b, arithmetic.b);
  const unsigned blocks = blocks_for(batch * m * n);
  if (arithmetic.guard != Guard::none) {
    auto* of_a = reinterpret_cast<LineRange*>(scratch);
    LineRange* of_b = of_a + batch * m;
    replay_measure_lines<<<blocks_for(batch * m), kThreads, 0, stream>>>(a, arithmetic.a, of_a);
    replay_measure_lines<<<blocks_for(batch * n), kThreads, 0, stream>>>(b, arithmetic.b, of_b);
    replay_guard<<<blocks, kThreads, 0, stream>>>(product, a, of_a, b, of_b);
  } else if (arithmetic.multiplier == Multiplier::exact) {
    replay_exact_elements<<<blocks, kThreads, 0, stream>>>(product, a, b, arithmetic.moduli);
  } else {
    replay_fp64_elements<<<blocks, kThreads, 0, stream>>>(product, a, b, KLoop(arithmetic, order.k_per_split, k));
  }
}

bool has_tiles(const GemmArithmetic& arithmetic) {
  return arithmetic.multiplier != Multiplier::exact && arithmetic.accumulator != Format::fp64;
}

}  // namespace

std::size_t replay_scratch_bytes(const GemmArithmetic& arithmetic, const GemmExtents& extents) {
  const std::int64_t lines = extents.batch * (extents.m + extents.n);
  const std::size_t for_elements =
      sizeof(double) * ExactOperand::doubles_for(lines, extents.k) + sizeof(LineRange) * lines;
  if (!has_tiles(arithmetic)) return for_elements;
  const std::size_t for_tiles =
      sizeof(float) * (scratch_words(arithmetic, Operand::a, extents) + scratch_words(arithmetic, Operand::b, extents));
  return arithmetic.guard != Guard::none ? std::max(for_tiles, for_elements) : for_tiles;
}

void replay_on_device(const GemmArithmetic& declared, const GemmOrder& order, const DeviceProduct& product,
                      kernels::Stream stream) {
  const GemmArithmetic arithmetic = on_operands(declared, product.operand_type);
  require_supported(arithmetic, order);
  if (product.operand_type == DType::int8) throw std::invalid_argument("int8 operands can be replayed only on the CPU");
  if (product.extents.batch * product.extents.m * product.extents.n == 0) return;

  float* scratch = nullptr;
  kernels::check(cudaMalloc(&scratch, replay_scratch_bytes(arithmetic, product.extents)), "allocating for the replay");
  const std::unique_ptr<float, FreeOnDevice> owner(scratch);
  if (has_tiles(arithmetic)) queue_tiles(arithmetic, order, product, scratch, stream);
  if (!has_tiles(arithmetic) || arithmetic.guard != Guard::none) {
    queue_elements(arithmetic, order, product, reinterpret_cast<double*>(scratch), stream);
  }
  kernels::check(cudaGetLastError(), "launching the replay of a product");
  kernels::check(cudaStreamSynchronize(stream), "replaying a product");
}

}  // namespace ulpbench::bench
