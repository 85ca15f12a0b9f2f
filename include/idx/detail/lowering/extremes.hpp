// Lowering of group_argmax and group_argmin: a fold of keys that carry their positions.
#pragma once

#include "per_group.hpp"

namespace idx::detail {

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
