// Calls that must not compile. See check.sh.
#include <idx/device.cuh>

__host__ __device__ bool is_big(float x) { return x > 9; }

void call(idx::status& status, const idx::view<float>& x) {
  // refused: async
  const auto found = idx::nonzero(idx::device{}.async(status), x);
  // refused: not a function
  idx::count_nonzero(idx::device{}, x, is_big);
}
