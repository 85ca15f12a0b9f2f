// A call that must not compile under -ffast-math. See check.sh.
#include <idx/idx.hpp>

void call(const idx::view<float>& x, const idx::view<int>& index) {
  // refused: compile without -ffast-math
  idx::index_add(idx::host{}, x, 0, index, x);
}
