#include "judge/audit/calls/setting.hpp"

#include <algorithm>
#include <utility>

namespace ulpbench::audit {
namespace {

Array zero_array(DType type, const Shape& shape, const Storage& storage, bool guarded) {
  const auto bytes = static_cast<std::int64_t>(size_of(type));
  const std::int64_t matrices = shape.size() > 2 ? shape[0] : 1;
  const std::int64_t rows = shape.end()[storage.transposed != 0 ? -1 : -2];
  const std::int64_t columns = shape.end()[storage.transposed != 0 ? -2 : -1];
  const std::int64_t step = 1 + storage.skip;
  const std::int64_t pitch = columns * step + storage.gap;
  const std::int64_t matrix_pitch = rows * pitch + storage.gap;

  Array array{.offset = kGuardBytes / bytes + storage.offset, .shape = shape, .strides = {pitch, step}};
  if (storage.transposed != 0) std::swap(array.strides[0], array.strides[1]);
  if (shape.size() > 2) array.strides.insert(array.strides.begin(), matrix_pitch);
  const std::int64_t end = array.offset + matrices * matrix_pitch;
  array.buffer = Tensor(type, {end + kGuardBytes / bytes});
  if (!guarded) return array;

  std::byte* const data = array.buffer.bytes().data();
  const auto fill = [&](std::int64_t first, std::int64_t count, std::byte byte) {
    std::fill_n(data + first * bytes, count * bytes, byte);
  };
  if (storage.gap == 0 && storage.skip == 0) {
    fill(0, array.offset, guard_byte(type));
    fill(end, array.buffer.size() - end, guard_byte(type));
    return array;
  }
  fill(0, array.buffer.size(), guard_byte(type));
  const std::int64_t run = step == 1 ? columns : 1;
  for (std::int64_t row = 0; row < matrices * rows; ++row) {
    const std::int64_t start = array.offset + row / rows * matrix_pitch + row % rows * pitch;
    for (std::int64_t column = 0; column < columns; column += run) fill(start + column * step, run, std::byte{0});
  }
  return array;
}

}  // namespace

std::byte guard_byte(DType type) {
  if (is_float(type)) return std::byte{0xff};  // NaN in every format
  return type == DType::boolean ? std::byte{1} : std::byte{0x55};
}

std::string describe_views(const Form& form, const Setting& setting) {
  std::string text;
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    for (const ViewFeature& feature : kViewFeatures) {
      if (setting.storage[operand].*feature.amount == 0) continue;
      text.append(text.empty() ? "" : " and ").append(form.operands[operand].prose).append(" ").append(feature.words);
    }
  }
  return text;
}

std::vector<Array> zero_operands(const Form& form, DType type, const Setting& setting) {
  std::vector<Array> operands;
  operands.reserve(form.operands.size());
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    operands.push_back(
        zero_array(type, form.operand_shape(setting.extents, operand), setting.storage[operand], setting.guarded));
  }
  return operands;
}

}  // namespace ulpbench::audit
