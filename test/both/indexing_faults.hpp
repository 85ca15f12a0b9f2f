// Indexing faults that users of other libraries have hit, each on its smallest input.
#pragma once

#include <limits>
#include <numeric>

#include "support/space.hpp"

namespace test::indexing_faults {

SPACE_TEST("more rows than a grid dimension holds", "[faults]") {
  integers rows(65'537);
  for (int64_t i = 0; i < 65'537; ++i) rows[i] = i % 5;
  in_both_modes(e, [&](const auto& mode) {
    const tensor<float> x{{5, 2}, iota<float>(10)};
    const auto y = values_of(idx::index_select(mode, x, 0, indices(rows)));
    CHECK(list<float>(y.end() - 2, y.end()) == list<float>{2, 3});
    CHECK(std::accumulate(y.begin(), y.end(), 0.0) == 589'821);
  });
}

SPACE_TEST("a mask that selects nothing changes nothing", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const tensor<float> x{{3, 2}, list<float>(6, 1)};
    idx::index_put(mode, x, idx::at(zeros<bool>({3})), zeros<float>({0, 2}), idx::sum);
    CHECK_BITS(x, list<float>(6, 1));
  });
}

SPACE_TEST("an index cannot wrap into nothing", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    CHECK_REFUSED(idx::index_error, "put",
                  idx::put(mode.bounds(idx::bounds::wrap), zeros<float>({0}), indices({2}), 1));
    CHECK_REFUSED(idx::index_error, "index_select",
                  idx::index_select(mode, zeros<float>({3, 0}), 0, indices({7})));
  });
}

SPACE_TEST("memory order is not taken for logical order", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = vector_of<float>(iota<float>(6));
    const idx::view<float> transpose{x.data(), {3, 2}, {1, 3}};
    CHECK_BITS(idx::masked_select(mode, transpose, tensor<bool>{{3, 2}, {1, 0, 1, 1, 0, 1}}),
               {0, 1, 4, 5});
    const integers shape{2, 3, 4, 5};
    const auto truth = random_flags(size_of(shape), 0.5);
    CHECK_BITS(idx::nonzero(mode, tensor<bool>{shape, truth, layout::channels_last}),
               reference::coordinates(shape, truth));
  });
}

SPACE_TEST("an expanded destination is not written", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = vector_of<float>({1, 2});
    const idx::view<float> expanded{x.data(), {2, 2}, {0, 1}};
    CHECK_REFUSED(idx::shape_error, "masked_fill",
                  idx::masked_fill(mode, expanded, tensor<bool>{{2, 2}, {1, 1, 1, 1}}, 9));
    CHECK_BITS(x, {1, 2});
  });
}

SPACE_TEST("the source or the input may be the destination", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto rotation = indices({1, 2, 3, 0});
    const auto x = vector_of<float>({10, 20, 30, 40});
    idx::index_put(mode, x, idx::at(rotation), x);
    CHECK_BITS(x, {40, 10, 20, 30});

    const auto y = vector_of<float>(iota<float>(8));
    const idx::view<float> evens{y.data(), {4}, {2}};
    idx::index_put(mode, evens, idx::at(rotation), evens);
    CHECK_BITS(y, {6, 1, 0, 3, 2, 5, 4, 7});

    const auto z = vector_of<float>({10, 20, 30});
    idx::take_into(mode, z, z, indices({2, 0, 1}));
    CHECK_BITS(z, {30, 10, 20});
  });
}

SPACE_TEST("flip keeps the shape", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto y = idx::flip(mode, tensor<float>{{1, 2, 3}, iota<float>(6)}, {0, 2});
    CHECK(shape_of(y) == integers{1, 2, 3});
    CHECK_BITS(y, {2, 1, 0, 5, 4, 3});
  });
}

struct unknown {
  uint8_t byte;
};

SPACE_TEST("an unknown type can be moved", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = zeros<unknown>({3});
    idx::index_copy(mode, x, 0, indices({2, 0}), vector_of<unknown>({{0x7f}, {0x80}}));
    CHECK_BITS(x, {{0x80}, {0}, {0x7f}});
  });
}

SPACE_TEST("uint8 is an index and not a mask", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = vector_of<float>({10, 20, 30});
    CHECK_BITS(idx::index(mode, x, idx::at(vector_of<uint8_t>({2, 0, 1}))), {30, 10, 20});
  });
}

SPACE_TEST("negative indices count from the end only where that is asked for", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = zeros<float>({3});
    const auto index = indices({-1, 0, -1});
    const auto values = vector_of<float>({1, 2, 4});
    idx::index_put(mode, x, idx::at(index), values, idx::sum);
    CHECK_BITS(x, {2, 0, 5});
    idx::put(mode, x, index, values, idx::sum);
    idx::index_add(mode.bounds(idx::bounds::from_end), x, 0, index, values);
    CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(mode, x, 0, index, values));
    CHECK_BITS(x, {6, 0, 15});
    CHECK_BITS(index, {-1, 0, -1});
  });
}

SPACE_TEST("no bad index passes", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = vector_of<float>({5, 6, 7});
    for (const int64_t bad : {int64_t{3}, int64_t{-4}, (int64_t{1} << 32) + 1}) {
      CHECK_REFUSED(idx::index_error, "index", idx::index(mode, x, idx::at(indices({bad}))));
      CHECK_REFUSED(idx::index_error, "index", idx::index(mode, x, idx::at(bad)));
    }
    const auto largest = std::numeric_limits<uint64_t>::max();
    CHECK_REFUSED(idx::index_error, "index", idx::index(mode, x, idx::at(largest)));
    CHECK_REFUSED(idx::index_error, "index",
                  idx::index(mode, x, idx::at(vector_of<uint64_t>({largest}))));
    CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(mode, x, 0, indices({0, 3}), 1));
    CHECK_BITS(x, {5, 6, 7});
  });
}

SPACE_TEST("padding does not overwrite the last slot", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    for (const auto rule : {idx::bounds::pad, idx::bounds::skip}) {
      const auto x = vector_of<float>({1, 2, 3, 4});
      idx::put(mode.bounds(rule), x, indices({1, -1, -1}), vector_of<float>({50, 0, 0}));
      CHECK_BITS(x, {1, 50, 3, 4});
    }
  });
}

SPACE_TEST("duplicate rows do not race", "[faults]") {
  integers rows(200'000);
  for (int64_t i = 0; i < 200'000; ++i) rows[i] = i % 1000;
  const auto values =
      picked(iota<float>(200'000), reference::broadcast({200'000, 1}, {200'000, 3}));
  const auto x = zeros<float>({1000, 3});
  idx::index_put(e, x, idx::at(indices(rows)), tensor<float>{{200'000, 3}, values});
  CHECK_BITS(x, {values.end() - 3000, values.end()});
}

SPACE_TEST("no update is lost", "[faults]") {
  integers slots(1 << 20);
  for (int64_t i = 0; i < std::ssize(slots); ++i) slots[i] = i % 2;
  in_both_modes(e, [&](const auto& mode) {
    const auto x = zeros<float>({2});
    idx::index_add(mode, x, 0, indices(slots), 1.0);
    CHECK_BITS(x, {524'288, 524'288});
  });
}

SPACE_TEST("an integer apart from an array counts as an array", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const tensor<float> x{{2, 3, 4}, iota<float>(24)};
    const auto y = idx::index(mode, x, idx::at(1, idx::all, indices({0, 3})));
    CHECK(shape_of(y) == integers{2, 3});
    CHECK_BITS(y, {12, 16, 20, 15, 19, 23});
  });
}

SPACE_TEST("a source is short for the mask as broadcast", "[faults]") {
  in_both_modes(e, [](const auto& mode) {
    const auto x = zeros<float>({2, 2});
    const tensor<bool> mask{{1, 2}, {1, 0}};
    idx::masked_scatter(mode, x, mask, vector_of<float>({5, 6}));
    CHECK_REFUSED(idx::shape_error, "masked_scatter",
                  idx::masked_scatter(mode, x, mask, vector_of<float>({7})));
    CHECK_BITS(x, {5, 0, 6, 0});
  });
}

}  // namespace test::indexing_faults
