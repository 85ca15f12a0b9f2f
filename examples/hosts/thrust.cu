// thrust::device_vector as an argument, in place.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <idx/device.cuh>
#include <iostream>

namespace thrust {
template <class Vector>
  requires std::derived_from<Vector, device_vector<typename Vector::value_type>>
auto to_view(Vector& v) {
  return idx::view{raw_pointer_cast(v.data()), {v.size()}};
}
}  // namespace thrust

int main() {
  const idx::device gpu;
  thrust::device_vector<float> totals(3);
  const thrust::device_vector<int> bins{2, 0, 2};
  const thrust::device_vector<float> values{1, 10, 100};
  idx::index_add(gpu, totals, 0, bins, values);

  const thrust::host_vector<float> here = totals;  // a contiguous range, which needs no hook
  for (const float total : idx::copy(idx::host{}, here)) std::cout << total << ' ';
  // prints 10 0 101
}
