// idx::grouping: what it holds, and its use in place of an index.
#pragma once

#include "support/grouped.hpp"
#include "support/guarded_resource.hpp"

namespace test::groupings {

inline void check_holds(const idx::grouping<space>& g, const integers& index, int64_t groups) {
  list<int32_t> offsets{values_of(g.offsets()).at(0)};
  list<int32_t> positions;
  for (const auto& group : members_of(index, groups)) {
    for (const int64_t p : group) positions.push_back(static_cast<int32_t>(p));
    offsets.push_back(offsets.back() + static_cast<int32_t>(group.size()));
  }
  CHECK(g.groups() == groups);
  CHECK(g.size() == std::ssize(index));
  CHECK_BITS(g.offsets(), offsets);
  const idx::view<const int32_t> listed{g.permutation().data() + offsets[0], {positions.size()}};
  CHECK_BITS(listed, positions);
}

SPACE_TEST("a grouping shows its offsets and its permutation", "[grouping]") {
  const idx::grouping small{e, indices({2, 0, 2, 1}), 3};
  CHECK_BITS(small.offsets(), {0, 1, 2, 4});
  CHECK_BITS(small.permutation(), {1, 3, 0, 2});
  for (const auto kind : every_spread) {
    for (const int64_t groups : {1, 70, 5000, 3'000'000}) {
      const auto index = random_indices(60'001, groups, kind);
      INFO(name_of(kind) << ", " << groups << " groups");
      const auto all = variants();
      const auto on = all[(groups + static_cast<int>(kind)) % all.size()].executor;
      check_holds({on.bounds(idx::bounds::pad), indices(index), groups}, index, groups);
    }
  }
}

SPACE_TEST("a grouping takes an index of any type, layout and size", "[grouping]") {
  const auto index = random_indices(600, 100);
  for (const auto form : every_layout) {
    INFO(name_of(form));
    check_holds({e, tensor<uint8_t>{{4, 30, 5}, converted<uint8_t>(index), form}, 100}, index, 100);
  }
  check_holds({e, indices({}), 3}, {}, 3);
  check_holds({e, indices({}), 0}, {}, 0);
  check_holds({e.bounds(idx::bounds::skip), indices({4, 0}), 0}, {-1, -1}, 0);
  check_holds({e.bounds(idx::bounds::wrap), indices({-1, 7}), 3}, {2, 1}, 3);
  check_holds({e, tensor<int64_t>{{}, {1}}, 2}, {1}, 2);
}

SPACE_TEST("a grouping comes from offsets, starts or lengths too", "[grouping]") {
  const auto offsets = uneven_offsets(900, 20'000, 7);
  const idx::grouping part{e, idx::by_offsets(indices(offsets)), 20'050};
  const auto index = index_of_offsets(offsets, 20'050);
  check_holds(part, index, 900);
  CHECK_BITS(idx::take(e, indices(iota<int64_t>(900)), part, {.fill = -1}), index);
  check_holds({e, idx::by_starts(indices({0, 2, 2})), 3}, {0, 0, 2}, 3);
  check_holds({e, idx::by_lengths(vector_of<uint8_t>({1, 0, 2, 0})), 3}, {0, 2, 2}, 4);
  check_holds({e, idx::by_offsets(indices({1})), 2}, {-1, -1}, 0);
}

SPACE_TEST("a grouping gives the bits of its index, on every route", "[grouping]") {
  for (const auto& given : group_cases) {
    const auto index = given.index();
    const integers shape{given.groups, given.width};
    const auto at = reference::slices(shape, 0, index);
    const auto old = numbers<float>(size_of(shape));
    const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
    const auto sums = reduced<float>(old, at, values);
    const tensor<float> source{at.shape, values};
    const idx::grouping g{e.bounds(idx::bounds::pad), indices(index), given.groups};
    for (const auto& v : variants()) {
      for (const auto way : {route::automatic, route::grouped}) {
        INFO(given.name() << ", " << v.name << ", " << name_of(way));
        const tensor<float> x{shape, old};
        idx::index_add(idx::detail::forced(v.executor, way), x, 0, g, source);
        CHECK_BITS(x, sums);
      }
    }
    INFO(given.name());
    const tensor<float> x{shape, old, layout::transposed};
    idx::index_reduce(e, x, 0, g, source, idx::mean, {.include_self = false});
    CHECK_BITS(x, reduced<float>(old, at, values, {operation::mean, false}));
  }
}

SPACE_TEST("every indexed write accepts a grouping", "[grouping]") {
  const auto index = random_indices(6 * 400, 6, spread::hot);
  const tensor<int64_t> matrix{{400, 6}, index};
  const auto line = indices(index);
  const idx::grouping of_matrix{e, matrix, 6};
  const idx::grouping of_line{e, line, 6};
  const tensor<float> source{{400, 6}, numbers<float>(2400)};
  const tensor<float> rows{{2400, 6}, numbers<float>(2400 * 6)};
  const tensor<float> columns{{6, 2400}, numbers<float>(2400 * 6)};
  const auto write = [&](int which, const tensor<float>& x, const idx::index_view& flat,
                         const idx::index_view& square) {
    const auto on = idx::detail::forced(e, which % 2 == 0 ? route::automatic : route::grouped);
    switch (which / 2) {
      case 0:
        return idx::index_copy(on, x, 0, flat, rows);
      case 1:
        return idx::index_fill(on, x, 1, flat, 3);
      case 2:
        return idx::index_add(on, x, 1, flat, columns, {.alpha = 0.3});
      case 3:
        return idx::scatter(on, x, 0, square, source);
      case 4:
        return idx::scatter_add(on, x, 0, square, source);
      case 5:
        return idx::put(on, x, square, source, idx::sum);
      case 6:
        return idx::put_along_dim(on, x, square, 0.1, {}, idx::sum);
      case 7:
        return idx::index_put(on, x, idx::at(square, 2), source, idx::sum);
      default:
        return idx::index_put(on, x, idx::at(flat, flat), 0.1, idx::sum);
    }
  };
  for (int which = 0; which < 18; ++which) {
    INFO("write " << which);
    const tensor<float> plain{{6, 6}, numbers<float>(36)};
    const tensor<float> prepared{{6, 6}, numbers<float>(36)};
    write(which, plain, line, matrix);
    write(which, prepared, of_line, of_matrix);
    CHECK_BITS(prepared, values_of(plain));
  }
}

SPACE_TEST("a grouping must fit the axis, and its arguments each other", "[grouping][errors]") {
  const idx::grouping g{e, indices({0, 1}), 5};
  const auto x = vector_of<float>({1, 2, 3});
  CHECK(message_of<idx::shape_error>([&] { idx::index_add(e, x, 0, g, 1); }) ==
        "index_add: a grouping of 5 groups does not fit axis 0 of size 3");
  CHECK_BITS(x, {1, 2, 3});
  CHECK(message_of<idx::index_error>([&] { return idx::grouping{e, indices({0, 5, -1}), 5}; }) ==
        "grouping: index 5 at position 1 is out of range for axis 0 of size 5");
  CHECK_REFUSED(idx::index_error, "grouping", idx::grouping{e, indices({0}), 0});
  CHECK_REFUSED(idx::shape_error, "grouping", idx::grouping{e, indices({0}), -1});
}

SPACE_TEST("2^31 positions, groups or table rows are refused before any allocation",
           "[grouping][errors]") {
  constexpr int64_t many = int64_t{1} << 31;
  guarded_resource resource;
  resource.account.largest = 0;
  const space on = e.memory(resource);
  const auto zero = indices({0});
  const auto x = zeros<float>({1});
  const idx::view<int64_t> endless{zero.data(), {many}, {0}};
  const idx::view<float> tall{x.data(), {many}, {0}};
  const idx::segments whole = idx::by_starts(zero);
  using error = idx::value_error;
  CHECK(
      message_of<error>([&] { return idx::grouping{on, endless, 1}; }) ==
      "grouping: groups and their positions are limited to 2147483647 each, not 1 and 2147483648");
  CHECK_REFUSED(error, "grouping", idx::grouping{on, zero, many});
  CHECK_REFUSED(error, "grouping", idx::grouping{on, whole, many});
  CHECK_REFUSED(error, "grouping", idx::grouping{on, idx::edges{endless, endless}, 1});
  CHECK_REFUSED(error, "grouping", idx::grouping{on, idx::edges{zero, zero}, 1, many});
  CHECK_REFUSED(error, "segment_reduce", idx::segment_reduce(on, tall, 0, whole, idx::sum));
  CHECK_REFUSED(error, "segment_reduce", idx::segment_reduce(on, x, 0, {zero, many}, idx::sum));
  CHECK_REFUSED(error, "group_argmax", idx::group_argmax(on, tall, 0, whole));
  CHECK_REFUSED(error, "group_argmin", idx::group_argmin(on, tall, 0, {endless, 1}));
  CHECK_REFUSED(error, "group_softmax", idx::group_softmax(on, tall, 0, whole));
  CHECK_REFUSED(error, "group_log_softmax", idx::group_log_softmax(on, tall, 0, whole));
  CHECK_REFUSED(error, "group_logsumexp", idx::group_logsumexp(on, tall, 0, whole));
  CHECK_REFUSED(error, "embedding_bag", idx::embedding_bag(on, x, endless, whole, idx::sum));
  CHECK_REFUSED(error, "embedding_bag", idx::embedding_bag(on, tall, zero, whole, idx::sum));
  CHECK_REFUSED(error, "embedding_bag_backward",
                idx::embedding_bag_backward(on, x, endless, whole, 1, idx::sum));
  CHECK_REFUSED(error, "embedding_bag_backward",
                idx::embedding_bag_backward(on, x, zero, whole, many, idx::sum));
  CHECK_REFUSED(error, "embedding_backward", idx::embedding_backward(on, tall, endless, 1));
  CHECK_REFUSED(error, "embedding_backward", idx::embedding_backward(on, x, zero, many));
  CHECK_REFUSED(error, "gather_reduce",
                idx::gather_reduce(on, x, idx::edges{endless, endless}, idx::sum));
  CHECK_REFUSED(error, "gather_reduce",
                idx::gather_reduce(on, tall, idx::edges{zero, zero}, idx::sum, {.rows = 1}));
  CHECK_REFUSED(error, "gather_reduce",
                idx::gather_reduce(on, x, idx::edges{zero, zero}, idx::sum, {.rows = many}));
}

SPACE_TEST("rebuild refills the same memory, and a bad index leaves it empty", "[grouping]") {
  idx::grouping g{e, indices({0, 0, 1}), 3};
  const int32_t* const memory = g.permutation().data();
  g.rebuild(e, indices({2, 1, 2}));
  check_holds(g, {2, 1, 2}, 3);
  g.rebuild(e, g.permutation());
  check_holds(g, {1, 0, 2}, 3);
  g.rebuild(e, idx::by_lengths(indices({0, 3, 0})));
  check_holds(g, {1, 1, 1}, 3);
  CHECK(g.permutation().data() == memory);

  CHECK_REFUSED(idx::shape_error, "rebuild", g.rebuild(e, indices({0, 1})));
  CHECK_REFUSED(idx::shape_error, "rebuild", g.rebuild(e, idx::by_lengths(indices({3}))));
  check_holds(g, {1, 1, 1}, 3);

  const auto x = vector_of<float>({1, 2, 3});
  CHECK_REFUSED(idx::index_error, "rebuild", g.rebuild(e, indices({0, 3, 1})));
  check_holds(g, {-1, -1, -1}, 3);
  idx::index_add(e, x, 0, g, 1);
  g.rebuild(e, indices({0, 0, 0}));
  CHECK_REFUSED(idx::value_error, "rebuild", g.rebuild(e, idx::by_offsets(indices({0, 2, 1, 3}))));
  idx::index_fill(e, x, 0, g, 9);
  CHECK_BITS(x, {1, 2, 3});
}

SPACE_TEST("under report a failed grouping has no groups", "[grouping][errors]") {
  idx::status status;
  idx::grouping g{e.report(status), indices({7}), 2};
  CHECK(status.message() == "grouping: index 7 at position 0 is out of range for axis 0 of size 2");
  CHECK(g.groups() + g.size() + g.offsets().size() == 0);
  CHECK_REFUSED(idx::value_error, "rebuild", g.rebuild(e, indices({})));
  const auto x = vector_of<float>({1});
  idx::index_fill(e, x, 0, g, 9);
  CHECK_BITS(x, {1});
}

}  // namespace test::groupings
