// Lowering of the operations that give one slice for each group: segment_reduce and the positions
// of extremes.
#pragma once

#include <limits>

#include "../grouping.hpp"

namespace idx::detail {

template <class Call>
int dim_to_group(const Call& c, const tensor& x, int64_t dim) {
  if (x.rank() == 0) c.refuse("a 0-d tensor has no dim ", dim);
  return checked_dim(c.operation, dim, x);
}

// The same elements with `dim` moved to the front.
inline tensor rows_first(const tensor& t, int dim) {
  tensor moved = t.origin();
  moved.add_dim(t.shape[dim], t.strides[dim]);
  for (int d = 0; d < t.rank(); ++d) {
    if (d != dim) moved.add_dim(t.shape[d], t.strides[d]);
  }
  return moved;
}

inline int64_t row_size(const tensor& rows) {
  int64_t size = 1;
  for (int d = 1; d < rows.rank(); ++d) size *= rows.shape[d];
  return size;
}

// As `rows_first`, and row-major, so that an element's number gives its address.
template <class Call>
tensor dense_rows(Call& c, const tensor& t, int dim) {
  const tensor rows = rows_first(t, dim);
  return is_row_major(rows) ? rows : c.packed(rows);
}

template <class T, class Reduction>
scalar<T> empty_result() {
  using wide = wide_t<T>;
  constexpr bool is_real = built_in_number<T> && real_float<wide>;
  constexpr bool is_extreme = one_of<Reduction, amax_t, amin_t>;
  [[maybe_unused]] constexpr bool highest = std::same_as<Reduction, amin_t>;
  if constexpr (built_in_number<T> && std::same_as<Reduction, prod_t>) {
    return 1;
  } else if constexpr (is_real && std::same_as<Reduction, mean_t>) {
    return quiet_nan<wide>();
  } else if constexpr (is_real && is_extreme) {
    return infinity<wide>(!highest);
  } else if constexpr (std::integral<T> && is_extreme) {
    return highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  } else {
    return {};
  }
}

template <executor E, class T, class Reduction>
void reduce_segments(call_of<E>& c, const tensor& x, int64_t dim, const membership& by,
                     const Reduction& reduction, const scalar<T>& fill) {
  const int d = dim_to_group(c, x, dim);
  members groups{c, by, dims{x.shape[d]}};
  const scalar<T> if_empty = fill.given() ? fill : empty_result<T, Reduction>();
  const byte* const empty = if_empty.bytes(c.operation);
  const tensor out = c.result(with_extent(x.shape, d, groups.groups()));
  const group_list list = groups.listed(false);
  using rules = policy<T, typename E::space, typename E::mode>;
  reduce_groups(c, out, x, d, list, list.positions,
                rules::template fold<T>(reduction, false, nullptr), empty);
}

template <class Key>
struct candidate {
  Key key;
  int32_t position;
};

// An int64 of the result, which accumulates as a candidate.
template <class Key>
struct winner {
  int64_t position;
};

}  // namespace idx::detail

template <class Key>
struct idx::scalar_traits<idx::detail::winner<Key>> {
  using accumulator = detail::candidate<Key>;
  IDX_INLINE static accumulator widen(const detail::winner<Key>& x) {
    return {Key{}, static_cast<std::int32_t>(x.position)};
  }
  IDX_INLINE static detail::winner<Key> narrow(const accumulator& x) { return {x.position}; }
};

namespace idx::detail {

// Candidates are joined in the order of their positions, so the first keeps a tie.
template <class Extreme>
struct first_extreme_rule : rule_base<candidate<typename Extreme::state>> {
  using state = candidate<typename Extreme::state>;
  static constexpr bool opaque = true;
  Extreme extreme;

  [[nodiscard]] IDX_INLINE state join(const state& a, const state& b) const {
    return extreme.beats(b.key, a.key) ? b : a;
  }
};

template <class Fold>
struct candidate_at {
  Fold extreme;
  const byte* rows;
  splitter columns;

  IDX_INLINE candidate<typename Fold::state> operator()(int64_t number) const {
    const auto key = extreme.take(extreme.read(rows + number * size_of<typename Fold::source>));
    columns.split_any(number);
    return {key, static_cast<int32_t>(number)};
  }
};

template <executor E, class T, class Reduction>
void find_extremes(call_of<E>& c, const tensor& x, int64_t dim, const membership& by,
                   const Reduction& reduction) {
  const int d = dim_to_group(c, x, dim);
  members groups{c, by, dims{x.shape[d]}};
  const tensor out = c.result(with_extent(x.shape, d, groups.groups()));
  const tensor rows = dense_rows(c, x, d);
  const group_list list = groups.listed(false);

  using rules = policy<T, typename E::space, typename E::mode>;
  auto extreme = rules::template fold<T>(reduction, false, nullptr);
  using key = typename decltype(extreme)::state;
  using rule = first_extreme_rule<decltype(extreme.rule)>;
  const fold<winner<key>, candidate<key>, rule> first{rule{{}, extreme.rule}, false};
  const candidate_at<decltype(extreme)> each{extreme, rows.data, splitter::of(row_size(rows))};
  const int64_t none = -1;
  reduce_groups(c, rows_first(out, d), numbering(rows.shape), 0, list, list.positions,
                computed(first, each), &none);
}

}  // namespace idx::detail
