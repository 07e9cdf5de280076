// `run` with layers, timings and splits, on the model backend.
#include <gmock/gmock.h>

#include "tests/cli/run_command.hpp"

namespace ulpbench::bench {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::SizeIs;

auto is_product(const char* pass, const char* shape, const char* layout) {
  return AllOf(Field(&Row::pass, pass), Field(&Row::shape, shape), Field(&Row::layout, layout),
               Field(&Row::layer, "24x40"), Field(&Row::tokens, 8));
}

TEST_F(RunCommand, MakesThreeProductsOfALayer) {
  EXPECT_THAT(rows("--variant bf16 --layer 24x40 --tokens 8"),
              ElementsAre(is_product("forward", "8x40x24", "nt"), is_product("input-gradient", "8x24x40", "nn"),
                          is_product("weight-gradient", "40x24x8", "tn")));
  EXPECT_THAT(rows("--variant bf16 --layer 8x16,16x8,2^3x16 --tokens 1..4,2"), SizeIs(2 * 3 * 3));
  EXPECT_THAT(output("--variant bf16 --layer 8x16,16x8 --tokens 4"), HasSubstr("layers 8x16 and 16x8 at 4 tokens"));
}

TEST_F(RunCommand, MeasuresOnlyTheChosenPasses) {
  const std::string layer = "--variant bf16 --layer 24x40 --tokens 8 --pass ";
  EXPECT_THAT(rows(layer + "forward"), ElementsAre(is_product("forward", "8x40x24", "nt")));
  EXPECT_THAT(output(layer + "forward"), HasSubstr("only forward"));
  EXPECT_THAT(
      rows(layer + "weight-gradient,input-gradient"),
      ElementsAre(is_product("input-gradient", "8x24x40", "nn"), is_product("weight-gradient", "40x24x8", "tn")));
}

TEST_F(RunCommand, NamesTheFlagOfABadLayerOrTiming) {
  for (const auto& [arguments, words] : {std::pair{"--layer 8x8", "needs --tokens"},
                                         {"--tokens 8", "needs --layer"},
                                         {"--pass forward", "--pass needs --layer"},
                                         {"--layer 8x8 --tokens 8 --pass back", "--pass back: choose from forward"},
                                         {"--layer 8 --tokens 8", "--layer '8': it needs two extents"},
                                         {"--layer 8x0 --tokens 8", "--layer '8x0'"},
                                         {"--layer 8x8 --tokens many", "--tokens 'many'"},
                                         {"--layer 8x8 --tokens 8 --layout nn", "does not go with"},
                                         {"--layer 8x8 --tokens 8 --shape 8x8x8", "does not go with"},
                                         {"sum --layer 8x8 --tokens 8", "--layer applies only to gemm"},
                                         {"--timing hot", "timing 'hot'; choose from cold, sustained"}}) {
    EXPECT_THAT(output(arguments, 2), HasSubstr(words));
  }
}

TEST_F(RunCommand, ResumesEachTimingAndALayerApartFromThePlainProduct) {
  EXPECT_THAT(rows("--variant bf16 --shape 8x40x24"), ElementsAre(Field(&Row::timing, "cold")));
  EXPECT_THAT(rows("--variant bf16 --shape 8x40x24 --timing cold,sustained --resume"),
              ElementsAre(Field(&Row::timing, "cold"), Field(&Row::timing, "sustained")));
  EXPECT_THAT(rows("--variant bf16 --layer 24x40 --tokens 8 --resume"), SizeIs(5));
}

TEST_F(RunCommand, PromisesBatchInvarianceOnlyForAFixedSplitOrAnExactSum) {
  const auto is_invariant = [](std::optional<bool> promise) { return Field(&Row::batch_invariant, promise); };
  EXPECT_THAT(rows("--variant bf16 --shape 8x8x256 --split-k auto,invariant,2"),
              ElementsAre(is_invariant(false), is_invariant(true), is_invariant(true)));
  EXPECT_THAT(rows("--variant exact,fp64-int8 --shape 8x8x256"), ElementsAre(is_invariant(true), is_invariant(true)));
  EXPECT_THAT(rows("sum --variant kahan --shape 64"), ElementsAre(is_invariant(std::nullopt)));
}

TEST_F(RunCommand, MeasuresTheWorstRowAgainstTheSource) {
  const std::vector<Row> found = rows("--variant bf16 --dtype bf16 --dist outliers --shape 1x64x64,64x64x64");
  EXPECT_EQ(found[0].worst_row_error, found[0].source_rel_error);
  EXPECT_GT(found[1].worst_row_error, found[1].source_rel_error);
}

}  // namespace
}  // namespace ulpbench::bench
