// The shape rules that many operations share. They run above the spaces, so both say the same.
#pragma once

#include "tensor.hpp"

namespace idx::detail {

// A dim counted from either end. As in PyTorch, a 0-d tensor has the dims 0 and -1.
inline int checked_dim(const char* operation, int64_t dim, const tensor& x) {
  const int rank = greater(x.rank(), 1);
  if (dim < -rank || dim >= rank) {
    fail<shape_error>(operation, "dim ", dim, " is out of range for shape ", x.shape);
  }
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

// Bit d is set for each of the listed dims.
inline unsigned checked_dim_set(const char* operation, const dims& list, const tensor& x) {
  unsigned set = 0;
  for (const int64_t dim : list) {
    const int d = checked_dim(operation, dim, x);
    if ((set >> d & 1U) != 0) fail<shape_error>(operation, "dim ", d, " is repeated in ", list);
    set |= 1U << d;
  }
  return set;
}

// The extent `from_end` dims before the last, or 1 where the shape is too short.
inline int64_t trailing_extent(const dims& shape, int from_end) {
  return from_end < shape.size() ? shape[shape.size() - 1 - from_end] : 1;
}

inline dims broadcast_shapes(const char* operation, const dims& a, const dims& b) {
  dims shape;
  for (int back = greater(a.size(), b.size()) - 1; back >= 0; --back) {
    const int64_t left = trailing_extent(a, back);
    const int64_t right = trailing_extent(b, back);
    if (left != right && left != 1 && right != 1) {
      fail<shape_error>(operation, "shapes ", a, " and ", b, " do not broadcast together");
    }
    shape.push_back(left == 1 ? right : left);
  }
  checked_size(operation, shape, 1);
  return shape;
}

inline tensor broadcast_to(const char* operation, const tensor& t, const dims& shape) {
  tensor result = t.origin();
  bool fits = t.rank() <= shape.size();
  for (int d = 0; d < shape.size(); ++d) {
    const int own = d - (shape.size() - t.rank());
    const int64_t extent = own < 0 ? 1 : t.shape[own];
    fits = fits && (extent == 1 || extent == shape[d]);
    result.add_dim(shape[d], extent == 1 ? 0 : t.strides[own]);
  }
  if (!fits) fail<shape_error>(operation, "shape ", t.shape, " does not broadcast to ", shape);
  return result;
}

// NumPy's rule for assigned values: surplus leading extents of 1 are dropped first.
inline tensor broadcast_values(const char* operation, const tensor& values, const dims& shape) {
  tensor trimmed = values.origin();
  for (int d = 0; d < values.rank(); ++d) {
    const bool surplus = trimmed.rank() == 0 && values.rank() - d > shape.size();
    if (!surplus || values.shape[d] != 1) trimmed.add_dim(values.shape[d], values.strides[d]);
  }
  return broadcast_to(operation, trimmed, shape);
}

}  // namespace idx::detail
