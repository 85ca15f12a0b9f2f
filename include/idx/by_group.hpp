// Reductions, positions of extremes and softmax over groups of slices along one dim.
//
// `by` puts each slice of `x` along `dim` in a group, or in none. It is `{index, groups}` with a
// 1-d index, segments such as `idx::by_offsets(offsets)`, or an `idx::grouping`.
#pragma once

#include "detail/lowering/extremes.hpp"
#include "detail/lowering/softmax.hpp"
#include "grouping.hpp"

namespace idx {

/// `x` with `dim` replaced by one slice for each group. An empty group gives `.fill`, by default
/// what PyTorch gives: 0 for a sum, 1 for a product, NaN for a floating mean, and the far end of a
/// real type for `amax` and `amin`. In any other case it is zero.
template <executor E, tensor_like X, reduction R>
result_t<X, E> segment_reduce(const E& e, const X& x, std::int64_t dim, const groups_for<E>& by,
                              R reduce, const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "segment_reduce", [&](auto& c) {
    detail::reduce_segments<E>(c, c.input(x), dim, by, reduce, options.fill);
  });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out, reduction R>
void segment_reduce_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                         const groups_for<E>& by, R reduce,
                         const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "segment_reduce", out, [&](auto& c) {
    detail::reduce_segments<E>(c, c.input(x), dim, by, reduce, options.fill);
  });
}

/// For each group, the position along `dim` of the element that `amax` would give. The first
/// position wins a tie, the first NaN beats all, and an empty group gives -1.
template <executor E, tensor_like X>
array<std::int64_t, typename E::space> group_argmax(const E& e, const X& x, std::int64_t dim,
                                                    const groups_for<E>& by) {
  return detail::produce<std::int64_t>(e, "group_argmax", [&](auto& c) {
    detail::find_extremes<E, element_t<const X>>(c, c.input(x), dim, by, amax);
  });
}

template <executor E, output_of<std::int64_t> Out, tensor_like X>
void group_argmax_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                       const groups_for<E>& by) {
  detail::produce_into(e, "group_argmax", out, [&](auto& c) {
    detail::find_extremes<E, element_t<const X>>(c, c.input(x), dim, by, amax);
  });
}

/// The same for `amin`.
template <executor E, tensor_like X>
array<std::int64_t, typename E::space> group_argmin(const E& e, const X& x, std::int64_t dim,
                                                    const groups_for<E>& by) {
  return detail::produce<std::int64_t>(e, "group_argmin", [&](auto& c) {
    detail::find_extremes<E, element_t<const X>>(c, c.input(x), dim, by, amin);
  });
}

template <executor E, output_of<std::int64_t> Out, tensor_like X>
void group_argmin_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                       const groups_for<E>& by) {
  detail::produce_into(e, "group_argmin", out, [&](auto& c) {
    detail::find_extremes<E, element_t<const X>>(c, c.input(x), dim, by, amin);
  });
}

/// A tensor of a 16-bit float, float or double.
template <class X>
concept real_tensor = tensor_like<X> && detail::built_in_number<element_t<const X>> &&
                      detail::real_float<detail::wide_t<element_t<const X>>>;

/// `exp(x - max) / sum(exp(x - max))` within each group, in the shape of `x`. A slice that is in no
/// group gives `.fill`, by default zero. A group whose maximum is not finite gives NaN.
template <executor E, real_tensor X>
result_t<X, E> group_softmax(const E& e, const X& x, std::int64_t dim, const groups_for<E>& by,
                             const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "group_softmax", [&](auto& c) {
    detail::softmax_by_group<detail::softmax_kind::softmax>(c, c.input(x), dim, by, options.fill);
  });
}

template <executor E, real_tensor X, output_of<element_t<const X>> Out>
void group_softmax_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                        const groups_for<E>& by,
                        const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "group_softmax", out, [&](auto& c) {
    detail::softmax_by_group<detail::softmax_kind::softmax>(c, c.input(x), dim, by, options.fill);
  });
}

/// `(x - max) - log(sum(exp(x - max)))`. The default `.fill` is minus infinity.
template <executor E, real_tensor X>
result_t<X, E> group_log_softmax(const E& e, const X& x, std::int64_t dim, const groups_for<E>& by,
                                 const read_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "group_log_softmax", [&](auto& c) {
    detail::softmax_by_group<detail::softmax_kind::log_softmax>(c, c.input(x), dim, by,
                                                                options.fill);
  });
}

template <executor E, real_tensor X, output_of<element_t<const X>> Out>
void group_log_softmax_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                            const groups_for<E>& by,
                            const read_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "group_log_softmax", out, [&](auto& c) {
    detail::softmax_by_group<detail::softmax_kind::log_softmax>(c, c.input(x), dim, by,
                                                                options.fill);
  });
}

/// `max + log(sum(exp(x - max)))`, one slice for each group. An infinite maximum is the result, and
/// an empty group gives minus infinity.
template <executor E, real_tensor X>
result_t<X, E> group_logsumexp(const E& e, const X& x, std::int64_t dim, const groups_for<E>& by) {
  return detail::produce<element_t<const X>>(e, "group_logsumexp", [&](auto& c) {
    detail::softmax_by_group<detail::softmax_kind::logsumexp>(c, c.input(x), dim, by,
                                                              detail::scalar<element_t<const X>>{});
  });
}

template <executor E, real_tensor X, output_of<element_t<const X>> Out>
void group_logsumexp_into(const E& e, Out&& out, const X& x, std::int64_t dim,
                          const groups_for<E>& by) {
  detail::produce_into(e, "group_logsumexp", out, [&](auto& c) {
    detail::softmax_by_group<detail::softmax_kind::logsumexp>(c, c.input(x), dim, by,
                                                              detail::scalar<element_t<const X>>{});
  });
}

}  // namespace idx
