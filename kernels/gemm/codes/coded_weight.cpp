#include "kernels/gemm/codes/coded_weight.hpp"

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels::codes {

CodedWeight::CodedWeight(const Gemm& problem, const Operand& stored, const Allocator& take)
    : codes_{.data = stored.data, .rows = stored.rows} {
  const WeightFormat format = recipe_of(problem.method).b_codes;
  const WeightScales& given = problem.weight_scales;
  const int scale_bytes = format == WeightFormat::int4 ? size_of(given.type) : 1;
  const std::int64_t padded_k = round_up(problem.k, kCodesInKTile);
  scales_ = {.format = format,
             .type = given.type,
             .load_bytes = static_cast<int>(scales_in_row(format, kCodesInKTile)) * scale_bytes,
             .last_k_tile = static_cast<int>(padded_k / kCodesInKTile) - 1,
             .data = static_cast<const std::byte*>(given.blocks)};

  const std::int64_t rows = stored.rows * problem.batch;
  const auto lay_out = [&](auto& matrices, std::int64_t row_bytes, std::int64_t pitch_bytes, int alignment) {
    matrices.pitch_bytes = pitch_bytes;
    matrices.matrix_bytes = stored.rows * pitch_bytes;
    if (row_bytes == pitch_bytes && reinterpret_cast<std::uintptr_t>(matrices.data) % alignment == 0) return;
    copies_.push_back({matrices.data, row_bytes, take(rows * pitch_bytes), pitch_bytes, rows});
    matrices.data = copies_.back().to;
  };
  lay_out(codes_, bytes_in_row(format, problem.k), bytes_in_row(format, padded_k), 16);
  lay_out(scales_, scales_in_row(format, problem.k) * scale_bytes, scales_in_row(format, padded_k) * scale_bytes,
          scales_.load_bytes);
}

void CodedWeight::queue(Stream stream) const {
  for (const auto& [from, row_bytes, to, pitch_bytes, rows] : copies_) {
    check(cudaMemsetAsync(to, 0, rows * pitch_bytes, stream), "padding a weight");
    check(cudaMemcpy2DAsync(to, pitch_bytes, from, row_bytes, row_bytes, rows, cudaMemcpyDeviceToDevice, stream),
          "padding a weight");
  }
}

}  // namespace ulpbench::kernels::codes
