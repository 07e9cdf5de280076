#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <type_traits>

#include "bench/ops/sum/gpu/cub.hpp"
#include "bench/ops/sum/operation.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

/// An output iterator whose type is chosen at run time, so that a narrow result needs no second kernel.
template <class Total>
struct AnyOutput {
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = std::int64_t;
  using value_type = Total;
  using pointer = void;
  using reference = AnyOutput;

  void* data;
  DType type;
  int width;
  std::int64_t index = 0;

  __host__ __device__ AnyOutput operator+(std::int64_t offset) const { return {data, type, width, index + offset}; }
  __host__ __device__ void operator+=(std::int64_t offset) { index += offset; }
  __host__ __device__ AnyOutput operator[](std::int64_t offset) const { return *this + offset; }
  __host__ __device__ AnyOutput operator*() const { return *this; }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  __device__ void operator=(Total total) const {
    if constexpr (std::is_floating_point_v<Total>) {
      store(data, type, index, total);
    } else if (width == sizeof(Total)) {
      static_cast<Total*>(data)[index] = total;
    } else {
      store(data, type, index, static_cast<std::int32_t>(total));  // It wraps further as needed.
    }
  }
};

struct SegmentStart {
  std::int64_t length;
  __host__ __device__ std::int64_t operator()(std::int64_t segment) const { return segment * length; }
};

/// CUB's protocol: with no workspace it only sets `bytes`.
template <class Term, class Total>
cudaError_t reduce(void* workspace, std::size_t& bytes, const void* x, const DeviceArray& y, const SumExtents& extents,
                   cudaStream_t stream) {
  const auto* terms = static_cast<const Term*>(x);
  const AnyOutput<Total> out{y.data, y.type, static_cast<int>(size_of(y.type))};
  // The 16-bit floats have no mixed addition.
  const std::conditional_t<std::is_arithmetic_v<Term>, cuda::std::plus<>, cuda::std::plus<Total>> add{};
  if (extents.outer != 1) {
    const auto starts =
        thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), SegmentStart{extents.length});
    return cub::DeviceSegmentedReduce::Reduce(workspace, bytes, terms, out, extents.outer, starts, starts + 1, add,
                                              Total{}, stream);
  }
  if constexpr (std::is_floating_point_v<Term>) {  // The usual call, with 32-bit offsets.
    if (y.type == (std::is_same_v<Term, float> ? DType::fp32 : DType::fp64) && extents.length <= INT32_MAX) {
      return cub::DeviceReduce::Sum(workspace, bytes, terms, static_cast<Term*>(y.data),
                                    static_cast<int>(extents.length), stream);
    }
  }
  return cub::DeviceReduce::Reduce(workspace, bytes, terms, out, extents.length, add, Total{}, stream);
}

auto reduce_for(DType terms) -> decltype(&reduce<float, float>) {
  switch (terms) {
    case DType::fp64: return reduce<double, double>;
    case DType::fp32: return reduce<float, float>;
    case DType::fp16: return reduce<__half, float>;
    case DType::bf16: return reduce<__nv_bfloat16, float>;
    case DType::boolean:  // Its bytes are 0 or 1.
    case DType::int8: return reduce<std::int8_t, std::int64_t>;
    case DType::int16: return reduce<std::int16_t, std::int64_t>;
    case DType::int32: return reduce<std::int32_t, std::int64_t>;
    case DType::int64: return reduce<std::int64_t, std::int64_t>;
    default: throw Unsupported("the terms must be stored in fp64, fp32, fp16, bf16, an integer type or bool");
  }
}

}  // namespace

Launcher cub_launcher(const DeviceProblem& device, DeviceBuffer& workspace) {
  const SumExtents extents = sum_extents(device.problem);
  if (extents.inner != 1) throw Unsupported("CUB sums only a whole tensor or its last axis");
  const auto call = reduce_for(device.problem.stored);
  std::size_t bytes = 0;
  check(call(nullptr, bytes, device.operands[0].data, device.result, extents, nullptr), "sizing CUB's workspace");
  workspace.grow_to(bytes + 1);  // A null workspace would make the launch a query.
  const auto launch = [=, &workspace](const DeviceProblem& arrays, kernels::Stream stream) {
    std::size_t available = workspace.size();
    check(call(workspace.data(), available, arrays.operands[0].data, arrays.result, extents, stream), "launching CUB");
  };
  return {launch, extents.outer == 1 ? "cub::DeviceReduce" : "cub::DeviceSegmentedReduce", bytes};
}

std::string cub_version() {
  return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
         std::to_string(CUB_SUBMINOR_VERSION);
}

}  // namespace ulpbench::bench
