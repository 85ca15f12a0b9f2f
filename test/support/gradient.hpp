// A row sum that is large enough to be shared among threads, and that any other order gets wrong.
#pragma once

#include <idx/idx.hpp>

#include "support/tensor.hpp"

namespace test {

struct gradient {
  explicit gradient(int64_t width = 8, int64_t count = 60'000, flavour kind = flavour::rough)
      : shape{3000, width},
        rows{random_indices(count, 3000, spread::zipf)},
        at{reference::slices(shape, 0, rows)},
        old{numbers<float>(size_of(shape), kind)},
        values{numbers<float>(size_of(at.shape), kind, 2)},
        expected{reduced<float>(old, at, values)},
        index{indices(rows)},
        source{at.shape, values} {}

  [[nodiscard]] tensor<float> table() const { return {shape, old}; }

  // Makes no assertion, so it may run on any thread.
  template <class E>
  [[nodiscard]] bool is_right_on(const E& e) const {
    const auto x = table();
    idx::index_add(e, x, 0, index, source);
    return mismatch(x, expected).empty();
  }

  integers shape;
  integers rows;
  selection at;
  list<float> old;
  list<float> values;
  list<float> expected;
  tensor<int64_t> index;
  tensor<float> source;
};

}  // namespace test
