#include "kernels/gemm/codes/stages.hpp"

#include "kernels/gemm/codes/rules.hpp"

namespace ulpbench::kernels::codes {
namespace {

float* take_floats(const Allocator& take, std::int64_t count) {
  return reinterpret_cast<float*>(take(count * size_of(Type::fp32)));
}

}  // namespace

std::int64_t pitch_of_copy(Type stored, int k) { return round_up<std::int64_t>(k, 128) * size_of(stored); }

void allocate_scratch(Encoding& job, const Allocator& take) {
  if (!job.source.k_major) job.copy = take(pitch_of_copy(job.stored, job.k) * job.source.rows * job.batch);
  if (job.format == WeightFormat::nvfp4) job.largest = reinterpret_cast<std::uint32_t*>(take(sizeof(std::uint32_t)));
}

OperandStages::OperandStages(const Gemm& problem, bool is_a, const Operand& stored,
                             const std::function<bool(const Operand&)>& is_ready, const Allocator& take)
    : lines_(static_cast<int>(stored.rows * problem.batch)), prepared_(stored) {
  const Recipe recipe = recipe_of(problem.method);
  const WeightFormat format = is_a ? recipe.a_codes : recipe.b_codes;
  const int k = static_cast<int>(problem.k);
  if (recipe.b_codes == WeightFormat::nvfp4) line_scales_ = spread_ = take_floats(take, lines_);
  if (format == WeightFormat::none) return;

  const bool is_weight = !is_a && problem.b_is_quantised;
  const std::int64_t row_bytes = bytes_in_row(format, k);
  if (is_weight) prepared_ = {stored.data, stored.rows, true, row_bytes, stored.rows * row_bytes};
  encoding_ = {.format = format,
               .source = prepared_,
               .stored = is_weight ? Type::int8 : problem.operand_type,
               .k = k,
               .batch = static_cast<int>(problem.batch)};
  const Type type = recipe.element == Element::int8                ? Type::int8
                    : mainloop_method(problem) == GemmMethod::fp16 ? Type::fp16
                                                                   : Type::bf16;
  const bool holds_its_codes = type == Type::int8 && encoding_.stored == Type::int8;
  if (holds_its_codes) {
    line_scales_ = is_weight ? static_cast<const float*>(problem.weight_scales.blocks)
                   : is_a    ? problem.scales_a
                             : problem.scales_b;
    if (is_ready(prepared_)) return;
  }

  const std::int64_t pitch_bytes = pitch_of_copy(type, k);
  encoding_.to = {take(pitch_bytes * lines_), pitch_bytes, type};
  prepared_ = {encoding_.to.data, stored.rows, true, pitch_bytes, stored.rows * pitch_bytes};
  way_ = holds_its_codes ? Way::copy : is_weight ? Way::decode : Way::encode;
  if (way_ == Way::decode) {
    const WeightScales scales = problem.weight_scales;
    decoding_ = {format, stored.data, {scales.blocks, scales.type}, lines_, k, encoding_.to};
    tensor_scale_ = scales.tensor;
  } else if (way_ == Way::encode) {
    allocate_scratch(encoding_, take);
    if (format == WeightFormat::nvfp4) tensor_scale_ = encoding_.tensor_scale = take_floats(take, 1);
    if (type == Type::int8) {
      encoding_.scales = take_floats(take, lines_);
      line_scales_ = static_cast<const float*>(encoding_.scales);
    }
  }
}

void OperandStages::queue(Stream stream) const {
  const Encoding& job = encoding_;
  switch (way_) {
    case Way::as_it_lies: break;
    case Way::copy: copy_to_rows(job.source, job.stored, job.k, job.batch, job.to.data, stream); break;
    case Way::encode: encode(job, stream); break;
    case Way::decode: decode(decoding_, stream); break;
  }
  if (spread_ != nullptr) spread_scale(tensor_scale_, spread_, lines_, stream);
}

}  // namespace ulpbench::kernels::codes
