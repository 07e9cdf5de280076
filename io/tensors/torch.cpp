// What torch.save writes: a zip archive with a pickle, data.pkl, whose tensors are views of the members data/KEY.
#include <algorithm>
#include <unordered_set>

#include "io/tensors/binary_readers.hpp"
#include "io/tensors/pickle.hpp"
#include "io/tensors/refusal.hpp"
#include "io/tensors/zip_archive.hpp"

namespace ulpbench::io {
namespace {

using Kind = PickledObject::Kind;

constexpr std::string_view kPickleName = "data.pkl";
constexpr int kMaxNesting = 64;

const PickledObject& item(const PickledObject& sequence, std::size_t index, Kind kind) {
  if (index >= sequence.items.size() || sequence.items[index]->kind != kind) {
    refuse("its pickle describes a tensor in a way that torch.save does not");
  }
  return *sequence.items[index];
}

/// Finds the calls that would rebuild tensors, and names each by the keys and indices that lead to it, with dots.
class TensorFinder {
 public:
  explicit TensorFinder(const PickledObject& root) { visit(root, "", 0); }

  std::vector<std::string> names;
  std::vector<const PickledObject*> calls;

 private:
  void visit(const PickledObject& object, const std::string& name, int depth) {
    if (depth > kMaxNesting) refuse("its pickle nests more than {} deep, which is the limit", kMaxNesting);
    if (object.kind == Kind::call && object.callee->text.starts_with("_rebuild_")) {
      if (names.size() == kMaxHeaderObjects) refuse("it has more than {} tensors, which is the limit", names.size());
      names.push_back(name);
      calls.push_back(&object);
      return;
    }
    if (object.items.empty() && object.kind != Kind::call) return;
    if (!visited_.insert(&object).second) return;
    const auto& items = object.items;
    if (object.kind == Kind::sequence) {
      for (std::size_t i = 0; i < items.size(); ++i) visit(*items[i], joined(name, std::to_string(i)), depth + 1);
      return;
    }
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) visit(*items[i + 1], member_name(name, *items[i]), depth + 1);
    if (object.arguments != nullptr) visit(*object.arguments, name, depth + 1);  // A named tuple's fields.
    if (object.state != nullptr) visit(*object.state, name, depth + 1);
  }

  std::string member_name(const std::string& name, const PickledObject& key) {
    if (key.kind == Kind::integer) return joined(name, std::to_string(key.integer));
    // Without these three, the tensors of a whole module have the names of its state_dict.
    if (key.text == "_modules" || key.text == "_parameters" || key.text == "_buffers") return joined(name, "");
    return joined(name, key.kind == Kind::string ? key.text : "?");
  }

  std::string joined(const std::string& name, std::string_view part) {
    // One long key may be used over and over, so the names are not bounded by the pickle's size.
    name_bytes_ += name.size() + part.size();
    if (name_bytes_ > kMaxHeaderBytes)
      refuse("its names take more than {} MiB, which is the limit", kMaxHeaderBytes / kMiB);
    return fmt::format("{}{}{}", name, name.empty() || part.empty() ? "" : ".", part);
  }

  std::unordered_set<const PickledObject*> visited_;
  std::uint64_t name_bytes_ = 0;
};

struct View {
  std::string storage_key;
  StoredType type;
  std::int64_t offset = 0;
  Shape shape;
  Shape strides;
};

Shape counts(const PickledObject& sequence) {
  check_rank(sequence.items.size());
  Shape values;
  for (std::size_t i = 0; i < sequence.items.size(); ++i) values.push_back(item(sequence, i, Kind::integer).integer);
  return values;
}

/// PyTorch can leave a negation undone and save a flag instead.
void refuse_lazy_negation(const PickledObject& metadata) {
  const auto& items = metadata.items;
  for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i]->text == "neg" && items[i + 1]->integer != 0)
      refuse("the tensor is a negated view; save x.resolve_neg()");
  }
}

/// The arguments are (storage, offset, shape, strides, requires_grad, hooks), and in v3 then the dtype.
View view_of(std::string_view function, const PickledObject& arguments, int depth = 0) {
  const bool wraps = function.starts_with("_rebuild_parameter") || function == "_rebuild_device_tensor_from_cpu_tensor";
  if (wraps && depth < kMaxNesting) {
    const PickledObject& data = item(arguments, 0, Kind::call);
    return view_of(data.callee->text, *data.arguments, depth + 1);
  }
  if (function.starts_with("_rebuild_from_type") && depth < kMaxNesting) {  // A subclass, or a tensor with attributes.
    return view_of(item(arguments, 0, Kind::global).text, item(arguments, 2, Kind::sequence), depth + 1);
  }
  const bool names_dtype = function == "_rebuild_tensor_v3";
  if (!names_dtype && function != "_rebuild_tensor_v2" && function != "_rebuild_tensor") {
    refuse("the tensor is not a plain dense one (it needs {}); save its values as one", excerpt(function));
  }
  // The id is ("storage", class, key, device, size).
  const PickledObject& id = *item(arguments, 0, Kind::persistent_id).arguments;
  refuse_lazy_negation(*arguments.items.back());
  return {.storage_key = std::string(item(id, 2, Kind::string).text),
          .type = names_dtype ? stored_type(Naming::python, item(arguments, 6, Kind::global).text)
                              : stored_type(Naming::torch_storage, item(id, 1, Kind::global).text),
          .offset = item(arguments, 1, Kind::integer).integer,
          .shape = counts(item(arguments, 2, Kind::sequence)),
          .strides = counts(item(arguments, 3, Kind::sequence))};
}

/// The elements from the view's first to its last, which must all lie in a storage of this length.
std::int64_t span_of(const View& view, std::int64_t storage_length) {
  bool fits = view.offset >= 0 && view.offset < storage_length && view.strides.size() == view.shape.size();
  std::int64_t span = 1;
  for (std::size_t axis = 0; fits && axis < view.shape.size(); ++axis) {
    const std::int64_t steps = view.shape[axis] - 1, stride = view.strides[axis];
    fits = stride >= 0 && (steps == 0 || stride <= (storage_length - view.offset - span) / steps);
    if (fits) span += steps * stride;
  }
  if (!fits) {
    refuse("the tensor of shape {}, strides {} and offset {} reaches outside its storage of {} elements",
           to_string(view.shape), to_string(view.strides), view.offset, storage_length);
  }
  return span;
}

Tensor read_view(ByteStream& storage, const View& view) {
  const DType type = view.type.carrier;
  const std::uint64_t bytes = element_count(view.shape) * size_of(type);
  if (bytes == 0) return {type, view.shape};
  const std::int64_t span = span_of(view, static_cast<std::int64_t>(storage.remaining() / size_of(type)));
  if (bytes > std::max(storage.remaining(), kMaxExpandedBytes)) {
    refuse("the tensor expands {} bytes to the shape {}; the limit for that is {} MiB, so save x.contiguous()",
           storage.remaining(), to_string(view.shape), kMaxExpandedBytes / kMiB);
  }
  storage.skip(view.offset * size_of(type));
  const bool dense = view.strides == row_major_strides(view.shape);
  Tensor elements = read_elements(storage, type, dense ? view.shape : Shape{span});
  storage.skip(storage.remaining());  // For the checksum.
  if (dense) return elements;
  return gather(elements, view.shape, view.strides);
}

std::string read_small_member(const ZipArchive& archive, const std::string& name) {
  const auto member = archive.open(name);
  check_header_size(member->remaining());
  return member->read_string(member->remaining(), name);
}

}  // namespace

std::optional<std::string> torch_folder(const ZipArchive& archive) {
  for (const std::string& member : archive.member_names()) {
    std::string folder = member.substr(0, member.rfind('/') + 1);
    if (member.substr(folder.size()) == kPickleName) return folder;
  }
  return std::nullopt;
}

StoredArray read_torch(const ZipArchive& archive, const std::string& folder, Argument& argument) {
  const std::string bytes = read_small_member(archive, folder + std::string(kPickleName));
  const Pickle pickle(bytes);
  const TensorFinder found(pickle.root());
  const PickledObject& call = *found.calls[argument.take_name(found.names)];
  const View view = view_of(call.callee->text, *call.arguments);

  Tensor tensor = read_view(*archive.open(folder + "data/" + view.storage_key), view);
  const std::string byte_order = folder + "byteorder";
  if (archive.contains(byte_order) && read_small_member(archive, byte_order) == "big") swap_bytes(tensor);
  if (view.type.packed) tensor = unpack(tensor, *view.type.packed, is_transposed(view.strides));
  return {std::move(tensor), view.type.meaning, view.type.packed};
}

}  // namespace ulpbench::io
