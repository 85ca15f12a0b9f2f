// flip, roll, copy and repeat_interleave.
#pragma once

#include <limits>
#include <string>
#include <utility>

#include "support/space.hpp"

namespace test::rearranging {

SPACE_TEST("flip reverses any set of dims of any layout", "[flip]") {
  for (const auto form : every_layout) {
    for (const auto& shape : {integers{5, 1, 77}, {4, 6, 64}, {3, 50, 3}}) {
      const auto values = noise<float>(size_of(shape));
      const tensor<float> x{shape, values, form};
      for (const auto& dims : {integers{}, {0}, {1}, {-1}, {0, 2}, {2, 1}, {0, 1, 2}}) {
        INFO(name_of(form) << Catch::Detail::stringify(shape) << Catch::Detail::stringify(dims));
        const auto at = reference::flipped(shape, dims);
        CHECK_PICKED(idx::flip(e, x, dims), values, at);
        const auto out = blank<float>(shape, after(form));
        idx::flip_into(e.relaxed(), out, x, dims);
        CHECK_BITS(out, picked(values, at));
      }
    }
  }
}

SPACE_TEST("large flips are the same on every executor", "[flip]") {
  const integers shape{2051, 1101};
  const auto values = noise<float>(size_of(shape));
  const tensor<float> x{shape, values};
  const auto out = blank<float>(shape, layout::misaligned);
  for (const auto& dims : {integers{0}, {1}, {0, 1}}) {
    const auto expected = picked(values, reference::flipped(shape, dims));
    for (const auto& v : variants()) {
      INFO(v.name << Catch::Detail::stringify(dims));
      CHECK_BITS(idx::flip(v.executor, x, dims), expected);
    }
    idx::flip_into(e, out, x, dims);
    CHECK_BITS(out, expected);
  }
}

SPACE_TEST("flip and copy make a row-major copy, also of 0-d and empty tensors", "[flip]") {
  const tensor<float> x{{2, 3}, iota<float>(6), layout::transposed};
  const auto flipped = idx::flip(e, x);
  const auto copied = idx::copy(e, x);
  const auto out = blank<float>({2, 3}, layout::reversed);
  idx::copy_into(e, out, x);
  x.store(list<float>(6));
  CHECK(strides_of(flipped) == integers{3, 1});
  CHECK_BITS(flipped, iota<float>(6));
  CHECK_BITS(copied, iota<float>(6));
  CHECK_BITS(out, iota<float>(6));
  CHECK_PICKED(idx::flip(e, tensor<float>{{}, {7}}, {-1}), {7}, {{}, {0}});
  CHECK(shape_of(idx::flip(e, zeros<float>({5, 0, 3}), {0, 1})) == integers{5, 0, 3});
}

SPACE_TEST("flip refuses a repeated or missing dim in the same words on both spaces", "[flip]") {
  for (const int64_t extent : {2, 0}) {
    const auto x = zeros<float>({2, extent, 2, 2});
    const auto refusal = [&](const integers& dims) {
      return message_of<idx::shape_error>([&] { return idx::flip(e, x, dims); });
    };
    CHECK(refusal({0, 0}) == "flip: dim 0 is repeated in (0, 0)");
    CHECK(refusal({3, -1}) == "flip: dim 3 is repeated in (3, -1)");
    CHECK(refusal({7}) ==
          "flip: dim 7 is out of range for shape (2, " + std::to_string(extent) + ", 2, 2)");
  }
}

SPACE_TEST("roll shifts any dims of any layout", "[roll]") {
  const integers shape{5, 12, 77};
  const auto values = noise<float>(size_of(shape));
  const std::vector<std::pair<integers, integers>> rolls{
      {{1}, {0}},          {{-3}, {-1}},           {{12}, {1}},
      {{2, 1000}, {0, 2}}, {{1, 2, 3}, {2, 1, 0}}, {{4, 5}, {1, 1}}};
  for (const auto form : every_layout) {
    const tensor<float> x{shape, values, form};
    const auto out = blank<float>(shape, after(form));
    for (const auto& [shifts, dims] : rolls) {
      INFO(name_of(form) << Catch::Detail::stringify(shifts) << Catch::Detail::stringify(dims));
      const auto at = reference::rolled(shape, shifts, dims);
      CHECK_PICKED(idx::roll(e, x, shifts, dims), values, at);
      idx::roll_into(e.relaxed(), out, x, shifts, dims);
      CHECK_BITS(out, picked(values, at));
    }
    const auto flattened = reference::rolled({size_of(shape)}, {100}, {0});
    CHECK_PICKED(idx::roll(e, x, 100), values, {shape, flattened.positions});
    idx::roll_into(e, out, x, 100);
    CHECK_BITS(out, picked(values, flattened));
  }
}

SPACE_TEST("roll handles extreme shifts, empty tensors and bad dims", "[roll]") {
  using limits = std::numeric_limits<int64_t>;
  const auto x = vector_of<float>({1, 2, 3});
  CHECK_BITS(idx::roll(e, x, limits::min(), 0), {3, 1, 2});
  CHECK_BITS(idx::roll(e, x, {limits::max(), limits::max()}, {0, 0}), {2, 3, 1});
  CHECK(shape_of(idx::roll(e, zeros<float>({0, 2}), 1, 0)) == integers{0, 2});
  CHECK_REFUSED(idx::shape_error, "roll", idx::roll(e, x, {1, 2}, {0}));
  CHECK_REFUSED(idx::shape_error, "roll", idx::roll(e, x, 1, 1));
}

SPACE_TEST("repeat_interleave repeats along any dim of any layout", "[repeat]") {
  const integers shape{9, 40, 3};
  const auto values = noise<float>(size_of(shape));
  for (const auto form : every_layout) {
    const tensor<float> x{shape, values, form};
    for (const int dim : {0, 1, 2}) {
      INFO(name_of(form) << ", dim " << dim);
      const auto counts = random_indices(shape[dim], 5);
      const auto thrice = reference::repeated(shape, dim, integers(shape[dim], 3));
      CHECK_PICKED(idx::repeat_interleave(e, x, indices(counts, form), dim), values,
                   reference::repeated(shape, dim, counts));
      CHECK_PICKED(idx::repeat_interleave(e.relaxed(), x, 3, dim), values, thrice);
      CHECK_PICKED(idx::repeat_interleave(e, x, indices({3}), dim), values, thrice);
    }
    const auto counts = random_indices(size_of(shape), 3);
    CHECK_PICKED(idx::repeat_interleave(e, x, indices(counts)), values,
                 reference::repeated({size_of(shape)}, 0, counts));
  }
}

SPACE_TEST("repeat_interleave of counts alone numbers the repeats", "[repeat]") {
  CHECK_BITS(idx::repeat_interleave(e, vector_of<int32_t>({1, 0, 2})), {0, 2, 2});
  CHECK(shape_of(idx::repeat_interleave(e, indices({0, 0}))) == integers{0});
  auto counts = random_indices(200'003, 4);
  counts[777] = 300'000;
  const auto expected = reference::repeated({200'003}, 0, counts).positions;
  for (const auto& v : variants()) {
    INFO(v.name);
    CHECK_BITS(idx::repeat_interleave(v.executor, indices(counts)), expected);
  }
}

SPACE_TEST("repeat_interleave_into pads or truncates, and gives the true count", "[repeat]") {
  const tensor<float> x{{3, 2}, iota<float>(6)};
  const auto counts = indices({1, 0, 2});
  const auto count = blank<int64_t>({1});
  const auto roomy = blank<float>({4, 2});
  CHECK(idx::repeat_interleave_into(e, roomy, x, counts, 0, {.fill = 9, .count = count.view()}) ==
        3);
  CHECK_BITS(roomy, {0, 1, 4, 5, 4, 5, 9, 9});
  CHECK_BITS(count, {3});
  const auto tight = blank<float>({5});
  CHECK(idx::repeat_interleave_into(e, tight, x, 2) == 12);
  CHECK_BITS(tight, {0, 0, 1, 1, 2});
}

SPACE_TEST("repeat_interleave refuses negative or miscounted repeats", "[repeat][errors]") {
  const auto x = vector_of<float>({1, 2, 3});
  CHECK_REFUSED(idx::value_error, "repeat_interleave", idx::repeat_interleave(e, x, -1));
  CHECK_REFUSED(idx::value_error, "repeat_interleave",
                idx::repeat_interleave(e, x, indices({2, -1, 2})));
  CHECK_REFUSED(idx::shape_error, "repeat_interleave",
                idx::repeat_interleave(e, x, indices({2, 2})));
}

}  // namespace test::rearranging
