#include "kernels/gemm/wgmma/tensor_map.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels {
namespace {

CUtensorMapDataType opaque_type(int bytes) {
  if (bytes == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  return bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

CUtensorMapSwizzle swizzle_for(int span) {
  if (span == 0) return CU_TENSOR_MAP_SWIZZLE_NONE;
  if (span == 32) return CU_TENSOR_MAP_SWIZZLE_32B;
  return span == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B;
}

struct Extents {
  int inner;
  int outer;
};

template <class Matrices>
CUtensorMap encode(const Matrices& source, CUtensorMapDataType type, Extents extents, int matrices, Extents box,
                   int swizzle_bytes) {
  static const auto encoder =
      reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(driver_function("cuTensorMapEncodeTiled"));
  const std::array sizes{cuuint64_t(extents.inner), cuuint64_t(extents.outer), cuuint64_t(matrices)};
  const std::array strides{cuuint64_t(source.pitch_bytes), cuuint64_t(source.matrix_bytes)};
  const std::array box_sizes{cuuint32_t(box.inner), cuuint32_t(box.outer), cuuint32_t{1}};
  const std::array<cuuint32_t, 3> steps{1, 1, 1};
  CUtensorMap map;
  const CUresult status =
      encoder(&map, type, sizes.size(), const_cast<std::byte*>(source.data), sizes.data(), strides.data(),
              box_sizes.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_for(swizzle_bytes),
              CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw std::runtime_error("the driver refused a tensor map, with error " + std::to_string(status));
  }
  return map;
}

}  // namespace

CUtensorMap map_operand(const Operand& operand, Element element, int k, int matrices, int box_lines) {
  // This one line is all that tf32-rne has over tf32-trunc: TMA rounds to nearest even while it loads.
  const auto type = element == Element::tf32_even ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : opaque_type(size_of(element));
  const Extents extents = operand.k_major ? Extents{k, operand.rows} : Extents{operand.rows, k};
  return encode(operand, type, extents, matrices, {kKTileBytes / size_of(element), box_lines}, kKTileBytes);
}

CUtensorMap map_codes(const Operand& weight, int k, int matrices, int box_lines, int k_tiles) {
  const int row_bytes = k_tiles * kCodesInKTile / 2;
  return encode(weight, opaque_type(1), {(k + 1) / 2, weight.rows}, matrices, {row_bytes, box_lines},
                k_tiles > 1 ? row_bytes : 0);
}

CUtensorMap map_output(const Output& output, int matrices, int box_rows, int row_bytes) {
  const int bytes = size_of(output.type);
  return encode(output, opaque_type(bytes), {output.columns, output.rows}, matrices, {row_bytes / bytes, box_rows},
                row_bytes);
}

}  // namespace ulpbench::kernels
