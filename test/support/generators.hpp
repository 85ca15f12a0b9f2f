// Functions for idx::generate. Tests share them, because each new one compiles an engine again.
#pragma once

#include "support/space.hpp"

namespace test {

struct multiples {
  int64_t step;
  int64_t modulus;
  IDX_HOST_DEVICE int64_t operator()(int64_t i) const { return i * step % modulus; }

  [[nodiscard]] integers first(int64_t count) const {
    integers values;
    for (int64_t i = 0; i < count; ++i) values.push_back((*this)(i));
    return values;
  }
};

// Reads a matrix by its coordinates, and doubles it, which is exact.
struct doubled {
  const float* values;
  int64_t width;
  IDX_HOST_DEVICE float operator()(int64_t i, int64_t j) const { return 2 * values[i * width + j]; }
};

template <class T>
struct reader {
  const T* values;
  IDX_HOST_DEVICE T operator()(int64_t i) const { return values[i]; }
};

}  // namespace test
