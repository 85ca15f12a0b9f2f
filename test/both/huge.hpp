// The copy, gather, scatter and compact engines past 32 bits. Most need many gigabytes and some
// seconds each, so they run only on request.
#pragma once

#include <numeric>

#include "support/vast.hpp"

namespace test::huge {

using namespace vast;

inline integers descending(int64_t count) {
  integers values(count);
  std::iota(values.rbegin(), values.rend(), 0);
  return values;
}

// This one touches only a few pages, so it is in the ordinary suite.
SPACE_TEST("single elements are reached past 2^32", "[large]") {
  constexpr int64_t length = 2 * two_to_31 + row;
  require_bytes(0, 5 * length);
  const marked<float> x{length};
  const auto places = indices(x.places);
  CHECK_BITS(idx::take(e, x.line(), places), x.values);
  idx::put(e, x.line(), places, 10);
  idx::index_add(e, x.line(), 0, places, 1);
  CHECK(peek<float>(x.data(), x.places) == list<float>(x.places.size(), 11));
}

inline void copies(const space& e, int64_t length) {
  require_bytes(length, 3 * length);
  const int64_t rows = length / row;
  const marked<uint8_t> x{length};
  check_marks(e, idx::flip(e, x.line(), idx::dims(0)), x,
              [&](int64_t p) { return length - 1 - p; });
  check_marks(e, idx::roll(e, x.line(), idx::dims(two_to_31 + 1)), x,
              [&](int64_t p) { return (p + two_to_31 + 1) % length; });
  const idx::view<uint8_t> transposed{x.data(), {row, rows}, {1, row}};
  check_marks(e, idx::copy(e, transposed), x, [&](int64_t p) { return p % row * rows + p / row; });

  const marked<uint8_t> filled{length};
  idx::masked_fill(e, filled.line(), idx::mask(x.line()), 9);
  CHECK(peek<uint8_t>(filled.data(), x.places) == list<uint8_t>(x.places.size(), 9));
  CHECK(idx::count_nonzero(e, filled.line()) == std::ssize(x.places));
}
HUGE_TEST(copies, "copies move elements")

inline void reads_far(const space& e, int64_t length) {
  require_bytes(length, 2 * length);
  const marked<uint8_t> x{length};
  CHECK_BITS(idx::take(e, x.line(), indices(x.places)), x.values);
  integers rows;
  integers columns;
  for (const int64_t place : x.places) {
    rows.push_back(place / row);
    columns.push_back(place % row);
  }
  const auto narrow = vector_of<int32_t>(converted<int32_t>(rows));
  CHECK_BITS(idx::index(e, x.matrix(), idx::at(narrow, indices(columns))), x.values);
  const auto backwards = vector_of<int32_t>(converted<int32_t>(descending(length / row)));
  check_marks(e, idx::index_select(e, x.matrix(), 0, backwards), x,
              [&](int64_t p) { return length - row - p / row * row + p % row; });
}
HUGE_TEST(reads_far, "reads reach elements and rows")

inline void reads_many(const space& e, int64_t length) {
  require_bytes(length, 2 * length);
  const marked<uint8_t> index{length};
  const auto table = vector_of<uint8_t>(iota<uint8_t>(8));
  check_marks(e, idx::take(e, table, index.line()), index, unmoved);
  index.set(length - 9, 200);
  const std::string fault = ": index 200 at position " + std::to_string(length - 9) +
                            " is out of range for axis 0 of size 8";
  CHECK(message_of<idx::index_error>([&] { return idx::take(e, table, index.line()); }) ==
        "take" + fault);
  const auto x = zeros<float>({8});
  CHECK(message_of<idx::index_error>([&] { idx::index_add(e, x, 0, index.line(), 1); }) ==
        "index_add" + fault);
  CHECK_BITS(x, list<float>(8));
}
HUGE_TEST(reads_many, "indices are read and checked")

inline void assigns_far(const space& e, int64_t length) {
  require_bytes(length, 3 * length);
  const marked<uint8_t> x{length};
  const auto places = indices(x.places);
  in_both_modes(e, [&](const auto& mode) {
    idx::put(mode, x.line(), places, 0);
    CHECK(idx::count_nonzero(e, x.line()) == 0);
    idx::put(mode, x.line(), places, vector_of<uint8_t>(x.values));
    check_marks(e, x.line(), x, unmoved);
  });
  const marked<uint8_t> source{length};
  idx::index_copy(e, x.matrix(), 0, indices(descending(length / row)), source.matrix());
  check_marks(e, x.line(), source,
              [&](int64_t p) { return length - row - p / row * row + p % row; });
}
HUGE_TEST(assigns_far, "assignments reach elements and rows")

inline void assigns_many(const space& e, int64_t length) {
  require_bytes(0, 2 * length);
  const marked<uint8_t> index{length};
  const marked<uint8_t> source{length};
  source.set(length - 1, 99);  // the last of the many for slot 0
  auto expected = source.values;
  expected.insert(expected.begin(), 99);
  for (const auto way : {route::grouped, route::owned}) {
    INFO(name_of(way));
    const auto x = zeros<uint8_t>({std::ssize(expected)});
    idx::index_copy(idx::detail::forced(e, way), x, 0, index.line(), source.line());
    CHECK_BITS(x, expected);
  }
}
HUGE_TEST(assigns_many, "the last assignment wins among indices")

inline void scatters_all(const space& e, int64_t length) {
  require_bytes(length, 3 * length);
  const marked<uint8_t> x{length};
  const marked<uint8_t> source{length};
  const auto columns = vector_of<uint16_t>(converted<uint16_t>(descending(row)));
  const idx::view<uint16_t> index{columns.data(), {length / row, row}, {0, 1}};
  idx::scatter(e, x.matrix(), 1, index, source.matrix());
  check_marks(e, x.line(), source, [&](int64_t p) { return p / row * row + row - 1 - p % row; });
}
HUGE_TEST(scatters_all, "scatter has both indices and slots")

inline void adds_far(const space& e, int64_t length) {
  require_bytes(0, 5 * length);
  const marked<float> x{length};
  const auto places = indices(x.places);
  const auto values = vector_of<float>(x.values);
  auto expected = x.values;
  for (const auto way : every_route) {
    in_both_modes(idx::detail::forced(e, way), [&](const auto& mode) {
      INFO(name_of(way));
      idx::index_add(mode, x.line(), 0, places, values);
      for (std::size_t k = 0; k < expected.size(); ++k) expected[k] += x.values[k];
      CHECK(peek<float>(x.data(), x.places) == expected);
    });
  }
  CHECK(idx::count_nonzero(e, x.line()) == std::ssize(expected));
}
HUGE_TEST(adds_far, "sums reach slots")

inline void adds_rows(const space& e, int64_t length) {
  require_bytes(0, 5 * length);
  const marked<float> source{length};
  const auto slots = random_indices(length / row, 3);
  const auto expected =
      collected(source, 3 * row, [&](int64_t p) { return slots[p / row] * row + p % row; });
  for (const auto way : {route::grouped, route::owned}) {
    INFO(name_of(way));
    const auto x = zeros<float>({3, row});
    idx::index_add(idx::detail::forced(e, way), x, 0, indices(slots), source.matrix());
    CHECK_BITS(x, expected);
  }
}
HUGE_TEST(adds_rows, "sums read rows of elements")

// Nearly all indices are padding, so the host's sort touches little of its scratch.
inline void adds_marks(const space& e, int64_t length) {
  require_bytes(length, 6 * length);
  const marked<int8_t> index{length, std::byte{0xff}};
  const marked<float> source{length};
  const auto padded = with_lazy_scratch(e).bounds(idx::bounds::pad);
  auto expected = source.values;
  expected.insert(expected.begin(), 0);
  const auto check = [&](const char* strategy, const auto& on) {
    INFO(strategy);
    const auto x = vector_of<float>(list<float>(expected.size()));
    idx::index_add(on, x, 0, index.line(), source.line());
    CHECK_BITS(x, expected);
  };
  check("grouped", idx::detail::forced(padded, route::grouped));
  check("owned", idx::detail::forced(padded, route::owned));
  check("unique", padded.unique());
  check("atomic", idx::detail::forced(padded, route::atomic).relaxed());
}
HUGE_TEST(adds_marks, "each strategy adds the right values from positions")

// Each row of the source is the same, and has whole runs, so their totals repeat too.
inline void adds_in_order(const space& e, int64_t length) {
  const int64_t rows = length / row;
  const auto values = numbers<float>(row);
  list<float> totals;
  for (auto run = values.begin(); run != values.end(); run += 256) {
    totals.push_back(sum_in_runs(list<float>(run, run + 256)));
  }
  list<float> line;
  for (int64_t i = 0; i < rows; ++i) line.insert(line.end(), totals.begin(), totals.end());

  const auto period = vector_of<float>(values);
  const auto ones = vector_of<uint8_t>(list<uint8_t>(row, 1));
  const idx::view<float> source{period.data(), {rows, row}, {0, 1}};
  const idx::view<uint8_t> index{ones.data(), {rows, row}, {0, 1}};
  const auto x = vector_of<float>({7, 8, 9});
  idx::put(e, x, index, source, idx::sum, {.include_self = false});
  CHECK_BITS(x, {7, sum_in_runs(line), 9});
  idx::put(e, x, index, 2, idx::mean, {.include_self = false});
  CHECK_BITS(x, {7, 2, 9});
}

inline void adds_in_order_by_choice(const space& e, int64_t length) {
  require_bytes(length / 4, length);
  adds_in_order(e, length);
}
HUGE_TEST(adds_in_order_by_choice, "one slot has the contract's bits for a count")

inline void adds_in_order_by_sorting(const space& e, int64_t length) {
  require_bytes(16 * length, length);
  adds_in_order(idx::detail::forced(e, route::grouped), length);
}
HUGE_TEST(adds_in_order_by_sorting, "a sort gives the contract's bits for a count")

inline void finds_marks(const space& e, int64_t length) {
  require_bytes(length / 2, 2 * length);
  const marked<uint8_t> x{length};
  CHECK_BITS(idx::nonzero(e, x.line()), x.places);
  CHECK_BITS(idx::masked_select(e, x.line(), idx::mask(x.line())), x.values);
  integers coordinates;
  integers by_row(length / row);
  integers by_column(row);
  for (const int64_t place : x.places) {
    coordinates.insert(coordinates.end(), {place / row, place % row});
    ++by_row[place / row];
    ++by_column[place % row];
  }
  CHECK_BITS(idx::nonzero<int32_t>(e, x.matrix()), converted<int32_t>(coordinates));
  CHECK_BITS(idx::count_nonzero(e, x.matrix(), idx::dims(1)), by_row);
  CHECK_BITS(idx::count_nonzero(e, x.matrix(), idx::dims(0)), by_column);
}
HUGE_TEST(finds_marks, "compaction finds elements")

inline void packs_all(const space& e, int64_t length) {
  require_bytes(length + length / 4, 4 * length);
  const marked<uint8_t> x{length};
  const auto truths = vector_of<bool>(flags(row, 1));
  const idx::view<bool> all{truths.data(), {length / row, row}, {0, 1}};
  CHECK(idx::count_nonzero(e, all) == length);
  check_marks(e, idx::masked_select(e, x.matrix(), all), x, unmoved);
  const marked<uint8_t> spread{length, std::byte{9}};
  idx::masked_scatter(e, spread.matrix(), all, x.line());
  check_marks(e, spread.line(), x, unmoved);
}
HUGE_TEST(packs_all, "masks select a count")

inline void lists_all(const space& e, int64_t length) {
  require_bytes(8 * length + length / 4, 9 * length);
  const auto truth = vector_of<bool>(flags(1, 1));
  const auto found =
      idx::nonzero(e, idx::view<bool>(truth.data(), idx::dims(length), idx::dims(0)));
  REQUIRE(found.extent(0) == length);
  const auto places = marked_places(length);
  CHECK(peek<int64_t>(found.data(), places) == places);
  const auto sample = random_integers(100'000, 0, length - 1);
  CHECK(mismatch(idx::take(e, found, indices(sample)), sample) == "");
  CHECK(idx::count_nonzero(e, found) == length - 1);
}
HUGE_TEST(lists_all, "nonzero has results")

inline void repeats_evenly(const space& e, int64_t length) {
  require_bytes(length, 2 * length);
  const auto result = idx::repeat_interleave(e, vector_of<uint8_t>({0, 1, 0, 2}), length / 4);
  REQUIRE(result.size() == length);
  const integers places{length / 2 - 1, length / 2, length / 4 * 3, length - 1};
  CHECK(peek<uint8_t>(result.data(), places) == list<uint8_t>{1, 0, 2, 2});
  CHECK(idx::count_nonzero(e, result) == length / 2);
}
HUGE_TEST(repeats_evenly, "one repeat count gives results")

inline void repeats_by_counts(const space& e, int64_t length) {
  require_bytes(9 * length, 10 * length);
  const auto result =
      idx::repeat_interleave(e, vector_of<uint8_t>({0, 1, 2}), indices({length - 3, 2, 1}));
  REQUIRE(result.size() == length);
  const integers places{length - 4, length - 3, length - 2, length - 1};
  CHECK(peek<uint8_t>(result.data(), places) == list<uint8_t>{0, 1, 1, 2});
  CHECK(idx::count_nonzero(e, result) == 3);
}
HUGE_TEST(repeats_by_counts, "a list of repeat counts gives results")

}  // namespace test::huge
