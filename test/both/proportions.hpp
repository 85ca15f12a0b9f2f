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

SPACE_TEST("long rows of narrow elements move at every alignment", "[reads][writes]") {
  for (const int64_t width : {160, 161, 163, 766, 767, 1029}) {
    for (const auto form : {layout::dense, layout::misaligned, layout::padded}) {
      check_slices_move<uint8_t>(e, {{41, width}, 0, 67}, form);
      check_slices_move<int16_t>(e, {{41, width}, 0, 67}, form);
      check_slices_move<float>(e, {{41, width}, 0, 67}, form);
    }
  }
}

SPACE_TEST("images of bytes flip at every alignment and pixel size", "[flip]") {
  for (const int64_t channels : {1, 2, 3, 4, 5, 7}) {
    for (const auto form : {layout::dense, layout::misaligned, layout::padded, layout::strided}) {
      const integers shape{5, 331, channels};
      const auto values = noise<uint8_t>(size_of(shape));
      const tensor<uint8_t> x{shape, values, form};
      for (const auto& dims : {integers{}, {0}, {1}, {2}, {1, 2}, {0, 1, 2}}) {
        INFO(channels << " channels, " << name_of(form) << Catch::Detail::stringify(dims));
        const auto out =
            blank<uint8_t>(shape, dims.size() == 1 ? layout::dense : layout::misaligned);
        idx::flip_into(e, out, x, dims);
        CHECK_BITS(out, picked(values, reference::flipped(shape, dims)));
      }
    }
  }
}

SPACE_TEST("roll is right for a million elements, and for odd element sizes", "[roll]") {
  const integers large{1031, 1013};
  const auto values = noise<float>(size_of(large));
  CHECK_PICKED(idx::roll(e, tensor<float>{large, values}, {5, -700}, {0, 1}), values,
               reference::rolled(large, {5, -700}, {0, 1}));
  const integers small{31, 13};
  const auto shorts = noise<int16_t>(size_of(small));
  CHECK_PICKED(idx::roll(e, tensor<int16_t>{small, shorts}, {5, -7}, {0, 1}), shorts,
               reference::rolled(small, {5, -7}, {0, 1}));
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

SPACE_TEST("masked_fill reaches the end of millions of narrow elements", "[masks]") {
  const auto check = [&]<class T>(T value) {
    constexpr int64_t size = 4'200'023;
    const auto old = noise<T>(size);
    const auto truth = random_flags(size, 0.1);
    const auto x = vector_of<T>(old);
    idx::masked_fill(e, x, vector_of<bool>(truth), value);
    CHECK_BITS(x, filled(old, reference::where(truth), value));
  };
  check(uint8_t{7});
  check(int16_t{0x1234});
  check(int32_t{0x12345678});
}

// Whole numbers have one sum in any order.
template <class T>
void check_relaxed_sum(const space& e, const integers& shape, int64_t count, spread kind) {
  INFO(count << " " << name_of(kind) << " into " << Catch::Detail::stringify(shape));
  const auto raw = random_indices(count, shape[0], kind);
  const auto at = reference::slices(shape, 0, raw);
  const auto old = numbers<T>(size_of(shape), flavour::whole);
  const auto values = numbers<T>(size_of(at.shape), flavour::whole, 2);
  const tensor<T> x{shape, old};
  idx::index_add(e.relaxed().bounds(idx::bounds::pad), x, 0, indices(raw),
                 tensor<T>{at.shape, values});
  CHECK((values_of(x) == reduced<T>(old, at, values)));  // or the log would list both
}

SPACE_TEST("relaxed sums of short rows lose nothing, into few slots or many", "[relaxed]") {
  for (const auto kind : {spread::padded, spread::sorted, spread::hot}) {
    for (const int64_t slots : {13, 2999, 50'021}) {
      for (const int64_t width : {1, 2, 3, 7, 16}) {
        check_relaxed_sum<float>(e, {slots, width}, (1'100'003 / width) + 1, kind);
      }
      check_relaxed_sum<float>(e, {slots, 1}, 30'011, kind);
      check_relaxed_sum<cdouble>(e, {slots, 1}, 600'011, kind);
    }
  }
}

SPACE_TEST("relaxed sums along an axis of any length lose nothing", "[relaxed]") {
  for (const auto& [count, slots] :
       {std::pair{3, 2}, {129, 31}, {1001, 301}, {4099, 5003}, {100'003, 1009}}) {
    INFO(count << " into " << slots);
    const integers shape{(1'100'000 / count) + 1, slots};
    const integers index_shape{shape[0], count};
    const auto raw = random_indices(size_of(index_shape), slots, spread::zipf);
    const auto old = numbers<float>(size_of(shape), flavour::whole);
    const auto values = numbers<float>(size_of(index_shape), flavour::whole, 2);
    const tensor<float> x{shape, old};
    idx::scatter_add(e.relaxed(), x, 1, tensor<int64_t>{index_shape, raw},
                     tensor<float>{index_shape, values});
    CHECK((values_of(x) ==
           reduced<float>(old, reference::along(shape, 1, {index_shape, raw}), values)));
  }
}

SPACE_TEST("a million short rows keep the one order", "[order][large]") {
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

inline void check_wide_rows_into_one(const space& e, int64_t count) {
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

SPACE_TEST("wide rows that all go to one slot fold each column alike", "[order]") {
  check_wide_rows_into_one(e, 1001);
}

SPACE_TEST("wide rows that all go to one slot fold alike on three levels", "[order][large]") {
  check_wide_rows_into_one(e, 70'001);
}

}  // namespace test::proportions
