// Lowering of softmax, log-softmax and logsumexp by group.
#pragma once

#include "../softmax_job.hpp"
#include "per_group.hpp"

namespace idx::detail {

template <softmax_kind Kind, class Call, class Given>
void softmax_by_group(Call& c, const tensor& x, int64_t dim, const membership& by,
                      const scalar<Given>& fill) {
  using T = canonical_t<Given>;
  const int d = dim_to_group(c, x, dim);
  members groups{c, by, dims{x.shape[d]}};
  const T outside = fill.given() || Kind == softmax_kind::softmax
                        ? load<T>(fill.bytes(c.operation))
                        : scalar_traits<T>::narrow(infinity<accumulator_t<T>>(true));
  const int64_t extent = Kind == softmax_kind::logsumexp ? groups.groups() : x.shape[d];
  const tensor result = rows_first(c.result(with_extent(x.shape, d, extent)), d);
  const group_list list = groups.listed(true);
  if (x.size() == 0 || list.groups == 0) {
    if (result.size() == 0) return;
    return run_copy(c, copy_job{result, repeated(immediate(&outside, sizeof(T)), result.shape)});
  }
  const tensor rows = dense_rows(c, x, d);
  const bool direct = is_row_major(result);
  const tensor out =
      direct ? result : dense(c.scratch(result.size() * result.item), result.item, result.shape);
  run_softmax(c, softmax_job<T, Kind>{rows.data, out.data, row_size(rows), list, outside});
  if (!direct) run_copy(c, copy_job{result, out});
}

}  // namespace idx::detail
