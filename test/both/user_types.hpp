// A user's own operations and number types.
#pragma once

#include "support/reducing.hpp"
#include "support/user_types.hpp"

namespace test::user_types {

SPACE_TEST("a user's operation is applied in order", "[hooks]") {
  for (const int64_t width : {1, 5}) {
    const integers shape{300, width};
    const auto rows = random_indices(80'000, 300, spread::hot);
    const auto at = reference::slices(shape, 0, rows);
    const auto old = noise<affine>(size_of(shape));
    auto values = noise<affine>(size_of(at.shape), 2);
    auto expected = old;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i].scale |= 1U;  // An even scale would shift the earlier maps out.
      expected[at.positions[i]] = compose{}(expected[at.positions[i]], values[i]);
    }
    const tensor<affine> source{at.shape, values};
    for (const auto& v : variants()) {
      for (const auto way : every_route) {
        INFO("width " << width << ", " << v.name << ", " << name_of(way));
        const tensor<affine> x{shape, old};
        idx::index_reduce(idx::detail::forced(v.executor, way), x, 0, indices(rows), source,
                          compose{});
        CHECK_BITS(x, expected);
      }
    }
  }
}

SPACE_TEST("a user's operation needs no identity", "[hooks]") {
  const auto x = vector_of<affine>({{9, 9}, {8, 8}});
  idx::index_reduce(e, x, 0, indices({1, 1}), vector_of<affine>({{2, 3}, {5, 7}}), compose{},
                    {.include_self = false});
  CHECK_BITS(x, {{9, 9}, {10, 22}});
}

SPACE_TEST("scalar_traits gives a user's number a built-in accumulator", "[hooks]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = vector_of<eighths>({{4}, {30'000}});
    idx::index_reduce(mode, x, 0, indices({1, 1}), vector_of<eighths>({{30'003}, {30'006}}),
                      idx::mean);
    CHECK_BITS(x, {{4}, {30'003}});
  });
}

SPACE_TEST("scalar_traits lets a user's number bring its own arithmetic", "[hooks]") {
  const auto x = vector_of<pair>({{1, 10}, {2, 20}});
  const auto index = indices({0, 0});
  const auto source = vector_of<pair>({{5, 1}, {3, 4}});
  idx::index_reduce(e, x, 0, index, source, idx::mean);
  CHECK_BITS(x, {{3, 5}, {2, 20}});
  idx::index_reduce(e, x, 0, index, source, idx::amax);
  CHECK_BITS(x, {{5, 1}, {2, 20}});
}

}  // namespace test::user_types
