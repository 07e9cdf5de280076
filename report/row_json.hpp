// Rows and contexts as JSON values, for `--json` and for the report page.
#pragma once

#include "io/results/row.hpp"
#include "reference/text/json.hpp"

namespace ulpbench::report {

/// As a result file holds it, with its `label` and the `error` that decisions go by.
Json json_of(const io::Row& row);
Json json_of(const io::Context& context);

}  // namespace ulpbench::report
