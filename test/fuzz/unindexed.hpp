// Copies in another order, and the operations with masks.
#pragma once

#include "fuzz/indexed.hpp"

namespace test::fuzz {

template <class T>
void try_flip_or_roll(trial& t) {
  const operand& subject = t.subject<T>(draw_subject_shape(t), false);
  const auto x = subject.view<T>();
  integers dims = t.order(x.rank());
  dims.resize(t.below(x.rank() + 1));
  if (t.one_in(2)) {
    t.operation = "flip";
    return t.produce(
        subject.shape, picked(subject.values<T>(), reference::flipped(subject.shape, dims)),
        [&](const idx::host& e) { return idx::flip(e, x, dims); },
        [&](const idx::host& e, const idx::view<T>& out) { idx::flip_into(e, out, x, dims); });
  }
  integers shifts(std::max<std::size_t>(dims.size(), 1));
  for (int64_t& shift : shifts) shift = t.between(-x.size() - 1, x.size() + 1);
  const auto from = dims.empty() ? reference::rolled({x.size()}, shifts, {0})
                                 : reference::rolled(subject.shape, shifts, dims);
  t.operation = "roll";
  t.produce(
      subject.shape, picked(subject.values<T>(), from),
      [&](const idx::host& e) { return idx::roll(e, x, shifts, dims); },
      [&](const idx::host& e, const idx::view<T>& out) {
        idx::roll_into(e, out, x, shifts, dims);
      });
}

template <class T>
void try_repeat(trial& t) {
  const operand& subject = t.subject<T>(t.shape(t.between(1, 3), t.budget / 4), false);
  const auto x = subject.view<T>();
  const int64_t dim = t.below(x.rank());
  const int64_t most = t.below(9);
  const auto counts = t.list({x.extent(dim)}, random_integers(x.extent(dim), 0, most), most);
  const auto from = reference::repeated(subject.shape, dim, counts.second);
  t.operation = "repeat_interleave";
  t.produce(
      from.shape, picked(subject.values<T>(), from),
      [&](const idx::host& e) { return idx::repeat_interleave(e, x, counts.first, dim); },
      [&](const idx::host& e, const idx::view<T>& out) {
        t.require(idx::repeat_interleave_into(e, out, x, counts.first, dim) == from.shape[dim],
                  "a wrong count");
      });
}

template <class T>
void try_masked(trial& t) {
  const int64_t action = t.below(4);
  const operand& subject = t.subject<T>(draw_subject_shape(t), action >= 2);
  const operand& given = t.mask(t.reduced_shape(subject.shape));
  const auto x = subject.view<T>();
  const auto mask = given.view<bool>();
  const auto at = reference::where(
      picked(given.values<std::uint8_t>(), reference::broadcast(given.shape, subject.shape)));
  const int64_t count = at.shape[0];
  const T fill = any_element<T>(t);
  const auto old = subject.values<T>();
  t.operation = action < 2 ? "masked_select" : action == 2 ? "masked_fill" : "masked_scatter";
  const auto select_into = [&](const idx::host& e, const idx::view<T>& out) {
    t.require(idx::masked_select_into(e, out, x, mask, {.fill = fill}) == count, "a wrong count");
  };
  if (action == 0) {
    t.produce(
        at.shape, picked(old, at),
        [&](const idx::host& e) { return idx::masked_select(e, x, mask); }, select_into);
  } else if (action == 1) {
    auto expected = picked(old, at);
    expected.resize(t.below(2 * count + 2), fill);
    const operand& out = t.beside<T>({std::ssize(expected)}, true);
    t.modify(out, expected, [&](const idx::host& e) { select_into(e, out.view<T>()); });
  } else if (action == 2) {
    t.modify(subject, reference::filled(old, at, fill),
             [&](const idx::host& e) { idx::masked_fill(e, x, mask, fill); });
  } else {
    const operand& source = t.beside<T>({std::max<int64_t>(count + t.one_of({0, 3, 0, -1}), 0)});
    if (source.shape[0] < count) t.expect_shape_error();
    t.modify(subject, t.should_succeed() ? reference::assigned(old, at, source.values<T>()) : old,
             [&](const idx::host& e) { idx::masked_scatter(e, x, mask, source.view<T>()); });
  }
}

inline void try_nonzero(trial& t) {
  t.subject<std::uint8_t>({t.extent(t.budget)}, false);  // only for others to lie in
  const operand& given = t.mask(draw_subject_shape(t));
  const auto x = given.view<std::uint8_t>();
  const auto truth = given.values<std::uint8_t>();
  const auto found = reference::where(truth);
  if (t.one_in(2) || x.rank() == 0) {
    t.operation = "nonzero";
    return t.produce(
        {found.shape[0], x.rank()}, reference::coordinates(given.shape, truth),
        [&](const idx::host& e) { return idx::nonzero(e, x); },
        [&](const idx::host& e, const idx::view<int64_t>& out) {
          t.require(idx::nonzero_into(e, out, x) == found.shape[0], "a wrong count");
        });
  }
  integers dims = t.order(x.rank());
  dims.resize(t.between(1, x.rank()));
  integers kept = given.shape;
  integers shape;
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (std::ranges::count(dims, d) > 0) {
      kept[d] = 1;
    } else {
      shape.push_back(kept[d]);
    }
  }
  integers counts(size_of(shape));
  for (const int64_t cell : picked(reference::broadcast(kept, given.shape).positions, found)) {
    ++counts[cell];
  }
  t.operation = "count_nonzero";
  t.produce(
      shape, counts, [&](const idx::host& e) { return idx::count_nonzero(e, x, idx::dims{dims}); },
      [&](const idx::host& e, const idx::view<int64_t>& out) {
        idx::count_nonzero_into(e, out, x, idx::dims{dims});
      });
}

}  // namespace test::fuzz
