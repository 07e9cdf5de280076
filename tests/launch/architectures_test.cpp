// The reference's table of architectures, and that the kernels' own agrees with it.
#include <gtest/gtest.h>

#include "kernels/runtime/arch.hpp"
#include "launch/gemm/binding.hpp"
#include "reference/architectures/table.hpp"

namespace ulpbench::launch {
namespace {

TEST(Architectures, ACardIsKnownByItsComputeCapability) {
  EXPECT_EQ(arch_of_capability(61), std::nullopt) << "GTX 1080";
  EXPECT_EQ(arch_of_capability(70), Arch::volta) << "V100";
  EXPECT_EQ(arch_of_capability(80), Arch::ampere) << "A100";
  EXPECT_EQ(arch_of_capability(86), Arch::ampere) << "RTX 3090";
  EXPECT_EQ(arch_of_capability(89), Arch::ada) << "RTX 4090";
  EXPECT_EQ(arch_of_capability(90), Arch::hopper) << "H100";
  EXPECT_EQ(arch_of_capability(100), Arch::blackwell) << "B200";
  EXPECT_EQ(arch_of_capability(103), Arch::blackwell) << "B300";
  EXPECT_EQ(arch_of_capability(120), Arch::sm120) << "RTX 5090";
  EXPECT_EQ(arch_of_capability(121), Arch::sm120) << "GB10";
}

TEST(Architectures, TheKernelsTakeEachCardForWhatTheReferenceDoes) {
  EXPECT_EQ(kernels::arch_of_capability(75), std::nullopt);
  for (int capability = 80; capability < 200; ++capability) {
    EXPECT_EQ(kernels::arch_of_capability(capability), kernel_arch(*arch_of_capability(capability))) << capability;
  }
}

TEST(Architectures, TheKernelsHaveThePathsThatTheReferenceLists) {
  const Variant& fp16 = find_variant(Operation::gemm, "fp16");
  const GemmExtents extents{1, 256, 256, 256};
  for (const Arch arch : architectures()) {
    EXPECT_EQ(replay_order(bind_gemm(fp16, extents), arch).path, traits_of(arch).usual_path) << name_of(arch);
    for (const Path path : {Path::wgmma, Path::mma}) {
      const kernels::Gemm gemm = bind_gemm(fp16, extents, DType::fp16, DType::fp32, Layout::nt, path);
      EXPECT_EQ(!kernels::why_unsupported(gemm, kernel_arch(arch)), has_path(arch, path)) << name_of(arch);
      EXPECT_EQ(replay_order(gemm, arch).path, path) << name_of(arch);
    }
  }
}

}  // namespace
}  // namespace ulpbench::launch
