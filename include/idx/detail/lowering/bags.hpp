// Lowering of embedding_bag and the embedding gradients.
#pragma once

#include "gathering.hpp"

namespace idx::detail {

// An option that is a tensor of `T`, if it is given.
template <class T>
struct optional_tensor {
  std::optional<tensor> given;

  optional_tensor() = default;
  template <tensor_of<T> X>
  optional_tensor(const X& x) : given{erase(x)} {}
};

template <class Reduction, class Call, class T>
const tensor* sample_weights(const Call& c, const optional_tensor<T>& weights) {
  if (!weights.given) return nullptr;
  if (!std::same_as<Reduction, sum_t>) {
    fail<value_error>(c.operation, "only a sum takes per-sample weights");
  }
  return &*weights.given;
}

template <executor E, class T, class Reduction>
void reduce_bags(call_of<E>& c, const tensor& table, const index_view& indices,
                 const membership& bags, const Reduction& reduction, std::optional<int64_t> padding,
                 const optional_tensor<T>& weights) {
  edge_list list{c, bags, indices, rows_in(c, table), sample_weights<Reduction>(c, weights)};
  list.leave_out_row(padding);
  const tensor out = c.result(with_extent(table.shape, 0, list.targets().groups()));
  const scalar<T> zero;
  const gatherer<E, T, T, Reduction> how{reduction, false, zero.bytes(c.operation)};
  const flat_index rows = list.read_sources();
  if constexpr (std::same_as<Reduction, sum_t> && built_in_number<T>) {
    if (weights.given) return how.template group_and_reduce<T>(c, out, table, list, rows);
  } else if (weights.given) {
    fail<value_error>(c.operation, "only built-in numbers take per-sample weights");
  }
  how.template group_and_reduce<void>(c, out, table, list, rows);
}

// For each position, one over the size of its group.
template <class Real>
struct share_of_group {
  group_list list;
  Real* shares;

  template <class Report>
  IDX_INLINE void operator()(int64_t position, const Report& /*report*/) const {
    const int32_t g = list.slots[position];
    shares[position] = mean_of(Real{1}, g < 0 ? 1 : list.offsets[g + 1] - list.offsets[g]);
  }
};

// The same edges the other way: each index takes the gradient of its bag.
template <executor E, class T, class Reduction>
void spread_bags(call_of<E>& c, const tensor& gradient, const index_view& indices,
                 const membership& bags, int64_t rows, const Reduction& /*reduction*/,
                 std::optional<int64_t> padding, const optional_tensor<T>& weights) {
  using wide = wide_t<T>;
  static_assert(real_float<wide>, "idx: a gradient must be of a real floating-point type");
  constexpr bool averages = std::same_as<Reduction, mean_t>;
  const dims& shape = indices.tensor().shape;
  edge_list forward{c, bags, indices, rows, sample_weights<Reduction>(c, weights)};
  forward.leave_out_row(padding);
  const int64_t count = forward.targets().groups();
  if (rows_in(c, gradient) != count) {
    c.refuse("a gradient of shape ", gradient.shape, " does not fit ", count, " bags");
  }
  const tensor out = c.result(with_extent(gradient.shape, 0, rows));

  forward.read_sources();
  const group_list kept = forward.targets().listed(true);
  const index_view bag_of{dense(kept.slots, 4, shape), true};
  tensor factors = weights.given.value_or(tensor{});
  if constexpr (averages) {
    factors = dense(c.scratch(kept.size * size_of<wide>), sizeof(wide), shape);
    run_each(c, kept.size, share_of_group<wide>{kept, reinterpret_cast<wide*>(factors.data)});
  }
  edge_list backward{
      c, {indices, rows}, bag_of, count, averages || weights.given ? &factors : nullptr};
  backward.targets().name_rows();
  const flat_index from = backward.read_sources(bounds::skip);
  const scalar<T> zero;
  const gatherer<E, T, T, sum_t> how{sum, false, zero.bytes(c.operation)};
  if (averages || weights.given) {
    using weight = std::conditional_t<averages, wide, T>;
    return how.template group_and_reduce<weight>(c, out, gradient, backward, from);
  }
  how.template group_and_reduce<void>(c, out, gradient, backward, from);
}

// The gradient with the dims of the indices as one, copied only if the strides demand it.
template <class Call>
tensor lookups_as_rows(Call& c, const tensor& gradient, const dims& looked_up) {
  const int leading = looked_up.size();
  if (gradient.rank() < leading ||
      !std::equal(looked_up.begin(), looked_up.end(), gradient.shape.begin())) {
    c.refuse("a gradient of shape ", gradient.shape, " does not fit indices of shape ", looked_up);
  }
  if (leading == 1) return gradient;
  dims shape{checked_size(c.operation, looked_up, 1)};
  for (int d = leading; d < gradient.rank(); ++d) shape.push_back(gradient.shape[d]);
  return reshaped(c, gradient, shape);
}

template <executor E, class T>
void sum_lookups(call_of<E>& c, const tensor& gradient, const index_view& indices, int64_t rows,
                 std::optional<int64_t> padding) {
  members lookups{c, {indices, rows}, indices.tensor().shape};
  const int64_t padding_row = checked_padding(c, padding, rows);
  const tensor x = lookups_as_rows(c, gradient, indices.tensor().shape);
  const tensor out = c.result(with_extent(x.shape, 0, rows));
  const scalar<T> zero;
  const group_list list = lookups.listed(false);
  const gatherer<E, T, T, sum_t> how{sum, false, zero.bytes(c.operation)};
  how.template reduce<false>(c, out, x, {list, list.positions});
  if (padding_row == left_out) return;
  const tensor row = narrowed(out, 0, padding_row, 1);
  run_copy(c, copy_job{row, repeated(c.fill(zero), row.shape)});
}

}  // namespace idx::detail
