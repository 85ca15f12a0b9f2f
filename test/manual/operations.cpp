// The code of docs/operations.md.
#include <array>
#include <idx/idx.hpp>
#include <iostream>
#include <vector>

#include "show.hpp"

namespace {

using floats = std::vector<float>;
using ints = std::vector<int>;
const idx::host cpu;

const floats six{1, 2, 3, 4, 5, 6};
const idx::view<const float> x{six.data(), {2, 3}};  // [[1, 2, 3], [4, 5, 6]]

void subscripts() {
  show(idx::index(cpu, x, idx::at(ints{1, 0}, ints{2, 2})));     // prints [6, 3]
  show(idx::index(cpu, x, idx::at(idx::all, ints{2, 0})));       // prints [[3, 1], [6, 4]]
  show(idx::index(cpu, x, idx::at(-1, idx::slice{{}, {}, 2})));  // prints [4, 6]
  show(idx::index(cpu, x, idx::at(std::array{false, true})));    // prints [[4, 5, 6]]

  floats y{0, 0, 0};
  idx::index_put(cpu, y, idx::at(ints{2, 2}), floats{7, 8});
  show(y);  // prints [0, 0, 8]
  idx::index_put(cpu, y, idx::at(ints{0, 0}), floats{7, 8}, idx::sum);
  show(y);  // prints [15, 0, 8]
}

void slices() {
  show(idx::index_select(cpu, x, 1, ints{2, 0}));  // prints [[3, 1], [6, 4]]

  floats y{1, 1, 1};
  idx::index_add(cpu, y, 0, ints{0, 2, 0}, floats{10, 20, 30}, {.alpha = 2});
  show(y);  // prints [81, 1, 41]
  idx::index_reduce(cpu, y, 0, ints{0, 0}, floats{3, 5}, idx::amax, {.include_self = false});
  show(y);  // prints [5, 1, 41]
  idx::index_copy(cpu, y, 0, ints{1, 1}, floats{6, 7});
  show(y);  // prints [5, 7, 41]
  idx::index_fill(cpu, y, 0, ints{-1}, 0);
  show(y);  // prints [5, 7, 0]
}

void elements() {
  const ints places{2, 0};
  const idx::view<const int> each_row{places.data(), {2, 1}};
  const idx::view<const int> all_rows{places.data(), {1, 2}};
  show(idx::gather(cpu, x, 1, each_row));          // prints [[3], [4]]
  show(idx::take_along_dim(cpu, x, all_rows, 1));  // prints [[3, 1], [6, 4]]

  auto y = idx::copy(cpu, x);
  idx::scatter(cpu, y, 1, each_row, 0);
  show(y);  // prints [[1, 2, 0], [0, 5, 6]]
  idx::scatter_add(cpu, y, 1, each_row, x);
  show(y);  // prints [[1, 2, 1], [4, 5, 6]]
  idx::scatter_reduce(cpu, y, 1, each_row, 3, idx::amax);
  show(y);  // prints [[1, 2, 3], [4, 5, 6]]
  idx::put_along_dim(cpu, y, all_rows, 9, 1);
  show(y);  // prints [[9, 2, 9], [9, 5, 9]]
}

void flat_positions() {
  show(idx::take(cpu, x, ints{4, -1, 0}));  // prints [5, 6, 1]

  auto y = idx::copy(cpu, x);
  idx::put(cpu, y, ints{4, 4}, floats{10, 20}, idx::sum);
  show(y);  // prints [[1, 2, 3], [4, 35, 6]]
}

void masks() {
  const std::array ends{true, false, true};
  show(idx::masked_select(cpu, x, ends));                           // prints [1, 3, 4, 6]
  show(idx::masked_select(cpu, x, [](float v) { return v > 4; }));  // prints [5, 6]

  auto y = idx::copy(cpu, x);
  idx::masked_fill(cpu, y, ends, 0);
  show(y);  // prints [[0, 2, 0], [0, 5, 0]]
  idx::masked_scatter(cpu, y, ends, floats{6, 7, 8, 9});
  show(y);  // prints [[6, 2, 7], [8, 5, 9]]
}

void finding() {
  const floats values{0, 7, 0, 8, 9, 0};
  const idx::view<const float> y{values.data(), {2, 3}};
  show(idx::nonzero(cpu, y));                                // prints [[0, 1], [1, 0], [1, 1]]
  show(idx::nonzero_static(cpu, floats{0, 7}, 2));           // prints [[1], [-1]]
  show(idx::count_nonzero(cpu, y, {1}));                     // prints [1, 2]
  show(idx::bincount(cpu, ints{2, 0, 2}));                   // prints [1, 0, 2]
  show(idx::bincount(cpu, ints{2, 0, 2}, floats{1, 2, 4}));  // prints [2, 0, 5]
}

void rearranging() {
  const idx::view<const float> transposed{six.data(), {3, 2}, {1, 3}};
  show(idx::copy(cpu, transposed));                             // prints [[1, 4], [2, 5], [3, 6]]
  show(idx::flip(cpu, x, {1}));                                 // prints [[3, 2, 1], [6, 5, 4]]
  show(idx::roll(cpu, x, {1}, {1}));                            // prints [[3, 1, 2], [6, 4, 5]]
  show(idx::repeat_interleave(cpu, floats{7, 8}, ints{1, 3}));  // prints [7, 8, 8, 8]
}

void groups() {
  const floats y{1, 5, 5, 2};
  show(idx::segment_reduce(cpu, y, 0, idx::by_lengths(ints{3, 1}), idx::sum));  // prints [11, 2]

  const ints offsets{0, 1, 1, 4};  // y[0:1], y[1:1] and y[1:4]
  show(idx::segment_reduce(cpu, y, 0, idx::by_offsets(offsets), idx::sum));  // prints [1, 0, 12]

  const idx::grouping by{cpu, ints{0, 1, 1, 0}, 2};
  show(by.offsets());                                   // prints [0, 2, 4]
  show(by.permutation());                               // prints [0, 3, 1, 2]
  show(idx::segment_reduce(cpu, y, 0, by, idx::amax));  // prints [2, 5]
  show(idx::group_argmax(cpu, y, 0, by));               // prints [3, 1]
  show(idx::group_argmin(cpu, y, 0, by));               // prints [0, 1]

  const floats z{0, 5, 5, 0};
  show(idx::group_softmax(cpu, z, 0, by));                        // prints [0.5, 0.5, 0.5, 0.5]
  show(idx::group_logsumexp(cpu, z, 0, by));                      // prints [0.693147, 5.69315]
  show(idx::group_log_softmax(cpu, floats{3}, 0, {ints{0}, 1}));  // prints [0]
}

void edges() {
  const ints from{0, 1, 1}, to{0, 0, 1};
  show(
      idx::gather_reduce(cpu, x, idx::edges{from, to}, idx::sum));  // prints [[5, 7, 9], [4, 5, 6]]

  const ints tokens{1, 1, 0}, starts{0, 2};
  const auto bags = idx::by_starts(starts);
  show(idx::embedding_bag(cpu, x, tokens, bags, idx::sum));  // prints [[8, 10, 12], [1, 2, 3]]

  const auto by_bag = idx::embedding_bag_backward(cpu, x, tokens, bags, 2, idx::sum);
  show(by_bag);                                          // prints [[4, 5, 6], [2, 4, 6]]
  show(idx::embedding_backward(cpu, x, ints{1, 1}, 2));  // prints [[0, 0, 0], [5, 7, 9]]
}

void generated() {
  floats sums{0, 0};
  idx::index_add(cpu, sums, 0, idx::generate({6}, [](std::int64_t i) { return i % 2; }), six);
  show(sums);  // prints [9, 12]
}

void outputs() {
  floats out(3);
  idx::take_into(cpu, out, x, ints{5, 3, 1});
  show(out);  // prints [6, 4, 2]

  const std::array middle{false, true, false};
  const auto count = idx::masked_select_into(cpu, out, x, middle, {.fill = -1});
  show(out);                   // prints [2, 5, -1]
  std::cout << count << '\n';  // prints 2
}

void bad_indices() {
  const floats y{7, 8, 9};
  const ints wild{-1, 4};
  show(idx::take(cpu.bounds(idx::bounds::clamp), y, wild));  // prints [7, 9]
  show(idx::take(cpu.bounds(idx::bounds::wrap), y, wild));   // prints [9, 8]
  show(idx::take(cpu.bounds(idx::bounds::skip), y, wild));   // prints [0, 0]

  idx::status status;
  idx::take(cpu.report(status), y, wild);
  std::cout << status.message() << '\n';
  // prints take: index 4 at position 1 is out of range for axis 0 of size 3
}

}  // namespace

int main() {
  subscripts();
  slices();
  elements();
  flat_positions();
  masks();
  finding();
  rearranging();
  groups();
  edges();
  generated();
  outputs();
  bad_indices();
}
