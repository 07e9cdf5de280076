# Writes OUTPUT, which defines what build.hpp declares. It runs in every build, and touches the file only on a change.
execute_process(COMMAND git --git-dir=.git describe --always --dirty --abbrev=12 --exclude=*
                WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "launch/build.hpp"

const std::string_view ulpbench::launch::kVersion = "@VERSION@";
const std::string_view ulpbench::launch::kCommit = "@commit@";
]])
