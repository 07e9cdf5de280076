#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <unordered_map>

#include "io/results/fields.hpp"
#include "io/results/formats.hpp"

namespace ulpbench::io {
namespace {

template <class Record>
void append_object(std::string& out, const Record& record, std::span<const Field<Record>> fields) {
  std::string_view lead = "{";
  for (const Field<Record>& field : fields) {
    const std::string text = field.get(record);
    const bool bare = field.kind == Kind::number || field.kind == Kind::seed || field.kind == Kind::boolean;
    out.append(lead).append("\"").append(field.name).append("\": ");
    out += text.empty() ? "null" : bare ? text : json_string(text);
    lead = ", ";
  }
  out += '}';
}

template <class Record>
class FieldIndex {
 public:
  explicit FieldIndex(std::span<const Field<Record>> fields) {
    for (const Field<Record>& field : fields) by_name_.emplace(field.name, &field);
  }
  bool has(std::string_view name) const { return by_name_.contains(name); }
  /// A name that we do not know comes from a later version, and is ignored.
  void set(Record& record, std::string_view name, std::string_view text) const {
    if (const auto found = by_name_.find(name); found != by_name_.end()) found->second->set(record, text);
  }

 private:
  std::unordered_map<std::string_view, const Field<Record>*> by_name_;
};

/// Fills a run from the parser's events, since a tree of 100,000 rows would take most of a gigabyte.
class RunReader final : public nlohmann::json::json_sax_t {
 public:
  Run finish() {
    if (!schema_.empty()) check_schema(schema_);  // First, since a newer schema explains any other trouble.
    if (!trouble_.empty()) throw std::invalid_argument(trouble_);
    if (schema_.empty() || !has_results_) {
      throw std::invalid_argument(
          fmt::format("not a file of ulpbench results: it has no \"{}\"", schema_.empty() ? "schema" : "results"));
    }
    return std::move(run_);
  }

  bool null() override { return value(""); }
  bool boolean(bool truth) override { return value(truth ? "true" : "false"); }
  bool number_integer(number_integer_t number) override { return value(std::to_string(number)); }
  bool number_unsigned(number_unsigned_t number) override { return value(std::to_string(number)); }
  bool number_float(number_float_t /*number*/, const string_t& text) override { return value(text); }
  bool string(string_t& text) override { return value(text); }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(true); }
  bool start_array(std::size_t /*size*/) override { return enter(false); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    constexpr std::size_t kShown = 200;
    const std::string_view what = error.what();
    trouble_ = fmt::format("broken JSON: {}", what.substr(what.find(' ') + 1, kShown));
    return false;
  }

 private:
  enum class Level { outside, file, context, results, row, unknown };

  bool value(std::string_view text) {
    try {
      if (levels_.back() == Level::row) row_index_.set(run_.rows.back(), key_, text);
      if (levels_.back() == Level::context) context_index_.set(run_.context, key_, text);
    } catch (const std::invalid_argument& error) {
      note(fmt::format("{}: {}", key_, error.what()));
    }
    if (levels_.back() == Level::file && key_ == "schema") schema_ = text;
    if (levels_.back() == Level::results) note("expected an object");
    return true;
  }

  bool enter(bool is_object) {
    const Level parent = levels_.back();
    Level place = Level::unknown;
    if (parent == Level::outside && is_object) place = Level::file;
    if (parent == Level::file && is_object && key_ == "context") place = Level::context;
    if (parent == Level::file && !is_object && key_ == "results") place = Level::results;
    if (parent == Level::results && is_object) place = Level::row;
    if (parent == Level::results && !is_object) note("expected an object");
    if (parent == Level::row && row_index_.has(key_)) note(fmt::format("{}: expected a single value", key_));
    has_results_ |= place == Level::results;
    if (place == Level::row) run_.rows.emplace_back();
    levels_.push_back(place);
    return true;
  }

  bool leave() {
    try {
      if (levels_.back() == Level::row) finish_row(run_.rows.back());
    } catch (const std::invalid_argument& error) {
      note(error.what());
    }
    levels_.pop_back();
    return true;
  }

  void note(std::string_view trouble) {
    if (!trouble_.empty()) return;
    const std::size_t row = run_.rows.size() + (levels_.back() == Level::results ? 1 : 0);
    trouble_ = levels_.back() == Level::context ? fmt::format("context: {}", trouble)
                                                : fmt::format("result {}: {}", row, trouble);
  }

  FieldIndex<Row> row_index_{row_fields()};
  FieldIndex<Context> context_index_{context_fields()};
  std::vector<Level> levels_{Level::outside};
  std::string key_;
  std::string schema_;
  std::string trouble_;
  bool has_results_ = false;
  Run run_;
};

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string to_json(const Run& run) {
  std::string out = fmt::format("{{\n  \"schema\": {},\n  \"context\": ", kSchema);
  append_object(out, run.context, context_fields());
  out += ",\n  \"results\": [";
  for (const Row& row : run.rows) {
    out += &row == run.rows.data() ? "\n    " : ",\n    ";
    append_object(out, row, row_fields());
  }
  return out += "\n  ]\n}\n";
}

Run parse_json(std::string_view text) {
  RunReader reader;
  nlohmann::json::sax_parse(text, &reader);
  return reader.finish();
}

}  // namespace ulpbench::io
