#include <cstdio>
#include <idx/idx.hpp>
#include <vector>

int main() {
  std::vector<float> table(4 * 2), rows{1, 2, 10, 20, 100, 200};
  const std::vector<int> tokens{3, 1, 3};
  const idx::view<float> gradient{table.data(), {4, 2}};
  const idx::host cpu;  // with <idx/device.cuh>, idx::device runs the same calls on a GPU

  idx::index_add(cpu, gradient, 0, tokens, idx::view<float>{rows.data(), {3, 2}});
  const auto touched = idx::nonzero(cpu, gradient.column(0));
  const auto sums = idx::index(cpu, gradient, idx::at(touched.column(0), idx::all));
  for (const float value : sums) std::printf("%g ", value);  // prints 10 20 101 202
}
