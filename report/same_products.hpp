// A pass of a layer is the plain product of its shape and layout, so rows of either kind answer a question about both.
#pragma once

#include <vector>

#include "report/query.hpp"

namespace ulpbench::report {

/// Where the query names its products in full, by a shape or by layers, tokens and pass, the rows that have the other
/// kind of name for them get the query's. If some rows have it already, only those that were measured alike join them,
/// so that no default changes. The query must be normalised.
void name_products_as_asked(const ProblemQuery& query, std::vector<io::Run>& runs);

}  // namespace ulpbench::report
