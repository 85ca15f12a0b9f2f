// Puts a table's scattered rows together before a gather, in either space.
#pragma once

#include "addressing.hpp"
#include "jobs.hpp"

namespace idx::detail {

// Copies the table to scratch, and points `rows` there. They must have no outer columns.
template <class Context>
[[IDX_OUT_OF_LINE]] void pack_table(Context& c, row_geometry& rows) {
  const layout<1> slots = std::exchange(rows.slots, {});
  const layout<2> inner = std::exchange(rows.inner, {});
  tensor table{rows.table, rows.item, {}, {}};
  for (int d = slots.rank - 1; d >= 0; --d) table.add_dim(slots.extent(d), slots.stride(d));
  for (int d = inner.rank - 1; d >= 0; --d) table.add_dim(inner.extent(d), inner.stride(d));
  rows.table = c.scratch(checked_size(c.operation, table.shape, rows.item) * rows.item);
  run_copy(c, copy_job{dense(rows.table, rows.item, table.shape), table});
  for (int d = 0; d < inner.rank; ++d) {
    rows.inner.wrap(inner.extent(d),
                    {{rows.inner.size * rows.item, inner.stride(d, row_geometry::in_dense)}});
  }
  rows.slots.wrap(slots.size, {{inner.size * rows.item}});
}

}  // namespace idx::detail
