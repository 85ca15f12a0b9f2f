// The manual's code that needs a GPU.
#include <idx/device.cuh>
#include <vector>

#include "show.hpp"

struct above {
  float limit;
  __device__ bool operator()(float x) const { return x > limit; }
};

int main() {
  const idx::device gpu;
  std::vector<float> values(2 * 3);
  values[4] = 0.5F;
  const auto scores = idx::to_device(gpu, idx::view<float>{values.data(), {2, 3}});
  idx::status status;

  idx::array<std::int64_t, idx::device> hits{gpu, {100, 2}}, count{gpu, {1}};
  idx::nonzero_into(gpu.async(status), hits, scores, above{0.05F}, {.count = count.view()});
  cudaStreamSynchronize(gpu.stream());
  status.rethrow();

  show(idx::to_host(gpu, count));                                      // prints [1]
  show(idx::to_host(gpu, idx::view<std::int64_t>{hits.data(), {4}}));  // prints [1, 1, -1, -1]
}
