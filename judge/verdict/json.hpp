// Causes as JSON.
#pragma once

#include <vector>

#include "reference/text/json.hpp"
#include "ulpbench/verdict.hpp"

namespace ulpbench {

inline Json json_of(const std::vector<Cause>& causes) {
  Json list = Json::array();
  for (const auto& [tag, detail, advice] : causes)
    list.push_back({{"tag", name_of(tag)}, {"detail", detail}, {"advice", advice}});
  return list;
}

}  // namespace ulpbench
