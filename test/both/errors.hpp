// What a bad call says, and where its error goes.
#pragma once

#include <string>

#include "support/space.hpp"

namespace test::errors {

SPACE_TEST("an index error names the first bad index, and the next call works", "[errors]") {
  const auto x = zeros<float>({5});
  CHECK(message_of<idx::index_error>([&] {
          idx::index_add(e, x, 0, indices({0, 1, 2, 7, -1}), 1);
        }) == "index_add: index 7 at position 3 is out of range for axis 0 of size 5");
  CHECK_BITS(x, {0, 0, 0, 0, 0});
  CHECK(memory::healthy());
  idx::index_add(e, x, 0, indices({0, 4, 4}), 1);
  CHECK_BITS(x, {1, 0, 0, 0, 2});
}

SPACE_TEST("the first bad index wins among many, on every executor", "[errors]") {
  auto raw = random_indices(400'000, 5000);
  for (int64_t i = 123'457; i < 400'000; i += 3) raw[i] = i;
  const auto index = indices(raw);
  const auto x = zeros<float>({5000});
  const std::string rest =
      ": index 123457 at position 123457 is out of range for axis 0 of size 5000";
  for (const auto& v : variants()) {
    INFO(v.name);
    in_both_modes(v.executor, [&](const auto& mode) {
      CHECK(message_of<idx::index_error>([&] { return idx::take(mode, x, index); }) ==
            "take" + rest);
      CHECK(message_of<idx::index_error>([&] { idx::scatter_add(mode, x, 0, index, 1); }) ==
            "scatter_add" + rest);
    });
  }
  CHECK_BITS(x, list<float>(5000));
}

SPACE_TEST("a position counts in the index's own shape, and an empty result keeps the keys' order",
           "[errors]") {
  const auto column = indices({0, 7, 1});
  const idx::view<int64_t> expanded{column.data(), {3, 4}, {1, 0}};
  CHECK(message_of<idx::index_error>([&] {
          return idx::gather(e, zeros<float>({5, 4}), 0, expanded);
        }) == "gather: index 7 at position 4 is out of range for axis 0 of size 5");
  CHECK(message_of<idx::index_error>([&] {
          return idx::index(e, zeros<float>({3, 4, 0}), idx::at(indices({0, 9}), indices({7, 0})));
        }) == "index: index 9 at position 1 is out of range for axis 0 of size 3");
}

SPACE_TEST("first means key by key, then row-major", "[errors]") {
  const auto x = zeros<float>({2, 3, 4});
  const tensor<int64_t> late{{2, 2}, {0, 8, 9, 0}, layout::transposed};
  CHECK(message_of<idx::index_error>([&] {
          return idx::index(e, x, idx::at(idx::all, late, indices({-5, 0})));
        }) == "index: index 8 at position 1 is out of range for axis 1 of size 3");
  CHECK(message_of<idx::index_error>(
            [&] { return idx::index_select(e, x, -1, vector_of<uint64_t>({0, ~uint64_t{0}})); }) ==
        "index_select: index 18446744073709551615 at position 1 is out of range for axis 2 "
        "of size 4");
}

SPACE_TEST("shapes that do not fit are refused before any write", "[errors]") {
  const tensor<float> x{{3, 2}, iota<float>(6)};
  const auto pair = indices({0, 1});
  const auto square = zeros<int64_t>({2, 2});
  const auto wide = zeros<int64_t>({2, 3});
  const auto row = zeros<float>({1, 2});
  const auto three = vector_of<bool>({1, 1, 1});
  using error = idx::shape_error;
  CHECK_REFUSED(error, "index_select", idx::index_select(e, x, 2, pair));
  CHECK_REFUSED(error, "index_select", idx::index_select(e, x, -3, pair));
  CHECK_REFUSED(error, "index_select", idx::index_select(e, x, 0, square));
  CHECK_REFUSED(error, "index_select", idx::index_select_into(e, row, x, 0, pair));
  CHECK_REFUSED(error, "index_add", idx::index_add(e, x, 0, pair, row));
  CHECK_REFUSED(error, "index_copy", idx::index_copy(e, x, 0, pair, zeros<float>({2, 3})));
  CHECK_REFUSED(error, "index_fill", idx::index_fill(e, x, 0, pair, row));
  CHECK_REFUSED(error, "gather", idx::gather(e, x, 0, pair));
  CHECK_REFUSED(error, "gather", idx::gather(e, x, 0, wide));
  CHECK_REFUSED(error, "gather", idx::gather_into(e, row, x, 0, square));
  CHECK_REFUSED(error, "scatter", idx::scatter(e, x, 0, square, row));
  CHECK_REFUSED(error, "scatter_add", idx::scatter_add(e, x, 0, wide, zeros<float>({2, 3})));
  CHECK_REFUSED(error, "put", idx::put(e, x, square, row));
  CHECK_REFUSED(error, "take", idx::take_into(e, row, x, square));
  CHECK_REFUSED(error, "take_along_dim", idx::take_along_dim(e, x, wide, 0));
  CHECK_REFUSED(error, "put_along_dim", idx::put_along_dim(e, x, pair, 1, 0));
  CHECK_REFUSED(error, "masked_fill", idx::masked_fill(e, x, three, 1));
  CHECK_REFUSED(error, "masked_select", idx::masked_select(e, x, three));
  CHECK_REFUSED(error, "nonzero", idx::nonzero_into(e, wide, x));
  CHECK_REFUSED(error, "flip", idx::flip_into(e, row, x, {0}));
  CHECK_BITS(x, iota<float>(6));
  CHECK_BITS(row, {0, 0});
  CHECK(memory::healthy());
}

SPACE_TEST("a shape error names the shapes", "[errors]") {
  const auto message = message_of<idx::shape_error>(
      [&] { idx::index_add(e, zeros<float>({3, 2}), 0, indices({0}), zeros<float>({1, 77})); });
  CHECK(message.find("(1, 77)") != std::string::npos);
}

SPACE_TEST("rank 16 works, and rank 17 is refused", "[errors]") {
  const integers shape(16, 2);
  const auto values = noise<float>(size_of(shape));
  const tensor<float> x{shape, values, layout::transposed};
  CHECK_PICKED(idx::index_select(e, x, 9, indices({1, 0})), values, reference::flipped(shape, {9}));
  CHECK_THROWS_AS(idx::flip(e, idx::view<float>{x.data(), integers(17, 1)}), idx::shape_error);
  CHECK_REFUSED(idx::shape_error, "index", idx::index(e, x, idx::at(idx::newaxis)));
}

SPACE_TEST("a status takes the error, and keeps the first while later calls run", "[errors]") {
  idx::status status;
  const auto quiet = e.report(status);
  const auto x = vector_of<float>({1, 2, 3});
  CHECK_BITS(idx::take(quiet, x, indices({2})), {3});
  CHECK(status.ok());
  CHECK_NOTHROW(status.rethrow());

  CHECK(idx::take(quiet, x, indices({0, 3})).size() == 0);
  idx::index_add(quiet, x, 0, indices({0, 9}), 10);
  idx::index_add(quiet, x, 5, indices({0}), 10);
  idx::index_add(quiet, x, 0, indices({1}), 10);
  CHECK_BITS(x, {1, 12, 3});
  CHECK_FALSE(status.ok());
  const std::string first = "take: index 3 at position 1 is out of range for axis 0 of size 3";
  CHECK(status.message() == first);
  CHECK(message_of<idx::index_error>([&] { status.rethrow(); }) == first);

  status.clear();
  CHECK(status.ok());
  CHECK(idx::flip(quiet, x, {0, 0}).size() == 0);
  CHECK_REFUSED(idx::shape_error, "flip", status.rethrow());
  status.clear();
  idx::index_fill(quiet, zeros<uint8_t>({1}), 0, indices({0}), 300);
  CHECK_REFUSED(idx::value_error, "index_fill", status.rethrow());
}

SPACE_TEST("a modifier changes a copy of the executor", "[errors]") {
  const auto x = vector_of<float>({1, 2, 3});
  idx::status status;
  const auto changed = e.bounds(idx::bounds::clamp).report(status).relaxed();
  CHECK_BITS(idx::take(changed, x, indices({9})), {3});
  CHECK_NOTHROW(idx::flip(changed, x, {4}));
  CHECK_THROWS_AS(idx::take(e, x, indices({9})), idx::index_error);
  STATIC_CHECK(std::same_as<decltype(changed)::mode, idx::mode::relaxed>);
  STATIC_CHECK(std::same_as<space::mode, idx::mode::deterministic>);
}

}  // namespace test::errors
