// The engines for groups and for generated arguments past 32 bits. They run only on request.
#pragma once

#include <numeric>

#include "support/generators.hpp"
#include "support/vast.hpp"

namespace test::huge_groups {

using namespace vast;

inline void reduces_rows(const space& e, int64_t length) {
  require_bytes(0, 5 * length);
  const int64_t rows = length / row;
  const marked<float> x{length};
  const auto slots = random_indices(rows, 3);
  const auto index = indices(slots);
  const auto slot_of = [&](int64_t p) { return slots[p / row] * row + p % row; };
  const auto sums = collected(x, 3 * row, slot_of);
  CHECK_BITS(idx::segment_reduce(e, x.matrix(), 0, {index, 3}, idx::sum), sums);
  const auto each = indices(iota<int64_t>(rows));
  const auto weights = vector_of<float>(list<float>(rows, 1));
  CHECK_BITS(
      idx::gather_reduce(e, x.matrix(), idx::edges{each, index, weights}, idx::sum, {.rows = 3}),
      sums);

  integers winners(3 * row);
  for (int64_t g = 0; g < 3; ++g) {
    std::fill_n(winners.begin() + g * row, row, std::ranges::find(slots, g) - slots.begin());
  }
  for (const int64_t place : x.places) winners[slot_of(place)] = place / row;
  CHECK_BITS(idx::group_argmax(e, x.matrix(), 0, {index, 3}), winners);
}
HUGE_TEST(reduces_rows, "groups read rows of elements")

inline void bags_far_rows(const space& e, int64_t length) {
  require_bytes(0, 5 * length);
  const marked<float> x{length};
  const idx::view<float> table{x.data(), {length / 16, 16}};
  integers rows;
  list<float> expected(x.places.size() * 16);
  for (std::size_t k = 0; k < x.places.size(); ++k) {
    rows.push_back(x.places[k] / 16);
    for (std::size_t j = 0; j < x.places.size(); ++j) {
      if (x.places[j] / 16 == rows[k]) expected[k * 16 + x.places[j] % 16] = x.values[j];
    }
  }
  const tensor<int64_t> lookups{{std::ssize(rows), 1}, rows};
  CHECK_BITS(idx::embedding_bag(e, table, lookups, idx::by_rows(), idx::sum), expected);
}
HUGE_TEST(bags_far_rows, "bags reach elements")

inline void writes_far_rows(const space& e, int64_t length) {
  require_bytes(4 * length, 9 * length);
  const marked<float> gradient{length};
  integers backwards(length / row);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  check_marks(e, idx::embedding_backward(e, gradient.matrix(), indices(backwards), length / row),
              gradient, [&](int64_t p) { return length - row - p / row * row + p % row; });
}
HUGE_TEST(writes_far_rows, "groups have results")

// A mark of 1000 takes all of its column's weight, and leaves exact zeros.
inline void shares_rows(const space& e, int64_t length) {
  require_bytes(4 * length, 9 * length);
  const marked<float> x{length};
  for (const int64_t place : x.places) x.set(place, 1000);
  const auto lengths = indices(integers(length / 16 / 128, 128));
  const idx::view<float> rows{x.data(), {length / 16, 16}};
  const auto shares = idx::group_softmax(e, rows, 0, idx::by_lengths(lengths));
  CHECK(peek<float>(shares.data(), x.places) == list<float>(x.places.size(), 1));
  CHECK(peek<float>(shares.data(), integers(1, length - 1)) == list<float>(1, 1.0F / 128));
  CHECK(idx::count_nonzero(e, shares) == length - 127 * std::ssize(x.places));
}
HUGE_TEST(shares_rows, "softmax has results")

SPACE_TEST("segments cover 2^31 - 1 positions", "[.huge]") {
  constexpr int64_t most = two_to_31 - 1;
  require_bytes(4 * most + (most >> 3), 14 * most);
  const marked<float> marks{two_to_31 + row};
  marks.set(most - 1, 1000);
  const idx::view<float> x{marks.data(), idx::dims(most)};
  const auto offsets = indices({0, 10, most, most});
  const auto by = idx::by_offsets(offsets);
  CHECK_BITS(idx::segment_reduce(e, x, 0, by, idx::sum), {1, 1000, 0});
  CHECK_BITS(idx::group_argmax(e, x, 0, by), {3, most - 1, -1});
  CHECK(values_of(idx::group_logsumexp(e, x, 0, by))[1] == 1000);
}

SPACE_TEST("a grouping holds 2^31 - 1 positions", "[.huge]") {
  constexpr int64_t most = two_to_31 - 1;
  require_bytes(8 * most, 34 * most);
  const marked<uint8_t> marks{two_to_31 + row};
  marks.set(most - 2, 1);
  const idx::grouping g{e, idx::view<uint8_t>(marks.data(), idx::dims(most)), 2};
  CHECK_BITS(g.offsets(), {0, most - 2, most});
  const integers places{3, most - 3, most - 2, most - 1};
  CHECK(peek<int32_t>(g.permutation().data(), places) == list<int32_t>{4, most - 1, 3, most - 2});
}

inline void generates_indices(const space& e, int64_t length) {
  require_bytes(5 * length, 6 * length);
  const auto table = vector_of<uint8_t>(iota<uint8_t>(7));
  const auto result = idx::take(e, table, idx::generate(idx::dims(length), multiples{1, 7}));
  const auto places = marked_places(length);
  list<uint8_t> expected;
  for (const int64_t place : places) expected.push_back(static_cast<uint8_t>(place % 7));
  CHECK(peek<uint8_t>(result.data(), places) == expected);
  CHECK(idx::count_nonzero(e, result) == length - (length + 6) / 7);
}
HUGE_TEST(generates_indices, "a generated index has positions")

inline void generates_values(const space& e, int64_t length) {
  require_bytes(length, 6 * length);
  const marked<int8_t> index{length, std::byte{0xff}};
  const marked<float> source{length};
  auto expected = source.values;
  expected.insert(expected.begin(), 0);
  const auto x = vector_of<float>(list<float>(expected.size()));
  idx::put(with_lazy_scratch(e).bounds(idx::bounds::pad), x, index.line(),
           idx::generate(idx::dims(length), reader<float>{source.data()}));
  CHECK_BITS(x, expected);
}
HUGE_TEST(generates_values, "a generated source has positions")

}  // namespace test::huge_groups
