// The loops that update listed rows, one contribution after another.
#pragma once

#include "../addressing.hpp"
#include "fold_traits.hpp"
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

// The lengths of the rows' current runs, and what to do with a row whose run is full.
struct run_counter {
  uint8_t* lengths = nullptr;  // or nothing is counted
  function_ref<int64_t> on_full;
};

static_assert(run_length == 256, "a run is full when its 8-bit length wraps");

// Joins contiguous rows of contributions to contiguous rows of elements, in order.
template <isa Highest, class Fold, class Value = typename Fold::value,
          class Source = typename Fold::source>
void update_rows(const Fold& fold, isa level, listed table, places source, int64_t count,
                 int64_t width, bool far, run_counter runs = {}) {
  dispatch<Highest>(level, [=](auto tag) IDX_MELT {
    const auto update = [&](int64_t i, byte* to, const byte* from) IDX_MELT {
      with_known_weighting(fold, [&](const Fold& known) IDX_MELT {
        for_each_column<decltype(tag)::vector_bytes, sizeof(Value)>(width, [&](int64_t j) IDX_MELT {
          const auto old = known.seed(load<Value>(to + j * size_of<Value>));
          const auto amount = known.take(load<Source>(from + j * size_of<Source>));
          if constexpr (real_float<typename Fold::state>) {
            store(to + j * size_of<Value>, plain_if_nan(known.join(old, amount)));
          } else {
            store(to + j * size_of<Value>, known.finish(known.join(old, amount), 1));
          }
        });
      });
      if (runs.lengths == nullptr) return;
      prefetch_far(runs.lengths + table.list[lesser(i + most_ahead, count - 1)]);
      if (__builtin_expect(++runs.lengths[table.list[i]] == 0, 0)) runs.on_full(table.list[i]);
    };
    for_each_row(table, width * size_of<Value>, source, width * size_of<Source>, count, far,
                 update);
  });
}

}  // namespace idx::detail::host
