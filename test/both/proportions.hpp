// Shapes whose proportions select a strategy of their own.
#pragma once

#include <utility>

#include "support/space.hpp"

namespace test::proportions {

struct pick {
  integers shape;
  int64_t dim;
  int64_t count;
};

template <class T>
void check_slices_move(const space& e, const pick& p, layout form) {
  INFO(p.count << " along dim " << p.dim << " of " << Catch::Detail::stringify(p.shape) << ", "
               << name_of(form) << ", " << sizeof(T) << " bytes");
  const auto raw = random_indices(p.count, p.shape[p.dim], spread::padded);
  const auto at = reference::slices(p.shape, p.dim, raw);
  const auto old = noise<T>(size_of(p.shape));
  const auto source = noise<T>(size_of(at.shape), 2);
  const tensor<T> x{p.shape, old, form};
  const auto padded = e.bounds(idx::bounds::pad);
  CHECK_BITS(idx::index_select(padded, x, p.dim, indices(raw), {.fill = 7}), picked(old, at, T{7}));
  idx::index_copy(padded, x, p.dim, indices(raw), tensor<T>{at.shape, source, form});
  CHECK_BITS(x, assigned(old, at, source));
}

SPACE_TEST("few or many slices move along an inner axis", "[reads][writes]") {
  for (const auto& p : {pick{{30'011, 4}, 1, 3},
                        {{5003, 16}, 1, 65},
                        {{301, 200}, 1, 1023},
                        {{301, 200}, 1, 1025},
                        {{37, 5000}, 1, 9001},
                        {{2003, 5, 3}, 1, 7},
                        {{3, 3, 5003}, 1, 5}}) {
    for (const auto form : {layout::dense, layout::strided}) {
      check_slices_move<uint8_t>(e, p, form);
      check_slices_move<float>(e, p, form);
      check_slices_move<cdouble>(e, p, form);
    }
  }
}

SPACE_TEST("a few hundred slices move under very many columns", "[reads][writes]") {
  check_slices_move<uint8_t>(e, {{20'011, 4}, 1, 201}, layout::dense);
}

SPACE_TEST("a very long mask is listed at any density", "[nonzero]") {
  constexpr int64_t rows = 2100;
  constexpr int64_t width = 65'537;
  for (const double density : {0.6, 0.1}) {
    const auto truth = random_flags(width, density);
    const auto ones = reference::where(truth).positions;
    const auto row = vector_of<bool>(truth);
    const auto mask = idx::copy(e, idx::view<bool>{row.data(), {rows, width}, {0, 1}});
    const auto found = idx::nonzero<int32_t>(e, idx::view<const bool>{mask.data(), {mask.size()}});
    REQUIRE(found.size() == rows * std::ssize(ones));
    for (const int64_t r : {int64_t{0}, rows / 3, rows - 1}) {
      auto expected = converted<int32_t>(ones);
      for (auto& position : expected) position += static_cast<int32_t>(r * width);
      CHECK_BITS(idx::view<const int32_t>(found.data() + (r * std::ssize(ones)), {ones.size()}),
                 expected);
    }
  }
}

SPACE_TEST("a large capacity is padded to its end", "[nonzero]") {
  integers expected(600'011, -1);
  expected[0] = 1;
  CHECK_BITS(idx::nonzero_static(e, vector_of<float>({0, 1}), std::ssize(expected)), expected);
}

SPACE_TEST("scattered rows are read many times over", "[reads]") {
  for (const auto form : every_layout) check_slices_move<float>(e, {{301, 9, 5}, 0, 25'013}, form);
}

SPACE_TEST("each row of a gather has a long index of its own", "[reads]") {
  const integers shape{19, 3001};
  const integers index_shape{19, 4999};
  const auto raw = random_indices(size_of(index_shape), shape[1], spread::padded);
  const auto values = noise<float>(size_of(shape));
  CHECK_BITS(idx::gather(e.bounds(idx::bounds::pad), tensor<float>{shape, values}, 1,
                         tensor<int64_t>{index_shape, raw}, {.fill = 7}),
             picked(values, reference::along(shape, 1, {index_shape, raw}), 7.0F));
}

template <class T>
void check_fill(const space& e, const integers& shape, const integers& mask_shape) {
  const auto old = noise<T>(size_of(shape));
  for (const double density : {0.03, 0.5, 0.97}) {
    const auto truth = random_flags(size_of(mask_shape), density);
    const auto at = reference::where(picked(truth, reference::broadcast(mask_shape, shape)));
    for (const auto form : {layout::dense, layout::misaligned}) {
      for (const auto mask_form : {layout::dense, layout::misaligned}) {
        INFO(sizeof(T) << " bytes, " << density << ", " << name_of(form) << ", mask "
                       << name_of(mask_form));
        const tensor<T> x{shape, old, form};
        idx::masked_fill(e, x, tensor<bool>{mask_shape, truth, mask_form}, 7);
        CHECK_BITS(x, filled(old, at, T{7}));
      }
    }
  }
}

SPACE_TEST("masked_fill keeps the neighbours of what it writes, for each element size", "[masks]") {
  const integers shape{7, 211, 3};
  for (const auto& mask_shape : {shape, {211, 1}, {7, 1, 3}}) {
    check_fill<uint8_t>(e, shape, mask_shape);
    check_fill<int16_t>(e, shape, mask_shape);
    check_fill<float>(e, shape, mask_shape);
    check_fill<double>(e, shape, mask_shape);
    check_fill<cdouble>(e, shape, mask_shape);
  }
}

SPACE_TEST("a million short rows keep the one order", "[order]") {
  for (const int64_t width : {2, 3, 4}) {
    // Below and above 256 contributions to a slot, and with one slot that takes most of them.
    for (const auto& [slots, kind] : {std::pair{40'009, spread::padded},
                                      {2503, spread::uniform},
                                      {1'000'003, spread::uniform},
                                      {40'009, spread::hot}}) {
      INFO("rows of " << width << " into " << slots << ", " << name_of(kind));
      const integers shape{slots, width};
      const auto raw = random_indices(slots > 3000 ? 1'100'003 : 2'600'003, slots, kind);
      const auto at = reference::slices(shape, 0, raw);
      const auto old = numbers<float>(size_of(shape));
      const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
      const tensor<float> x{shape, old, width == 2 ? layout::transposed : layout::dense};
      const bool self = width != 3;
      idx::index_reduce(e.bounds(idx::bounds::pad), x, 0, indices(raw),
                        tensor<float>{at.shape, values}, idx::mean, {.include_self = self});
      CHECK_BITS(x, reduced<float>(old, at, values, {operation::mean, self}));
    }
  }
}

SPACE_TEST("indices that are sorted but for one place keep the one order", "[order]") {
  constexpr int64_t count = 1'200'007;
  const auto sorted = random_indices(count, 70'001, spread::sorted);
  const auto old = numbers<float>(70'001);
  const auto values = numbers<float>(count, flavour::rough, 2);
  const auto source = vector_of<float>(values);
  for (const int64_t place : {int64_t{248}, int64_t{256}, int64_t{7680}, count / 2, count - 1}) {
    INFO("place " << place);
    auto raw = sorted;
    raw[place] = 0;
    const auto x = vector_of<float>(old);
    idx::index_add(e, x, 0, indices(raw), source);
    CHECK_BITS(x, reduced<float>(old, flat(raw), values));
  }
}

SPACE_TEST("wide rows that all go to one slot fold each column alike", "[order]") {
  constexpr int64_t count = 70'001;
  constexpr int64_t width = 9001;
  const auto row = numbers<float>(width);
  const auto source = vector_of<float>(row);
  const auto x = zeros<float>({1, width});
  const integers raw(count, 0);
  idx::index_add(e, x, 0, indices(raw), idx::view<float>{source.data(), {count, width}, {0, 1}});
  const auto sums = values_of(x);
  for (int64_t column = 0; column < width; column += 250) {
    CHECK(sums[column] == reduced<float>({0}, flat(raw), list<float>(count, row[column]))[0]);
  }
}

}  // namespace test::proportions
