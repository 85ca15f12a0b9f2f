// Views, arrays, ranges as arguments, and the 16-bit storage types.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <deque>
#include <span>
#include <type_traits>
#include <vector>
#include <version>
#ifdef __cpp_lib_mdspan
#include <mdspan>
#endif

#include "support/space.hpp"

namespace test::views {

TEST_CASE("a view takes mixed braces or ranges, and strides of any sign", "[views]") {
  auto values = iota<float>(6);
  const idx::view<float> x{values.data(), {std::size_t{2}, 3}};
  CHECK(shape_of(x) == integers{2, 3});
  CHECK(strides_of(x) == integers{3, 1});
  CHECK(x.size() == 6);
  x(1, 0) = 30;
  const idx::view<const float> constant = x;
  CHECK_BITS(constant.column(0), {0, 30});

  const idx::view<float> turned{&values[2], std::vector<int>{3, 2}, std::array{-1, 3}};
  CHECK(turned(2, 1) == 30);
  const idx::view<float> point{&values[4], {}};
  CHECK(point.rank() == 0);
  CHECK(point.size() == 1);
  CHECK(point() == 4);
}

TEST_CASE("a view refuses strides that do not match its extents", "[views][errors]") {
  float value = 0;
  CHECK_THROWS_AS((idx::view<float>{&value, {1, 1}, {1}}), idx::shape_error);
}

TEST_CASE("an array is move-only, row-major and iterable", "[views]") {
  using array = idx::array<float, idx::host>;
  STATIC_CHECK_FALSE(std::is_copy_constructible_v<array>);
  STATIC_CHECK(std::is_nothrow_move_constructible_v<array>);
  CHECK(array{}.size() == 0);
  array x{idx::host{}, {2, 3}};
  float next = 0;
  for (auto& value : x) value = next++;
  CHECK(x(1, 0) == 3);
  idx::index_fill(idx::host{}, x, 1, std::array{0}, 9);
  CHECK_BITS(x.view(), {9, 1, 2, 9, 4, 5});
}

TEST_CASE("contiguous ranges are arguments", "[views]") {
  const idx::host e;
  std::vector<float> x{1, 2, 3};
  const std::array<float, 2> source{10, 20};
  idx::index_add(e, x, 0, std::vector<int16_t>{2, 0}, source);
  idx::masked_fill(e, std::span{x}.first(2), std::array{false, true}, 0);
  CHECK(x == std::vector<float>{21, 0, 13});
}

TEST_CASE("an array of bool is a tensor, not the scalar true", "[views]") {
  bool x[3] = {};
  const bool source[3] = {false, false, true};
  idx::index_copy(idx::host{}, x, 0, integers{0, 1, 2}, source);
  CHECK_BITS(idx::view_of(x), {0, 0, 1});
  STATIC_CHECK_FALSE(idx::source_for<bool*, bool>);
}

TEST_CASE("data() and size() do not make a range contiguous", "[views]") {
  struct strided_row : std::deque<float> {
    float* data() { return &front(); }
  };
  STATIC_CHECK_FALSE(idx::tensor_like<strided_row>);
}

TEST_CASE("a predicate may be a capturing lambda", "[views]") {
  const float limit = 1.5F;
  const auto large = [&](float value) { return value > limit; };
  CHECK_BITS(idx::masked_select(idx::host{}, iota<float>(4), large), {2, 3});
}

// Tries every value, and the floats around each midpoint between neighbours.
template <class T, class Plain>
void check_conversions() {
  int wrong = 0;
  for (int code = 0; code < 0x10000; ++code) {
    Plain plain;
    plain.bits = static_cast<uint16_t>(code);
    const auto value = static_cast<float>(plain);
    const auto widened = static_cast<float>(T::from_bits(plain.bits));
    if (std::isnan(value)) {
      wrong += std::isnan(widened) && std::isnan(static_cast<float>(T{widened})) ? 0 : 1;
      continue;
    }
    wrong += std::bit_cast<uint32_t>(widened) == std::bit_cast<uint32_t>(value) ? 0 : 1;
    ++plain.bits;
    const float middle = value + ((static_cast<float>(plain) - value) / 2);
    for (const float near :
         {value, middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 2 * middle)}) {
      wrong += std::isnan(near) || T{near}.bits == Plain{near}.bits ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("half and bfloat16 convert to nearest, with ties to even", "[views]") {
  check_conversions<idx::half, reference::half>();
  check_conversions<idx::bfloat16, reference::bfloat16>();
  CHECK(idx::half{65'519.0F}.bits == 0x7bff);
  CHECK(idx::half{65'520.0F}.bits == 0x7c00);
}

TEST_CASE("a double or an integer rounds once on its way to 16 bits", "[views]") {
  CHECK(idx::half{1 + 0x1p-11 + 0x1p-40}.bits == 0x3c01);
  CHECK(idx::bfloat16{1 + 0x1p-8 + 0x1p-40}.bits == 0x3f81);
  CHECK(idx::bfloat16{(int64_t{257} << 53) + 1}.bits == 0x5e01);
}

#ifdef __cpp_lib_mdspan
TEST_CASE("a std::mdspan of any layout is an argument", "[views]") {
  using matrix = std::dextents<int, 2>;
  const idx::host cpu;
  auto x = iota<float>(6);
  const std::array rows{1, 1};
  const std::mdspan<const int, std::extents<int, 2>> index{rows.data()};
  const std::mdspan<float, matrix, std::layout_left> column_major{x.data(), 2, 3};
  const std::layout_stride::mapping<matrix> gaps{matrix{2, 2}, std::array{3, 2}};
  CHECK_BITS(idx::index_select(cpu, std::mdspan{x.data(), 2, 3}, 0, index), {3, 4, 5, 3, 4, 5});
  CHECK_BITS(idx::index(cpu, column_major, idx::at(index)), {1, 3, 5, 1, 3, 5});
  idx::index_add(cpu, std::mdspan{x.data(), gaps}, 0, index, 10);
  CHECK(x == list<float>{0, 1, 2, 23, 4, 25});
}
#endif

}  // namespace test::views
