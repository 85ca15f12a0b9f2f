// Calls that must not compile, each with its first error above it. See check.sh.
#include <idx/idx.hpp>
#include <string>
#include <vector>

// refused: needs a CUDA compiler
#include <idx/device.cuh>

struct colour {
  unsigned char red, green, blue;
};

// A number that adds, but does not divide.
struct money {
  long cents;
  money operator+(money other) const { return {cents + other.cents}; }
};

template <>
struct idx::scalar_traits<money> {
  using accumulator = money;
  static money widen(money x) { return x; }
  static money narrow(money x) { return x; }
};

void calls(const idx::host& cpu, std::vector<float>& x, const std::vector<int>& index,
           const std::vector<double>& doubles, const idx::view<bool>& truths,
           std::vector<colour>& colours, std::vector<money>& prices,
           const std::vector<std::string>& names) {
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

  // refused: idx: a mean needs an accumulator that divides by a count
  idx::index_reduce(cpu, prices, 0, index, prices, idx::mean);

  // refused: idx: pass a predicate, or specialise idx::scalar_traits for this element type
  idx::nonzero(cpu, colours);

  // refused: idx: coordinates are int32 or int64
  idx::nonzero<short>(cpu, x);

  // refused: idx: a generator takes 1 to 4 integers
  idx::generate({3}, [] { return 0; });

  // refused: idx: a gradient must be of a real floating-point type
  idx::embedding_bag_backward(cpu, index, index, idx::by_rows(), 3, idx::sum);

  // refused: idx: weights must widen exactly to the accumulator's type
  idx::gather_reduce(cpu, x, idx::edges{index, index, doubles}, idx::sum);

  // refused: idx: a grouping's weights must accumulate in the same type as the destination
  idx::gather_reduce(cpu, doubles, idx::grouping{cpu, idx::edges{index, index, x}, 3}, idx::sum);

  // refused: idx: elements must be trivially copyable
  idx::flip(cpu, names, {0});

  // refused with -ffast-math: compile without -ffast-math
  idx::index_add(cpu, x, 0, index, x);

  // refused with -std=c++17 -Wfatal-errors: idx: compile with -std=c++20 or later
  idx::flip(cpu, x, {0});
}
