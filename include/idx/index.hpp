// NumPy-style subscripts. Negative indices count from the end unless the executor says otherwise.
#pragma once

#include "detail/lowering/subscripting.hpp"

namespace idx {

/// `x[keys]`, as a new array.
template <executor E, tensor_like X, std::convertible_to<key_span> Keys>
result_t<X, E> index(const E& e, const X& x, const Keys& list,
                     const read_options<element_t<const X>>& options = {}) {
  static_assert(E::waits || !detail::has_mask_key<Keys>,
                "idx: under async a size cannot depend on the data; use the _into twin");
  return detail::produce<element_t<const X>>(e, "index", [&](auto& c) {
    detail::read_keys(c, c.input(x), list, c.fill(options.fill), nullptr);
  });
}

/// With a mask among the keys, `out` sets the capacity of the dim that it gives. The count is the
/// last extent of the arrays' common shape.
template <executor E, tensor_like X, output_of<element_t<const X>> Out>
auto index_into(const E& e, Out&& out, const X& x, key_span list,
                const capacity_options<element_t<const X>>& options = {}) {
  return detail::produce_into<true>(e, "index", out, [&](auto& c) {
    detail::read_keys(c, c.input(x), list, c.fill(options.fill), c.counter(options.count));
  });
}

/// `x[keys] = values`. The values broadcast, and among duplicates the last one wins.
template <executor E, destination X, source_for<element_t<X>> S>
void index_put(const E& e, X&& x, key_span list, const S& values) {
  detail::modify(e, "index_put", x, [&](auto& c) {
    detail::write_keys(c, list, c.template source<element_t<X>>(values),
                       detail::writer_for<E, X, S>{});
  });
}

/// Reduces the values into `x[keys]`, as NumPy's `ufunc.at` does.
template <executor E, destination X, source_for<element_t<X>> S, reduction R>
void index_put(const E& e, X&& x, key_span list, const S& values, R reduce,
               reduce_options options = {}) {
  detail::modify(e, "index_put", x, [&](auto& c) {
    detail::write_keys(c, list, c.template source<element_t<X>>(values),
                       detail::writer_for<E, X, S, R>{reduce, options.include_self});
  });
}

}  // namespace idx
