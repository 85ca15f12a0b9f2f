// The code of docs/extending.md, and a call of the new operation of docs/architecture.md.
#include <cmath>
#include <idx/idx.hpp>
#include <vector>

#include "index_multiply.hpp"
#include "show.hpp"

namespace picture {
struct image {
  std::vector<float> pixels;
  int height, width, pitch;
};

idx::view<const float> to_view(const image& p) {
  return {p.pixels.data(), {p.height, p.width}, {p.pitch, 1}};
}
}  // namespace picture

struct fixed {
  std::int32_t sixteenths;
};

template <>
struct idx::scalar_traits<fixed> {
  using accumulator = double;
  IDX_HOST_DEVICE static double widen(fixed x);
  IDX_HOST_DEVICE static fixed narrow(double x);
};

double idx::scalar_traits<fixed>::widen(fixed x) { return x.sixteenths / 16.0; }
fixed idx::scalar_traits<fixed>::narrow(double x) {
  return {static_cast<std::int32_t>(std::lround(x * 16))};
}

struct either_bit {
  IDX_HOST_DEVICE int operator()(int a, int b) const { return a | b; }
};

int main() {
  const idx::host cpu;

  const picture::image padded{{1, 2, 0, 3, 4, 0}, 2, 2, 3};
  show(idx::flip(cpu, padded, {0}));  // prints [[3, 4], [1, 2]]

  std::vector<fixed> total{{8}};
  idx::index_add(cpu, total, 0, std::vector{0, 0}, std::vector<fixed>{{16}, {4}});
  std::printf("%d\n", total[0].sixteenths);  // prints 28

  std::vector flags{0, 0};
  idx::index_reduce(cpu, flags, 0, std::vector{1, 1, 0}, std::vector{1, 4, 2}, either_bit{});
  show(flags);  // prints [2, 5]

  std::pmr::monotonic_buffer_resource arena;
  show(idx::flip(cpu.memory(arena), flags, {0}));  // prints [5, 2]

  idx::index_multiply(cpu, flags, 0, std::vector{1, 1}, std::vector{2, 3});
  show(flags);  // prints [2, 30]
}
