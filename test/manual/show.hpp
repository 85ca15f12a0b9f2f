// Prints a host tensor on one line, as nested lists.
#pragma once

#include <cstdio>
#include <idx/view.hpp>

template <class T>
void print_from(const idx::view<T>& x, T* first, std::int64_t dim) {
  if (dim == x.rank()) {
    std::printf("%g", static_cast<double>(*first));
    return;
  }
  std::printf("[");
  for (std::int64_t i = 0; i < x.extent(dim); ++i) {
    if (i > 0) std::printf(", ");
    print_from(x, first + i * x.stride(dim), dim + 1);
  }
  std::printf("]");
}

template <idx::tensor_like X>
void show(const X& tensor) {
  const auto x = idx::view_of(tensor);
  print_from(x, x.data(), 0);
  std::printf("\n");
}
