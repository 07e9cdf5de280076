// `ulpbench explain` as a user meets it: files in, JSON or text and an exit status out.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/tensors/tensor_file.hpp"
#include "reference/numbers/format.hpp"
#include "tests/explain/kernel.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Json = nlohmann::json;

std::vector<std::string> tags_in(const Json& result) {
  std::vector<std::string> tags;
  for (const Json& cause : result["causes"]) tags.push_back(cause["tag"]);
  return tags;
}

class ExplainCommand : public ::testing::Test {
 protected:
  ExplainCommand() { use(random_factors(48, 40, 100)); }

  void use(Factors chosen) {
    factors = std::move(chosen);
    save("a.npy", factors.a);
    save("b.npy", factors.b);
  }
  void save(const std::string& name, const Tensor& tensor) const { io::save_npy(scratch / name, tensor); }
  Tensor product(const Kernel& kernel = {}) const { return kernel.multiply(factors.a, factors.b); }

  std::string text(const std::string& arguments, int exit_status) const {
    const testing::Outcome outcome = testing::run_shell("ulpbench explain " + arguments, scratch.folder());
    EXPECT_EQ(outcome.exit_status, exit_status) << arguments << "\n" << outcome.output;
    return outcome.output;
  }
  Json report(const std::string& arguments, int exit_status) const {
    return Json::parse(text(arguments + " --json", exit_status));
  }
  Json result(const std::string& arguments, int exit_status) const {
    return report(arguments, exit_status)["results"][0];
  }

  testing::Scratch scratch;
  Factors factors;
};

constexpr Conversion kCutTf32{Format::tf32, Rounding::toward_zero};
constexpr Conversion kBf16{Format::bf16};

TEST_F(ExplainCommand, NamesTheArchitectureThatGivesEveryBit) {
  const GemmArithmetic& arithmetic = find_variant(Operation::gemm, "tf32-trunc").gemm();
  save("c.npy", replay_gemm(arithmetic, factors.a, factors.b, {.order = {.arch = Arch::ampere, .path = Path::mma}}));
  const Json found = result("gemm a.npy b.npy c.npy", 0);
  EXPECT_THAT(tags_in(found), Contains("tf32-truncated"));
  EXPECT_THAT(found["architectures"].get<std::vector<std::string>>(),
              AllOf(Contains("ampere"), Not(Contains("hopper"))));
  EXPECT_THAT(text("gemm a.npy b.npy c.npy", 0),
              AllOf(HasSubstr("bit for bit"), HasSubstr("set_float32_matmul_precision"), HasSubstr("rtol=")));
}

TEST_F(ExplainCommand, GivesAToleranceThatPassesOtherInputsAndFailsCoarserArithmetic) {
  const Kernel kernel{.a = kCutTf32, .b = kCutTf32};
  save("c.npy", product(kernel));
  const Json tolerance = result("gemm a.npy b.npy c.npy", 0)["tolerance"];
  use(random_factors(48, 40, 100, {.seed = 77}));
  const Tensor truth = product({.accumulator = Format::fp64, .output = Format::fp64, .stored = DType::fp64});
  const auto failures = [&](const Tensor& c) {
    int count = 0;
    for (std::int64_t at = 0; at < c.size(); ++at) {
      const double allowed = tolerance["atol"].get<double>() + tolerance["rtol"].get<double>() * std::abs(truth.at(at));
      count += !(std::abs(c.at(at) - truth.at(at)) <= allowed);
    }
    return count;
  };
  EXPECT_EQ(failures(product(kernel)), 0);
  EXPECT_GT(failures(product({.a = kBf16, .b = kBf16})), 0);
}

TEST_F(ExplainCommand, SaysWhichOfTwoResultsLostWhichTerms) {
  save("mine.npy", product());
  for (std::int64_t at = 0; at < factors.a.size(); ++at) {
    if (at % 100 >= 96) factors.a.set(at, 0);
  }
  save("reference.npy", product());
  const Json found = report("gemm a.npy b.npy mine.npy reference.npy", 1);
  EXPECT_EQ(found["results"][0]["verdict"], "arithmetic");
  EXPECT_THAT(found["results"][1]["causes"][0]["detail"].get<std::string>(), HasSubstr("96 to 99"));
  EXPECT_THAT(found["comparisons"][0]["detail"].get<std::string>(), HasSubstr("reference.npy is the wrong one"));
}

TEST_F(ExplainCommand, FindsOneBadElementThatNoSampleHolds) {
  use(random_factors(400, 300, 24));
  Tensor c = product();
  c.set(217 * 300 + 131, c.at(217 * 300 + 131) + 0.001);
  save("c.npy", c);
  const Json found = result("gemm a.npy b.npy c.npy", 1);
  EXPECT_THAT(tags_in(found), ElementsAre("isolated-elements"));
  EXPECT_THAT(found.dump(), AllOf(HasSubstr("217"), HasSubstr("131")));
}

TEST_F(ExplainCommand, TakesABiasBeforeOrAfterTheRounding) {
  use(random_factors(48, 40, 100, {.type = DType::bf16}));
  Tensor bias = random_factors(1, 1, 40, {.type = DType::bf16, .seed = 5}).a;
  bias.reshape({40});
  save("bias.npy", bias);
  for (const Format early : {Format::fp32, Format::bf16}) {
    Tensor c = product({.output = early});
    for (std::int64_t at = 0; at < c.size(); ++at) c.set(at, round_to(c.at(at) + bias.at(at % 40), Format::bf16));
    save("c.npy", c);
    EXPECT_THAT(tags_in(result("gemm a.npy b.npy c.npy --add bias.npy", 0)), Contains("bf16-output"));
    EXPECT_EQ(result("gemm a.npy b.npy c.npy", 1)["verdict"], "fault");
  }
}

TEST_F(ExplainCommand, AllowsForTheDigitsThatAPrintedBiasOrScaleLost) {
  const Tensor bias = random_factors(1, 1, 40, {.seed = 5}).a;
  constexpr float kScale = -0.123456F;
  std::string printed;
  for (std::int64_t at = 0; at < bias.size(); ++at) printed += fmt::format("{:.4f}\n", bias.at(at));
  scratch.write("bias.txt", printed);
  scratch.write("scale.txt", "tensor(-0.1235)");
  scratch.write("other.txt", "tensor(-0.1275)");
  for (const bool tf32 : {false, true}) {
    Tensor c = tf32 ? product({.a = kCutTf32, .b = kCutTf32}) : product();
    for (std::int64_t at = 0; at < c.size(); ++at) c.set(at, c.at(at) * kScale + bias.at(at % 40));
    save("c.npy", c);
    const Json found = result("gemm a.npy b.npy c.npy --add bias.txt --scale-a scale.txt", 0);
    EXPECT_EQ(std::ranges::count(tags_in(found), "tf32-truncated"), tf32 ? 1 : 0) << found;
    EXPECT_THAT(text("gemm a.npy b.npy c.npy --add bias.txt --scale-a other.txt", 1), HasSubstr("scaled"));
  }
}

TEST_F(ExplainCommand, TakesAColumnOfTextForAVectorOnTheLeft) {
  scratch.write("x.txt", "1\n2\n3\n");
  scratch.write("w.txt", "1 0\n0 1\n1 1\n");
  scratch.write("y.txt", "4\n5\n");
  EXPECT_EQ(result("gemm x.txt w.txt y.txt", 0)["verdict"], "exact");
}

TEST_F(ExplainCommand, RefusesAPrintThatStatesAnotherShape) {
  scratch.write("c.txt", "array([[1., ..., 2.],\n ...,\n [3., ..., 4.]], shape=(48, 41))");
  EXPECT_THAT(text("gemm a.npy b.npy c.txt", 2), AllOf(HasSubstr("c.txt"), HasSubstr("48x41")));
}

TEST_F(ExplainCommand, CallsAFactorAFaultUnlessItIsDeclared) {
  Tensor c = product();
  for (std::int64_t at = 0; at < c.size(); ++at) c.set(at, c.at(at) * 0.375);
  save("c.npy", c);
  EXPECT_THAT(text("gemm a.npy b.npy c.npy", 1), AllOf(HasSubstr("scaled"), HasSubstr("0.375")));
  text("gemm a.npy b.npy c.npy --scale-a 0.75 --scale-b 0.5", 0);

  Tensor y = Kernel{}.sum(factors.a);
  for (std::int64_t at = 0; at < y.size(); ++at) y.set(at, y.at(at) / 48);
  save("y.npy", y);
  EXPECT_THAT(tags_in(result("sum a.npy y.npy --axis 0", 1)), ElementsAre("scaled"));
  text("sum a.npy y.npy --axis 0 --mean", 0);
}

TEST_F(ExplainCommand, ExpectFailsOnlyArithmeticThatIsWorse) {
  save("c.npy", product({.a = kCutTf32, .b = kCutTf32}));
  for (const std::string variant : {"tf32-trunc", "bf16"}) text("gemm a.npy b.npy c.npy --expect " + variant, 0);
  for (const std::string variant : {"tf32-rne", "fp32-fma", "usual"}) {
    EXPECT_THAT(text("gemm a.npy b.npy c.npy --expect " + variant, 1), HasSubstr("NOT met"));
  }
}

TEST_F(ExplainCommand, AcceptsAWeightAndPointsToTheSuffixForASquareOne) {
  save("c.npy", product());
  save("w.npy", factors.b.transposed());
  EXPECT_THAT(text("gemm a.npy w.npy c.npy", 0), HasSubstr("note: "));

  use(random_factors(48, 32, 32));
  save("c.npy", product());
  save("w.npy", factors.b.transposed());
  EXPECT_THAT(text("gemm a.npy w.npy c.npy", 1), AllOf(HasSubstr("transposed-operand"), HasSubstr(":T")));
  text("gemm a.npy w.npy:T c.npy", 0);
}

TEST_F(ExplainCommand, JudgesAPrintedCornerByItsDigits) {
  const Tensor c = product();
  const auto print = [&](double error) {
    scratch.write("c.txt", std::to_string(c.at(0) + error) + " " + std::to_string(c.at(1)) + "\n" +
                               std::to_string(c.at(40)) + " " + std::to_string(c.at(41)) + "\n");
  };
  print(0);
  text("gemm a.npy b.npy c.txt --corner", 0);
  EXPECT_THAT(text("gemm a.npy b.npy c.txt", 2), AllOf(HasSubstr("c.txt"), HasSubstr("--corner")));
  print(3);
  text("gemm a.npy b.npy c.txt --corner", 1);
}

TEST_F(ExplainCommand, TellsAWrappedIntegerSumFromAnExactOne) {
  scratch.write("x.txt", "[[100, 90, -120], [100, 80, -110], [27, 3, -5]]");
  scratch.write("wide.txt", "[227, 173, -235]");
  scratch.write("narrow.txt", "[-29, -83, 21]");
  const Json found = report("sum x.txt:int8 wide.txt narrow.txt --axis 0", 1)["results"];
  EXPECT_EQ(found[0]["verdict"], "exact");
  EXPECT_THAT(tags_in(found[1]), ElementsAre("integer-wrap"));
  EXPECT_EQ(found[1]["lost_to_range"], true);
  EXPECT_THAT(text("sum x.txt:int8 wide.txt narrow.txt --axis 0", 1),
              ::testing::StartsWith("narrow.txt does not pass."));
  EXPECT_EQ(result("sum x.txt:int8 narrow.txt:int8 --axis 0", 0)["passed"], true);
}

TEST_F(ExplainCommand, TellsAFusedAffineMapFromAnUnfusedOne) {
  auto [matrices, vectors] = random_factors(400, 1, 3);
  vectors = random_factors(100, 1, 3, {.seed = 9}).a;
  matrices.reshape({100, 3, 4});
  save("a.npy", matrices);
  save("b.npy", vectors);
  for (const bool fused : {true, false}) {
    Tensor y(DType::fp32, {100, 3});
    for (std::int64_t row = 0; row < y.size(); ++row) {
      double sum = 0;
      for (int k = 0; k < 3; ++k) {
        const double term = matrices.at(4 * row + k) * vectors.at(row / 3 * 3 + k);
        sum = round_to(sum + round_to(term, fused ? Format::fp64 : Format::fp32), Format::fp32);
      }
      y.set(row, sum + matrices.at(4 * row + 3));
    }
    save("y.npy", y);
    EXPECT_THAT(tags_in(result("affine a.npy b.npy y.npy", 0)),
                Contains(fused ? "fused-multiply-add" : "separate-multiply-add"));
  }
}

TEST_F(ExplainCommand, TakesSeveralAxesAndAnActivation) {
  scratch.write("x.txt", "[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]");
  scratch.write("y.txt", "[14, 22]");
  EXPECT_EQ(result("sum --axis 0,-1 x.txt y.txt", 0)["verdict"], "exact");

  Tensor c = product();
  for (std::int64_t at = 0; at < c.size(); ++at) c.set(at, std::max(c.at(at), 0.0));
  save("c.npy", c);
  text("gemm a.npy b.npy c.npy --activation relu", 0);
  const Json found = result("gemm a.npy b.npy c.npy", 1);
  EXPECT_EQ(found["verdict"], "inconclusive");
  EXPECT_TRUE(found["tolerance"].is_null());
  EXPECT_THAT(text("gemm a.npy b.npy c.npy --activation swish", 2), HasSubstr("silu"));
}

TEST_F(ExplainCommand, ListsATieApartFromTheCauses) {
  use(random_factors(4, 4, 257, {Distribution::ones}));
  save("c.npy", product({.output = Format::bf16}));
  const Json found = result("gemm a.npy b.npy c.npy", 1);
  EXPECT_THAT(tags_in(found), ElementsAre("missing-terms"));
  EXPECT_EQ(found["ties"][0]["tag"], "bf16-output");
  EXPECT_THAT(text("gemm a.npy b.npy c.npy", 1), HasSubstr("audit"));
}

TEST_F(ExplainCommand, RefusalsNameTheFileOrTheChoices) {
  save("c.npy", product());
  EXPECT_THAT(text("gemm a.npy c.npy c.npy", 2), AllOf(HasSubstr("a.npy"), HasSubstr("c.npy")));
  EXPECT_THAT(text("gemm a.npy b.npy absent.npy", 2), HasSubstr("absent.npy"));
  EXPECT_THAT(text("gemm a.npy b.npy c.npy --add a.npy", 2), HasSubstr("--add"));
  EXPECT_THAT(text("gemm a.npy b.npy c.npy --expect tf33", 2), HasSubstr("tf32-trunc"));
  EXPECT_THAT(text("sum a.npy c.npy --axis 2", 2), HasSubstr("axis"));
}

}  // namespace
}  // namespace ulpbench::explain
