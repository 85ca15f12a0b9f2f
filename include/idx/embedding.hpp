// Bags of rows from an embedding table, and the gradients of look-ups.
//
// `bags` divides the indices, in row-major order: `idx::by_starts(offsets)` as in PyTorch,
// `idx::by_rows()` for a matrix of indices, or any other groups.
#pragma once

#include "detail/lowering/bags.hpp"
#include "grouping.hpp"

namespace idx {

struct embedding_options {
  /// A row whose look-ups are neither reduced nor counted, and get no gradient. It may count from
  /// the end.
  std::optional<std::int64_t> padding_index = {};
};

template <class T>
struct bag_options {
  /// As in `embedding_options`.
  std::optional<std::int64_t> padding_index = {};
  /// A factor for each index, of the same shape. Only a sum takes them.
  detail::optional_tensor<T> per_sample_weights = {};
};

/// Row `b` of the result reduces the rows of `table` that bag `b` names. An empty bag gives zeros.
template <executor E, tensor_like X, reduction R>
result_t<X, E> embedding_bag(const E& e, const X& table, const index_for<E>& indices,
                             const groups_for<E>& bags, R reduce,
                             const bag_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "embedding_bag", [&](auto& c) {
    detail::reduce_bags<E>(c, c.input(table), indices, bags, reduce, options.padding_index,
                           options.per_sample_weights);
  });
}

template <executor E, tensor_like X, output_of<element_t<const X>> Out, reduction R>
void embedding_bag_into(const E& e, Out&& out, const X& table, const index_for<E>& indices,
                        const groups_for<E>& bags, R reduce,
                        const bag_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "embedding_bag", out, [&](auto& c) {
    detail::reduce_bags<E>(c, c.input(table), indices, bags, reduce, options.padding_index,
                           options.per_sample_weights);
  });
}

/// The reductions of a bag whose gradient does not depend on the table.
template <class R>
concept linear_reduction = detail::one_of<R, sum_t, mean_t>;

/// The gradient of a table of `rows`, from that of `embedding_bag`'s result. For a mean, each bag's
/// gradient is multiplied by the rounded reciprocal of its count.
template <executor E, tensor_like X, linear_reduction R>
result_t<X, E> embedding_bag_backward(const E& e, const X& gradient, const index_for<E>& indices,
                                      const groups_for<E>& bags, std::int64_t rows, R reduce,
                                      const bag_options<element_t<const X>>& options = {}) {
  return detail::produce<element_t<const X>>(e, "embedding_bag_backward", [&](auto& c) {
    detail::spread_bags<E>(c, c.input(gradient), indices, bags, rows, reduce, options.padding_index,
                           options.per_sample_weights);
  });
}

/// The rows are those of `out`.
template <executor E, tensor_like X, output_of<element_t<const X>> Out, linear_reduction R>
void embedding_bag_backward_into(const E& e, Out&& out, const X& gradient,
                                 const index_for<E>& indices, const groups_for<E>& bags, R reduce,
                                 const bag_options<element_t<const X>>& options = {}) {
  detail::produce_into(e, "embedding_bag_backward", out, [&](auto& c) {
    detail::spread_bags<E>(c, c.input(gradient), indices, bags, detail::rows_in(c, c.target()),
                           reduce, options.padding_index, options.per_sample_weights);
  });
}

/// The gradient of a table of `rows`, from that of `table[indices]`. The gradient's shape begins
/// with the shape of the indices.
template <executor E, tensor_like X>
result_t<X, E> embedding_backward(const E& e, const X& gradient, const index_for<E>& indices,
                                  std::int64_t rows, embedding_options options = {}) {
  using T = element_t<const X>;
  return detail::produce<T>(e, "embedding_backward", [&](auto& c) {
    detail::sum_lookups<E, T>(c, c.input(gradient), indices, rows, options.padding_index);
  });
}

/// The rows are those of `out`.
template <executor E, tensor_like X, output_of<element_t<const X>> Out>
void embedding_backward_into(const E& e, Out&& out, const X& gradient, const index_for<E>& indices,
                             embedding_options options = {}) {
  detail::produce_into(e, "embedding_backward", out, [&](auto& c) {
    detail::sum_lookups<E, element_t<const X>>(
        c, c.input(gradient), indices, detail::rows_in(c, c.target()), options.padding_index);
  });
}

}  // namespace idx
