#include <gmock/gmock.h>

#include "io/tensors/tensor_file.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::io {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class ReplayCommand : public ::testing::Test {
 protected:
  testing::Outcome replay(const std::string& arguments) const {
    return testing::run_shell("ulpbench replay gemm " + arguments, scratch.folder());
  }

  Tensor result(const std::string& arguments) const {
    const testing::Outcome outcome = replay(arguments + " --out d.npy");
    EXPECT_EQ(outcome.exit_status, 0) << outcome.output;
    return load_tensor(scratch / "d.npy").tensor;
  }

  std::string refusal(const std::string& arguments) const {
    const testing::Outcome outcome = replay(arguments);
    EXPECT_EQ(outcome.exit_status, 2) << arguments;
    return outcome.output;
  }

  testing::Scratch scratch;
};

TEST_F(ReplayCommand, AppliesTheVariantsRounding) {
  scratch.write("a.txt", "[[0x1.003p0]]");  // Three quarters of the way from 1 to the next tf32 value.
  scratch.write("b.txt", "[[1]]");
  EXPECT_EQ(result("a.txt b.txt --variant tf32-trunc").at(0), 1);
  EXPECT_EQ(result("a.txt b.txt --variant tf32-rne").at(0), 0x1.004p0);
  EXPECT_EQ(result("a.txt b.txt --variant fp32-fma").at(0), 0x1.003p0);
}

TEST_F(ReplayCommand, TakesTheScalesOfQuantisedOperands) {
  scratch.write("a.txt", "[[[1, 2]], [[3, 4]]]");
  scratch.write("b.txt", "[[1, 0, 1], [0, 1, 1]]");
  scratch.write("rows.txt", "[0.5, 3]");
  scratch.write("columns.txt", "[1, 10, 100]");
  scratch.write("block.txt", "[[7]]");
  scratch.write("negative.txt", "[[-7]]");
  EXPECT_THAT(result("a.txt b.txt --variant e4m3-scaled --scale-a rows.txt --scale-b columns.txt").as<float>(),
              ::testing::ElementsAre(0.5, 10, 150, 9, 120, 2100));
  const std::string blocks = "a.txt b.txt --variant e4m3-block --scale-a rows.txt";
  EXPECT_THAT(result(blocks + " --scale-b block.txt").as<float>(), ::testing::ElementsAre(3.5, 7, 10.5, 63, 84, 147));

  EXPECT_THAT(refusal(blocks + " --out d.npy"), HasSubstr("--scale-b"));
  EXPECT_THAT(refusal(blocks + " --scale-b columns.txt --out d.npy"),
              HasSubstr("columns.txt: it is 3, but e4m3-block needs 1x1"));
  EXPECT_THAT(refusal(blocks + " --scale-b negative.txt --out d.npy"), HasSubstr("negative.txt: it holds -7"));
  EXPECT_THAT(refusal("a.txt b.txt --variant e4m3 --scale-a rows.txt --scale-b columns.txt --out d.npy"),
              HasSubstr("only the variants e4m3-scaled, e4m3-block and int8"));
}

TEST_F(ReplayCommand, KeepsTheBatchAndBroadcastsTheFirstValue) {
  scratch.write("a.txt", "[[[1, 2, 3]], [[4, 5, 6]]]");
  scratch.write("w.txt", "[[1, 0, 0], [0, 1, 1]]");
  scratch.write("bias.txt", "[10, 20]");
  const Tensor d = result("a.txt w.txt --add bias.txt --variant fp16 --dtype fp16 --arch ampere");
  EXPECT_EQ(d.shape(), (Shape{2, 1, 2}));
  EXPECT_THAT(d.as<float>(), ::testing::ElementsAre(11, 25, 14, 31));
}

// A running fp32 sum that starts at 2^24 loses every 1 that follows. Parts that start from zero keep them.
TEST_F(ReplayCommand, SplitsKAsTheKernelDoesUnlessAFirstValueIsGiven) {
  Tensor ones(DType::fp32, {4096});
  for (std::int64_t i = 0; i < ones.size(); ++i) ones.set(i, 1);
  save_npy(scratch / "b.npy", ones);
  ones.set(0, 0x1p24);
  save_npy(scratch / "a.npy", ones);
  scratch.write("zero.txt", "0");
  EXPECT_EQ(result("a.npy b.npy --variant fp32-fma --add zero.txt").at(0), 0x1p24);
  EXPECT_GT(result("a.npy b.npy --variant fp32-fma").at(0), 0x1p24);
}

TEST_F(ReplayCommand, RefusesUnusableInputAndKeepsTheOldResult) {
  scratch.write("a.txt", "[[0x1.003p0]]");
  scratch.write("d.npy", "[7]");
  const std::string command = "a.txt a.txt --out d.npy --variant ";
  EXPECT_THAT(refusal(command + "tf33"), HasSubstr("tf32-trunc"));
  EXPECT_THAT(refusal(command + "cublas-fp32"), HasSubstr("no replay"));
  EXPECT_THAT(refusal(command + "fp16 --dtype fp16"), AllOf(HasSubstr("a.txt"), HasSubstr("no fp16 value")));
  EXPECT_THAT(refusal(command + "fp16 --arch kepler"), HasSubstr("hopper"));
  EXPECT_THAT(refusal(command + "fp16 --arch ampere --path wgmma"), HasSubstr("hopper"));
  EXPECT_THAT(refusal(command + "fp16 --fast"), AllOf(HasSubstr("--fast"), HasSubstr("--dtype")));
  EXPECT_THAT(refusal("a.txt a.txt --variant fp16 --out absent/d.npy"), HasSubstr("absent/d.npy"));
  EXPECT_EQ(load_tensor(scratch / "d.npy").tensor.at(0), 7);
}

TEST_F(ReplayCommand, ReadsTextFromAPipe) {
  scratch.write("b.txt", "[3, 4]");
  EXPECT_EQ(testing::run_shell("echo 1 2 | ulpbench replay gemm /dev/stdin b.txt --variant fp16 --out d.npy",
                               scratch.folder())
                .exit_status,
            0);
  EXPECT_EQ(load_tensor(scratch / "d.npy").tensor.at(0), 11);
}

TEST_F(ReplayCommand, NeverReplacesAnInputUnderAnyName) {
  for (const char* name : {"a.txt", "b.txt", "c.txt", "s.txt", "t.txt"}) scratch.write(name, "[[3]]");
  std::filesystem::create_symlink("a.txt", scratch / "soft.npy");
  std::filesystem::create_hard_link(scratch / "b.txt", scratch / "hard.npy");
  const std::string command =
      "a.txt:fp32 b.txt:T --add c.txt --scale-a s.txt --scale-b t.txt --variant e4m3-block --out ";
  for (const char* out : {"a.txt", "./b.txt", "c.txt", "s.txt", "t.txt", "soft.npy", "hard.npy", "absent/../a.txt"}) {
    EXPECT_THAT(refusal(command + out), AllOf(HasSubstr(out), HasSubstr("would replace the input")));
  }
  EXPECT_EQ(testing::run_shell("cat *", scratch.folder()).output, "[[3]][[3]][[3]][[3]][[3]][[3]][[3]]");
}

}  // namespace
}  // namespace ulpbench::io
