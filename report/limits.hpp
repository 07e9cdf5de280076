// Budgets and thresholds as users type them. Each parser throws std::invalid_argument, naming the flag.
#pragma once

#include <string_view>

namespace ulpbench::report {

/// A relative error: "1e-5" or "0.1%".
double parse_error_limit(std::string_view flag, std::string_view text);

/// "500us", "1.5ms" or "2s". A bare number is in microseconds, as times in result files are.
double parse_time_limit_us(std::string_view flag, std::string_view text);

/// "10%", "1.1x" and "0.1" all give 0.1. A bare 2 could mean 2%, twice or three times, and is refused.
double parse_growth_limit(std::string_view flag, std::string_view text);

}  // namespace ulpbench::report
