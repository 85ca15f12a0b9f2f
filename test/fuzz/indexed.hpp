// Reads, assignments and reductions through each family of indices.
#pragma once

#include "fuzz/trial.hpp"

namespace test::fuzz {

using reference::picked;
using reference::selection;

enum class family : std::uint8_t { rows, elements, along, flat, keys };

// The arguments that say where, and the elements that they name.
struct addressed {
  family kind;
  int64_t dim = 0;
  idx::keys keys = {};  // for the other families, their one index
  selection at = {};

  [[nodiscard]] const idx::index_view& index() const { return *keys[0].as<idx::index_view>(); }
};

inline int64_t room_beside(const trial& t, integers shape, int64_t dim) {
  shape[dim] = 1;
  int64_t room = t.budget;
  for (const int64_t extent : shape) room /= std::max<int64_t>(extent, 1);
  return room;
}

inline addressed draw_flat(trial& t, const integers& shape) {
  const auto index =
      t.index(t.shape(t.below(4), t.budget), {size_of(shape), 0, idx::bounds::from_end});
  return {family::flat, 0, {index.view}, {index.resolved.shape, index.resolved.values}};
}

inline addressed draw_rows(trial& t, const integers& shape, int64_t dim) {
  const auto index =
      t.index({t.extent(room_beside(t, shape, dim))}, {shape[dim], dim, idx::bounds::strict});
  return {family::rows,
          t.spelled(dim, std::ssize(shape)),
          {index.view},
          reference::slices(shape, dim, index.resolved.values)};
}

inline addressed draw_elements(trial& t, const integers& shape, int64_t dim) {
  integers own = shape;
  for (int64_t& extent : own) extent -= t.one_in(4) ? t.below(extent) : 0;
  own[dim] = t.extent(room_beside(t, own, dim));
  const auto index = t.index(own, {shape[dim], dim, idx::bounds::strict});
  return {family::elements,
          t.spelled(dim, std::ssize(shape)),
          {index.view},
          reference::along(shape, dim, index.resolved)};
}

inline addressed draw_along(trial& t, const integers& shape, int64_t dim) {
  integers expanded = shape;
  integers own = shape;
  for (int64_t d = 0; d < std::ssize(shape); ++d) {
    if (d == dim || !t.one_in(3)) continue;
    own[d] = shape[d] == 1 ? expanded[d] = t.below(4) : 1;
  }
  integers full = expanded;
  full[dim] = own[dim] = t.extent(room_beside(t, expanded, dim));
  const auto index = t.index(own, {shape[dim], dim, idx::bounds::from_end});
  const auto stretched = picked(index.resolved.values, reference::broadcast(own, full));
  const auto positions =
      picked(reference::broadcast(shape, expanded).positions,
             reference::along(expanded, dim, {full, stretched}), reference::left_out);
  return {family::along, t.spelled(dim, std::ssize(shape)), {index.view}, {full, positions}};
}

// Draws each key for idx and for the reference.
class subscript_drawing {
 public:
  subscript_drawing(trial& t, const integers& shape) : t_{t}, shape_{shape} {
    bool has_ellipsis = false;
    for (int keys = 0; keys < 6 && (keys == 0 || has_ellipsis || !t.one_in(4)); ++keys) {
      const int64_t kind = t.below(8);
      if (kind == 7) {
        add(idx::newaxis, reference::newaxis{});
      } else if (kind == 6 && !has_ellipsis) {
        has_ellipsis = true;
        add(idx::ellipsis, reference::ellipsis{});
        dim_ += t.below(dims_left() + 1);
      } else if (kind == 5 && !block_) {
        add_mask();
      } else if (dims_left() > 0) {
        kind < 2 ? add_array() : kind == 2 ? add_integer() : add_slice();
      }
    }
    while (has_ellipsis && dims_left() > 0) add_slice();
  }

  [[nodiscard]] addressed result() const {
    return {family::keys, 0, keys_, reference::keyed(shape_, plain_)};
  }

 private:
  [[nodiscard]] int64_t dims_left() const { return std::ssize(shape_) - dim_; }
  [[nodiscard]] axis next_axis() const { return {shape_[dim_], dim_, idx::bounds::from_end}; }

  void add(const idx::key& own, reference::key plain) {
    keys_.push_back(own);
    plain_.push_back(std::move(plain));
  }

  void add_array() {
    if (!block_) block_ = t_.shape(t_.below(3), room_beside(t_, shape_, dim_));
    const auto index = t_.index(t_.reduced_shape(*block_), next_axis());
    add(index.view, index.resolved);
    ++dim_;
  }

  void add_integer() {
    const int64_t value = t_.one_in(8) ? t_.stray(shape_[dim_]) : t_.below(shape_[dim_]);
    add(value, reference::index_array{{}, t_.resolve({value}, true, next_axis())});
    ++dim_;
  }

  void add_slice() {
    const int64_t size = shape_[dim_++];
    const auto end = [&] {
      return t_.one_in(2) ? std::optional{t_.between(-size - 2, size + 2)} : std::nullopt;
    };
    const reference::slice plain{end(), end(), t_.one_of<int64_t>({1, -1, 2, -3, size + 1})};
    const bool is_stuck = t_.one_in(128);
    if (is_stuck) t_.expect_shape_error();
    add(idx::slice{plain.start, plain.stop, is_stuck ? 0 : plain.step}, plain);
  }

  void add_mask() {
    const integers covered(shape_.begin() + dim_, shape_.end() - t_.below(dims_left() + 1));
    const operand& mask = t_.mask(covered);
    const auto truth = mask.values<std::uint8_t>();
    block_ = reference::where(truth).shape;
    add(mask.view<bool>(), reference::mask{covered, truth});
    dim_ += std::ssize(covered);
  }

  trial& t_;
  const integers& shape_;
  int64_t dim_ = 0;
  std::optional<integers> block_;  // to which the arrays broadcast
  idx::keys keys_;
  std::vector<reference::key> plain_;
};

inline addressed draw_addressed(trial& t, const integers& shape) {
  const auto kind = static_cast<family>(t.below(5));
  if (kind == family::keys) return subscript_drawing{t, shape}.result();
  if (kind == family::flat || shape.empty()) return draw_flat(t, shape);
  const int64_t dim = t.below(std::ssize(shape));
  if (kind == family::rows) return draw_rows(t, shape, dim);
  return kind == family::elements ? draw_elements(t, shape, dim) : draw_along(t, shape, dim);
}

inline integers draw_subject_shape(trial& t) {
  const int64_t rank = t.one_of({1, 2, 2, 3, 1, 4, 5, 0});
  return t.shape(rank, t.budget >> t.below(3) * 4);
}

template <class T>
T any_element(trial& t) {
  if constexpr (std::same_as<T, float>) return static_cast<float>(t.between(-2, 2));
  T value;
  fill_bytes(&value, sizeof value, t.below(256));
  return value;
}

template <class T>
void try_read(trial& t) {
  const operand& subject = t.subject<T>(draw_subject_shape(t), false);
  const addressed a = draw_addressed(t, subject.shape);
  const auto x = subject.view<T>();
  const T fill = any_element<T>(t);
  const auto expected = picked(subject.values<T>(), a.at, fill);
  t.operation = std::array{"index_select", "gather", "take_along_dim", "take",
                           "index"}[static_cast<int>(a.kind)];
  const auto fresh = [&](const idx::host& e) {
    switch (a.kind) {
      case family::rows:
        return idx::index_select(e, x, a.dim, a.index(), {.fill = fill});
      case family::elements:
        return idx::gather(e, x, a.dim, a.index(), {.fill = fill});
      case family::along:
        return idx::take_along_dim(e, x, a.index(), a.dim, {.fill = fill});
      case family::flat:
        return idx::take(e, x, a.index(), {.fill = fill});
      default:
        return idx::index(e, x, a.keys, {.fill = fill});
    }
  };
  t.produce(a.at.shape, expected, fresh, [&](const idx::host& e, const idx::view<T>& out) {
    switch (a.kind) {
      case family::rows:
        return idx::index_select_into(e, out, x, a.dim, a.index(), {.fill = fill});
      case family::elements:
        return idx::gather_into(e, out, x, a.dim, a.index(), {.fill = fill});
      case family::along:
        return idx::take_along_dim_into(e, out, x, a.index(), a.dim, {.fill = fill});
      case family::flat:
        return idx::take_into(e, out, x, a.index(), {.fill = fill});
      default:
        return static_cast<void>(idx::index_into(e, out, x, a.keys, {.fill = fill}));
    }
  });
}

// A source by the family's shape rule, and its value for each of the selection's positions.
template <class T>
std::pair<idx::view<T>, std::vector<T>> draw_source(trial& t, const addressed& a) {
  integers shape = a.at.shape;
  if (a.kind == family::along || a.kind == family::keys) {
    const operand& source = t.beside<T>(t.reduced_shape(shape));
    return {source.view<T>(),
            picked(source.values<T>(), reference::broadcast(source.shape, shape))};
  }
  if (a.kind == family::elements) {
    for (int64_t& extent : shape) extent += t.one_in(4) ? 1 : 0;
    const operand& source = t.beside<T>(shape);
    return {source.view<T>(), picked(source.values<T>(), reference::corner(shape, a.at.shape))};
  }
  if (a.kind == family::flat) std::ranges::reverse(shape);
  const operand& source = t.beside<T>(t.perhaps_spoiled(shape));
  return {source.view<T>(), source.values<T>()};
}

inline bool has_repeats(const selection& at, int64_t size) {
  std::vector<std::uint8_t> seen(size);
  return std::ranges::any_of(at.positions, [&](int64_t position) {
    return position != reference::left_out && std::exchange(seen[position], 1) != 0;
  });
}

template <class E, class T>
void assign(const E& e, const idx::view<T>& x, const addressed& a, const idx::view<T>& source) {
  switch (a.kind) {
    case family::rows:
      return idx::index_copy(e, x, a.dim, a.index(), source);
    case family::elements:
      return idx::scatter(e, x, a.dim, a.index(), source);
    case family::along:
      return idx::put_along_dim(e, x, a.index(), source, a.dim);
    case family::flat:
      return idx::put(e, x, a.index(), source);
    default:
      return idx::index_put(e, x, a.keys, source);
  }
}

template <class T>
void try_assign(trial& t) {
  const operand& x = t.subject<T>(draw_subject_shape(t), true);
  const addressed a = draw_addressed(t, x.shape);
  const auto source = draw_source<T>(t, a);
  const bool repeats = has_repeats(a.at, size_of(x.shape));
  t.promises_unique = !repeats && t.one_in(2);
  t.operation = std::array{"index_copy", "scatter", "put_along_dim", "put",
                           "index_put"}[static_cast<int>(a.kind)];
  t.modify(x, reference::assigned(x.values<T>(), a.at, source.second), [&](const idx::host& e) {
    if constexpr (std::same_as<T, float>) {
      if (t.is_relaxed && !repeats) return assign(e.relaxed(), x.view<T>(), a, source.first);
    }
    assign(e, x.view<T>(), a, source.first);
  });
}

template <class E, class Reduction>
void reduce(const E& e, const idx::view<float>& x, const addressed& a,
            const idx::view<float>& source, Reduction op, idx::reduce_options options) {
  switch (a.kind) {
    case family::rows:
      return idx::index_reduce(e, x, a.dim, a.index(), source, op, options);
    case family::elements:
      return idx::scatter_reduce(e, x, a.dim, a.index(), source, op, options);
    case family::along:
      return idx::put_along_dim(e, x, a.index(), source, a.dim, op, options);
    case family::flat:
      return idx::put(e, x, a.index(), source, op, options);
    default:
      return idx::index_put(e, x, a.keys, source, op, options);
  }
}

inline void try_reduce(trial& t) {
  const operand& x = t.subject<float>(draw_subject_shape(t), true);
  addressed a = draw_addressed(t, x.shape);
  const auto source = draw_source<float>(t, a);
  const bool averages = !t.is_relaxed && t.one_in(3);
  const bool self = !t.one_in(3);
  const bool prepares = a.kind == family::rows && t.should_succeed() && t.one_in(3);
  t.promises_unique = !has_repeats(a.at, size_of(x.shape)) && t.one_in(2);
  auto expected = x.values<float>();
  reference::reduce(reference::number::f32, expected.data(), a.at, source.second.data(),
                    {averages ? reference::operation::mean : reference::operation::sum, self});
  t.operation = std::array{"index_reduce", "scatter_reduce", "put_along_dim", "put",
                           "index_put"}[static_cast<int>(a.kind)];
  t.modify(x, expected, [&](const idx::host& e) {
    idx::grouping<idx::host> prepared;
    if (prepares) {
      prepared = {e, a.index(), x.shape[a.dim < 0 ? a.dim + std::ssize(x.shape) : a.dim]};
      a.keys[0] = prepared;
    }
    const auto to = x.view<float>();
    if (t.is_relaxed) return reduce(e.relaxed(), to, a, source.first, idx::sum, {self});
    if (averages) return reduce(e, to, a, source.first, idx::mean, {self});
    reduce(e, to, a, source.first, idx::sum, {self});
  });
}

}  // namespace test::fuzz
