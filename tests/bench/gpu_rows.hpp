// The base of the tests that measure rows on a GPU.
#pragma once

#include "bench/backend/backend.hpp"
#include "tests/bench/rows.hpp"
#include "tests/support/gpu.hpp"

namespace ulpbench::bench {

class GpuRows : public testing::GpuTest {
 protected:
  Backend& backend() {
    if (!backend_) backend_ = make_gpu_backend({});
    return *backend_;
  }
  std::vector<Row> measure(const Request& request) { return measure_on(backend(), request); }

 private:
  std::unique_ptr<Backend> backend_;
};

}  // namespace ulpbench::bench
