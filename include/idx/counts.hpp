// From counts to repeats, and from values to counts.
#pragma once

#include "detail/lowering/counting.hpp"

namespace idx {

/// One count for all elements, or an integer tensor with one count, or one for each.
template <class R>
concept repeat_counts = std::integral<R> || std::convertible_to<const R&, index_view>;

struct count_options {
  /// One element in the executor's memory, which receives the true count.
  view<std::int64_t> count = {};
};

struct bincount_options {
  std::int64_t minlength = 0;
};

/// Repeats each slice along `dim`, or with no dim each element of the flattened `x`.
template <executor E, tensor_like X, repeat_counts R>
result_t<X, E> repeat_interleave(const E& e, const X& x, const R& repeats,
                                 std::optional<std::int64_t> dim = {}) {
  static_assert(E::waits || std::integral<R>,
                "idx: under async a size cannot depend on the data; use the _into twin");
  using T = element_t<const X>;
  return detail::produce<T>(e, "repeat_interleave", [&](auto& c) {
    detail::repeat(c, c.input(x), repeats, dim, capacity_options<T>{});
  });
}

/// Pads or truncates to the extent of `out` along `dim`, and gives the true one.
template <executor E, tensor_like X, output_of<element_t<const X>> Out, repeat_counts R>
auto repeat_interleave_into(const E& e, Out&& out, const X& x, const R& repeats,
                            std::optional<std::int64_t> dim = {},
                            const capacity_options<element_t<const X>>& options = {}) {
  return detail::produce_into<true>(e, "repeat_interleave", out, [&](auto& c) {
    detail::repeat(c, c.input(x), repeats, dim, options);
  });
}

/// Repeats each position by its count: [1, 0, 2] gives [0, 2, 2].
template <executor E>
array<std::int64_t, typename E::space> repeat_interleave(const E& e, const index_view& repeats) {
  return detail::produce_counted<std::int64_t>(e, "repeat_interleave", [&](auto& c) {
    detail::repeat_positions(c, c.input(repeats), nullptr);
  });
}

/// Pads with -1.
template <executor E, output_of<std::int64_t> Out>
auto repeat_interleave_into(const E& e, Out&& out, const index_view& repeats,
                            const count_options& options = {}) {
  return detail::produce_into<true>(e, "repeat_interleave", out, [&](auto& c) {
    detail::repeat_positions(c, c.input(repeats), c.counter(options.count));
  });
}

/// How often each value occurs, in max(largest + 1, minlength) bins. The bounds mode decides what
/// a negative value does.
template <executor E>
array<std::int64_t, typename E::space> bincount(const E& e, const index_view& values,
                                                bincount_options options = {}) {
  return detail::produce_counted<std::int64_t>(e, "bincount", [&](auto& c) {
    detail::bincount<E, std::int64_t>(c, values, 1, options.minlength, {});
  });
}

/// The sum of each value's weights, in the weights' type.
template <executor E, tensor_like W>
result_t<W, E> bincount(const E& e, const index_view& values, const W& weights,
                        bincount_options options = {}) {
  return detail::produce_counted<element_t<const W>>(e, "bincount", [&](auto& c) {
    detail::bincount<E, element_t<const W>>(c, values, weights, options.minlength, {});
  });
}

/// Values past the end of `out` are left out. The true count is the largest value plus one.
template <executor E, output_of<std::int64_t> Out>
auto bincount_into(const E& e, Out&& out, const index_view& values,
                   const count_options& options = {}) {
  return detail::produce_into<true>(e, "bincount", out, [&](auto& c) {
    detail::bincount<E, std::int64_t>(c, values, 1, 0, options.count);
  });
}

template <executor E, writable_tensor Out, tensor_like W>
  requires source_for<W, element_t<Out>>
auto bincount_into(const E& e, Out&& out, const index_view& values, const W& weights,
                   const count_options& options = {}) {
  return detail::produce_into<true>(e, "bincount", out, [&](auto& c) {
    detail::bincount<E, element_t<Out>>(c, values, weights, 0, options.count);
  });
}

}  // namespace idx
