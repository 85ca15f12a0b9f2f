// Reading and writing where a mask is true, in logical row-major order.
#pragma once

#include "detail/lowering/compaction.hpp"

namespace idx {

template <class S>
concept mask_or_predicate = tensor_of<const S, bool> || predicate<S>;

/// The selected elements, as a 1-d array. A mask and `x` broadcast together.
template <executor E, tensor_like X, mask_or_predicate Selector>
result_t<X, E> masked_select(const E& e, const X& x, const Selector& selector) {
  return detail::produce_counted<element_t<const X>>(
      e, "masked_select", [&](auto& c) { detail::select_where<E>(c, x, selector, {}); });
}

/// Pads or truncates to the size of `out`, and gives the true count.
template <executor E, tensor_like X, output_of<element_t<const X>> Out, mask_or_predicate Selector>
auto masked_select_into(const E& e, Out&& out, const X& x, const Selector& selector,
                        const capacity_options<element_t<const X>>& options = {}) {
  return detail::produce_into<true>(
      e, "masked_select", out, [&](auto& c) { detail::select_where<E>(c, x, selector, options); });
}

/// Writes a scalar or a 0-d tensor where the mask, broadcast to `x`, is true.
template <executor E, destination X, tensor_of<bool> Mask, class S>
  requires detail::scalar_for<S, element_t<X>> || tensor_of<const S, element_t<X>>
void masked_fill(const E& e, X&& x, const Mask& mask, const S& value) {
  detail::modify(e, "masked_fill", x, [&](auto& c) {
    const detail::tensor where = c.input(mask);
    detail::fill_where(c, where, c.template source<element_t<X>>(value));
  });
}

/// Writes the source's elements, in row-major order, where the mask, broadcast to `x`, is true.
/// A surplus is ignored; a shortage is an error.
template <executor E, destination X, tensor_of<bool> Mask, tensor_of<element_t<X>> S>
void masked_scatter(const E& e, X&& x, const Mask& mask, const S& source) {
  detail::modify(e, "masked_scatter", x, [&](auto& c) {
    const detail::tensor where = c.input(mask);
    detail::spread_where(c, where, c.input(source));
  });
}

}  // namespace idx
