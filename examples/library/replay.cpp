// What a GPU would compute, on a machine without one.
#include <cstdio>
#include <exception>
#include <ulpbench/replay.hpp>
#include <ulpbench/variants.hpp>

int main() try {
  using namespace ulpbench;
  Tensor a(DType::fp32, {1, 1});
  Tensor b(DType::fp32, {1, 1});
  a.set(0, 1 + 0x3p-12);
  b.set(0, 1);
  const auto product = [&](const char* name) { return replay_gemm(find_variant(Operation::gemm, name).gemm(), a, b); };
  std::printf("tf32-trunc gives %.7g, and fp16x3 gives %.7g\n", product("tf32-trunc").at(0), product("fp16x3").at(0));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
