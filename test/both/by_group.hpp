// segment_reduce, and the positions of extremes.
#pragma once

#include <limits>

#include "support/grouped.hpp"
#include "support/user_types.hpp"

namespace test::by_group {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

SPACE_TEST("segments are folded in the contract's order, along any dim", "[segments]") {
  const auto offsets = uneven_offsets(60, 4000, 5);
  const auto index = index_of_offsets(offsets, 4020);
  const auto given = indices(offsets, layout::strided);
  for (const auto& [shape, dim] :
       {std::pair{integers{60}, 0}, std::pair{integers{60, 32}, 0}, std::pair{integers{5, 60}, 1},
        std::pair{integers{2, 60, 3}, 1}}) {
    const auto at = reference::slices(shape, dim, index);
    const auto values = numbers<float>(size_of(at.shape));
    const auto sums =
        reduced<float>(list<float>(size_of(shape)), at, values, {.include_self = false});
    for (const auto form : every_layout) {
      INFO(Catch::Detail::stringify(shape) << ", " << name_of(form));
      const auto out = blank<float>(shape, after(form));
      idx::segment_reduce_into(e, out, tensor<float>{at.shape, values, form}, dim,
                               idx::by_offsets(given), idx::sum);
      CHECK_BITS(out, sums);
    }
    const tensor<float> x{at.shape, values};
    for (const auto& v : variants()) {
      INFO(v.name);
      CHECK_BITS(idx::segment_reduce(v.executor.bounds(idx::bounds::pad), x, dim,
                                     {indices(index), 60}, idx::sum),
                 sums);
    }
  }
}

SPACE_TEST("an empty segment gives what PyTorch gives, or the fill", "[segments]") {
  const auto x = vector_of<float>({2, 4});
  const auto lengths = indices({0, 2});
  const auto by = idx::by_lengths(lengths);
  CHECK_BITS(idx::segment_reduce(e, x, 0, by, idx::sum), {0, 6});
  CHECK_BITS(idx::segment_reduce(e, x, 0, by, idx::mean), {nan, 3});
  CHECK_BITS(idx::segment_reduce(e, x, 0, by, idx::amax), {-infinity, 4});
  CHECK_BITS(idx::segment_reduce(e, x, 0, by, idx::amin), {infinity, 2});
  CHECK_BITS(idx::segment_reduce(e, x, 0, by, idx::amin, {.fill = 7}), {7, 2});
  CHECK_BITS(
      idx::segment_reduce(e, zeros<float>({0, 2}), 0, idx::by_starts(indices({0})), idx::sum),
      {0, 0});
  using namespace user_types;
  CHECK_BITS(idx::segment_reduce(e, vector_of<affine>({{2, 3}, {5, 7}}), 0, by, compose{},
                                 {.fill = affine{1, 0}}),
             {{1, 0}, {10, 22}});
}

SPACE_TEST("offsets that decrease or overrun are an error", "[segments][errors]") {
  const auto x = vector_of<float>({1, 2, 3});
  const auto failure = [&](const idx::segments& by) {
    return message_of<std::exception>([&] { idx::segment_reduce_into(e, x, x, 0, by, idx::sum); });
  };
  CHECK(failure(idx::by_offsets(indices({0, 2, 1, 3}))) ==
        "segment_reduce: offset 1 at position 2 is less than the offset 2 before it");
  CHECK(failure(idx::by_starts(indices({0, 1, 4}))) ==
        "segment_reduce: offset 4 at position 2 is out of range for size 3");
  CHECK(failure(idx::by_offsets(indices({-1, 1, 2, 3}))) ==
        "segment_reduce: offset -1 at position 0 is out of range for size 3");
  CHECK(failure(idx::by_offsets(indices({0, 1, 2, (int64_t{1} << 32) + 3}))) ==
        "segment_reduce: offset 4294967299 at position 3 is out of range for size 3");
  CHECK(failure(idx::by_lengths(indices({1, 1, 2}))) ==
        "segment_reduce: the lengths add up to 4, not to the size 3");
  CHECK(failure(idx::by_lengths(indices({2, -1, 2}))) ==
        "segment_reduce: the count -1 at position 1 is negative");
  CHECK(failure(idx::by_offsets(indices({}))) ==
        "segment_reduce: the offsets need at least one entry");
  CHECK_BITS(x, {1, 2, 3});
  CHECK_REFUSED(idx::shape_error, "segment_reduce",
                idx::segment_reduce(e, x, 0, {indices({0, 0}), 1}, idx::sum));
  CHECK_REFUSED(idx::shape_error, "group_argmax", idx::group_argmax(e, x, 1, idx::by_rows()));
}

SPACE_TEST("the first position wins a tie, and an empty group gives -1", "[extremes]") {
  CHECK_BITS(idx::group_argmax(e, vector_of<float>({-4, -7, -2}), 0, {indices({0, 2, 0}), 3}),
             {2, -1, 1});
  for (const auto& given : group_cases) {
    const auto index = given.index();
    const auto values = numbers<float>(given.size * given.width, flavour::whole);
    list<int64_t> highest;
    list<int64_t> lowest;
    for (const auto& group : members_of(index, given.groups)) {
      for (int64_t j = 0; j < given.width; ++j) {
        const auto before = [&](int64_t a, int64_t b) {
          return values[a * given.width + j] < values[b * given.width + j];
        };
        highest.push_back(group.empty() ? -1
                                        : *std::max_element(group.begin(), group.end(), before));
        lowest.push_back(group.empty() ? -1
                                       : *std::min_element(group.begin(), group.end(), before));
      }
    }
    INFO(given.name());
    const auto padded = e.bounds(idx::bounds::pad);
    const tensor<float> x{{given.size, given.width}, values};
    CHECK_BITS(idx::group_argmax(padded, x, 0, {indices(index), given.groups}), highest);
    // The same memory as a transposed pair, grouped along dim 1.
    const auto out = blank<int64_t>({given.groups, given.width});
    idx::group_argmin_into(
        e, idx::view<int64_t>{out.data(), {given.width, given.groups}, {1, given.width}},
        idx::view<float>{x.data(), {given.width, given.size}, {1, given.width}}, 1,
        idx::grouping{padded, indices(index), given.groups});
    CHECK_BITS(out, lowest);
  }
}

SPACE_TEST("extremes are ordered as amax and amin order them", "[extremes]") {
  const auto lengths = indices({3, 2});
  const auto by = idx::by_lengths(lengths);
  const auto reals = vector_of<float>({1, nan, -nan, -0.0F, 0.0F}, layout::reversed);
  CHECK_BITS(idx::group_argmax(e, reals, 0, by), {1, 4});
  CHECK_BITS(idx::group_argmin(e, reals, 0, by), {1, 3});
  const auto wide = vector_of<int64_t>({-1, INT64_MAX - 1, INT64_MAX, INT64_MIN, INT64_MIN});
  CHECK_BITS(idx::group_argmax(e, wide, 0, by), {2, 3});
  CHECK_BITS(idx::group_argmin(e, wide, 0, by), {0, 3});
  const auto waves = vector_of<cfloat>({{0, 2}, {-3, -4}, {-3, -4}, {1, 1}, {0, nan}});
  CHECK_BITS(idx::group_argmax(e, waves, 0, by), {1, 4});
  CHECK_BITS(idx::group_argmin(e, waves, 0, by), {0, 4});
  const auto pairs = vector_of<user_types::pair>({{1, 9}, {2, 0}, {2, 5}, {0, 0}, {0, 1}});
  CHECK_BITS(idx::group_argmax(e, pairs, 0, by), {1, 3});
}

}  // namespace test::by_group
