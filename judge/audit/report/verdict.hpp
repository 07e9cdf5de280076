// The sentences with which a report opens: what is narrower than the types, what was left untried, and what to do.
#pragma once

#include "judge/audit/report/report.hpp"

namespace ulpbench::audit {

/// Such as "A and B keep 10 fraction bits", for each way in which the arithmetic is narrower than its types suggest.
std::vector<std::string> narrower_than_types(const Report& report);

/// What an inconclusive audit has not done, and how to get an answer.
std::string why_inconclusive(const Report& report);
std::string advice_for_inconclusive(const Report& report);

/// Where to look for the fault.
std::string advice_for(const Report& report, const Fault& fault);

}  // namespace ulpbench::audit
