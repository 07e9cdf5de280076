// A product with fp32's accuracy on the fp16 tensor cores, then the exact sum of its elements, on a stream of our own.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <stdexcept>
#include <ulpbench/gemm.hpp>
#include <ulpbench/sum.hpp>
#include <vector>

using namespace ulpbench::kernels;

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Zeroed, as a workspace must be once. It lasts until the program ends.
static Workspace zeroed(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes));
  check(cudaMemset(data, 0, bytes));
  return {data, bytes};
}

static float* filled(std::size_t count, float value) {
  void* data = zeroed(count * sizeof(float)).data;
  check(cudaMemcpy(data, std::vector<float>(count, value).data(), count * sizeof(float), cudaMemcpyHostToDevice));
  return static_cast<float*>(data);
}

int main() try {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const int n = 1024;
  float *a = filled(n * n, 0.5F), *b = filled(n * n, 3), *c = filled(n * n, 0), *total = filled(1, 0);

  const Gemm product{.method = GemmMethod::fp16x3, .m = n, .n = n, .k = n, .a = a, .b = b, .c = c};
  const Sum elements{.method = SumMethod::exact, .length = n * n, .x = c, .y = total};
  const Workspace for_products = zeroed(workspace_bytes(product)), for_sums = zeroed(workspace_bytes(elements));
  gemm(product, for_products, stream);
  sum(elements, for_sums, stream);

  float result = 0;
  check(cudaMemcpyAsync(&result, total, sizeof result, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  std::printf("%.0f\n", result);  // 1.5 · 1024³ = 1610612736
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
