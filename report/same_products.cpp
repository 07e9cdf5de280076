#include "report/same_products.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/request/products.hpp"
#include "report/results.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

/// `layer`, `tokens` and `pass` are empty for a plain product, and so is `layout` if any will do.
struct NamedProduct {
  std::string shape;
  std::string layout;
  std::string layer;
  io::Count tokens;
  std::string pass;

  bool is_measured_by(const io::Row& row) const {
    return row.shape == shape && (layout.empty() || row.layout == layout);
  }
};

std::vector<NamedProduct> products_of(const ProblemQuery& query) {
  if (!query.shape.empty()) return {{.shape = query.shape, .layout = query.layout}};
  if (query.tokens.empty()) return {};
  const std::int64_t tokens = extents_of(query.tokens).front();
  std::vector<NamedProduct> products;
  for (const std::string& layer : query.layers) {
    const Shape features = extents_of(layer);
    for (const bench::Problem& one : bench::layer_products({.layer = bench::Layer{features[0], features[1], tokens}})) {
      if (one.pass != query.pass) continue;
      products.push_back({to_string(one.shape), std::string(name_of(one.layout)), layer, tokens, query.pass});
    }
  }
  return products;
}

std::string setting_of(const Measurement& measurement) {
  const io::Row& row = *measurement.row;
  return fmt::format("{}|{}|{}|{}|{}|{}", machine_of(measurement), row.op, io::timing_of(row), row.dist, row.layout,
                     row.result_dtype);
}

}  // namespace

void name_products_as_asked(const ProblemQuery& query, std::vector<io::Run>& runs) {
  const std::vector<NamedProduct> products = products_of(query);
  std::set<std::string> settings;
  for (const Measurement& found : measurements_of(runs)) {
    for (const NamedProduct& product : products) {
      if (product.is_measured_by(*found.row) && found.row->pass == product.pass) settings.insert(setting_of(found));
    }
  }
  for (io::Run& run : runs) {
    for (io::Row& row : run.rows) {
      const auto product = std::ranges::find_if(products, [&](const auto& one) { return one.is_measured_by(row); });
      if (product == products.end()) continue;
      if (!settings.empty() && !settings.contains(setting_of({&row, &run.context}))) continue;
      row.layer = product->layer;
      row.tokens = product->tokens;
      row.pass = product->pass;
    }
  }
}

}  // namespace ulpbench::report
