// `ulpbench explain` on results whose cause is known by construction. Most come from PyTorch, Triton, JAX or CuPy on
// an H100, cut to a few rows and columns. cases/cases.json says how each was made.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/program.hpp"

namespace ulpbench::explain {
namespace {

using Tags = std::vector<std::string>;

TEST(KnownCauses, AreNamedFirstAmongFewOthers) {
  const auto cases = nlohmann::json::parse(std::ifstream("tests/explain/cases/cases.json"));
  ASSERT_FALSE(cases.empty());
  for (const auto& [name, known] : cases.items()) {
    const std::string arguments = fmt::format(fmt::runtime(known.at("args").get<std::string>()), name + ".npz");
    const testing::Outcome outcome =
        testing::run_shell("ulpbench explain " + arguments + " --json 2>/dev/null", "tests/explain/cases");
    SCOPED_TRACE(name + ": " + outcome.output);
    const auto found = nlohmann::json::parse(outcome.output).at("results").at(0);
    EXPECT_EQ(found.at("verdict"), known.at("verdict"));
    EXPECT_EQ(outcome.exit_status, known.at("verdict") == "fault" ? 1 : 0);

    const auto causes = known.at("causes").get<Tags>();
    Tags tags;
    for (const auto& cause : found.at("causes")) tags.push_back(cause.at("tag"));
    // An honest result may have more that is true of it, such as its order. A second fault would be invented.
    EXPECT_LE(tags.size(), known.at("verdict") == "arithmetic" ? 3 : causes.size());
    tags.resize(causes.size());
    EXPECT_THAT(tags, ::testing::UnorderedElementsAreArray(causes));
  }
}

}  // namespace
}  // namespace ulpbench::explain
