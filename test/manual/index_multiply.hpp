// The new operation of docs/architecture.md.
#pragma once

#include <idx/rows.hpp>

namespace idx {
/// Multiplies slice `index[i]` of `x` by slice `i` of the source.
template <executor E, destination X, source_for<element_t<X>> S>
void index_multiply(const E& e, X&& x, std::int64_t dim, const index_for<E>& index,
                    const S& source) {
  detail::modify(e, "index_multiply", x, [&](auto& c) {
    detail::write_rows(c, dim, index, c.template source<element_t<X>>(source), bounds::strict,
                       detail::writer_for<E, X, S, prod_t>{prod, true});
  });
}
}  // namespace idx
