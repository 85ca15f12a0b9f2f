// The loops that update listed rows, one contribution after another.
#pragma once

#include "../addressing.hpp"
#include "movers.hpp"

namespace idx::detail::host {

// Whether the rows that a call reads and writes overflow the second-level cache.
inline bool has_far_rows(const addressing& a) {
  return (a.batch_slots + a.positions.size) * a.inner.size * a.item > near_bytes;
}

// Calls `body(i, to[i], from[i])` in order. With `far`, rows of that many bytes are prefetched.
template <class Body>
IDX_MELT inline void for_each_row(const listed to, int64_t to_bytes, const places from,
                                  int64_t from_bytes, int64_t count, bool far, const Body& body) {
  const int64_t ahead = far ? items_ahead(to_bytes) : 0;
  const int64_t prefetched = far ? count - ahead : 0;
  const bool is_short = greater(to_bytes, from_bytes) <= cache_line / 2;
  if (far) {
    prefetch_first(to, lesser(ahead, count), to_bytes);
    prefetch_first(from, lesser(ahead, count), from_bytes);
  }
  for (int64_t i = 0; i < count; ++i) {
    if (i < prefetched) {
      const byte* const later_to = to[i + ahead];
      const byte* const later_from = from[i + ahead];
      if (is_short) {
        prefetch_far(later_to);
        prefetch_far(later_to + to_bytes - 1);
        prefetch_far(later_from);
        prefetch_far(later_from + from_bytes - 1);
      } else {
        prefetch_item(later_to, to_bytes);
        prefetch_item(later_from, from_bytes);
      }
    }
    body(i, to[i], from[i]);
  }
}

// Calls `body(j)` once for each column of `Item` bytes: in whole vectors, then in the narrowest,
// then one by one.
template <int64_t VectorBytes, int64_t Item, class Body>
IDX_MELT inline void for_each_column(int64_t width, const Body& body) {
  int64_t done = 0;
  if constexpr (VectorBytes > 16) done = in_vectors<VectorBytes / Item>(done, width, body);
  if constexpr (Item < 16) done = in_vectors<16 / Item>(done, width, body);
  for (; done < width; ++done) {
    body(done);
    stay_scalar();
  }
}

}  // namespace idx::detail::host
