// Sums by group, and along edges.
#pragma once

#include "fuzz/indexed.hpp"

namespace test::fuzz {

// Offsets that need not cover all positions, and the index that they stand for.
inline std::pair<idx::segments, integers> draw_segments(trial& t, int64_t size, int64_t groups) {
  auto wanted = random_indices(groups + 1, size + 1, t.one_of({spread::uniform, spread::zipf}));
  std::ranges::sort(wanted);
  const auto [view, offsets] = t.list({groups + 1}, wanted, size);
  integers index(size, reference::left_out);
  for (int64_t g = 0; g < groups; ++g) {
    std::fill(index.begin() + offsets[g], index.begin() + offsets[g + 1], g);
  }
  return {idx::by_offsets(view), index};
}

inline void try_segments(trial& t) {
  const operand& subject = t.subject<float>(t.shape(t.between(1, 3), t.budget), false);
  const auto x = subject.view<float>();
  const int64_t dim = t.below(x.rank());
  integers shape = subject.shape;
  const int64_t groups = shape[dim] = t.extent(room_beside(t, shape, dim));
  std::optional<idx::groups_for<idx::host>> by;
  integers index;
  if (t.one_in(2)) {
    const auto drawn = draw_segments(t, x.extent(dim), groups);
    by.emplace(drawn.first);
    index = drawn.second;
  } else {
    const auto drawn = t.index({x.extent(dim)}, {groups, 0, idx::bounds::strict});
    by.emplace(drawn.view, groups);
    index = drawn.resolved.values;
  }
  std::vector<float> expected(size_of(shape), 7);
  reference::reduce(reference::number::f32, expected.data(), reference::slices(shape, dim, index),
                    subject.values<float>().data(), {.include_self = false});
  t.operation = "segment_reduce";
  t.produce(
      shape, expected,
      [&](const idx::host& e) {
        return idx::segment_reduce(e, x, dim, *by, idx::sum, {.fill = 7});
      },
      [&](const idx::host& e, const idx::view<float>& out) {
        idx::segment_reduce_into(e, out, x, dim, *by, idx::sum, {.fill = 7});
      });
}

inline void try_edges(trial& t) {
  const operand& out = t.subject<float>(t.shape(t.between(1, 3), t.budget / 4), true);
  const int64_t room = room_beside(t, out.shape, 0);
  integers table_shape = out.shape;
  table_shape[0] = t.extent(room);
  const integers edge_shape = t.shape(t.between(1, 2), room);
  const auto targets = t.index(edge_shape, {out.shape[0], 0, idx::bounds::strict});
  const auto sources = t.index(edge_shape, {table_shape[0], -1, idx::bounds::strict});
  const operand& table = t.beside<float>(table_shape);
  const operand& weights = t.beside<float>(edge_shape);
  const bool self = !t.one_in(3);

  integers kept = targets.resolved.values;
  for (std::size_t edge = 0; edge < kept.size(); ++edge) {
    if (sources.resolved.values[edge] == reference::left_out) kept[edge] = reference::left_out;
  }
  auto rows =
      picked(table.values<float>(), reference::slices(table_shape, 0, sources.resolved.values));
  const auto factors = weights.values<float>();
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] *= factors[i / (rows.size() / kept.size())];
  auto expected = out.values<float>();
  reference::reduce(reference::number::f32, expected.data(), reference::slices(out.shape, 0, kept),
                    rows.data(), {.include_self = self});
  t.operation = "gather_reduce";
  t.modify(out, expected, [&](const idx::host& e) {
    idx::gather_reduce(e, out.view<float>(), table.view<float>(),
                       idx::edges{sources.view, targets.view, weights.view<float>()}, idx::sum,
                       {self});
  });
}

}  // namespace test::fuzz
