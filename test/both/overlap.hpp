// An input that overlaps the destination is read as if copied first.
#pragma once

#include "support/space.hpp"

namespace test::overlap {

inline constexpr int64_t length = 100'003;

SPACE_TEST("a source may be a shifted part of the destination", "[overlap]") {
  const auto old = numbers<float>(length);
  const list<float> tail(old.begin() + 1, old.end());
  const auto index = permutation(length - 1);
  in_both_modes(e, [&](const auto& mode) {
    const auto x = vector_of<float>(old);
    const idx::view<const float> source{x.data() + 1, {length - 1}};
    idx::index_add(mode, x, 0, indices(index), source);
    CHECK_BITS(x, reduced<float>(old, flat(index), tail));
    x.store(old);
    idx::scatter(mode.unique(), x, 0, indices(index), source);
    CHECK_BITS(x, assigned(old, flat(index), tail));
  });
}

SPACE_TEST("the index may be the destination or the output", "[overlap]") {
  const auto order = permutation(length);
  const auto values = noise<int64_t>(length);
  const auto x = indices(order);
  idx::scatter(e, x, 0, x, indices(values));
  CHECK_BITS(x, assigned(order, flat(order), values));
  x.store(order);
  idx::take_into(e, x, indices(values), x);
  CHECK_BITS(x, picked(values, flat(order)));
}

SPACE_TEST("an output may be its own input", "[overlap]") {
  const integers shape{301, 77};
  const auto old = noise<float>(size_of(shape));
  const tensor<float> x{shape, old};
  idx::flip_into(e, x, x, {0, 1});
  CHECK_BITS(x, picked(old, reference::flipped(shape, {0, 1})));
  x.store(old);
  idx::roll_into(e, x, x, 5, 0);
  CHECK_BITS(x, picked(old, reference::rolled(shape, {5}, {0})));
  x.store(old);
  idx::index_select_into(e, x, x, 0, indices(permutation(301)));
  CHECK_BITS(x, picked(old, reference::slices(shape, 0, permutation(301))));
}

SPACE_TEST("a failed call does not harm an input that is also its output", "[overlap]") {
  const auto old = noise<float>(length);
  auto index = permutation(length);
  index.back() = length;
  const auto x = vector_of<float>(old);
  CHECK_THROWS_AS(idx::take_into(e, x, x, indices(index)), idx::index_error);
  CHECK_BITS(x, old);
}

SPACE_TEST("masked operations read their source and their mask first", "[overlap]") {
  const auto truth = random_flags(length, 0.5);
  const auto at = reference::where(truth);
  const auto old = noise<float>(length);
  const auto mask = vector_of<bool>(truth);
  const auto x = vector_of<float>(old);
  idx::masked_scatter(e, x, mask, x);
  CHECK_BITS(x, assigned(old, at, old));

  x.store(old);
  auto selected = picked(old, at);
  selected.resize(length);
  idx::masked_select_into(e, x, x, mask);
  CHECK_BITS(x, selected);

  const idx::view<bool> backwards{mask.data() + length - 1, {length}, {-1}};
  idx::masked_fill(e, mask, backwards, false);
  CHECK_BITS(mask, filled(truth, reference::where({truth.rbegin(), truth.rend()}), uint8_t{0}));
}

SPACE_TEST("nonzero may write over its input", "[overlap]") {
  const auto truth = random_flags(length, 0.5);
  const auto x = indices(converted<int64_t>(truth));
  auto expected = reference::where(truth).positions;
  expected.resize(length, -1);
  idx::nonzero_into(e, idx::view<int64_t>{x.data(), {length, 1}}, x);
  CHECK_BITS(x, expected);
}

SPACE_TEST("a destination that overlaps itself is refused", "[overlap][errors]") {
  const auto x = vector_of<float>({1, 2, 3, 4});
  const auto square = zeros<float>({2, 2});
  const auto pair = indices({0, 1});
  const auto all = vector_of<bool>({1, 1});
  for (const auto& strides : {integers{0, 1}, integers{1, 1}}) {
    const idx::view<float> folded{x.data(), {2, 2}, strides};
    using error = idx::shape_error;
    CHECK_REFUSED(error, "index_add", idx::index_add(e, folded, 0, pair, square));
    CHECK_REFUSED(error, "index_put", idx::index_put(e, folded, idx::at(pair), 9));
    CHECK_REFUSED(error, "masked_scatter", idx::masked_scatter(e, folded, all, square));
    CHECK_REFUSED(error, "index_select", idx::index_select_into(e, folded, square, 0, pair));
    CHECK_REFUSED(error, "flip", idx::flip_into(e, folded, square));
  }
  CHECK_BITS(x, {1, 2, 3, 4});

  // The stride of an axis of one element means nothing.
  idx::index_fill(e, idx::view<float>{x.data(), {1, 4}, {0, 1}}, 1, pair, 9);
  CHECK_BITS(x, {9, 9, 3, 4});
}

}  // namespace test::overlap
