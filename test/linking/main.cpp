// Units from different compilers and flags link into one program, and agree.
#include <dlfcn.h>

#include <catch2/catch_test_macros.hpp>

#include "units.hpp"

struct serial_sums {
  std::vector<int> index;
  std::vector<float> values;
  sums expected;

  serial_sums() {
    for (std::size_t i = 0; i < 800; ++i) {
      index.push_back(static_cast<int>(i % 4));
      values.push_back(1 / static_cast<float>(i + 1));
      expected.narrow[i % 4] += 0.1F * values[i];
      expected.wide[i % 4] += 0.1 * values[i];
    }
  }
};

TEST_CASE_METHOD(serial_sums, "units built with different flags share one idx") {
  const sums baseline = baseline_unit(index, values);
  expected.pool = baseline.pool;
  CHECK(baseline == expected);
  CHECK(native_unit(index, values) == expected);
#ifdef HAS_NVCC_UNIT
  CHECK(nvcc_unit(index, values) == expected);
#endif
}

#ifdef HAS_NVCC_UNIT
TEST_CASE_METHOD(serial_sums, "an extern device policy launches another unit's kernels") {
  const std::vector<float> narrow = gpu_unit(index, values);
  if (narrow.empty()) SKIP("no GPU");
  CHECK(narrow == std::vector(expected.narrow.begin(), expected.narrow.end()));
}

// Each has its own kernels, but the loader gives them one copy of idx's static variables.
TEST_CASE("two shared libraries each launch their own kernels") {
  for (const char* path : {FIRST_PLUGIN, SECOND_PLUGIN, FIRST_PLUGIN}) {
    void* const plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(plugin != nullptr);
    const float sum = reinterpret_cast<float (*)(int, int)>(dlsym(plugin, "sum_on_gpu"))(5003, 20);
    if (sum < 0) SKIP("no GPU");
    CHECK(sum == 20);
  }
}
#endif
