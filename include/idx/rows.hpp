// Whole slices along one dim, chosen by a 0-d or 1-d index. A source has the shape of `x`, with
// the index's length along that dim.
#pragma once

#include "detail/lowering/selections.hpp"

namespace idx {

/// `x` with `dim` replaced by the slices that `index` names.
template <executor E, tensor_like X>
result_t<X, E> index_select(const E& e, const X& x, std::int64_t dim, const index_for<E>& index,
                            const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "index_select", [&](auto& c) {
    detail::read_rows(c, c.input(x), dim, index, c.fill(options.fill));
  });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void index_select_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                       const index_for<E>& index,
                       const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "index_select", out, [&](auto& c) {
    detail::read_rows(c, c.input(x), dim, index, c.fill(options.fill));
  });
}

/// Adds slice `i` of the source, times `alpha` if given, to slice `index[i]` of `x`.
template <executor E, destination X, source_for<element_t<X>> S>
void index_add(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& source,
               const add_options<element_t<X>>& options = {}) {
  detail::modify(e, "index_add", x, [&](auto& c) {
    const std::byte* alpha = options.alpha.given() ? options.alpha.bytes(c.operation) : nullptr;
    const detail::tensor rows = c.template source<element_t<X>>(source);
    if constexpr (tensor_of<X, bool>) {
      if (alpha != nullptr && *alpha == std::byte{0}) {  // false AND anything
        return detail::write_rows(c, dim, index,
                                  detail::repeated(detail::immediate(alpha, 1), rows.shape),
                                  bounds::strict, detail::writer_for<E, X, bool, sum_t>{sum, true});
      }
    }
    detail::write_rows(c, dim, index, rows, bounds::strict,
                       detail::writer_for<E, X, S, sum_t>{sum, true, alpha});
  });
}

/// Reduces slice `i` of the source into slice `index[i]` of `x`.
template <executor E, destination X, source_for<element_t<X>> S, reduction R>
void index_reduce(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& source,
                  R reduce, reduce_options options = {}) {
  detail::modify(e, "index_reduce", x, [&](auto& c) {
    detail::write_rows(c, dim, index, c.template source<element_t<X>>(source), bounds::strict,
                       detail::writer_for<E, X, S, R>{reduce, options.include_self});
  });
}

/// Copies slice `i` of the source to slice `index[i]` of `x`. Among duplicates the last one wins.
template <executor E, destination X, source_for<element_t<X>> S>
void index_copy(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& source) {
  detail::modify(e, "index_copy", x, [&](auto& c) {
    detail::write_rows(c, dim, index, c.template source<element_t<X>>(source), bounds::strict,
                       detail::writer_for<E, X, S>{});
  });
}

/// Fills the named slices with a scalar or a 0-d tensor. Negative indices count from the end.
template <executor E, destination X, source_for<element_t<X>> S>
void index_fill(const E& e, X&& x, std::int64_t dim, const index_for<E>& index, const S& value) {
  detail::modify(e, "index_fill", x, [&](auto& c) {
    const auto chosen = detail::select_rows(c.operation, c.target(), dim, c.input(index),
                                            c.bounds_or(bounds::from_end));
    const auto one = detail::broadcast_to(c.operation, c.template source<element_t<X>>(value), {});
    detail::writer_for<E, X, S>{}(c, chosen, detail::repeated(one, chosen.table.shape));
  });
}

}  // namespace idx
