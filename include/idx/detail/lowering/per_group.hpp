// Lowering of segment_reduce, and what the other operations on groups of slices share with it.
#pragma once

#include <limits>

#include "members.hpp"

namespace idx::detail {

template <class Call>
int dim_to_group(const Call& c, const tensor& x, int64_t dim) {
  if (x.rank() == 0) c.refuse("a 0-d tensor has no dim ", dim);
  return checked_dim(c.operation, dim, x);
}

// The same elements with `dim` moved to the front.
inline tensor rows_first(const tensor& t, int dim) {
  tensor moved = t.origin();
  moved.add_dim(t.shape[dim], t.strides[dim]);
  for (int d = 0; d < t.rank(); ++d) {
    if (d != dim) moved.add_dim(t.shape[d], t.strides[d]);
  }
  return moved;
}

inline int64_t row_size(const tensor& rows) {
  int64_t size = 1;
  for (int d = 1; d < rows.rank(); ++d) size *= rows.shape[d];
  return size;
}

// As `rows_first`, and row-major, so that an element's number gives its address.
template <class Call>
tensor dense_rows(Call& c, const tensor& t, int dim) {
  const tensor rows = rows_first(t, dim);
  return is_row_major(rows) ? rows : c.packed(rows);
}

template <class T, class Reduction>
scalar<T> empty_result() {
  using wide = wide_t<T>;
  constexpr bool is_real = built_in_number<T> && real_float<wide>;
  constexpr bool is_extreme = one_of<Reduction, amax_t, amin_t>;
  [[maybe_unused]] constexpr bool highest = std::same_as<Reduction, amin_t>;
  if constexpr (built_in_number<T> && std::same_as<Reduction, prod_t>) {
    return 1;
  } else if constexpr (is_real && std::same_as<Reduction, mean_t>) {
    return quiet_nan<wide>();
  } else if constexpr (is_real && is_extreme) {
    return infinity<wide>(!highest);
  } else if constexpr (std::integral<T> && is_extreme) {
    return highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  } else {
    return {};
  }
}

template <executor E, class T, class Reduction>
void reduce_segments(call_of<E>& c, const tensor& x, int64_t dim, const membership& by,
                     const Reduction& reduction, const scalar<T>& fill) {
  const int d = dim_to_group(c, x, dim);
  members groups{c, by, dims{x.shape[d]}};
  const scalar<T> if_empty = fill.given() ? fill : empty_result<T, Reduction>();
  const byte* const empty = if_empty.bytes(c.operation);
  const tensor out = c.result(with_extent(x.shape, d, groups.groups()));
  const group_list list = groups.listed(false);
  using rules = policy<T, typename E::space, typename E::mode>;
  reduce_groups(c, out, x, d, list, list.positions,
                rules::template fold<T>(reduction, false, nullptr), empty);
}

}  // namespace idx::detail
