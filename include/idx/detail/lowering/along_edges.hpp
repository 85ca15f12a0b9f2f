// Lowering of gather_reduce, for edges that are given with the call or held by a grouping.
#pragma once

#include "group_store.hpp"

namespace idx::detail {

// The edges of a grouping that was made with weights of type `Weight`.
template <class Weight>
struct held_edges {
  const group_store& store;
  bool on_host;
};

// The destination: the call's own if it writes in place, or else a result of so many rows.
template <class Call>
tensor rows_to_write(Call& c, const tensor& x, int64_t rows, bool in_place) {
  if (!in_place) return c.result(with_extent(x.shape, 0, rows));
  if (c.target().shape != with_extent(x.shape, 0, rows)) {
    c.refuse("rows of shape ", x.shape, " do not fit a destination of shape ", c.target().shape);
  }
  return c.target();
}

template <executor E, class T, class Source, class R, class Weight>
void gather_along(call_of<E>& c, const tensor& x, const edges<Weight>& along,
                  std::optional<int64_t> rows, const gatherer<E, T, Source, R>& how) {
  static_assert(std::is_void_v<Weight> || widens_to<wide_t<Weight>, wide_t<T>>,
                "idx: weights must widen exactly to the accumulator's type");
  const group_list* prepared = along.targets.origin().groups;
  const int64_t groups = rows.value_or(prepared != nullptr ? prepared->groups : rows_in(c, x));
  edge_list list{c, {along.targets, groups}, along.sources, rows_in(c, x), weights_of(along)};
  const tensor out = rows_to_write(c, x, groups, how.if_empty == nullptr);
  how.template group_and_reduce<Weight>(c, out, x, list, list.read_sources());
}

template <executor E, class T, class Source, class R, class Weight>
void gather_along(call_of<E>& c, const tensor& x, const held_edges<Weight>& along,
                  std::optional<int64_t> rows, const gatherer<E, T, Source, R>& how) {
  static_assert(std::same_as<wide_t<Weight>, weight_for<T, Weight>>,
                "idx: a grouping's weights must accumulate in the same type as the destination");
  const group_store& held = along.store;
  c.input(held.index(along.on_host));
  if (!held.source_rows) fail<value_error>(c.operation, "the grouping was not made from edges");
  if (rows_in(c, x) < *held.source_rows) {
    c.refuse("the grouping reads ", *held.source_rows, " rows, which shape ", x.shape, " lacks");
  }
  const int64_t groups = held.list.groups;
  const tensor out = rows_to_write(c, x, rows.value_or(groups), how.if_empty == nullptr);
  if (out.shape[0] < groups) {
    c.refuse("a grouping of ", groups, " groups does not fit axis 0 of size ", out.shape[0]);
  }
  if (how.if_empty != nullptr && out.shape[0] > groups) {
    const tensor rest = narrowed(out, 0, groups, out.shape[0] - groups);
    run_copy(c, copy_job{rest, repeated(immediate(how.if_empty, out.item), rest.shape)});
  }
  how.template reduce<!std::is_void_v<Weight>>(c, narrowed(out, 0, 0, groups), x, held);
}

}  // namespace idx::detail
