// gather_reduce, along edges that are given with the call or held by a grouping.
#pragma once

#include "support/grouped.hpp"
#include "support/user_types.hpp"

namespace test::gathering {

// The row that each edge carries, multiplied and rounded once.
inline list<float> messages(const list<float>& x, const integers& shape, const integers& sources,
                            const list<float>& weights = {}) {
  auto rows = picked(x, reference::slices(shape, 0, sources));
  for (std::size_t i = 0; i < rows.size() && !weights.empty(); ++i)
    rows[i] *= weights[i / shape[1]];
  return rows;
}

SPACE_TEST("gather_reduce has the bits of a gather, a multiply and a reduction",
           "[gather_reduce]") {
  for (const auto& given : group_cases) {
    const integers from{211, given.width};
    const integers to{given.groups, given.width};
    const auto targets = given.index();
    const auto sources = random_indices(given.size, 211);
    const auto at = reference::slices(to, 0, targets);
    const auto rows = numbers<float>(size_of(from));
    const auto factors = numbers<float>(given.size, flavour::rough, 2);
    const auto old = numbers<float>(size_of(to), flavour::rough, 3);
    const auto weighted = messages(rows, from, sources, factors);
    const auto sums = reduced<float>(old, at, weighted);
    const auto means =
        reduced<float>(list<float>(old.size(), 7), at, weighted, {operation::mean, false});
    const tensor<float> x{from, rows};
    const auto s = vector_of<int32_t>(converted<int32_t>(sources));
    const auto t = indices(targets);
    const auto w = vector_of<float>(factors);
    const idx::edges edges{s, t, w};
    const idx::grouping graph{e.bounds(idx::bounds::pad), edges, given.groups, 211};
    for (const auto& v : variants()) {
      INFO(given.name() << ", " << v.name);
      const auto on =
          given.kind == spread::padded ? v.executor.bounds(idx::bounds::pad) : v.executor;
      const tensor<float> out{to, old};
      idx::gather_reduce(on, out, x, edges, idx::sum);
      CHECK_BITS(out, sums);
      CHECK_BITS(idx::gather_reduce(v.executor, x, graph, idx::mean, {.fill = 7}), means);
    }
    INFO(given.name());
    const idx::grouping by_target{e.bounds(idx::bounds::pad), t, given.groups};
    const tensor<float> out{to, old, layout::transposed};
    idx::gather_reduce(e, out, tensor<float>{from, rows, layout::reversed},
                       idx::edges{s, by_target}, idx::amax);
    CHECK_BITS(out, reduced<float>(old, at, messages(rows, from, sources), {operation::amax}));
  }
}

SPACE_TEST("wide rows of odd width take their weights, and empty groups the fill",
           "[gather_reduce][wide]") {
  const integers from{700, 229};
  const integers to{600, 229};
  const auto targets = random_indices(2500, to[0], spread::zipf);
  const auto sources = random_indices(2500, from[0]);
  const auto rows = numbers<float>(size_of(from));
  const auto factors = numbers<float>(2500, flavour::rough, 2);
  const idx::grouping graph{
      e, idx::edges{indices(sources), indices(targets), vector_of<float>(factors)}, to[0], from[0]};
  CHECK_BITS(idx::gather_reduce(e, tensor<float>{from, rows}, graph, idx::sum, {.fill = 7}),
             reduced<float>(list<float>(size_of(to), 7), reference::slices(to, 0, targets),
                            messages(rows, from, sources, factors), {.include_self = false}));
}

SPACE_TEST("much-read rows of 16-bit floats reduce at odd widths, in any layout",
           "[gather_reduce]") {
  const auto targets = random_indices(5003, 90, spread::zipf);
  const auto sources = random_indices(5003, 61);
  for (const int64_t width : {17, 43}) {
    const integers from{61, width};
    const integers to{90, width};
    const auto rows = numbers<idx::half>(size_of(from));
    const auto old = numbers<idx::half>(size_of(to), flavour::rough, 3);
    const auto sums = reduced<idx::half>(old, reference::slices(to, 0, targets),
                                         picked(rows, reference::slices(from, 0, sources)));
    for (const auto form : every_layout) {
      INFO("width " << width << ", " << name_of(form));
      const tensor<idx::half> out{to, old, layout::padded};
      idx::gather_reduce(e, out, tensor<idx::half>{from, rows, form},
                         idx::edges{indices(sources), indices(targets)}, idx::sum);
      CHECK_BITS(out, sums);
    }
  }
}

SPACE_TEST("a table of no rows is never read", "[gather_reduce][errors]") {
  const idx::view<const float> table{nullptr, {0, 9}};
  const auto sources = indices(integers(16, -1));
  const auto targets = indices(integers(16, 0));
  const idx::edges edges{sources, targets};
  CHECK_BITS(idx::gather_reduce(e.bounds(idx::bounds::pad), table, edges, idx::sum, {.rows = 1}),
             list<float>(9));
  CHECK_REFUSED(idx::index_error, "gather_reduce",
                idx::gather_reduce(e, table, edges, idx::sum, {.rows = 1}));
}

SPACE_TEST("a new array has zeros where no edge arrives, and the rows asked for",
           "[gather_reduce]") {
  const auto x = vector_of<float>({1, 2, 4});
  const auto s = indices({0, 2, 1});
  const auto t = indices({1, 1, 0});
  const idx::edges edges{s, t};
  CHECK_BITS(idx::gather_reduce(e, x, edges, idx::sum), {2, 5, 0});
  CHECK_BITS(idx::gather_reduce(e, x, edges, idx::sum, {.rows = 2}), {2, 5});
  const idx::grouping graph{e, edges, 2, 3};
  const auto out = blank<float>({4}, layout::strided);
  idx::gather_reduce_into(e, out, x, graph, idx::sum, {.fill = -1});
  CHECK_BITS(out, {2, 5, -1, -1});
  const auto none = indices({});
  CHECK_BITS(idx::gather_reduce(e, x, idx::edges{none, none}, idx::sum), {0, 0, 0});
  CHECK_BITS(
      idx::gather_reduce(e, zeros<float>({0}), idx::edges{none, none}, idx::sum, {.rows = 2}),
      {0, 0});
}

SPACE_TEST("an edge that is left out at either end is not counted", "[gather_reduce]") {
  const auto x = vector_of<float>({1, 2, 6});
  const auto s = indices({0, -1, 2, 1, -1});
  const auto t = indices({0, 0, 0, -1, 2});
  const auto padded = e.bounds(idx::bounds::pad);
  CHECK_BITS(idx::gather_reduce(padded, x, idx::edges{s, t}, idx::mean, {.fill = 9}), {3.5, 9, 9});
  CHECK_BITS(idx::gather_reduce(e, x, idx::grouping{padded, idx::edges{s, t}, 3}, idx::mean),
             {3.5, 0, 0});
  CHECK_BITS(idx::gather_reduce(e.bounds(idx::bounds::from_end), x, idx::edges{s, t}, idx::sum),
             {13, 0, 8});
}

SPACE_TEST("gather_reduce reads its own destination as it was", "[gather_reduce][overlap]") {
  const auto x = vector_of<float>({1, 10, 100});
  const auto s = indices({0, 1, 2});
  const auto t = indices({1, 2, 0});
  idx::gather_reduce(e, x, x, idx::edges{s, t}, idx::sum);
  CHECK_BITS(x, {101, 11, 110});
  idx::gather_reduce_into(e, x, x, idx::edges{s, t, x}, idx::sum);
  CHECK_BITS(x, {12'100, 10'201, 121});
}

SPACE_TEST("16-bit rows and weights accumulate in float", "[gather_reduce]") {
  const auto x = vector_of<idx::bfloat16>({idx::bfloat16{2}});
  const auto all = indices(integers(1000, 0));
  const auto w = vector_of<idx::bfloat16>(list<idx::bfloat16>(1000, idx::bfloat16{0.5}));
  CHECK_BITS(idx::gather_reduce(e, x, idx::edges{all, all, w}, idx::sum), {idx::bfloat16{1000}});
}

SPACE_TEST("gather_reduce takes a user's operation and number", "[gather_reduce][hooks]") {
  using namespace user_types;
  const auto s = indices({1, 0, 1});
  const auto t = indices({0, 0, 1});
  CHECK_BITS(
      idx::gather_reduce(e, vector_of<affine>({{5, 7}, {2, 3}}), idx::edges{s, t}, compose{}),
      {{10, 22}, {2, 3}});
  const auto w = vector_of<pair>({{1, 2}, {3, 4}, {5, 6}});
  CHECK_BITS(
      idx::gather_reduce(e, vector_of<pair>({{1, 10}, {2, 20}}), idx::edges{s, t, w}, idx::sum),
      {{5, 80}, {10, 120}});
}

SPACE_TEST("a bad edge is named, and nothing is written", "[gather_reduce][errors]") {
  const auto x = vector_of<float>({1, 2, 3});
  const auto out = vector_of<float>({4, 5});
  const auto good = indices({0, 1, 0});
  const auto bad = indices({0, 3, 4});
  const auto worse = indices({0, 0, 2});
  for (const auto mode : {idx::bounds::strict, idx::bounds::pad}) {
    const auto failure = [&](const idx::edges<>& edges) {
      return message_of<idx::index_error>(
          [&] { idx::gather_reduce(e.bounds(mode), out, x, edges, idx::sum); });
    };
    CHECK(failure({bad, good}) ==
          "gather_reduce: index 3 at position 1 is out of range for a table of 3 rows");
    CHECK(failure({bad, worse}) ==
          "gather_reduce: index 2 at position 2 is out of range for axis 0 of size 2");
  }
  const auto two = indices({0, 1});
  const idx::edges edges{good, good};
  CHECK_REFUSED(idx::shape_error, "gather_reduce",
                idx::gather_reduce(e, out, x, idx::edges{two, good}, idx::sum));
  CHECK_REFUSED(idx::shape_error, "gather_reduce",
                idx::gather_reduce(e, x, idx::edges{good, good, out}, idx::sum));
  CHECK_REFUSED(idx::shape_error, "gather_reduce",
                idx::gather_reduce(e, out, zeros<float>({3, 1}), edges, idx::sum));
  CHECK_REFUSED(idx::shape_error, "gather_reduce",
                idx::gather_reduce(e, out, x, idx::grouping{e, edges, 3}, idx::sum));
  CHECK_REFUSED(idx::shape_error, "gather_reduce",
                idx::gather_reduce(e, out, x, idx::grouping{e, edges, 2, 4}, idx::sum));
  CHECK_REFUSED(idx::value_error, "gather_reduce",
                idx::gather_reduce(e, out, x, idx::grouping{e, good, 2}, idx::sum));

  idx::grouping graph{e, edges, 2, 3};
  CHECK_REFUSED(idx::value_error, "rebuild", graph.rebuild(e, good));
  CHECK_REFUSED(idx::index_error, "rebuild", graph.rebuild(e, idx::edges{bad, good}));
  idx::gather_reduce(e, out, x, graph, idx::sum);
  CHECK_BITS(out, {4, 5});
  graph.rebuild(e, idx::edges{worse, good});
  idx::gather_reduce(e, out, x, graph, idx::sum);
  CHECK_BITS(out, {8, 6});
}

}  // namespace test::gathering
