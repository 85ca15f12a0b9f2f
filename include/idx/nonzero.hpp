// Finding and counting the elements that are not zero, or that a predicate accepts. NaN and
// denormals count; -0 does not.
#pragma once

#include "detail/lowering/compaction.hpp"

namespace idx {

/// Coordinates of shape (count, rank), in logical row-major order, with contiguous columns.
/// `Index` is int64 or int32.
template <std::signed_integral Index = std::int64_t, executor E, tensor_like X,
          predicate P = detail::not_zero>
array<Index, typename E::space> nonzero(const E& e, const X& x, P accepts = {}) {
  return detail::produce_counted<Index>(e, "nonzero", [&](auto& c) {
    detail::find_all<Index>(c, c.input(x), detail::test_of<E, X>(accepts));
  });
}

/// Pads or truncates to the rows of `out`, and gives the true count.
template <executor E, writable_tensor Out, tensor_like X, predicate P>
auto nonzero_into(const E& e, Out&& out, const X& x, P accepts,
                  const capacity_options<element_t<Out>>& options = {}) {
  return detail::produce_into<true>(e, "nonzero", out, [&](auto& c) {
    detail::find_up_to(c, c.input(x), detail::test_of<E, X>(accepts), c.capacity(), options);
  });
}

template <executor E, writable_tensor Out, tensor_like X>
auto nonzero_into(const E& e, Out&& out, const X& x,
                  const capacity_options<element_t<Out>>& options = {}) {
  return nonzero_into(e, out, x, detail::not_zero{}, options);
}

/// Coordinates of shape (size, rank), row-major, padded or truncated. It never needs to wait.
template <std::signed_integral Index = std::int64_t, executor E, tensor_like X, predicate P>
array<Index, typename E::space> nonzero_static(
    const E& e, const X& x, std::int64_t size, P accepts,
    const std::type_identity_t<capacity_options<Index>>& options = {}) {
  return detail::produce<Index>(e, "nonzero_static", [&](auto& c) {
    detail::find_up_to(c, c.input(x), detail::test_of<E, X>(accepts), size, options);
  });
}

template <std::signed_integral Index = std::int64_t, executor E, tensor_like X>
array<Index, typename E::space> nonzero_static(
    const E& e, const X& x, std::int64_t size,
    const std::type_identity_t<capacity_options<Index>>& options = {}) {
  return nonzero_static<Index>(e, x, size, detail::not_zero{}, options);
}

template <executor E, writable_tensor Out, tensor_like X, predicate P>
auto nonzero_static_into(const E& e, Out&& out, const X& x, P accepts,
                         const capacity_options<element_t<Out>>& options = {}) {
  return detail::produce_into<true>(e, "nonzero_static", out, [&](auto& c) {
    detail::find_up_to(c, c.input(x), detail::test_of<E, X>(accepts), c.capacity(), options);
  });
}

template <executor E, writable_tensor Out, tensor_like X>
auto nonzero_static_into(const E& e, Out&& out, const X& x,
                         const capacity_options<element_t<Out>>& options = {}) {
  return nonzero_static_into(e, out, x, detail::not_zero{}, options);
}

/// The count over all of `x`.
template <executor E, tensor_like X, predicate P = detail::not_zero>
std::int64_t count_nonzero(const E& e, const X& x, P accepts = {}) {
  static_assert(E::waits, "idx: under async a count cannot be returned; use count_nonzero_into");
  return detail::run(e, "count_nonzero", [&](auto& c) {
    detail::count_all(c, c.input(x), detail::test_of<E, X>(accepts), nullptr);
    return c.fetch();
  });
}

/// The counts over the given dims, or over all if there are none.
template <executor E, tensor_like X, predicate P = detail::not_zero>
array<std::int64_t, typename E::space> count_nonzero(const E& e, const X& x, const dims& over,
                                                     P accepts = {}) {
  return detail::produce<std::int64_t>(e, "count_nonzero", [&](auto& c) {
    detail::count_along(c, c.input(x), over, detail::test_of<E, X>(accepts));
  });
}

template <executor E, output_of<std::int64_t> Out, tensor_like X, predicate P = detail::not_zero>
void count_nonzero_into(const E& e, Out&& out, const X& x, const dims& over, P accepts = {}) {
  detail::produce_into(e, "count_nonzero", out, [&](auto& c) {
    detail::count_along(c, c.input(x), over, detail::test_of<E, X>(accepts));
  });
}

/// The count over all of `x`, into any tensor of one element.
template <executor E, output_of<std::int64_t> Out, tensor_like X, predicate P = detail::not_zero>
void count_nonzero_into(const E& e, Out&& out, const X& x, P accepts = {}) {
  const view<std::int64_t> given = view_of(out);
  count_nonzero_into(e, given.size() == 1 ? view<std::int64_t>{given.data(), {}} : given, x, {},
                     accepts);
}

}  // namespace idx
