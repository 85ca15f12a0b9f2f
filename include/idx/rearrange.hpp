// Copies that put the elements in another order.
#pragma once

#include "detail/lowering/rearranging.hpp"

namespace idx {

/// A row-major copy, within the executor's space.
template <executor E, tensor_like X>
result_t<X, E> copy(const E& e, const X& x) {
  return detail::produce<element_t<const X>>(e, "copy",
                                             [&](auto& c) { detail::flip(c, c.input(x), {}); });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void copy_into(const E& e, Out&& out, const X& x) {
  detail::produce_into(e, "copy", out, [&](auto& c) { detail::flip(c, c.input(x), {}); });
}

/// A copy with the given dims reversed; with none, a plain copy.
template <executor E, tensor_like X>
result_t<X, E> flip(const E& e, const X& x, const dims& reversed = {}) {
  return detail::produce<element_t<const X>>(
      e, "flip", [&](auto& c) { detail::flip(c, c.input(x), reversed); });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void flip_into(const E& e, Out&& out, const X& x, const dims& reversed = {}) {
  detail::produce_into(e, "flip", out, [&](auto& c) { detail::flip(c, c.input(x), reversed); });
}

/// A copy shifted cyclically along each dim by its shift. With no dims, `x` rolls as if flat.
template <executor E, tensor_like X>
result_t<X, E> roll(const E& e, const X& x, const dims& shifts, const dims& along = {}) {
  return detail::produce<element_t<const X>>(
      e, "roll", [&](auto& c) { detail::roll(c, c.input(x), shifts, along); });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void roll_into(const E& e, Out&& out, const X& x, const dims& shifts, const dims& along = {}) {
  detail::produce_into(e, "roll", out,
                       [&](auto& c) { detail::roll(c, c.input(x), shifts, along); });
}

}  // namespace idx
