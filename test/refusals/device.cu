// A call that must not compile, because it would have to wait for its size. See check.sh.
#include <idx/device.cuh>

void call(idx::status& status, const idx::view<float>& x) {
  // refused: async
  const auto found = idx::nonzero(idx::device{}.async(status), x);
}
