// gather and scatter: each index names a place along `dim`, and stands at its own coordinates in
// the other dims. The index has the rank of `x`, is no larger outside `dim`, and does not
// broadcast.
#pragma once

#include "detail/lowering/selections.hpp"

namespace idx {

/// For dim 0, `result[i][j] = x[index[i][j]][j]`.
template <executor E, tensor_like X>
result_t<X, E> gather(const E& e, const X& x, std::int64_t dim, const index_for<E>& index,
                      const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "gather", [&](auto& c) {
    detail::read_elements(c, c.input(x), dim, index, c.fill(options.fill));
  });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void gather_into(const E& e, Out&& out, const X& x, std::int64_t dim, const index_for<E>& index,
                 const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "gather", out, [&](auto& c) {
    detail::read_elements(c, c.input(x), dim, index, c.fill(options.fill));
  });
}

/// For dim 0, `x[index[i][j]][j] = source[i][j]`. The source may be larger than the index.
template <executor E, destination X, source_for<element_t<X>> S>
void scatter(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& source) {
  detail::modify(e, "scatter", x, [&](auto& c) {
    detail::write_elements(c, dim, index, c.template source<element_t<X>>(source),
                           detail::writer_for<E, X, S>{});
  });
}

/// As `scatter`, adding.
template <executor E, destination X, source_for<element_t<X>> S>
void scatter_add(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& source) {
  detail::modify(e, "scatter_add", x, [&](auto& c) {
    detail::write_elements(c, dim, index, c.template source<element_t<X>>(source),
                           detail::writer_for<E, X, S, sum_t>{sum, true});
  });
}

/// As `scatter`, reducing.
template <executor E, destination X, source_for<element_t<X>> S, reduction R>
void scatter_reduce(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& source,
                    R reduce, reduce_options options = {}) {
  detail::modify(e, "scatter_reduce", x, [&](auto& c) {
    detail::write_elements(c, dim, index, c.template source<element_t<X>>(source),
                           detail::writer_for<E, X, S, R>{reduce, options.include_self});
  });
}

}  // namespace idx
