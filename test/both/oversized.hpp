// Sizes that no machine has, or that overflow 64 bits. A call that set about one would never end.
#pragma once

#include <new>

#include "support/calls.hpp"
#include "support/guarded_resource.hpp"

namespace test::oversized {

constexpr int64_t two_to(int power) { return int64_t{1} << power; }

// One element, seen everywhere.
template <class T>
idx::view<T> expanded(const tensor<T>& one, const idx::dims& shape) {
  return {one.data(), shape, integers(shape.size(), 0)};
}

SPACE_TEST("a view refuses a shape or strides that no memory can have", "[damage][errors]") {
  const auto one = zeros<float>({1});
  float* const data = one.data();
  using view = idx::view<float>;
  using error = idx::shape_error;
  CHECK(message_of<error>([&] { return view(data, {2, -1}); }) ==
        "view: shape (2, -1) has a negative extent");
  CHECK_REFUSED(error, "view", view(data, {-2, -2}, {1, 1}));
  CHECK_REFUSED(error, "view", view(data, {0, -1}));
  CHECK_REFUSED(error, "view", view(data, idx::dims(UINT64_MAX)));
  CHECK_REFUSED(error, "view", view(data, idx::dims(two_to(61))));
  CHECK_REFUSED(error, "view", view(data, {two_to(32), two_to(32)}, {0, 0}));
  CHECK_REFUSED(error, "view", view(data, {0, two_to(32), two_to(32)}));
  CHECK(message_of<error>([&] { return view(data, {2, 3}, {two_to(62), 1}); }) ==
        "view: strides (4611686018427387904, 1) are too large for shape (2, 3)");
  CHECK_REFUSED(error, "view", view(data, {2, 1}, {INT64_MIN, 1}));
  CHECK_REFUSED(error, "view", view(data, {two_to(32), 1}, {-two_to(32), 1}));
  CHECK_REFUSED(error, "view", view(data, {2, 0}, {two_to(62), 1}));
  CHECK_REFUSED(error, "view", view(data, integers(4, 2), integers(4, two_to(59))));
  CHECK_BITS(idx::copy(e, view(data, {1, 1}, {INT64_MAX, INT64_MIN})), list<float>(1));

  CHECK(message_of<idx::value_error>([&] { return view(nullptr, {2, 3}); }) ==
        "view: the data of shape (2, 3) is null");
  CHECK_REFUSED(idx::value_error, "view", view(nullptr, idx::dims(), idx::dims()));
  CHECK(idx::copy(e, view(nullptr, {0, 3})).extent(1) == 3);
}

// Whether the call's result has as many columns as its arguments, or grows with them otherwise.
inline bool grows_with_width(const listed_call& call, const space& e, scene& narrow, scene& wide) {
  for (scene* s : {&narrow, &wide}) {
    s->drop_outputs();
    call.set_stage(*s);
    call.run(e, *s);
  }
  return wide.kept_size() > 2 * narrow.kept_size();
}

SPACE_TEST("each call refuses a result that is too large to allocate", "[damage][memory]") {
  guarded_resource capped;
  capped.account.largest = 1 << 20;
  scene narrow{{32, 8, 1}};
  scene wide{{32, 8, 16}};
  scene vast{{32, 8, 1}};
  vast.widen(two_to(53));
  int refusals = 0;
  for (const auto& call : every_call()) {
    if (!grows_with_width(call, e, narrow, wide)) continue;
    INFO(call.label);
    CHECK_THROWS_AS(call.run(e.memory(capped), vast), std::bad_alloc);
    CHECK_THROWS_AS(call.run(e, vast), std::bad_alloc);
    CHECK(capped.account.held == 0);
    ++refusals;
  }
  CHECK(refusals > 0);
  CHECK(memory::healthy());
}

SPACE_TEST("a result or a selection whose size overflows is refused", "[damage][errors]") {
  guarded_resource capped;
  capped.account.largest = 1 << 20;
  const space on = e.memory(capped);
  const tensor<float> x{{2, 32}, iota<float>(64)};
  const auto zero = zeros<int8_t>({1});
  const auto truth = vector_of<bool>(flags(1, 1));
  const auto line = expanded(zero, idx::dims(two_to(59)));
  const auto tall = expanded(zero, {two_to(59), 1});
  const auto wide = expanded(zero, {1, two_to(59)});
  using error = idx::shape_error;
  CHECK_REFUSED(error, "index_select", idx::index_select(on, x, 0, line));
  CHECK_REFUSED(error, "take", idx::take(on, x, expanded(zero, idx::dims(two_to(62)))));
  CHECK_REFUSED(error, "take_along_dim", idx::take_along_dim(on, x, tall, 0));
  CHECK_REFUSED(error, "index", idx::index(on, x, idx::at(tall, wide)));
  CHECK_REFUSED(error, "index", idx::index(on, x, idx::at(line)));
  CHECK_REFUSED(error, "index_add", idx::index_add(on, x, 0, line, 1));
  CHECK_REFUSED(error, "index_fill", idx::index_fill(on, x, 0, line, 1));
  CHECK_REFUSED(error, "index_put", idx::index_put(on, x, idx::at(tall, wide), 1));
  CHECK_REFUSED(error, "index_put", idx::index_put(on, x, idx::at(line), 1, idx::sum));
  CHECK_REFUSED(error, "put_along_dim", idx::put_along_dim(on, x, tall, 1, 0));
  CHECK_REFUSED(error, "masked_select",
                idx::masked_select(on, x, expanded(truth, {two_to(59), 1, 1})));
  CHECK_REFUSED(error, "nonzero_static", idx::nonzero_static(on, x, two_to(60)));
  CHECK_REFUSED(error, "nonzero_static", idx::nonzero_static(on, x, -1));
  CHECK_REFUSED(error, "repeat_interleave", idx::repeat_interleave(on, x, two_to(58)));
  CHECK_REFUSED(error, "repeat_interleave", idx::repeat_interleave(on, x, two_to(56), 0));
  CHECK_REFUSED(error, "repeat_interleave",
                idx::repeat_interleave(on, indices({INT64_MAX, INT64_MAX, 3}).view()));
  CHECK_REFUSED(error, "array", idx::array<float, space>(on, {two_to(31), two_to(31)}));
  CHECK_REFUSED(error, "array", idx::array<float, space>(on, {2, -1}));
  CHECK_THROWS_AS(idx::repeat_interleave(on, x, indices({two_to(50), 1}), 0), std::bad_alloc);
  CHECK_THROWS_AS(idx::nonzero_static(on, x, two_to(58)), std::bad_alloc);
  CHECK_BITS(x, iota<float>(64));
  CHECK(capped.account.held == 0);
  CHECK(memory::healthy());
}

SPACE_TEST("slices and shifts at the ends of int64 do not overflow", "[damage][keys]") {
  const tensor<float> x{{3, 2}, iota<float>(6)};
  CHECK_BITS(idx::index(e, x, idx::at(idx::slice{{}, {}, INT64_MAX})), {0, 1});
  CHECK_BITS(idx::index(e, x, idx::at(idx::slice{{}, {}, INT64_MIN})), {4, 5});
  CHECK_BITS(idx::index(e, x, idx::at(idx::slice{INT64_MIN, INT64_MAX, 2})), {0, 1, 4, 5});
  CHECK_BITS(idx::index(e, x, idx::at(idx::slice{INT64_MAX, INT64_MIN, -2})), {4, 5, 0, 1});
  CHECK_BITS(idx::roll(e, x, {INT64_MAX, INT64_MAX}, {0, 0}), {2, 3, 4, 5, 0, 1});
  CHECK_BITS(idx::roll(e, x, {INT64_MIN, INT64_MIN}, {0, 1}), {4, 5, 0, 1, 2, 3});
  CHECK_REFUSED(idx::shape_error, "flip", idx::flip(e, x, idx::dims(INT64_MIN)));
}

}  // namespace test::oversized
