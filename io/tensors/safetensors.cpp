// .safetensors: the header's length in eight bytes, a JSON header, and then the tensors, little-endian and row-major.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/tensors/binary_readers.hpp"
#include "io/tensors/refusal.hpp"

namespace ulpbench::io {
namespace {

using Json = nlohmann::json;

Json parse_header(const std::string& text) {
  const auto objects = std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; });
  if (std::cmp_greater(objects, kMaxHeaderObjects))
    refuse("its header has more than {} objects, which is the limit", kMaxHeaderObjects);
  return Json::parse(text);
}

Shape counts(const Json& entry, const char* key) {
  const Json& list = entry.at(key);
  const auto is_count = [](const Json& value) { return value.is_number_unsigned() && value.get<std::int64_t>() >= 0; };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) {
    refuse("a tensor's \"{}\" in its header is not a list of counts", key);
  }
  return list.get<Shape>();
}

struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  auto operator<=>(const ByteRange&) const = default;
};

ByteRange range_of(const Json& entry) {
  const Shape offsets = counts(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    refuse("a tensor's \"data_offsets\" in its header is not a range");
  return {offsets[0], offsets[1]};
}

/// The format demands that the tensors cover the data with no gap or overlap.
void check_coverage(const Json& header, const std::vector<std::string>& names, const ByteStream& data) {
  std::vector<ByteRange> ranges;
  ranges.reserve(names.size());
  for (const std::string& name : names) ranges.push_back(range_of(header.at(name)));
  std::ranges::sort(ranges);
  std::uint64_t covered = 0;
  for (const ByteRange& range : ranges) {
    if (std::cmp_not_equal(range.begin, covered))
      refuse("its tensors overlap or leave a gap at byte {} of the data", covered);
    covered = range.end;
  }
  data.require(covered, "the data");
  if (covered < data.remaining()) refuse("{} bytes follow its last tensor", data.remaining() - covered);
}

}  // namespace

StoredArray read_safetensors(ByteStream& stream, Argument& argument) try {
  const std::uint64_t header_bytes = little_endian(stream.read_string(8, "the header's length"));
  check_header_size(header_bytes);
  const Json header = parse_header(stream.read_string(header_bytes, "the header"));
  std::vector<std::string> names;
  for (const auto& entry : header.items()) {
    if (entry.key() != "__metadata__") names.push_back(entry.key());
  }
  const std::string& name = names[argument.take_name(names)];
  check_coverage(header, names, stream);

  const Json& entry = header.at(name);
  const StoredType type = stored_type(Naming::safetensors, entry.at("dtype").get<std::string>());
  const Shape shape = counts(entry, "shape");
  check_rank(shape.size());
  const ByteRange range = range_of(entry);
  const bool pairs = type.packed == Packed::e2m1_pairs;  // The shape then counts codes, not bytes.
  if (pairs && element_count(shape) % 2 != 0) refuse("tensor {} has an odd number of 4-bit values", excerpt(name));
  const Shape stored = pairs ? Shape{element_count(shape) / 2} : shape;
  if (const std::uint64_t bytes = element_count(stored) * size_of(type.carrier);
      std::cmp_not_equal(bytes, range.end - range.begin)) {
    refuse("tensor {} has {} bytes, but its shape {} needs {}", excerpt(name), range.end - range.begin,
           to_string(shape), bytes);
  }
  stream.skip(range.begin);
  Tensor tensor = read_elements(stream, type.carrier, stored);
  if (type.packed) tensor = unpack(tensor, *type.packed);
  tensor.reshape(shape);
  return {std::move(tensor), type.meaning, type.packed};
} catch (const Json::exception& error) {
  refuse("its .safetensors header is not valid: {}", excerpt(error.what()));
}

}  // namespace ulpbench::io
