// Indexed assignment, in which the last of several rows for one slot wins.
#pragma once

#include "grouping.hpp"
#include "owners.hpp"

namespace idx::detail::host {

inline void assign_rows(const addressing& a, const strip& columns, const places& table,
                        const places& dense, int64_t count) {
  move_rows(in_table(columns, table), in_dense(columns, dense), count, columns.width, a.item,
            a.batch_slots);
}

// Every row is written, in order.
inline void assign_owned(context& c, const addressing& a) {
  feed_in_place(c, a, a.item, c.settings.unique, false,
                [&](const contributions& block, const strip& columns) {
                  int64_t spare[block_size];
                  assign_rows(a, columns, rows_of(a, block, spare), block.source, block.size);
                });
}

// Only the winners are written.
inline void assign_grouped(context& c, const addressing& a) {
  const grouping groups{c, a};
  const strips all{a, widest_to_move(a.item)};
  const int64_t work = all.widest() * a.item + work_per_index;
  c.split(groups.size(), all.size() * work, [&](range part) {
    int64_t slots[block_size];
    int64_t winners[block_size];
    int64_t count = 0;
    const auto flush = [&] {
      const places table = places_of(a.table, a.slots, slots, count, slots);
      const places dense = places_of(a.dense, a.positions, winners, count, winners);
      for (int64_t i = 0; i < all.size(); ++i) assign_rows(a, all[i], table, dense, count);
      count = 0;
    };
    groups.for_each_group(part, [&](const group& g) {
      if (g.entries.begin < part.begin) return;
      slots[count] = g.slot;
      winners[count] = groups.position_of(groups.entries()[g.entries.end - 1]);
      if (++count == block_size) flush();
    });
    if (count > 0) flush();
  });
}

// Whether each element can be stored as one word, which threads may race to do.
inline bool can_race(const addressing& a) {
  const uint64_t bits = address_of(a.table) | a.slots.stride_bits(0);
  return a.columns() == 1 && a.item <= 8 && word_size(bits | a.item) == a.item;
}

template <class Word>
void store_racing(const listed table, const places source, int64_t count, int64_t ahead) {
  for_each_prefetched(
      count, ahead, [&](int64_t i) IDX_MELT { prefetch_far(table[i]); },
      [&](int64_t i) IDX_MELT {
        using any_word [[gnu::may_alias]] = Word;
        __atomic_store_n(reinterpret_cast<any_word*>(table[i]), load<Word>(source[i]),
                         __ATOMIC_RELAXED);
      },
      [&](int64_t i) IDX_MELT { prefetch_stream<1>(table.list + i); });
}

// Any of a slot's elements may win, so threads simply split the positions.
inline void assign_racing(context& c, const addressing& a) {
  const int64_t ahead = prefetch_distance(a.slots.size * a.item, a.item);
  feed_in_place(c, a, a.item, true, false, [&](const contributions& block, const strip& /*all*/) {
    int64_t spare[block_size];
    with_word(a.item, [&](auto word) {
      store_racing<decltype(word)>(rows_of(a, block, spare), block.source, block.size, ahead);
    });
  });
}

inline void run_assign(context& c, const addressing& a, bool relaxed) {
  // In a small table, threads would keep taking cache lines from each other.
  const bool racing_pays = a.batch_slots * a.item >= near_bytes;
  if (relaxed && can_race(a) && c.settings.choose(route::atomic, racing_pays)) {
    return assign_racing(c, a);
  }
  const bool sorting_pays = !c.settings.unique && a.columns() * a.item >= 2 * cache_line &&
                            a.positions.size >= greater(2 * a.slots.size, 64);
  c.settings.choose(route::owned, !sorting_pays) ? assign_owned(c, a) : assign_grouped(c, a);
}

}  // namespace idx::detail::host
