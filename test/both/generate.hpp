// idx::generate as an index and as a source.
#pragma once

#include "support/generators.hpp"
#include "support/grouped.hpp"

namespace test::generating {

struct largest_unsigned {
  IDX_HOST_DEVICE uint64_t operator()(int64_t /*i*/) const { return UINT64_MAX; }
};

SPACE_TEST("a generated index does what the stored one does", "[generate]") {
  const multiples rule{7, 53};
  const auto index = idx::generate({20'000}, rule);
  const auto at = reference::slices({53, 3}, 0, rule.first(20'000));
  const auto old = numbers<float>(53 * 3);
  const auto values = numbers<float>(60'000, flavour::rough, 2);
  const tensor<float> source{at.shape, values};
  for (const auto& v : variants()) {
    INFO(v.name);
    const tensor<float> x{{53, 3}, old};
    CHECK_PICKED(idx::index_select(v.executor, x, 0, index), old, at);
    idx::index_add(v.executor, x, 0, index, source);
    CHECK_BITS(x, reduced<float>(old, at, values));
  }
  const idx::grouping grouped{e, idx::generate({2, 2}, multiples{2, 3}), 3};
  CHECK_BITS(grouped.permutation(), {0, 3, 2, 1});
  const auto x = vector_of<float>({1, 2, 4, 8});
  CHECK_BITS(idx::segment_reduce(e, x, 0, {idx::generate({4}, multiples{1, 2}), 2}, idx::sum),
             {5, 10});
  CHECK_BITS(idx::take_along_dim(e, x, idx::generate({1, 2}, multiples{3, 9})), {1, 8});
}

SPACE_TEST("a generated index is checked, by the bounds mode", "[generate][errors]") {
  const auto x = vector_of<float>({1, 2, 3});
  const auto index = idx::generate({3}, multiples{2, 9});
  CHECK(message_of<idx::index_error>([&] { idx::index_add(e, x, 0, index, 1); }) ==
        "index_add: index 4 at position 2 is out of range for axis 0 of size 3");
  CHECK_REFUSED(idx::index_error, "index_copy", idx::index_copy(e, x, 0, index, 9));
  CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(e.relaxed(), x, 0, index, 9));
  CHECK_REFUSED(idx::index_error, "put", idx::put(e, x, idx::generate({1}, largest_unsigned{}), 9));
  CHECK_REFUSED(idx::index_error, "index_select",
                idx::index_select(e, zeros<float>({3, 0}), 0, index));
  CHECK_BITS(x, {1, 2, 3});
  CHECK_BITS(idx::take(e.bounds(idx::bounds::skip), x, index), {1, 3, 0});
  CHECK_BITS(idx::take(e.bounds(idx::bounds::wrap), x, index), {1, 3, 2});
  CHECK_REFUSED(idx::shape_error, "generate", idx::generate({4}, doubled{}));
}

SPACE_TEST("a generated source is reduced as the stored one is", "[generate]") {
  for (const auto& given : group_cases) {
    const auto index = given.index();
    const integers shape{given.groups, given.width};
    const auto at = reference::slices(shape, 0, index);
    const auto old = numbers<float>(size_of(shape));
    auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
    const tensor<float> halves{at.shape, values};
    for (float& value : values) value *= 2;
    const auto source = idx::generate(at.shape, doubled{halves.data(), given.width});
    const auto padded = e.bounds(idx::bounds::pad);
    INFO(given.name());
    const tensor<float> x{shape, old, layout::padded};
    idx::index_add(padded, x, 0, indices(index), source, {.alpha = 0.1});
    CHECK_BITS(x, reduced<float>(old, at, values, {.alpha = 0.1F}));
    x.store(old);
    idx::index_add(e.relaxed(), x, 0, idx::grouping{padded, indices(index), given.groups}, source);
    CHECK_BITS(x, reduced<float>(old, at, values));
  }
}

SPACE_TEST("a generated source is assigned bit for bit, and broadcasts", "[generate]") {
  const float payload = idx::detail::bit_cast<float>(0xffc01234U);
  const auto stored = vector_of<float>({payload, 1, 2});
  const auto source = idx::generate({3}, reader<float>{stored.data()});
  const auto x = zeros<float>({3, 3});
  idx::index_put(e, x, idx::at(indices({2, 1})), source);
  idx::put(e.unique(), x, indices({2, 1, 0}), source);
  idx::put(e, x, indices({3, 3, 3}), source);
  CHECK_BITS(x, {2, 1, payload, 2, 1, 2, payload, 1, 2});
  idx::index_put(e, x, idx::at(0), source);
  CHECK_BITS(x, {payload, 1, 2, 2, 1, 2, payload, 1, 2});
}

}  // namespace test::generating
