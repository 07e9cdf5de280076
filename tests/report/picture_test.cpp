// The picture of the frontier.
#include <gmock/gmock.h>

#include <regex>

#include "tests/report/special_rows.hpp"
#include "tools/tables/figures.hpp"

namespace ulpbench::tools {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Where this text is anchored along the axis of error.
double x_of(const std::string& svg, const std::string& text) {
  std::smatch found;
  const bool is_there = std::regex_search(svg, found, std::regex("<text[^>]* x=\"([0-9.]+)\"[^>]*>" + text + "<"));
  EXPECT_TRUE(is_there) << text;
  return is_there ? std::stod(found[1]) : NAN;
}

TEST(FrontierPicture, HasAPlaceForNoErrorAndAPanelForFp64) {
  std::vector rows = ulpbench::testing::product_rows();
  EXPECT_THAT(frontier_picture(rows, "GPU"), Not(HasSubstr("fp64")));

  std::ranges::copy(ulpbench::testing::far_end_rows(), std::back_inserter(rows));
  const std::string svg = frontier_picture(headline_rows(std::array{ulpbench::testing::run_of(rows)}), "GPU");
  const std::size_t second_panel = svg.find("<g ");
  ASSERT_NE(second_panel, std::string::npos);
  const std::string of_fp32 = svg.substr(0, second_panel);
  const std::string of_fp64 = svg.substr(second_panel);
  for (const io::Row& row : rows) x_of(row.dtype == "fp64" ? of_fp64 : of_fp32, row.variant);
  EXPECT_LT(x_of(of_fp32, "0"), x_of(of_fp32, "1e-7"));
  EXPECT_NEAR(x_of(of_fp32, "exact"), x_of(of_fp32, "0"), 30);
  EXPECT_NEAR(x_of(of_fp64, "fp64-int8x16"), x_of(of_fp64, "1e-17"), 30);
  EXPECT_THAT(svg, Not(::testing::ContainsRegex("nan|inf")));
}

TEST(FrontierPicture, DrawsTheFrontiersMarksOverTheOthers) {
  const std::string svg = frontier_picture(ulpbench::testing::product_rows(), "GPU");
  const std::string marks = svg.substr(svg.rfind("class=\"label"));  // Those of the key come before the labels.
  const std::size_t first_filled = marks.find(" best\" ", marks.find("class=\"mark"));
  ASSERT_NE(first_filled, std::string::npos);
  EXPECT_THAT(marks.substr(0, first_filled), HasSubstr("mark ours\""));
  EXPECT_THAT(marks.substr(first_filled), Not(::testing::ContainsRegex("mark (ours|vendor)\"")));
}

}  // namespace
}  // namespace ulpbench::tools
