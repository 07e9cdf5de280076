// Nested lists: tensor([[1.5, ..., 2.5], ...], device='cuda:0'), array([...], dtype=float32), or bare [[1.5 2.5]].
#include <algorithm>
#include <cctype>

#include "io/tensors/refusal.hpp"
#include "io/tensors/text/text_reader.hpp"

namespace ulpbench::io {
namespace {

constexpr std::string_view kSeparators = " \t\r\n,";
constexpr std::string_view kWordEnds = " \t\r\n,;[]";
constexpr std::size_t kNowhere = std::string_view::npos;

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view first_word(std::string_view text) { return text.substr(0, text.find_first_of(kWordEnds)); }

/// From the first list or number that directly follows `tensor(`, `array(` or the like. Empty if there is none.
std::string_view find_constructed(std::string_view text, std::string_view& constructor) {
  for (std::size_t open = text.find('('); open != kNowhere; open = text.find('(', open + 1)) {
    for (const std::string_view name : {"tensor", "Tensor", "array", "Array", "matrix", "memmap"}) {
      if (!text.substr(0, open).ends_with(name)) continue;
      std::string_view contents = text.substr(open + 1);
      skip(contents, kSpaces);
      const bool is_scalar = name != "matrix" && parse_number(contents.substr(0, contents.find_first_of(",()")));
      if (!contents.starts_with('[') && !is_scalar) continue;
      constructor = name;
      return contents;
    }
  }
  return {};
}

/// Whether the text, which starts at a bracket, opens a list of numbers, unlike a data frame's "[33 rows x 34
/// columns]".
bool opens_numbers(std::string_view text) {
  skip(text, "[");
  skip(text, kSpaces);
  const std::string_view first = first_word(text);
  text.remove_prefix(first.size());
  skip(text, " \t\r\n,;");
  const std::string_view second = first_word(text);
  return parse_number(first) && (second.empty() || parse_number(second) || is_ellipsis(second));
}

/// From the first list of numbers that is not part of something else, as in `Out[3]` or `torch.Size([3, 4])`.
std::string_view find_bare_list(std::string_view text) {
  for (std::size_t open = text.find('['); open != kNowhere; open = text.find('[', open + 1)) {
    const std::string_view before = text.substr(0, open);
    const unsigned char previous = before.empty() ? ' ' : before.back();
    const bool attached = std::isalnum(previous) != 0 || previous == '(' || previous == '[';
    if (attached && !before.ends_with("Float32") && !before.ends_with("Float16")) continue;
    if (opens_numbers(text.substr(open))) return text.substr(open);
  }
  return {};
}

/// From the first list of numbers in a constructor that we do not know, as a subclass of an array prints its own name.
std::string_view find_wrapped_list(std::string_view text) {
  for (std::size_t open = text.find("(["); open != kNowhere; open = text.find("([", open + 1)) {
    const std::string_view before = text.substr(0, open);
    const bool is_shape = before.ends_with("Size") || before.ends_with("Shape") || before.ends_with("shape");
    if (!is_shape && opens_numbers(text.substr(open + 1))) return text.substr(open + 1);
  }
  return {};
}

/// A bare list comes first, since "dims([3, 4])" may be its title, unless it is only a row of the wrapped one.
std::string_view find_other_list(std::string_view text) {
  const std::string_view bare = find_bare_list(text), wrapped = find_wrapped_list(text);
  const bool is_inside = wrapped.size() > bare.size() && wrapped.find(')') > wrapped.size() - bare.size();
  return bare.empty() || is_inside ? wrapped : bare;
}

class ListParser {
 public:
  ListParser(std::string_view text, std::string_view start) : text_(text), rest_(start) {}

  PrintedArray parse() {
    if (rest_.starts_with('[')) {
      parse_list(0);
    } else {
      add_number(rest_.substr(0, rest_.find_first_of(",)")));
    }
    if (semicolons_ > 0) array_.shape.push_back(semicolons_ + 1);
    for (const std::optional<Axis>& axis : axes_) {
      if (axis->gap)
        array_.elisions.push_back({static_cast<int>(array_.shape.size()), *axis->gap, axis->length - *axis->gap});
      array_.shape.push_back(axis->length);
    }
    if (element_count(array_.shape) != std::ssize(array_.numbers)) ragged();
    return std::move(array_);
  }

  std::string_view rest() const { return rest_; }

 private:
  struct Axis {
    std::int64_t length = 0;
    std::optional<std::int64_t> gap;
    bool operator==(const Axis&) const = default;
  };

  void parse_list(std::size_t depth) {
    check_rank(depth + 1);
    if (depth == axes_.size()) {
      if (!array_.numbers.empty()) ragged();
      axes_.emplace_back();
    }
    rest_.remove_prefix(1);
    Axis axis;
    for (skip(rest_, kSeparators); !rest_.starts_with(']'); skip(rest_, kSeparators)) {
      if (rest_.empty()) refuse("it is truncated: a '[' is never closed");
      if (rest_.starts_with('[')) {
        parse_list(depth + 1);
        ++axis.length;
      } else if (rest_.starts_with(';')) {  // Julia's [1 2; 3 4]
        if (axes_.size() > 1) ragged();
        finish(std::exchange(axis, {}), depth);
        ++semicolons_;
        rest_.remove_prefix(1);
      } else if (const std::string_view word = first_word(rest_); is_ellipsis(word)) {
        if (axis.gap) ragged();
        axis.gap = axis.length;
        rest_.remove_prefix(word.size());
      } else {
        add_number(word);
        if (depth + 1 != axes_.size()) ragged();
        ++axis.length;
      }
    }
    finish(axis, depth);
    rest_.remove_prefix(1);
  }

  void finish(const Axis& axis, std::size_t depth) {
    if (axes_[depth].value_or(axis) != axis) ragged();
    axes_[depth] = axis;
  }

  void add_number(std::string_view word) {
    const std::optional<PrintedNumber> number = parse_number(word);
    if (!number) refuse("line {}: {} is not a number", line_of(word, text_), excerpt(word));
    check_cell_count(array_.numbers.size());
    array_.numbers.push_back(*number);
    rest_.remove_prefix(word.size());
  }

  [[noreturn]] void ragged() const { refuse("line {}: its lists differ in length or depth", line_of(rest_, text_)); }

  std::string_view text_;
  std::string_view rest_;
  std::vector<std::optional<Axis>> axes_;
  std::int64_t semicolons_ = 0;
  PrintedArray array_;
};

/// From the end of the data to the parenthesis that closes the constructor.
std::string_view attributes_of(std::string_view rest) {
  int depth = 1;
  std::size_t end = 0;
  for (; end < rest.size() && depth > 0; ++end) depth += (rest[end] == '(') - (rest[end] == ')');
  return rest.substr(0, end);
}

/// All that follows `key`. Empty if it is not there.
std::string_view after(std::string_view key, std::string_view attributes) {
  const std::size_t start = attributes.find(key);
  return start == kNowhere ? std::string_view{} : attributes.substr(start + key.size());
}

std::optional<DType> named_type(std::string_view attributes) {
  std::string_view name = after("dtype=", attributes);
  if (name.empty()) return std::nullopt;
  name = name.substr(0, name.find_first_of(",) \r\n"));
  name.remove_prefix(name.rfind('.') + 1);                          // torch.float16
  const bool is_code = name.size() == 5 && name.starts_with('\'');  // '>f4'
  const StoredType type = is_code ? stored_type(Naming::npy, name.substr(2, 2)) : stored_type(Naming::python, name);
  if (type.packed == Packed::e2m1_pairs) refuse("a print of {} shows bytes, not values; use torch.save", name);
  if (type.packed) return DType::fp32;
  return type.meaning == StoredType::Meaning::as_carrier ? type.carrier : DType::int64;
}

std::optional<Shape> stated_shape(std::string_view attributes) {
  std::string_view extents = after("shape=(", attributes);
  if (extents.empty()) extents = after("size=(", attributes);
  if (extents.empty()) return std::nullopt;
  extents = extents.substr(0, extents.find(')'));
  Shape shape;
  for (skip(extents, kSeparators); !extents.empty(); skip(extents, kSeparators)) {
    const std::string_view word = first_word(extents);
    const std::optional<PrintedNumber> extent = parse_number(word);
    if (!extent || !extent->is_integer()) refuse("the shape that it states has {} for an extent", excerpt(word));
    shape.push_back(extent->integer);
    check_rank(shape.size());
    extents.remove_prefix(word.size());
  }
  return shape;
}

void read_attributes(PrintedArray& array, std::string_view attributes, std::string_view constructor) {
  array.dtype = named_type(attributes);
  // Each library leaves out its default type, but so does a print that was not copied to its end.
  if (!array.dtype && attributes.ends_with(')') && !std::ranges::all_of(array.numbers, &PrintedNumber::is_integer)) {
    if (constructor == "tensor") array.dtype = DType::fp32;
    if (constructor == "array" || constructor == "matrix" || constructor == "memmap") array.dtype = DType::fp64;
  }
  array.stated_shape = stated_shape(attributes);
  if (array.numbers.empty() && array.stated_shape && element_count(*array.stated_shape) == 0) {
    array = {.shape = *array.stated_shape, .dtype = array.dtype};
  }
}

}  // namespace

std::optional<PrintedArray> parse_brackets(std::string_view text) {
  std::string_view uncommented = text;  // The header of numpy.savetxt may quote a list.
  while (uncommented.starts_with('#')) take_line(uncommented);
  std::string_view constructor;
  std::string_view start = find_constructed(uncommented, constructor);
  const bool constructed = !start.empty();
  if (!constructed) start = find_other_list(uncommented);
  if (start.empty()) return std::nullopt;

  ListParser parser(text, start);
  PrintedArray array = parser.parse();
  const std::string_view before = text.substr(0, text.size() - start.size()), rest = parser.rest();
  if (constructed || before.ends_with('(')) read_attributes(array, attributes_of(rest), constructor);
  if (before.ends_with("Float32")) array.dtype = DType::fp32;
  if (before.ends_with("Float16")) array.dtype = DType::fp16;

  std::string_view second = find_constructed(rest, constructor);
  if (second.empty()) second = find_bare_list(rest);
  if (second.empty() && before.ends_with('(')) second = find_wrapped_list(rest);
  if (!second.empty()) refuse("line {}: a second tensor begins; give each its own file", line_of(second, text));
  // A bare list, such as "shape [33, 34]", is only a title if more digits follow than it has characters.
  if (!constructed && std::ranges::count_if(rest, is_digit) > rest.data() - start.data()) return std::nullopt;
  return array;
}

}  // namespace ulpbench::io
