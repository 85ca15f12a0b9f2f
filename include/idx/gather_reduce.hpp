// `out[target[e]] op= weight[e] * x[source[e]]` over the edges e, along dim 0, with no row of
// memory for an edge. The bits are those of `index_reduce` on the gathered, weighted rows.
//
// `along` is `idx::edges{sources, targets[, weights]}`, or a grouping that was made from edges.
// The bounds mode applies to sources and targets alike, and leaves out the whole edge.
#pragma once

#include "detail/lowering/along_edges.hpp"
#include "grouping.hpp"

namespace idx {
namespace detail {

template <class Weight>
edges<Weight> edges_of(const edges<Weight>& given) {
  return given;
}

template <class Space, class Weight>
held_edges<Weight> edges_of(const grouping<Space, Weight>& given) {
  return {given.store(), Space::is_host};
}

}  // namespace detail

template <class X>
concept edge_set = requires(const X& along) { detail::edges_of(along); };

template <class T>
struct gather_reduce_options {
  /// The result's rows: by default a grouping's groups, or else as many as `x` has.
  std::optional<std::int64_t> rows = {};
  /// What a row holds that no edge reaches. Zero by default.
  detail::scalar<T> fill = {};
};

/// Reduces into `out` in place. Rows that no edge reaches keep their bits.
template <executor E, writable_tensor Out, tensor_like X, edge_set Edges, reduction R>
  requires source_for<X, element_t<Out>>
void gather_reduce(const E& e, Out&& out, const X& x, const Edges& along, R reduce,
                   reduce_options options = {}) {
  using gatherer = detail::gatherer<E, element_t<Out>, element_t<const X>, R>;
  detail::modify(e, "gather_reduce", out, [&](auto& c) {
    detail::gather_along(c, c.input(x), detail::edges_of(along), detail::rows_in(c, c.target()),
                         gatherer{reduce, options.include_self});
  });
}

/// Reduces into a new array.
template <executor E, tensor_like X, edge_set Edges, reduction R>
result_t<X, E> gather_reduce(const E& e, const X& x, const Edges& along, R reduce,
                             const gather_reduce_options<element_t<const X>>& options = {}) {
  using T = element_t<const X>;
  return detail::produce<T>(e, "gather_reduce", [&](auto& c) {
    detail::gather_along(c, c.input(x), detail::edges_of(along), options.rows,
                         detail::gatherer<E, T, T, R>{reduce, false, c.fill(options.fill).data});
  });
}

/// The rows are by default those of `out`.
template <executor E, tensor_like X, output_of<element_t<const X>> Out, edge_set Edges, reduction R>
void gather_reduce_into(const E& e, Out&& out, const X& x, const Edges& along, R reduce,
                        const gather_reduce_options<element_t<const X>>& options = {}) {
  using T = element_t<const X>;
  detail::produce_into(e, "gather_reduce", out, [&](auto& c) {
    detail::gather_along(c, c.input(x), detail::edges_of(along),
                         options.rows.value_or(detail::rows_in(c, c.target())),
                         detail::gatherer<E, T, T, R>{reduce, false, c.fill(options.fill).data});
  });
}

}  // namespace idx
