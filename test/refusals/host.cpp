// Calls that must not compile, each with its first error above it. See check.sh.
#include <idx/idx.hpp>
#include <string>
#include <vector>

// refused: needs a CUDA compiler
#include <idx/device.cuh>

struct colour {
  unsigned char red, green, blue;
};

void calls(const idx::host& cpu, std::vector<float>& x, const std::vector<int>& index,
           const std::vector<double>& doubles, const idx::view<bool>& truths,
           std::vector<colour>& colours, const std::vector<std::string>& names) {
  // refused: idx: an index must be a tensor of integers
  idx::index_select(cpu, x, 0, doubles);

  // refused: idx: the destination is const
  idx::index_add(cpu, doubles, 0, index, doubles);

  // refused: idx: the source must have the destination's type, or widen to it exactly
  idx::index_add(cpu, x, 0, index, doubles);

  // refused: idx: bool has no mean
  idx::index_reduce(cpu, truths, 0, index, truths, idx::mean);

  // refused: idx: specialise idx::scalar_traits to reduce this element type
  idx::index_reduce(cpu, colours, 0, index, colours, idx::amax);

  // refused: idx: elements must be trivially copyable
  idx::flip(cpu, names, {0});

  // refused with -ffast-math: compile without -ffast-math
  idx::index_add(cpu, x, 0, index, x);

  // refused with -std=c++17 -Wfatal-errors: idx: compile with -std=c++20 or later
  idx::flip(cpu, x, {0});
}
