// Spoils valid files at random. Each must then be read whole or refused by name. Under AddressSanitizer this also
// finds reads out of bounds.
#include <array>

#include "tests/files/fixture.hpp"
#include "tests/support/mutator.hpp"

namespace ulpbench::io {
namespace {

using namespace std::string_literals;

constexpr int kMutantsOfASample = 400;

class Mutations : public Files {
 protected:
  std::string mutated(std::string bytes) {
    constexpr std::array kPieces{
        ",", ";", "\n", "\"", "[", "]", "(", ")", "...", "-", "9999999999", "e400", " ", "\xff\xff\xff\x7f", "⋮", "0"};
    return mutator_.mutated(std::move(bytes), kPieces);
  }

  /// `wrap` makes a file of the mutant. Some mutants must be read, or the run never got past the first check.
  template <class Wrap>
  void survive(const std::string& sample, const std::string& suffixes, const Wrap& wrap) {
    ASSERT_NO_THROW(load(wrap(sample), suffixes));
    int read = 0;
    for (int i = 0; i < kMutantsOfASample; ++i) {
      const std::string mutant = mutated(sample);
      try {
        check_consistent(load(wrap(mutant), suffixes));
        ++read;
      } catch (const std::invalid_argument& error) {
        ASSERT_THAT(error.what(), ::testing::HasSubstr("sample"));
      }
      ASSERT_FALSE(HasFailure()) << ::testing::PrintToString(mutant);
    }
    EXPECT_GT(read, 0);
    EXPECT_LT(read, kMutantsOfASample);
  }

  void survive(const std::string& sample, const std::string& suffixes = "") {
    survive(sample, suffixes, [](const std::string& bytes) { return bytes; });
  }

 private:
  static void check_consistent(const TensorFile& file) {
    const Shape& shape = file.tensor.shape();
    EXPECT_EQ(std::ssize(values(file)), element_count(shape));
    EXPECT_TRUE(file.half_widths.empty() || std::ssize(file.half_widths) == file.tensor.size());
    for (const double half_width : file.half_widths) EXPECT_GE(half_width, 0);
    for (const Elision& gap : file.elisions) EXPECT_EQ(gap.leading + gap.trailing, shape.at(gap.axis));
  }

  ulpbench::testing::Mutator mutator_;
};

TEST_F(Mutations, BinaryFilesAreReadOrRefused) {
  survive(npy(">f4", "(2, 3, 4)", std::string(96, '\1')), ":T");
  survive(safetensors(R"({"a":{"dtype":"U16","shape":[2,8],"data_offsets":[0,32]},)"
                      R"("b":{"dtype":"F32","shape":[8],"data_offsets":[32,64]}})",
                      std::string(64, '\1')),
          ":b");
  survive(content_of(kNumpySample), ":fortran");
  survive(content_of(kTorchSample), ":permuted");
}

TEST_F(Mutations, NarrowCodesAreReadOrRefused) {
  const std::string codes = safetensors(R"({"a":{"dtype":"F4","shape":[4,16],"data_offsets":[0,32]},)"
                                        R"("b":{"dtype":"F8_E8M0","shape":[4,8],"data_offsets":[32,64]}})",
                                        std::string(64, '\x7f'));
  survive(codes, ":a:T");
  survive(codes, ":b");
  survive(npy("|u1", "(2, 3, 4)", std::string(24, '\x21')), ":e2m1x2");
  survive(npy("<i4", "(2, 3)", std::string(24, '\x21')), ":int4x2:T");
  const auto wrap = [&](const std::string& pickle) {
    return zipped({{"t/data.pkl", pickle}, {"t/data/0", std::string(24, '\x21')}});
  };
  for (const char* type : {"float4_e2m1fn_x2", "float8_e8m0fnu"}) survive(transposed_pickle(type), "", wrap);
}

// A checksum would stop nearly every mutant of a whole archive before its pickle is read.
TEST_F(Mutations, PicklesAreReadOrRefused) {
  const std::string archive = content_of(kTorchSample);
  const std::size_t start = archive.find("\x80\x02}"), permuted = archive.find("X\x06\0\0\0scalar"s);
  const auto wrap = [&](const std::string& pickle) {
    return zipped({{"t/data.pkl", pickle}, {"t/data/0", std::string(96, '\1')}});
  };
  survive(archive.substr(start, permuted - start) + "u.", ":permuted", wrap);
  survive(archive.substr(start, archive.find("PK\7\b", start) - start), ":parameter", wrap);
}

TEST_F(Mutations, TextIsReadOrRefused) {
  survive("Title\n,0,1,2\n0,1.5,,2e-3\n1,\"1,000.25\",inf,-0.18934816\n2,7,8,9\n");
  survive("0,8025965;1.000,5;3\r\n-1,25;2,5;4\r\n", ":T");
  survive("1,25\n3,05\n-0,5\n");
  survive("    0  ...  7\n0 1.5  ... 2.5\n1 3.5 ... 4.5\n.. ... ... ...\n8 5.5 ... 6.5\n");
  survive("array([[[1.5, ..., 2.]],\n ...,\n [[4e-3, ..., nan]]], shape=(9, 1, 8), dtype=float16)", ":T");
  survive("Float32[1.5 -2.25; 0.125 4.0f-3]");
  survive("9×8×9 Array{Float32, 3}:\n[:, :, 1] =\n 1.5 … 2.5\n ⋮ ⋱\n 3.5 4.5\n;;; …\n[:, :, 9] =\n 1 … 2\n ⋮\n 3 4",
          ":T");
}

}  // namespace
}  // namespace ulpbench::io
