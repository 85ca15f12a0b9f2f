// take and put, by row-major position or along a dim. Negative indices count from the end unless
// the executor says otherwise.
#pragma once

#include "detail/lowering/selections.hpp"

namespace idx {

/// The elements at the given row-major positions, in the index's shape.
template <executor E, tensor_like X>
result_t<X, E> take(const E& e, const X& x, const index_for<E>& index,
                    const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(
      e, "take", [&](auto& c) { detail::read_flat(c, c.input(x), index, c.fill(options.fill)); });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void take_into(const E& e, Out&& out, const X& x, const index_for<E>& index,
               const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "take", out, [&](auto& c) {
    detail::read_flat(c, c.input(x), index, c.fill(options.fill));
  });
}

/// Writes to the given row-major positions. The source has as many elements as the index.
template <executor E, destination X, source_for<element_t<X>> S>
void put(const E& e, X&& x, const index_for<E>& index, const S& source) {
  detail::modify(e, "put", x, [&](auto& c) {
    detail::write_flat(c, index, c.template source<element_t<X>>(source),
                       detail::writer_for<E, X, S>{});
  });
}

template <executor E, destination X, source_for<element_t<X>> S, reduction R>
void put(const E& e, X&& x, const index_for<E>& index, const S& source, R reduce,
         reduce_options options = {}) {
  detail::modify(e, "put", x, [&](auto& c) {
    detail::write_flat(c, index, c.template source<element_t<X>>(source),
                       detail::writer_for<E, X, S, R>{reduce, options.include_self});
  });
}

/// As `gather`, with `x` and the index broadcast outside `dim`. With no dim, both are flattened.
template <executor E, tensor_like X>
result_t<X, E> take_along_dim(const E& e, const X& x, const index_for<E>& index,
                              std::optional<std::int64_t> dim = {},
                              const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "take_along_dim", [&](auto& c) {
    detail::read(c, detail::select_along(c, c.input(x), c.input(index), dim), c.fill(options.fill));
  });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void take_along_dim_into(const E& e, Out&& out, const X& x, const index_for<E>& index,
                         std::optional<std::int64_t> dim = {},
                         const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "take_along_dim", out, [&](auto& c) {
    detail::read(c, detail::select_along(c, c.input(x), c.input(index), dim), c.fill(options.fill));
  });
}

/// Writes where `take_along_dim` reads. The values broadcast.
template <executor E, destination X, source_for<element_t<X>> S>
void put_along_dim(const E& e, X&& x, const index_for<E>& index, const S& values,
                   std::optional<std::int64_t> dim = {}) {
  detail::modify(e, "put_along_dim", x, [&](auto& c) {
    detail::write_along(c, index, c.template source<element_t<X>>(values), dim,
                        detail::writer_for<E, X, S>{});
  });
}

template <executor E, destination X, source_for<element_t<X>> S, reduction R>
void put_along_dim(const E& e, X&& x, const index_for<E>& index, const S& values,
                   std::optional<std::int64_t> dim, R reduce, reduce_options options = {}) {
  detail::modify(e, "put_along_dim", x, [&](auto& c) {
    detail::write_along(c, index, c.template source<element_t<X>>(values), dim,
                        detail::writer_for<E, X, S, R>{reduce, options.include_self});
  });
}

}  // namespace idx
