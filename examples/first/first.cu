#include <cstdio>
#include <idx/device.cuh>
#include <vector>

int main() {
  std::vector<float> table(4 * 2), rows{1, 2, 10, 20, 100, 200};
  const idx::device gpu;  // the default stream
  const auto tokens = idx::to_device(gpu, std::vector{3, 1, 3});
  const auto source = idx::to_device(gpu, idx::view<float>{rows.data(), {3, 2}});
  auto gradient = idx::to_device(gpu, idx::view<float>{table.data(), {4, 2}});

  idx::index_add(gpu, gradient, 0, tokens, source);
  const auto touched = idx::nonzero(gpu, gradient.column(0));
  const auto sums = idx::index(gpu, gradient, idx::at(touched.column(0), idx::all));
  const auto here = idx::to_host(gpu, sums);
  for (const float value : here) std::printf("%g ", value);  // prints 10 20 101 202
}
