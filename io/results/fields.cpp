#include "io/results/fields.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <stdexcept>

#include "reference/text/text.hpp"

namespace ulpbench::io {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  constexpr std::size_t kShown = 40;
  throw std::invalid_argument(fmt::format("'{}' is not {}", printable(text.substr(0, kShown)), expected));
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X") ? parse_all<std::uint64_t>(text.substr(2), 16) : std::nullopt;
}

/// Data frames and spreadsheets write 4096 as 4096.0 or 4.096E+03.
Count parse_whole(std::string_view text) {
  if (const Count exact = parse_all<std::int64_t>(text)) return exact;
  const Figure value = parse_all<double>(text);
  return value && std::abs(*value) < 0x1p62 && *value == std::trunc(*value) ? Count(*value) : std::nullopt;
}

std::string encode(const std::string& value) { return value; }
std::string encode(double value) { return std::isfinite(value) ? fmt::to_string(value) : ""; }
std::string encode(std::int64_t value) { return std::to_string(value); }
std::string encode(std::uint64_t value) { return std::to_string(value); }
std::string encode(bool value) { return value ? "true" : "false"; }
std::string encode(Hash value) { return fmt::format("0x{:016x}", static_cast<std::uint64_t>(value)); }
std::string encode(Status value) { return std::string(name_of(value)); }
std::string encode(Origin value) { return std::string(name_of(value)); }
template <class T>
std::string encode(const std::optional<T>& value) {
  return value ? encode(*value) : "";
}

void decode(std::string_view text, std::string& value) { value = text; }

void decode(std::string_view text, Figure& value) {
  value = parse_all<double>(text);
  if (!value || !std::isfinite(*value)) refuse(text, "a finite number");
}

void decode(std::string_view text, Count& value) {
  value = parse_whole(text);
  if (!value) refuse(text, "a whole number");
}

void decode(std::string_view text, std::optional<std::uint64_t>& seed) {
  seed = parse_all<std::uint64_t>(text);
  if (!seed) seed = parse_hex(text);
  if (seed) return;
  seed = parse_whole(text);
  if (!seed || *seed >= kLongSeed) refuse(text, "a seed with all of its digits");
}

void decode(std::string_view text, std::optional<Hash>& value) {
  const auto bits = parse_hex(text);
  if (!bits) refuse(text, "a hash, which is 0x and up to 16 hexadecimal digits");
  value = Hash{*bits};
}

void decode(std::string_view text, std::optional<bool>& value) {
  const std::string word = lower_case(text);
  value = word == "true" || word == "1";
  if (!*value && word != "false" && word != "0") refuse(text, "true or false");
}

void decode(std::string_view text, Status& value) {
  for (const Status status : {Status::ok, Status::failed, Status::unsupported}) {
    value = status;
    if (text == name_of(status)) return;
  }
  refuse(text, "ok, failed or unsupported");
}

void decode(std::string_view text, Origin& value) {
  for (const Origin origin : {Origin::ours, Origin::vendor, Origin::user}) {
    value = origin;
    if (text == name_of(origin)) return;
  }
  refuse(text, "ours, vendor or user");
}

template <class Record, class T>
Record record_of(T Record::*);

template <auto kMember, Kind kKind>
constexpr auto field(std::string_view name) {
  using Record = decltype(record_of(kMember));
  const auto get = [](const Record& record) { return encode(record.*kMember); };
  const auto set = [](Record& record, std::string_view text) {
    if (text.empty()) return;
    if constexpr (kKind == Kind::keyword) {
      decode(lower_case(text), record.*kMember);
    } else if constexpr (kKind == Kind::shape) {
      const Count length = parse_whole(text);
      record.*kMember = length ? encode(*length) : lower_case(text);
      if (extents_of(record.*kMember).empty()) refuse(text, "a shape, such as 128x128x64");
    } else {
      decode(text, record.*kMember);
    }
  };
  return Field<Record>{name, kKind, get, set};
}

// The macro keeps the name in the file the same as the name in the code.
#define FIELD(record, member, kind) field<&record::member, Kind::kind>(#member)

constexpr std::array kRowFields{
    FIELD(Row, op, keyword),
    FIELD(Row, variant, name),
    FIELD(Row, shape, shape),
    FIELD(Row, dtype, keyword),
    FIELD(Row, result_dtype, keyword),
    FIELD(Row, dist, keyword),
    FIELD(Row, seed, seed),
    FIELD(Row, input_hash, text),
    FIELD(Row, layout, keyword),
    FIELD(Row, axis, number),
    FIELD(Row, backend, keyword),
    FIELD(Row, arch, keyword),
    FIELD(Row, path, keyword),
    FIELD(Row, origin, keyword),
    FIELD(Row, deterministic, boolean),
    FIELD(Row, cublas_mode, keyword),
    FIELD(Row, status, keyword),
    FIELD(Row, message, name),
    FIELD(Row, algorithm, name),
    FIELD(Row, matches_replay, boolean),
    FIELD(Row, result_hash, text),
    FIELD(Row, distinct_results, number),
    FIELD(Row, repeated_runs, number),
    FIELD(Row, result_spread, number),
    FIELD(Row, time_us, number),
    FIELD(Row, time_spread_us, number),
    FIELD(Row, samples, number),
    FIELD(Row, tflops, number),
    FIELD(Row, gbytes_per_s, number),
    FIELD(Row, sm_clock_mhz, number),
    FIELD(Row, workspace_bytes, number),
    FIELD(Row, peer, name),
    FIELD(Row, speed_vs_peer, number),
    FIELD(Row, rel_error, number),
    FIELD(Row, source_rel_error, number),
    FIELD(Row, max_abs_error, number),
    FIELD(Row, max_ulp_error, number),
    FIELD(Row, mean_ulp_error, number),
    FIELD(Row, bias, number),
    FIELD(Row, bound_used, number),
    FIELD(Row, nonfinite, number),
    FIELD(Row, checked_elements, number),
    FIELD(Row, condition_number, number),
    FIELD(Row, differing_share, number),
    FIELD(Row, differs_from, name),
    FIELD(Row, split_k, text),
    FIELD(Row, contended, boolean),
    FIELD(Row, function, name),
    FIELD(Row, timing, keyword),
    FIELD(Row, joules, number),
    FIELD(Row, batch_invariant, boolean),
    FIELD(Row, worst_row_error, number),
    FIELD(Row, layer, shape),
    FIELD(Row, tokens, number),
    FIELD(Row, pass, keyword),
    FIELD(Row, generator, number),
    FIELD(Row, timer, keyword),
    FIELD(Row, speed_vs_peer_low, number),
    FIELD(Row, speed_vs_peer_high, number),
    FIELD(Row, draws, number),
};

constexpr std::array kContextFields{
    FIELD(Context, device, text),
    FIELD(Context, compute_capability, text),
    FIELD(Context, sm_count, number),
    FIELD(Context, peak_sm_clock_mhz, number),
    FIELD(Context, copy_gbytes_per_s, number),
    FIELD(Context, driver_version, text),
    FIELD(Context, cuda_version, text),
    FIELD(Context, cublas_version, text),
    FIELD(Context, cub_version, text),
    FIELD(Context, nvidia_tf32_override, text),
    FIELD(Context, version, text),
    FIELD(Context, commit, text),
    FIELD(Context, command, text),
    FIELD(Context, date, text),
    FIELD(Context, cublas_emulation, text),
};

#undef FIELD

}  // namespace

std::span<const Field<Row>> row_fields() { return kRowFields; }
std::span<const Field<Context>> context_fields() { return kContextFields; }

void check_schema(std::string_view version) {
  const Count number = parse_whole(version);
  if (!number || *number < 1) refuse(version, "a schema version");
  if (*number > kSchema) {
    throw std::invalid_argument(fmt::format(
        "schema {} is newer than schema {}, which this ulpbench reads; use a newer ulpbench", *number, kSchema));
  }
}

void finish_row(Row& row) {
  for (const auto& [name, value] : {std::pair{"op", &row.op}, {"variant", &row.variant}, {"shape", &row.shape}}) {
    if (value->empty()) throw std::invalid_argument(fmt::format("the row has no {}", name));
  }
  for (const auto& [name, value] : {std::pair{"time_us", row.time_us},
                                    {"time_spread_us", row.time_spread_us},
                                    {"rel_error", row.rel_error},
                                    {"source_rel_error", row.source_rel_error}}) {
    if (value && *value < 0) throw std::invalid_argument(fmt::format("{} is negative ({})", name, *value));
  }
  // `origin` is optional in a file, and none of our own variants has such a name.
  if (row.origin == Origin::ours && (row.variant == "cub" || row.variant.starts_with("cublas-"))) {
    row.origin = Origin::vendor;
  }
}

}  // namespace ulpbench::io
