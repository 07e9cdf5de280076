#include "io/tensors/tensor_file.hpp"

#include <algorithm>
#include <array>

#include "io/tensors/binary_readers.hpp"
#include "io/tensors/refusal.hpp"
#include "io/tensors/text/text_reader.hpp"
#include "io/tensors/zip_archive.hpp"

namespace ulpbench::io {
namespace {

using namespace std::string_view_literals;

enum class Content { npy, zip, safetensors, text, other };

constexpr std::uint64_t kSniffedBytes = 4096;

Content content_of(std::string_view start) {
  if (start.starts_with(kNpyMagic)) return Content::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Content::zip;
  if (start.size() > 8 && start.substr(6, 3) == "\0\0{"sv) return Content::safetensors;
  const auto is_control = [](unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1a); };
  return std::ranges::any_of(start, is_control) ? Content::other : Content::text;
}

[[noreturn]] void refuse_other_format(std::string_view start) {
  constexpr std::array<std::array<std::string_view, 2>, 6> kAdvice{{
      {"\x80\x02\x8a\x0a\x6c\xfc",
       "it is in the format of PyTorch before 1.6; load it and save it again with torch.save"},
      {"\x80\x04\x95", "it is a bare pickle; use torch.save or numpy.save"},
      {"\x80\x05\x95", "it is a bare pickle; use torch.save or numpy.save"},
      {"\x1f\x8b\x08", "it is compressed with gzip; unpack it first"},
      {"\x89HDF", "it is an HDF5 file; save the array as .npy"},
      {"\xff\xfe", "it seems to be UTF-16 text; save it as UTF-8"},
  }};
  for (const auto& [signature, advice] : kAdvice) {
    if (start.starts_with(signature)) refuse("{}", advice);
  }
  refuse("it is not .npy, .npz, .safetensors, .pt or UTF-8 text; for raw bytes add :type:shape, such as :fp32:128x64");
}

StoredArray read_raw(ByteStream& stream, DType type, const std::optional<Shape>& shape) {
  const std::uint64_t bytes = stream.remaining(), size = size_of(type);
  if (!shape && bytes % size != 0) refuse("its {} bytes are not a whole number of {} values", bytes, name_of(type));
  if (shape && element_count(*shape) * size != bytes) {
    refuse("it has {} bytes, but {} values of {} take {}", bytes, to_string(*shape), name_of(type),
           element_count(*shape) * size);
  }
  return {read_elements(stream, type, shape.value_or(Shape{static_cast<std::int64_t>(bytes / size)}))};
}

/// Raw bytes can look like anything, so a file of just the size that `:type:shape` needs is raw. The exception is
/// text that holds as many numbers, such as "1.0 " for each fp32 value.
bool is_raw_by_size(FileStream& stream, Content content, const std::optional<Suffixes>& suffixes) {
  if (!suffixes || !suffixes->shape) return false;
  const std::int64_t count = element_count(*suffixes->shape);
  if (count * size_of(*suffixes->type) != stream.remaining()) return false;
  if (content != Content::text || size_of(*suffixes->type) == 1 || stream.remaining() > kMaxTextBytes) return true;
  try {
    return read_text(stream.peek(stream.remaining()), suffixes->type).tensor.size() != count;
  } catch (const std::invalid_argument&) {
    return true;
  }
}

StoredArray read_binary(FileStream& stream, Content content, Argument& argument) {
  if (content == Content::npy) return read_npy(stream);
  if (content == Content::safetensors) return read_safetensors(stream, argument);
  if (content == Content::zip) {
    const ZipArchive archive(argument.path());
    const std::optional<std::string> folder = torch_folder(archive);
    return folder ? read_torch(archive, *folder, argument) : read_npz(archive, argument);
  }
  const Suffixes suffixes = argument.suffixes();
  if (!suffixes.type) refuse_other_format(stream.peek(kSniffedBytes));
  return read_raw(stream, *suffixes.type, suffixes.shape);
}

TensorFile read_file(Argument& argument) {
  FileStream stream(argument.path());
  Content content = content_of(stream.peek(kSniffedBytes));
  if (is_raw_by_size(stream, content, argument.valid_suffixes())) content = Content::other;
  if (content != Content::text) {
    StoredArray array = read_binary(stream, content, argument);
    if (const std::optional<Packed> packed = argument.suffixes().packed; packed && packed != array.unpacked) {
      if (array.unpacked) refuse("the file names another type of narrow codes; leave the suffix out");
      array = {unpack(array.bits, *packed)};
    }
    return interpret(std::move(array), argument.suffixes().type);
  }
  if (argument.suffixes().packed) refuse("text cannot hold packed codes; save their bytes as .npy");
  if (stream.remaining() == 0) refuse("it is empty");
  if (stream.remaining() > kMaxTextBytes) refuse("text may have {} MiB at most; save it as .npy", kMaxTextBytes / kMiB);
  return read_text(stream.read_string(stream.remaining(), "the text"), argument.suffixes().type);
}

}  // namespace

std::filesystem::path path_in(const std::string& argument) { return Argument(argument).path(); }

TensorFile load_tensor(const std::string& argument) {
  Argument parts(argument);
  try {
    TensorFile file = read_file(parts);
    const Suffixes suffixes = parts.suffixes();
    if (suffixes.shape) {
      if (!file.elisions.empty()) refuse("a print with \"...\" cannot be given another shape");
      file.tensor.reshape(*suffixes.shape);
      file.is_table = false;
    }
    if (suffixes.transposed) transpose(file);
    file.argument = argument;
    for (std::string& note : file.notes) note = fmt::format("{}: {}.", argument, note);
    return file;
  } catch (const std::invalid_argument& error) {
    refuse("{}: {}", argument, error.what());
  }
}

}  // namespace ulpbench::io
