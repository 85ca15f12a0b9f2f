// The CUDA Toolkit's own number types and mdspan as arguments.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/complex.h>

#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/mdspan>

#include "support/space.hpp"

namespace test::toolkit_types {

template <class Theirs, class Ours>
void check_same_sum(const space& e) {
  const auto slots = random_indices(5000, 9, spread::zipf);
  const auto old = numbers<Ours>(9);
  const auto values = numbers<Ours>(5000, flavour::rough, 2);
  const auto x = vector_of<Ours>(old);
  const auto source = vector_of<Ours>(values);
  const auto theirs = [](const tensor<Ours>& ours, int64_t size) {
    return idx::view<Theirs>{static_cast<Theirs*>(static_cast<void*>(ours.data())), {size}};
  };
  idx::index_add(e, theirs(x, 9), 0, indices(slots), theirs(source, 5000));
  CHECK_BITS(x, reduced<Ours>(old, flat(slots), values));
  idx::index_fill(e, theirs(x, 9), 0, indices(iota<int64_t>(9)), 1.5);
  CHECK_BITS(x, list<Ours>(9, Ours(1.5F)));
  idx::index_fill(e, theirs(x, 9), 0, indices({4}), -0.0);
  CHECK(idx::count_nonzero(e, theirs(x, 9)) == 8);
}

SPACE_TEST("CUDA's 16-bit and complex types follow the same rules", "[hooks]") {
  check_same_sum<__half, idx::half>(e);
  check_same_sum<__nv_bfloat16, idx::bfloat16>(e);
  check_same_sum<cuda::std::complex<float>, cfloat>(e);
  check_same_sum<thrust::complex<double>, cdouble>(e);
}

SPACE_TEST("an mdspan of any layout is an argument", "[hooks]") {
  using cuda::std::mdspan;
  using matrix = cuda::std::dextents<int, 2>;
  const auto x = vector_of<float>(iota<float>(6));
  const auto rows = vector_of<int32_t>({1, 1});
  const mdspan<const int32_t, cuda::std::extents<int, 2>> index{rows.data()};
  const mdspan<float, matrix> row_major{x.data(), 2, 3};
  const mdspan<float, matrix, cuda::std::layout_left> column_major{x.data(), 2, 3};
  const cuda::std::layout_stride::mapping<matrix> gaps{matrix{2, 2}, cuda::std::array{3, 2}};
  CHECK_BITS(idx::index_select(e, row_major, 0, index), {3, 4, 5, 3, 4, 5});
  CHECK_BITS(idx::index(e, column_major, idx::at(index)), {1, 3, 5, 1, 3, 5});
  idx::index_add(e, mdspan{x.data(), gaps}, 0, index, 10);
  CHECK_BITS(x, {0, 1, 2, 23, 4, 25});
}

}  // namespace test::toolkit_types
