// bincount, with and without weights.
#pragma once

#include <algorithm>

#include "both/calls/bincount.hpp"
#include "support/reducing.hpp"
#include "support/vast.hpp"

namespace test::bincount {

SPACE_TEST("bincount counts, and sums weights in the one order", "[bincount]") {
  for (const auto kind : {spread::uniform, spread::zipf, spread::hot}) {
    for (const int64_t slots : {3, 1000, 70'001}) {
      INFO(name_of(kind) << ", " << slots << " bins");
      const auto raw = random_indices(100'003, slots, kind);
      const auto bins = std::ranges::max(raw) + 1;
      const auto weights = numbers<float>(100'003);
      const auto x = vector_of<int32_t>(converted<int32_t>(raw), layout::strided);
      const auto counts = reduced<int64_t>(integers(bins), flat(raw), integers(raw.size(), 1));
      CHECK_BITS(idx::bincount(e, x), counts);
      CHECK_BITS(idx::bincount(e.relaxed(), x), counts);
      CHECK_BITS(idx::bincount(e, x, vector_of<float>(weights, layout::reversed)),
                 reduced<float>(list<float>(bins), flat(raw), weights));
    }
  }
}

SPACE_TEST("bincount is at least minlength long", "[bincount]") {
  CHECK_BITS(idx::bincount(e, indices({1, 1}), {.minlength = 4}), {0, 2, 0, 0});
  CHECK_BITS(idx::bincount(e, indices({2}), {.minlength = 1}), {0, 0, 1});
  CHECK_BITS(idx::bincount(e, indices({}), {.minlength = 2}), {0, 0});
  CHECK_BITS(idx::bincount(e, indices({0}), vector_of<double>({0.5}), {.minlength = 2}), {0.5, 0});
  CHECK(shape_of(idx::bincount(e, indices({}))) == integers{0});
}

SPACE_TEST("bincount_into leaves out values past its capacity, and gives the length",
           "[bincount]") {
  const auto x = indices({0, 4, 2, 2});
  const auto count = blank<int64_t>({1});
  const auto tight = blank<int64_t>({3}, layout::reversed);
  CHECK(idx::bincount_into(e, tight, x, {.count = count.view()}) == 5);
  CHECK_BITS(tight, {1, 0, 2});
  CHECK_BITS(count, {5});
  const auto roomy = blank<float>({6});
  CHECK(idx::bincount_into(e, roomy, x, vector_of<float>({1, 2, 3, 4})) == 5);
  CHECK_BITS(roomy, {1, 0, 7, 0, 2, 0});
}

SPACE_TEST("bincount refuses negative values and shapes that do not fit", "[bincount][errors]") {
  const auto negative = indices({1, -1});
  CHECK_REFUSED(idx::index_error, "bincount", idx::bincount(e, negative));
  CHECK_REFUSED(idx::index_error, "bincount", idx::bincount_into(e, blank<int64_t>({3}), negative));
  CHECK_REFUSED(idx::shape_error, "bincount", idx::bincount(e, zeros<int64_t>({2, 2})));
  CHECK_REFUSED(idx::shape_error, "bincount", idx::bincount(e, indices({0}), zeros<float>({2})));
  CHECK_BITS(idx::bincount(e.bounds(idx::bounds::pad), negative), {0, 1});
}

SPACE_TEST("bincount refuses more bins than there can be", "[bincount][errors]") {
  CHECK_REFUSED(idx::shape_error, "bincount", idx::bincount(e, indices({0, INT64_MAX})));
  CHECK_REFUSED(idx::shape_error, "bincount",
                idx::bincount(e, vector_of<uint64_t>({0, UINT64_MAX})));
  CHECK_REFUSED(idx::shape_error, "bincount",
                idx::bincount(e, indices({0, 1}), {.minlength = INT64_MAX}));
  CHECK_THROWS_AS(idx::bincount(e, indices({0, int64_t{1} << 55})), std::bad_alloc);
}

inline void counts_many(const space& e, int64_t length) {
  vast::require_bytes(length / 4, 2 * length);
  const vast::marked<uint8_t> values{length};
  integers expected(values.places.size() + 1, 1);
  expected[0] = length - std::ssize(values.places);
  CHECK_BITS(idx::bincount(e, values.line()), expected);
}
HUGE_TEST(counts_many, "bincount counts")

}  // namespace test::bincount
