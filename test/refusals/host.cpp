// Calls that must not compile, each for the reason above it. See check.sh.
#include <idx/idx.hpp>

struct colour {
  unsigned char red, green, blue;
};

void calls(const idx::view<bool>& truths, const idx::view<colour>& colours,
           const idx::view<int>& index) {
  // refused: idx: bool has no mean
  idx::index_reduce(idx::host{}, truths, 0, index, truths, idx::mean);

  // refused: idx: specialise idx::scalar_traits
  idx::index_reduce(idx::host{}, colours, 0, index, colours, idx::amax);
}
