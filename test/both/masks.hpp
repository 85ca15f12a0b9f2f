// masked_select, masked_fill, masked_scatter, and masks as keys.
#pragma once

#include "support/space.hpp"

namespace test::masks {

template <class T, class E>
void check_masked(const E& e, const integers& shape, const integers& mask_shape, double density,
                  layout form) {
  INFO(Catch::Detail::stringify(shape) << ", mask " << Catch::Detail::stringify(mask_shape)
                                       << ", density " << density << ", " << name_of(form));
  const auto truth = random_flags(size_of(mask_shape), density);
  const auto at = reference::where(picked(truth, reference::broadcast(mask_shape, shape)));
  const auto old = noise<T>(size_of(shape));
  const auto values = noise<T>(at.shape[0] + 2, 2);
  const tensor<bool> mask{mask_shape, truth, after(form)};
  const tensor<T> x{shape, old, form};
  CHECK_PICKED(idx::masked_select(e, x, mask), old, at);
  idx::masked_fill(e, x, mask, 7);
  CHECK_BITS(x, filled(old, at, T{7}));
  idx::masked_scatter(e, x, mask, vector_of<T>(values, form));
  CHECK_BITS(x, assigned(old, at, values));
}

SPACE_TEST("masked operations use logical order for every layout", "[masks]") {
  in_both_modes(e, [](const auto& mode) {
    for (const auto form : every_layout) {
      for (const auto& mask_shape : {integers{7, 33, 21}, {21}, {7, 1, 21}, {33, 1}, {}}) {
        check_masked<float>(mode, {7, 33, 21}, mask_shape, 0.6, form);
      }
    }
  });
}

SPACE_TEST("masked operations hold at any length and density, on every executor", "[masks]") {
  for (const auto& v : variants()) {
    INFO(v.name);
    for (const int64_t size : {0, 1, 63, 64, 65, 4097, 300'007}) {
      for (const double density : {0.0, 0.01, 0.5, 0.9, 1.0}) {
        check_masked<float>(v.executor, {size}, {size}, density, layout::dense);
      }
      check_masked<uint8_t>(v.executor, {size}, {size}, 0.8, layout::misaligned);
      check_masked<int16_t>(v.executor, {size}, {size}, 0.8, layout::dense);
      check_masked<double>(v.executor, {size}, {size}, 0.8, layout::dense);
      check_masked<cdouble>(v.executor, {size}, {size}, 0.1, layout::dense);
    }
  }
}

SPACE_TEST("masked_select broadcasts its input too", "[masks]") {
  CHECK_BITS(idx::masked_select(e, vector_of<float>({1, 2}), tensor<bool>{{3, 1}, {1, 0, 1}}),
             {1, 2, 1, 2});
}

SPACE_TEST("masked_select takes a predicate, or bytes read as a mask", "[masks]") {
  const tensor<float> x{{2, 3}, {5, 0, 7, 1, 9, 2}, layout::transposed};
  CHECK_BITS(idx::masked_select(e, x, above<float>{4}), {5, 7, 9});
  const auto raw = vector_of<uint8_t>({0, 200, 2});
  CHECK_BITS(idx::masked_select(e, x, idx::mask(raw)), {0, 7, 9, 2});
  CHECK_BITS(idx::index(e, x, idx::at(1, idx::mask(raw))), {9, 2});
}

SPACE_TEST("masked_select_into pads or truncates, and gives the true count", "[masks]") {
  const auto truth = random_flags(50'000, 0.3);
  const auto values = noise<float>(50'000);
  const auto at = reference::where(truth);
  const auto total = at.shape[0];
  for (const int64_t capacity : {int64_t{0}, int64_t{5}, total - 1, total, total + 9000}) {
    INFO("capacity " << capacity);
    const auto out = blank<float>({capacity}, layout::strided);
    const auto count = blank<int64_t>({1});
    CHECK(idx::masked_select_into(e, out, vector_of<float>(values), vector_of<bool>(truth),
                                  {.fill = -2, .count = count.view()}) == total);
    auto expected = picked(values, at);
    expected.resize(capacity, -2);
    CHECK_BITS(out, expected);
    CHECK_BITS(count, {total});
  }
}

SPACE_TEST("masked_scatter reads a source of any shape in row-major order", "[masks]") {
  const auto x = zeros<float>({5});
  const tensor<float> source{{2, 2}, {1, 2, 3, 4}, layout::transposed};
  idx::masked_scatter(e, x, vector_of<bool>({1, 0, 1, 0, 1}), source);
  CHECK_BITS(x, {1, 0, 2, 0, 3});
}

SPACE_TEST("a source one element short leaves a large destination unchanged", "[masks][errors]") {
  const auto truth = random_flags(300'007, 0.5);
  const auto old = noise<float>(300'007);
  const auto x = vector_of<float>(old);
  const auto mask = vector_of<bool>(truth);
  const auto source = zeros<float>({reference::where(truth).shape[0] - 1});
  CHECK_REFUSED(idx::shape_error, "masked_scatter", idx::masked_scatter(e, x, mask, source));
  CHECK_REFUSED(idx::shape_error, "index_put", idx::index_put(e, x, idx::at(mask), source));
  CHECK_BITS(x, old);
}

SPACE_TEST("a mask as a key picks whole rows", "[masks][keys]") {
  const integers shape{90, 111, 3};
  const auto truth = random_flags(90 * 111, 0.4);
  const auto at = reference::keyed(shape, {reference::mask{{90, 111}, truth}});
  const auto old = numbers<float>(size_of(shape));
  const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
  const tensor<bool> mask{{90, 111}, truth};
  in_both_modes(e, [&](const auto& mode) {
    const tensor<float> x{shape, old};
    CHECK_PICKED(idx::index(mode, x, idx::at(mask)), old, at);
    idx::index_put(mode, x, idx::at(mask), tensor<float>{at.shape, values}, idx::sum);
    CHECK_BITS(x, reduced<float>(old, at, values));
    idx::index_put(mode, x, idx::at(mask), vector_of<float>({1, 2, 3}));
    CHECK_BITS(x, assigned(old, at, picked<float>({1, 2, 3}, reference::broadcast({3}, at.shape))));
    idx::index_put(mode, x, idx::at(mask), 4);
    CHECK_BITS(x, filled(old, at, 4.0F));
  });
}

}  // namespace test::masks
