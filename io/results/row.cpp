#include "io/results/row.hpp"

#include <fmt/format.h>

#include "reference/architectures/table.hpp"

namespace ulpbench::io {
namespace {

/// Empty for the usual split, which a file may also leave out.
std::string unusual_split(const Row& row) { return row.split_k == kAutoSplit ? "" : row.split_k; }

}  // namespace

std::string_view name_of(Status status) {
  switch (status) {
    case Status::ok: return "ok";
    case Status::failed: return "failed";
    case Status::unsupported: return "unsupported";
  }
  return {};
}

std::string_view name_of(Origin origin) {
  switch (origin) {
    case Origin::ours: return "ours";
    case Origin::vendor: return "vendor";
    case Origin::user: return "user";
  }
  return {};
}

bool is_timed(const Row& row) { return row.status == Status::ok && row.time_us > 0.0 && row.contended != true; }

bool has_unusual_path(const Row& row) {
  for (const Arch arch : architectures()) {
    if (row.arch == name_of(arch)) return !row.path.empty() && row.path != name_of(traits_of(arch).usual_path);
  }
  return false;
}

std::string timing_of(const Row& row) { return row.timing.empty() ? std::string(kColdTiming) : row.timing; }

std::string problem_key(const Row& row) {
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{:x}|{}|{}|{}|{}|{}|{}", row.op, row.function, row.shape, row.dtype,
                     row.result_dtype, row.dist, row.seed ? std::to_string(*row.seed) : "",
                     static_cast<std::uint64_t>(row.input_hash.value_or(Hash{})), row.layout,
                     row.axis ? std::to_string(*row.axis) : "", row.backend, row.arch, timing_of(row), row.pass);
}

std::string row_key(const Row& row) {
  return fmt::format("{}|{}|{}|{}", problem_key(row), row.path, unusual_split(row), row.variant);
}

std::string describe_problem(const Row& row) {
  std::string text = (row.function.empty() ? row.op : row.function) + " " + row.shape;
  if (row.axis) text += fmt::format(" over axis {}", *row.axis);
  const std::string types = row.result_dtype.empty() ? row.dtype : row.dtype + " to " + row.result_dtype;
  for (const std::string& part : {types, row.layout, row.dist}) {
    if (!part.empty()) text += ", " + part;
  }
  if (timing_of(row) != kColdTiming) text += ", " + row.timing;
  if (!row.pass.empty()) text += ", " + row.pass;
  return text;
}

std::string label_of(const Row& row) {
  std::string unusual = has_unusual_path(row) ? row.path : "";
  if (!unusual_split(row).empty()) unusual += (unusual.empty() ? "split-k " : ", split-k ") + row.split_k;
  return unusual.empty() ? row.variant : fmt::format("{} ({})", row.variant, unusual);
}

}  // namespace ulpbench::io
