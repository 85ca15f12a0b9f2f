// Inputs that reach each of the host's strategies, which only large or special calls do.
#pragma once

#include <algorithm>
#include <bit>
#include <catch2/catch_template_test_macros.hpp>
#include <numeric>

#include "support/reducing.hpp"

namespace test::strategies {

// A sum, a mean without the old value, a maximum and an assignment, along `dim`. Then a bad index,
// which comes last so that a strategy that wrote as it read would have written.
inline void check_writes(const integers& shape, int64_t dim, const integers& rows,
                         layout form = layout::dense) {
  const auto at = reference::slices(shape, dim, rows);
  const auto old = numbers<float>(size_of(shape));
  const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
  const auto whole = numbers<float>(size_of(at.shape), flavour::whole, 2);
  const tensor<float> source{at.shape, values, form};
  const tensor<float> whole_source{at.shape, whole, form};
  const tensor<float> x{shape, old, form};
  const auto index = indices(rows);
  const bool is_padded = std::ranges::count(rows, -1) > 0;
  const auto check = [&](const list<float>& expected, const auto& call) {
    for (const auto& v : variants()) {
      INFO(rows.size() << " into " << Catch::Detail::stringify(shape) << ", " << name_of(form)
                       << ", " << v.name);
      x.store(old);
      call(is_padded ? v.executor.bounds(idx::bounds::pad) : v.executor);
      CHECK_BITS(x, expected);
    }
  };
  check(reduced<float>(old, at, values),
        [&](const space& e) { idx::index_add(e, x, dim, index, source); });
  check(reduced<float>(old, at, values, {operation::amax}),
        [&](const space& e) { idx::index_reduce(e, x, dim, index, source, idx::amax); });
  check(reduced<float>(old, at, whole, {operation::mean, false}), [&](const space& e) {
    idx::index_reduce(e.relaxed(), x, dim, index, whole_source, idx::mean, {.include_self = false});
  });
  check(assigned(old, at, values),
        [&](const space& e) { idx::index_copy(e, x, dim, index, source); });
  memory::write(index.data() + rows.size() - 1, &shape[dim], sizeof(int64_t));
  check(old, [&](const space& e) {
    CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(e, x, dim, index, source));
    CHECK_REFUSED(idx::index_error, "index_copy", idx::index_copy(e, x, dim, index, source));
  });
}

TEST_CASE("a sorted index is cut where its slot changes", "[strategies]") {
  for (const int64_t slots : {1, 3, 700, 90'001}) {
    auto rows = random_indices(100'003, slots, spread::sorted);
    check_writes({slots}, 0, rows);
    check_writes({slots, 3}, 0, rows);
    std::swap(rows[1], rows.back());
    std::swap(rows[2], rows.back());  // a sample still finds it sorted
    check_writes({slots}, 0, rows);
  }
}

TEST_CASE("sorted rows may be fewer than the tasks that their width would fill", "[strategies]") {
  for (const int64_t width : {5000, 9001, 20'000}) {
    check_writes({30, width}, 0, random_indices(20, 30, spread::sorted));
  }
}

TEST_CASE("cells find a bad index of any size before anything is written", "[strategies][errors]") {
  for (const auto kind : {spread::uniform, spread::hot}) {
    for (const int64_t count : {3001, 600'011}) {
      auto rows = random_indices(count, 300, kind);
      const auto x = zeros<float>({300});
      for (const int64_t bad :
           {int64_t{-1}, int64_t{300}, int64_t{1} << 32, INT64_MIN, INT64_MAX}) {
        rows[count / 3] = bad;
        for (const auto& v : variants()) {
          INFO(bad << " among " << count << ", " << v.name);
          in_both_modes(v.executor, [&](const auto& e) {
            CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(e, x, 0, indices(rows), 1));
          });
          CHECK_BITS(x, list<float>(300));
        }
      }
    }
  }
}

TEST_CASE("owners' borders follow an index that crowds one end", "[strategies]") {
  check_writes({70'000}, 0, random_indices(100'003, 40));
  check_writes({70'000}, 0, random_indices(100'003, 1));
  check_writes({50'000, 2}, 0, random_indices(100'003, 40, spread::padded));
}

TEST_CASE("few slots take many elements, or short rows", "[strategies]") {
  for (const auto kind : {spread::uniform, spread::hot, spread::padded}) {
    check_writes({37}, 0, random_indices(600'001, 37, kind));
    check_writes({37, 5}, 0, random_indices(70'001, 37, kind));
  }
}

TEST_CASE("threads take a crowded owner's contributions in relay", "[strategies]") {
  for (const auto kind : {spread::uniform, spread::hot, spread::zipf, spread::padded}) {
    check_writes({3}, 0, random_indices(400'003, 3, kind));
    check_writes({2, 9}, 0, random_indices(90'001, 2, kind));
    check_writes({40'000}, 0, random_indices(200'003, 200, kind));  // all in one bucket
  }
  // Slots that begin, end or are rare within a leg.
  auto rows = random_indices(300'007, 5);
  std::sort(rows.begin(), rows.begin() + 200'000);
  for (size_t i = 7; i < rows.size(); i += 1171) rows[i] = 5;
  check_writes({7}, 0, rows);
}

TEST_CASE("wide rows are updated where they lie, whatever their runs", "[strategies]") {
  for (const auto kind : {spread::uniform, spread::zipf, spread::hot, spread::padded}) {
    check_writes({6000, 47}, 0, random_indices(9001, 6000, kind));
  }
}

TEST_CASE("a NaN from rows that are updated where they lie is the plain one", "[strategies]") {
  const integers shape{6000, 47};
  for (const auto kind : {spread::uniform, spread::hot}) {
    const auto rows = random_indices(9001, shape[0], kind);
    const auto at = reference::slices(shape, 0, rows);
    const auto old = numbers<float>(size_of(shape), flavour::special);
    const auto values = numbers<float>(size_of(at.shape), flavour::special, 2);
    for (const auto& v : variants()) {
      const tensor<float> x{shape, old};
      idx::index_add(v.executor, x, 0, indices(rows), tensor<float>{at.shape, values});
      CHECK_BITS(x, reduced<float>(old, at, values));
    }
  }
}

TEMPLATE_TEST_CASE("a filter carries elements of each size", "[strategies]", uint8_t, idx::half,
                   double) {
  const auto rows = random_indices(100'003, 300'000, spread::padded);
  const auto old = numbers<TestType>(300'000);
  const auto values = numbers<TestType>(std::ssize(rows), flavour::rough, 2);
  for (const auto& v : variants()) {
    INFO(v.name);
    const auto x = vector_of<TestType>(old);
    idx::index_copy(v.executor.bounds(idx::bounds::pad), x, 0, indices(rows),
                    vector_of<TestType>(values));
    CHECK_BITS(x, assigned(old, flat(rows), values));
  }
}

TEST_CASE("a sorted index's longest group decides whether it has runs", "[strategies]") {
  for (const int64_t longest : {256, 258}) {  // 257 have the bits of a plain loop too
    for (const int64_t start : {0, 127, 128, 511, 50'000 - 130, 100'000 - 258}) {
      integers rows(100'000);
      std::iota(rows.begin(), rows.end(), 0);
      std::fill_n(rows.begin() + start, longest, start);
      check_writes({100'000}, 0, rows);
    }
  }
}

TEST_CASE("a group that is short in each thread's share may still be long", "[strategies]") {
  for (const int64_t gap : {300, 340, 380}) {
    auto rows = permutation(100'000);
    for (std::size_t i = 0; i < rows.size(); i += gap) rows[i] = 5;
    check_writes({200'000}, 0, rows);
  }
}

TEST_CASE("a destination that fits no cache is dealt even by one thread", "[strategies]") {
  constexpr int64_t slots = (1 << 22) + 5;
  const auto rows = random_indices(slots / 2 + 9, slots, spread::zipf);
  const auto old = numbers<float>(slots);
  const auto values = numbers<float>(std::ssize(rows), flavour::rough, 2);
  const auto x = vector_of<float>(old);
  idx::thread_pool alone{1};
  idx::index_add(idx::host{alone}, x, 0, indices(rows), vector_of<float>(values));
  CHECK_BITS(x, reduced<float>(old, flat(rows), values));
  x.store(old);
  idx::index_copy(idx::host{alone}, x, 0, indices(rows), vector_of<float>(values));
  CHECK_BITS(x, assigned(old, flat(rows), values));
}

TEST_CASE("racing assignments leave one of each element's values", "[strategies]") {
  constexpr int64_t slots = 300'001;
  const auto rows = random_indices(200'003, slots, spread::padded);
  const auto old = noise<float>(slots);
  const auto values = picked(noise<float>(slots, 2), flat(rows));  // duplicates agree
  for (const auto& v : variants()) {
    auto taken = route::automatic;
    const auto e = idx::detail::forced(v.executor, route::automatic, &taken).relaxed();
    const auto x = vector_of<float>(old);
    idx::index_copy(e.bounds(idx::bounds::pad), x, 0, indices(rows), vector_of<float>(values));
    CHECK(name_of(taken) == "atomic");
    CHECK_BITS(x, assigned(old, flat(rows), values));
  }
}

TEST_CASE("batches are all checked before any is written", "[strategies][errors]") {
  auto raw = random_indices(64 * 2000, 300);
  raw.back() = 300;
  const tensor<int64_t> index{{64, 2000}, raw};
  const auto x = zeros<float>({64, 300});
  for (const auto& v : variants()) {
    CHECK_REFUSED(idx::index_error, "scatter_add", idx::scatter_add(v.executor, x, 1, index, 1));
    CHECK_BITS(x, list<float>(64 * 300));
  }
}

TEST_CASE("rows are cut into strips, whichever way their columns lie", "[strategies]") {
  check_writes({3, 4099}, 0, random_indices(300, 3));
  check_writes({2, 1300}, 0, random_indices(1500, 2));  // the runs' results need several passes
  check_writes({5, 17'001}, 0, random_indices(7, 5));
  check_writes({9001, 2}, 1, random_indices(5, 2));
  for (const auto form : {layout::dense, layout::padded, layout::strided, layout::transposed}) {
    check_writes({7, 30, 3}, 1, random_indices(3000, 30), form);
    check_writes({32, 10, 21}, 1, random_indices(600, 10, spread::hot), form);
    check_writes({20, 9, 5}, 0, random_indices(4000, 20, spread::zipf), form);
  }
}

TEST_CASE("every strip of a row is filled where a null table has none", "[strategies]") {
  const idx::view<const float> table{nullptr, {0, 40'000}};
  CHECK_BITS(idx::index_select(idx::host{}.bounds(idx::bounds::skip), table, 0, indices({0, 1}),
                               {.fill = 7}),
             list<float>(80'000, 7));
}

TEST_CASE("lanes each pack and gather their own columns of a scattered table", "[strategies]") {
  const integers shape{40, 13, 50};
  auto rows = random_indices(601, shape[0]);
  const auto values = noise<float>(size_of(shape));
  const tensor<float> x{shape, values, layout::transposed};
  const auto expected = picked(values, reference::slices(shape, 0, rows));
  const auto index = indices(rows);
  rows.back() = shape[0];
  auto filled = expected;
  std::fill(filled.end() - (shape[1] * shape[2]), filled.end(), 7);
  for (const auto& v : variants()) {
    INFO(v.name);
    CHECK_BITS(
        idx::index_select(v.executor.bounds(idx::bounds::skip), x, 0, indices(rows), {.fill = 7}),
        filled);
    CHECK_BITS(idx::index_select(v.executor, x, 0, index), expected);
    CHECK_REFUSED(idx::index_error, "index_select",
                  idx::index_select(v.executor, x, 0, indices(rows)));
  }
}

TEST_CASE("many lanes own wide rows only where none would do most of the work", "[strategies]") {
  constexpr int64_t count = 20'000;
  idx::thread_pool pool{16};
  const auto x = zeros<float>({400'000, 16});
  const auto source = zeros<float>({count, 16});
  const auto route_of = [&](const idx::host& e, const integers& rows) {
    auto taken = route::automatic;
    idx::index_add(idx::detail::forced(e, route::automatic, &taken).bounds(idx::bounds::pad), x, 0,
                   indices(rows), source);
    return name_of(taken);
  };
  const idx::host e{pool};
  integers padded(count, -1);
  for (int64_t i = 0; i < count; i += 13) padded[i] = 5;
  CHECK(route_of(e, random_indices(count, 400'000)) == "owned");
  CHECK(route_of(e, random_indices(count, 400'000, spread::hot)) == "grouped");
  CHECK(route_of(e, padded) == "grouped");
  CHECK(route_of(e.unique(), permutation(count)) == "owned");
}

TEST_CASE("a maximum into a large table keeps a hot slot's runs", "[strategies]") {
  constexpr int64_t size = 600'000;
  const auto slots = random_indices(200'000, size, spread::hot);
  const auto old = numbers<float>(size);
  const auto values = numbers<float>(std::ssize(slots), flavour::rough, 2);
  const auto expected = reduced<float>(old, flat(slots), values, {operation::amax, false});
  for (const auto& v : variants()) {
    INFO(v.name);
    const auto x = vector_of<float>(old);
    idx::index_reduce(idx::detail::forced(v.executor, route::owned), x, 0, indices(slots),
                      vector_of<float>(values), idx::amax, {.include_self = false});
    CHECK_BITS(x, expected);
  }
}

TEST_CASE("every half enters and leaves a cell as the reference says", "[strategies]") {
  constexpr int64_t count = (1 << 16) + 3;
  list<idx::half> old;
  for (int64_t i = 0; i < count; ++i) {
    old.push_back(std::bit_cast<idx::half>(static_cast<uint16_t>(i)));
  }
  const auto slots = random_indices(count, count);
  const auto expected = reduced<idx::half>(old, flat(slots), old);
  for (const auto& v : variants()) {
    INFO(v.name);
    const auto x = vector_of<idx::half>(old);
    idx::index_add(idx::detail::forced(v.executor, route::owned), x, 0, indices(slots),
                   vector_of<idx::half>(old));
    CHECK_BITS(x, expected);
  }
}

TEST_CASE("repeats are listed across blocks and tasks", "[strategies]") {
  auto repeats = random_indices(70'001, 4);
  std::fill_n(repeats.begin() + 1000, 5000, 0);
  repeats[30'000] = 20'000;
  list<int64_t> expected;
  for (int64_t i = 0; i < std::ssize(repeats); ++i) expected.insert(expected.end(), repeats[i], i);
  for (const auto& v : variants()) {
    INFO(v.name);
    CHECK_BITS(idx::repeat_interleave(v.executor, indices(repeats)), expected);
  }
}

TEST_CASE("all lanes sort a crowded bucket, in one pass or in two", "[strategies]") {
  idx::thread_pool pool{5};
  const auto e = idx::detail::forced(idx::host{pool}, route::grouped);
  for (const int64_t slots : {50'000, 600'000}) {
    auto rows = random_indices(90'001, slots);
    for (size_t i = 0; i < rows.size(); ++i) rows[i] %= i % 5 == 0 ? slots : 300;
    const auto old = numbers<float>(slots);
    const auto values = numbers<float>(std::ssize(rows), flavour::rough, 2);
    const tensor<float> x{{slots}, old};
    idx::index_add(e, x, 0, indices(rows), tensor<float>{{std::ssize(rows)}, values});
    CHECK_BITS(x, reduced<float>(old, reference::slices({slots}, 0, rows), values));
  }
}

TEST_CASE("a transposed tensor is copied, marked and gathered in tiles", "[strategies][large]") {
  for (const auto& shape : {integers{131, 259}, {64, 128}, {17, 5, 300}, {3, 70, 9, 33}}) {
    const auto values = noise<float>(size_of(shape));
    const auto truth = random_flags(size_of(shape), 0.4);
    const auto rows = random_indices(40 * shape[0], shape[0]);
    for (const auto form : {layout::transposed, layout::channels_last, layout::strided}) {
      const tensor<float> x{shape, values, form};
      const tensor<float> judged{shape, {truth.begin(), truth.end()}, form};
      for (const auto& v : variants()) {
        INFO(Catch::Detail::stringify(shape) << ", " << name_of(form) << ", " << v.name);
        CHECK_BITS(idx::copy(v.executor, x), values);
        CHECK_BITS(idx::nonzero(v.executor, judged), reference::coordinates(shape, truth));
        CHECK_BITS(idx::index_select(v.executor, x, 0, indices(rows)),
                   picked(values, reference::slices(shape, 0, rows)));
      }
    }
  }
}

}  // namespace test::strategies
