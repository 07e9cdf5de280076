#include <numeric>

#include "tests/files/fixture.hpp"

namespace ulpbench::io {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;

Values counting(int count) {
  Values all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::string in_torch(const std::string& name) { return kTorchSample + ":"s + name; }
std::string in_numpy(const std::string& name) { return kNumpySample + ":"s + name; }

/// What torch.save writes for a vector of a type that has no storage class. The three numbers take a byte each.
std::string pickle_v3(const std::string& dtype, char offset, char length, char stride) {
  return "\x80\x02"
         "ctorch._utils\n_rebuild_tensor_v3\n((X\x07\0\0\0storagectorch.storage\nUntypedStorage\n"
         "X\x01\0\0\0"
         "0X\x03\0\0\0cpuK\x03tQK"s +
         offset + "K" + length + "\x85K" + stride +
         "\x85\x89"
         "ccollections\nOrderedDict\n)Rctorch\n" +
         dtype + "\ntR.";
}

TEST_F(Files, NpyIsReadInEveryVersion) {
  for (const char version : {1, 2, 3}) {
    const TensorFile file = load(npy("<f4", "(1, 2)", bytes_of<float>({1.5, -2}), version));
    EXPECT_EQ(file.tensor.shape(), (Shape{1, 2}));
    EXPECT_EQ(values(file), (Values{1.5, -2}));
    EXPECT_EQ(file.tensor.dtype(), DType::fp32);
  }
  EXPECT_THAT(refusal(npy("<f4", "()", "1234", 4)), HasSubstr("version 4"));
}

TEST_F(Files, FortranOrderAndBigEndianGiveTheSameValues) {
  for (const char* name : {"fortran", "big_endian", "fp16"}) {
    const TensorFile file = load_tensor(in_numpy(name));
    EXPECT_EQ(file.tensor.shape(), (Shape{2, 3, 4})) << name;
    EXPECT_EQ(values(file), counting(24)) << name;
  }
  EXPECT_EQ(load_tensor(in_numpy("scalar")).tensor.shape(), Shape{});
  EXPECT_EQ(values(load_tensor(in_numpy("zeros"))), Values(10000));
}

TEST_F(Files, TwoUnnamedBytesAreBf16AndOneIsAskedFor) {
  EXPECT_EQ(values(load(npy("<V2", "(1,)", "\xc0\x3f"))), Values{1.5});
  EXPECT_EQ(values(load(npy("<V2", "(1,)", "\x00\x3e"s), ":fp16")), Values{1.5});
  for (const char* descr : {"|V1", "<V1", "<f1"}) {
    const std::string file = npy(descr, "(1,)", "\x3c");
    EXPECT_THAT(refusal(file), HasSubstr("add :e4m3 or :e5m2"));
    EXPECT_EQ(values(load(file, ":e4m3")), Values{1.5});
    EXPECT_EQ(values(load(file, ":e5m2")), Values{1});
    EXPECT_THAT(refusal(file, ":bf16"), HasSubstr("unlike bf16"));
  }
}

TEST_F(Files, UnsignedIntegersWidenWhereTheyFit) {
  EXPECT_EQ(values(load_tensor(in_numpy("unsigned"))), (Values{0, 4294967295}));
  EXPECT_EQ(values(load_tensor(in_torch("bytes"))), (Values{56, 200}));
  EXPECT_EQ(values(load_tensor(in_torch("bytes:e4m3"))), (Values{1, -4}));
  EXPECT_THAT(refusal_of(in_numpy("too_large")), HasSubstr("does not fit int64"));
}

TEST_F(Files, ATypeSuffixNeverRoundsStoredFloats) {
  EXPECT_EQ(load(npy("<f4", "(1,)", bytes_of<float>({1.5})), ":bf16").tensor.dtype(), DType::bf16);
  EXPECT_THAT(refusal(npy("<f4", "(2,)", bytes_of<float>({1.5, 1.001F})), ":bf16"), HasSubstr("element 1 is 1.001"));
}

TEST_F(Files, AnNpyHeaderMustAgreeWithItsData) {
  EXPECT_THAT(refusal(npy("<f4", "(1000000, 1000000)", "1234")), AllOf(HasSubstr("sample: "), HasSubstr("truncated")));
  EXPECT_THAT(refusal(npy("<f4", "(1,)", "12345678")), HasSubstr("4 more bytes"));
  EXPECT_THAT(refusal(npy("<f4", "(-1,)", "")), HasSubstr("negative"));
  EXPECT_THAT(refusal(npy("<f4", "(4294967296, 4294967296)", "")), HasSubstr("too large"));
  EXPECT_THAT(refusal(npy("<f4", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", "1234")), HasSubstr("16 dimensions"));
  EXPECT_THAT(refusal("\x93NUMPY\2\0\xff\xff\xff\x7f{"s), HasSubstr("the limit is 16 MiB"));
  EXPECT_THAT(refusal(npy("|O", "(1,)", "")), HasSubstr("pickled"));
  EXPECT_THAT(refusal(npy("<c8", "(1,)", "12345678")), HasSubstr("\"c8\" is not supported"));
  EXPECT_THAT(refusal_of(in_numpy("records")), HasSubstr("structured"));
}

TEST_F(Files, SavedNpyHasAnAlignedHeaderAndWidensBf16) {
  Tensor tensor(DType::bf16, {1, 2});
  tensor.set(1, -1.5);
  save_npy(scratch / "out.npy", tensor);
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2, )}";
  header.resize(117, ' ');
  EXPECT_EQ(content_of(scratch / "out.npy"), "\x93NUMPY\1\0\x76\0"s + header + "\n" + bytes_of<float>({0, -1.5}));
}

TEST_F(Files, ANameWinsOverASuffixThatIsSpelledAlike) {
  EXPECT_EQ(load_tensor(in_numpy("T")).tensor.shape(), (Shape{3, 4}));
  EXPECT_EQ(load_tensor(in_numpy("T:T")).tensor.shape(), (Shape{4, 3}));
  EXPECT_EQ(load_tensor(in_numpy("dense/kernel:0:T")).tensor.dtype(), DType::boolean);
  EXPECT_EQ(values(load_tensor(scratch.write("12:30.csv", "1 2\n3 4").string() + ":T")), (Values{1, 3, 2, 4}));
}

TEST_F(Files, AMissingNameIsAnsweredWithTheNamesThatExist) {
  EXPECT_THAT(refusal_of(in_numpy("nope")), AllOf(HasSubstr("numpy.npz"), HasSubstr("nope"), HasSubstr("fortran")));
  EXPECT_THAT(refusal_of(kTorchSample), AllOf(HasSubstr("FILE:name"), HasSubstr("module.0.weight")));
  EXPECT_THAT(refusal_of("absent.npy:a"), HasSubstr("absent.npy:a: no such file"));
  EXPECT_THAT(refusal_of(scratch.folder()), HasSubstr("folder"));
  EXPECT_THAT(refusal("1 2", ":float"), HasSubstr("fp32"));
}

TEST_F(Files, ADamagedArchiveIsNoticed) {
  const std::string archive = zipped({{"a.npy", npy("<f4", "(1,)", "ABCD")}});
  EXPECT_EQ(load(archive).tensor.size(), 1);
  EXPECT_THAT(refusal(archive.substr(0, archive.size() - 30)), HasSubstr("truncated"));
  EXPECT_THAT(refusal(std::string(archive).replace(archive.find("ABCD"), 1, "a")), HasSubstr("damaged"));
  EXPECT_THAT(refusal(zipped({{"xl/workbook.xml", "<x/>"}})), HasSubstr("CSV"));
}

TEST_F(Files, ACompressedMemberCannotClaimMoreThanItHolds) {
  const auto claiming = [](std::uint32_t bytes) {
    constexpr std::size_t kSizeBeforeName = 22;  // In the central directory.
    std::string archive = content_of(kNumpySample);
    return archive.replace(archive.rfind("zeros.npy") - kSizeBeforeName, 4, bytes_of<std::uint32_t>({bytes}));
  };
  EXPECT_THAT(refusal(claiming(4'000'000'000), ":zeros"), HasSubstr("the limit is 2048 MiB"));
  EXPECT_THAT(refusal(claiming(2'000'000'000), ":zeros"), HasSubstr("damaged"));
}

TEST_F(Files, DecodeFp4AndE8m0) {
  const std::string pairs = "\x21\x5f";
  const Values codes = {0.5, 1, -6, 3};
  const auto named = [&](const std::string& type, const std::string& shape) {
    return safetensors(R"({"a": {"dtype": ")" + type + R"(", "shape": )" + shape + R"(, "data_offsets": [0, 2]}})",
                       pairs);
  };
  EXPECT_EQ(values(load(named("F4", "[1, 4]"))), codes);
  EXPECT_EQ(load(named("U8", "[2, 1]"), ":e2m1x2").tensor.shape(), (Shape{2, 2}));
  EXPECT_EQ(values(load(named("F8_E8M0", "[2]"))), (Values{0x1p-94, 0x1p-32}));
  EXPECT_EQ(values(load(npy("|V1", "(4,)", "\x01\x02\x0f\x05"), ":e2m1")), codes);
  EXPECT_THAT(refusal(named("F4", "[5]")), ::testing::HasSubstr("odd number"));
  EXPECT_THAT(refusal(named("F16", "[1]"), ":e2m1"), ::testing::HasSubstr("single bytes"));
  EXPECT_EQ(values(load(named("F4", "[1, 4]"), ":e2m1x2")), codes);
  EXPECT_THAT(refusal(named("F4", "[1, 4]"), ":int4x2"), HasSubstr("another type"));
  EXPECT_EQ(values(load(npy("<i4", "(1,)", "\xf0\x98\xa7\xcb"), ":int4x2")), (Values{-8, 7, 0, 1, -1, 2, 3, 4}));
  EXPECT_THAT(refusal("tensor([[33., 95.]], dtype=torch.float4_e2m1fn_x2)"), HasSubstr("bytes, not values"));
}

TEST_F(Files, PairsOfATransposedTensorRunAlongItsRows) {
  const TensorFile file =
      load(zipped({{"t/data.pkl", transposed_pickle("float4_e2m1fn_x2")}, {"t/data/0", "\x21\x43\x65\xa9\xcb\xed"}}));
  EXPECT_EQ(file.tensor.shape(), (Shape{6, 2}));
  EXPECT_EQ(values(file), (Values{0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2, 3, -3, 4, -4}));
}

TEST_F(Files, SafetensorsGivesEachTensorByName) {
  const std::string file = safetensors(R"({"__metadata__": {"format": "pt"},
      "w": {"dtype": "F8_E4M3", "shape": [2, 1], "data_offsets": [2, 4]},
      "s": {"dtype": "BF16", "shape": [], "data_offsets": [0, 2]}}  )",
                                       "\xc0\x3f\x38\xc8");
  EXPECT_EQ(values(load(file, ":w")), (Values{1, -4}));
  EXPECT_EQ(values(load(file, ":s")), Values{1.5});
  EXPECT_THAT(refusal(file.substr(0, file.size() - 1), ":s"), HasSubstr("truncated"));
  EXPECT_THAT(refusal(file + "x", ":s"), HasSubstr("follow its last tensor"));
}

TEST_F(Files, AnInconsistentSafetensorsHeaderIsRefused) {
  const auto with = [&](const std::string& entry) { return refusal(safetensors(R"({"a": {)" + entry + "}}", "1234")); };
  EXPECT_THAT(with(R"("dtype": "F32", "shape": [9999999999], "data_offsets": [0, 4])"), HasSubstr("has 4 bytes"));
  EXPECT_THAT(with(R"("dtype": "F16", "shape": [1], "data_offsets": [2, 4])"), HasSubstr("gap"));
  EXPECT_THAT(with(R"("dtype": "F32", "shape": [-1], "data_offsets": [0, 4])"), HasSubstr("\"shape\""));
  EXPECT_THAT(with(R"("shape": [1], "data_offsets": [0, 4])"), HasSubstr("dtype"));
  EXPECT_THAT(with("["), HasSubstr("header is not valid"));
}

TEST_F(Files, TorchViewsFollowTheirOffsetsAndStrides) {
  EXPECT_EQ(values(load_tensor(in_torch("x"))), counting(24));
  EXPECT_EQ(values(load_tensor(in_torch("slice"))), (Values{16, 18, 20, 22}));  // x[1, 1:, ::2]
  EXPECT_EQ(values(load_tensor(in_torch("scalar"))), Values{23});
  EXPECT_EQ(values(load_tensor(in_torch("parameter:T"))), counting(12));  // Parameter(x[0].T)
  EXPECT_EQ(values(load_tensor(in_torch("expanded"))), (Values{0, 1, 2, 0, 1, 2}));
  EXPECT_EQ(load_tensor(in_torch("empty")).tensor.shape(), (Shape{0, 3}));
  const TensorFile permuted = load_tensor(in_torch("permuted"));  // x.permute(2, 0, 1)
  ASSERT_EQ(permuted.tensor.shape(), (Shape{4, 2, 3}));
  for (int i = 0; i < 24; ++i) EXPECT_EQ(permuted.tensor.at(i), i % 6 * 4 + static_cast<int>(i / 6));
}

TEST_F(Files, TorchTensorsAreFoundInContainersAndModules) {
  EXPECT_EQ(values(load_tensor(in_torch("nested.list.0"))), (Values{1, -2}));
  EXPECT_EQ(values(load_tensor(in_torch("nested.list.1.0"))), (Values{1, 0}));
  EXPECT_EQ(load_tensor(in_torch("nested.3")).tensor.dtype(), DType::bf16);
  EXPECT_EQ(values(load_tensor(in_torch("module.0.weight"))), counting(6));
  EXPECT_EQ(values(load_tensor(in_torch("tagged"))), counting(3));  // It has an attribute.
}

TEST_F(Files, TorchFp8AndBigEndianAreRead) {
  const TensorFile fp8 = load(zipped({{"t/data.pkl", pickle_v3("float8_e4m3fn", 0, 2, 2)}, {"t/data/0", "\x38?\xc8"}}));
  EXPECT_EQ(fp8.tensor.dtype(), DType::e4m3);
  EXPECT_EQ(values(fp8), (Values{1, -4}));
  EXPECT_EQ(values(load(
                zipped({{"t/data.pkl", pickle_v3("uint16", 0, 1, 1)}, {"t/data/0", "\1\2"}, {"t/byteorder", "big"}}))),
            Values{258});
}

TEST_F(Files, ATorchViewMustStayWithinItsStorage) {
  const auto with = [&](const std::string& pickle) {
    return refusal(zipped({{"t/data.pkl", pickle}, {"t/data/0", "123"}}));
  };
  EXPECT_THAT(with(pickle_v3("float8_e5m2", 1, 2, 2)), HasSubstr("outside its storage"));
  EXPECT_THAT(with(pickle_v3("float8_e5m2", 3, 1, 1)), HasSubstr("outside its storage"));
  EXPECT_THAT(refusal(zipped({{"t/data.pkl", pickle_v3("int8", 0, 1, 1)}})), HasSubstr("\"t/data/0\" is missing"));
  EXPECT_THAT(refusal_of(in_torch("huge")), HasSubstr("expands 4 bytes to the shape 100000x100000"));
  EXPECT_THAT(refusal_of(in_torch("sparse")), HasSubstr("dense"));
  EXPECT_THAT(refusal_of(in_torch("complex")), HasSubstr("not supported"));
}

TEST_F(Files, APickleIsNeverRunAndIsBounded) {
  const auto with = [&](const std::string& pickle) { return refusal(zipped({{"t/data.pkl", "\x80\x02" + pickle}})); };
  const std::string trace = scratch / "trace";
  EXPECT_THAT(
      with("cos\nmkdir\nX" + bytes_of<std::uint32_t>({static_cast<std::uint32_t>(trace.size())}) + trace + "\x85R."),
      HasSubstr("no tensors"));
  EXPECT_FALSE(std::filesystem::exists(trace));
  EXPECT_THAT(with("]q\0h\0a."s), HasSubstr("no tensors"));  // A list that holds itself.
  EXPECT_THAT(with("N" + std::string(1000, '\x85') + "."), HasSubstr("nests more than 64"));
  EXPECT_THAT(with(std::string(1'000'001, '(')), HasSubstr("more than 1000000 objects"));
  EXPECT_THAT(with("i"), HasSubstr("opcode 0x69"));
}

TEST_F(Files, RawBytesNeedTheirTypeAndMustFitTheirShape) {
  const std::string raw = bytes_of<float>({0, 1, 2, 3, 4, 5});
  EXPECT_EQ(values(load(raw, ":fp32:3x2:T")), (Values{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(load(raw, ":fp32").tensor.shape(), Shape{6});
  EXPECT_THAT(refusal(raw), HasSubstr(":type:shape"));
  EXPECT_THAT(refusal(raw, ":fp32:2x2"), HasSubstr("24 bytes, but 2x2 values of fp32 take 16"));
  EXPECT_THAT(refusal(raw, ":fp32:2x"), HasSubstr("not a shape"));
}

TEST_F(Files, RawBytesMayLookLikeAnotherFormat) {
  EXPECT_EQ(values(load("PK\3\4", ":int32:1")), Values{0x04034b50});
  EXPECT_EQ(values(load("8888", ":e4m3:2x2")), Values(4, 1));
  EXPECT_EQ(values(load("1.0 2.0\n", ":fp32:2")), (Values{1, 2}));
}

TEST_F(Files, ATypeSuffixChangesNoLargeInteger) {
  EXPECT_THAT(refusal(npy("<i8", "(1,)", bytes_of<std::int64_t>({(1LL << 53) + 1})), ":fp32"),
              HasSubstr("9007199254740993, which is no fp32 value"));
  EXPECT_THAT(refusal(npy("<f8", "(1,)", bytes_of<double>({0x1p63})), ":int64"), HasSubstr("no int64 value"));
  EXPECT_THAT(refusal("[9223372036854775808]", ":int64"), HasSubstr("int64"));
  EXPECT_THAT(refusal("array([9223372036854775809], dtype=uint64)"), ::testing::Not(HasSubstr("it was read")));
  EXPECT_EQ(load("[9223372036854775807]", ":int64").tensor.integer_at(0), INT64_MAX);
}

}  // namespace
}  // namespace ulpbench::io
