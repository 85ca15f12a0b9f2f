// The shape rules of the PyTorch-named operations: each gives a selection and a source to match.
#pragma once

#include "writer.hpp"

namespace idx::detail {

// x with `dim` replaced by a 1-d index: index_select, index_add and their kin.
[[IDX_OUT_OF_LINE]] inline selection select_rows(const char* operation, const tensor& x,
                                                 int64_t dim, const index_view& index,
                                                 bounds mode) {
  const int d = checked_dim(operation, dim, x);
  const tensor& values = index.tensor();
  if (values.rank() > 1) {
    fail<shape_error>(operation, "the index must be 0-d or 1-d, not of shape ", values.shape);
  }
  selection chosen{x};
  if (x.rank() == 0) chosen.table.add_dim(1, 0);
  chosen.subscripts.emplace_back(index, d + 1, axis_walk(chosen.table, d), d, mode);
  chosen.table.shape[d] = values.size();
  chosen.table.strides[d] = 0;
  return chosen;
}

template <class Call>
[[IDX_OUT_OF_LINE]] void read_rows(Call& c, const tensor& x, int64_t dim, const index_view& index,
                                   const tensor& fill) {
  selection chosen = select_rows(c.operation, x, dim, c.input(index), c.bounds_or(bounds::strict));
  if (x.rank() == 0) {
    if (chosen.table.size() != 1) {
      c.refuse("a 0-d tensor takes one index, not shape ", index.tensor().shape);
    }
    chosen.table = x;
  }
  read(c, chosen, fill);
}

template <class Call, class Writer>
[[IDX_OUT_OF_LINE]] void write_rows(Call& c, int64_t dim, const index_view& index,
                                    const tensor& source, bounds usual, const Writer& write) {
  const selection chosen =
      select_rows(c.operation, c.target(), dim, c.input(index), c.bounds_or(usual));
  const dims& shape = chosen.table.shape;
  if (source.is_scalar()) return write(c, chosen, repeated(source, shape));
  const tensor rows = at_least_1d(source);
  if (rows.shape != shape) {
    c.refuse("the source has shape ", source.shape, " but must have shape ", shape);
  }
  write(c, chosen, rows);
}

// Each index stands at its own coordinates, but for `dim`: gather, scatter and their kin.
inline selection select_elements(const tensor& x, int dim, const index_view& index, bounds mode) {
  const tensor table = at_least_1d(x);
  const dims& shape = index.tensor().shape;
  selection chosen{x.origin()};
  for (int d = 0; d < shape.size(); ++d) {
    chosen.table.add_dim(shape[d], d == dim || d >= table.rank() ? 0 : table.strides[d]);
  }
  chosen.subscripts.emplace_back(index, shape.size(), axis_walk(table, dim), dim, mode);
  return chosen;
}

// The index must be no larger than `t` outside `free_dim`. As in PyTorch, an empty one always fits.
inline void require_within(const char* operation, const tensor& index, const tensor& t,
                           int free_dim, const char* name) {
  if (index.size() == 0) return;
  bool fits = greater(index.rank(), 1) == greater(t.rank(), 1);
  for (int d = 0; fits && d < index.rank(); ++d) {
    fits = d == free_dim || index.shape[d] <= (t.rank() == 0 ? 1 : t.shape[d]);
  }
  if (!fits) {
    fail<shape_error>(operation, "an index of shape ", index.shape, " does not fit ", name,
                      " of shape ", t.shape);
  }
}

inline selection select_within(const char* operation, const tensor& x, int64_t dim,
                               const index_view& index, bounds mode) {
  const int d = checked_dim(operation, dim, x);
  require_within(operation, index.tensor(), x, d, "a tensor");
  return select_elements(x, d, index, mode);
}

template <class Call>
void read_elements(Call& c, const tensor& x, int64_t dim, const index_view& index,
                   const tensor& fill) {
  read(c, select_within(c.operation, x, dim, c.input(index), c.bounds_or(bounds::strict)), fill);
}

template <class Call, class Writer>
void write_elements(Call& c, int64_t dim, const index_view& index, const tensor& source,
                    const Writer& write) {
  const selection chosen =
      select_within(c.operation, c.target(), dim, c.input(index), c.bounds_or(bounds::strict));
  tensor corner = repeated(source, chosen.table.shape);
  if (!source.is_scalar()) {
    require_within(c.operation, index.tensor(), source, -1, "a source");
    if (source.rank() == corner.rank()) corner.strides = source.strides;
  }
  write(c, chosen, corner);
}

// Indices are row-major positions in x: take and put.
inline selection select_flat(const tensor& x, const index_view& index, bounds mode) {
  selection chosen{repeated(x, index.tensor().shape)};
  chosen.subscripts.emplace_back(index, chosen.table.rank(), row_major_walk(x), 0, mode);
  return chosen;
}

template <class Call>
void read_flat(Call& c, const tensor& x, const index_view& index, const tensor& fill) {
  read(c, select_flat(x, c.input(index), c.bounds_or(bounds::from_end)), fill);
}

// The same elements in row-major order under another shape, copied only if the strides demand it.
template <class Call>
tensor reshaped(Call& c, const tensor& t, const dims& shape) {
  if (t.shape == shape) return t;
  const layout<1> walk = row_major_walk(t);
  if (walk.rank > 1) return dense(c.packed(t).data, t.item, shape);
  return {t.data, t.item, shape, row_major_strides(shape, walk.stride(0)), t.where};
}

template <class Call, class Writer>
void write_flat(Call& c, const index_view& index, const tensor& source, const Writer& write) {
  const selection chosen = select_flat(c.target(), c.input(index), c.bounds_or(bounds::from_end));
  const dims& shape = chosen.table.shape;
  if (source.is_scalar()) return write(c, chosen, repeated(source, shape));
  if (source.size() != chosen.table.size()) {
    c.refuse("an index of shape ", shape, " and a source of shape ", source.shape,
             " differ in size");
  }
  write(c, chosen, reshaped(c, source, shape));
}

// As `select_elements`, with x and the index broadcast outside `dim`. With no dim, both are flat.
template <class Call>
selection select_along(Call& c, const tensor& x, const index_view& index,
                       std::optional<int64_t> dim) {
  const bounds mode = c.bounds_or(bounds::from_end);
  const tensor& values = index.tensor();
  if (!dim) return select_flat(x, index.moved_to(reshaped(c, values, {values.size()})), mode);
  if (x.rank() == 0) c.refuse("a 0-d tensor has no dim ", *dim);
  const int d = checked_dim(c.operation, *dim, x);
  if (x.rank() != values.rank()) {
    c.refuse("shapes ", x.shape, " and ", values.shape, " differ in rank");
  }
  selection chosen = select_elements(x, d, index, mode);
  for (int other = 0; other < x.rank(); ++other) {
    const int64_t extent = x.shape[other];
    if (other == d || extent == values.shape[other]) continue;
    if (extent != 1 && values.shape[other] != 1) {
      c.refuse("shapes ", x.shape, " and ", values.shape, " do not broadcast outside dim ", d);
    }
    chosen.table.shape[other] = extent == 1 ? values.shape[other] : extent;
    chosen.table.strides[other] = extent == 1 ? 0 : x.strides[other];
  }
  return chosen;
}

template <class Call, class Writer>
void write_along(Call& c, const index_view& index, const tensor& values, std::optional<int64_t> dim,
                 const Writer& write) {
  const selection chosen = select_along(c, c.target(), c.input(index), dim);
  write(c, chosen, broadcast_values(c.operation, values, chosen.table.shape));
}

}  // namespace idx::detail
