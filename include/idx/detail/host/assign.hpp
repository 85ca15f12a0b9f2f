// Indexed assignment, in which the last of several rows for one slot wins.
#pragma once

#include "owners.hpp"
#include "streamed_rows.hpp"

namespace idx::detail::host {

inline void assign_rows(const addressing& a, const strip& columns, const places& table,
                        const places& dense, int64_t count) {
  if (columns.width == 1) {
    return move_items(table + columns.in_table, dense + columns.in_dense, count, a.item,
                      element_prefetch_distance(a.batch_slots * a.item));
  }
  const int64_t bytes = columns.width * a.item;
  const bool is_fill = columns.dense_step == 0 && dense.stride == 0;
  if (is_fill && columns.table_step == a.item && bytes <= 1024 && count > 1) {
    alignas(cache_line) byte row[1024] = {};
    move_line({row, a.item}, {dense.base + columns.in_dense, 0}, columns.width, a.item);
    return move_items(table + columns.in_table, stepped{row, 0}, count, bytes,
                      prefetch_distance(a.batch_slots * bytes, bytes));
  }
  move_rows(in_table(columns, table), in_dense(columns, dense), count, columns.width, a.item,
            a.batch_slots);
}

// Whether a strip of each row fills whole lines, from a contiguous source.
inline bool fills_lines(const addressing& a, const strip& columns, const places& table) {
  const auto steps = static_cast<uint64_t>(table.stride | columns.width * a.item);
  return columns.is_contiguous(a.item, a.item) &&
         (address_of(table.base + columns.in_table) | steps) % cache_line == 0;
}

// Every row is written, in order.
inline void assign_owned(context& c, const addressing& a) {
  survey index{c, a};
  const int64_t row = a.inner.size * a.item;
  const bool streams =
      a.positions.size * row >= least_streamed_result && a.batch_slots * row > cached_bytes;
  feed_in_place(
      c, a, index, a.item, c.settings.unique ? delivery::any_way : delivery::in_order,
      [&](const contributions& block, const strip& columns) {
        int64_t spare[block_size];
        const places table = rows_of(a, block, spare);
        if (!streams || !fills_lines(a, columns, table)) {
          return assign_rows(a, columns, table, block.source, block.size);
        }
        stream_scattered<listed>(c.level, table + columns.in_table, block.source + columns.in_dense,
                                 block.size, columns.width * a.item);
        finish_streaming();
      },
      [](context& call, owners& team, int64_t lanes) { team.drop_overwritten(call, lanes); });
}

inline constexpr int64_t no_winner = INT64_MIN;

// Whether the slots are so few that each lane can note winners for all of them.
inline bool has_few_slots(const addressing& a, int64_t lanes) {
  return a.slots.size <= lesser(a.positions.size / (16 * lanes), near_bytes / 16);
}

// For each slot, the offset in the source of its last row.
inline const int64_t* find_winners(context& c, const addressing& a) {
  survey index{c, a};
  const int64_t lanes = c.lanes_for(a.positions.size, work_per_index);
  const bool shared = lanes > 1 && has_few_slots(a, lanes);
  owners team{c, a, index, 0, lanes, shared};
  team.drop_overwritten(c, lanes);
  const int64_t pitch = shared ? a.slots.size + prefetcher_reach / 8 : 0;
  auto* winners = c.scratch_for<int64_t>(a.slots.size + (team.size() - 1) * pitch);
  const int64_t ahead = element_prefetch_distance(a.batch_slots * 8 / team.size());
  c.parallel(team.size(), [&](int64_t owner) {
    int64_t* const own = winners + owner * pitch;
    std::fill(own + team.slots_of(owner).begin, own + team.slots_of(owner).end, no_winner);
    team.feed(owner, [&](const contributions& block) {
      int64_t* const slots = own + block.base;
      block.source.visit([slots, list = block.slots, count = block.size, ahead,
                          origin = a.dense](const auto source) {
        for_each_prefetched(
            count, ahead, [&](int64_t i) IDX_MELT { prefetch_far(slots + list[i]); },
            [&](int64_t i) IDX_MELT { slots[list[i]] = source[i] - origin; },
            [&](int64_t i) IDX_MELT { prefetch_stream<8>(list + i); });
      });
    });
  });
  c.split(shared ? a.slots.size : 0, 8 * lanes, [&](range part) {
    for (int64_t lane = 1; lane < lanes; ++lane) {
      const int64_t* const later = winners + lane * pitch;
      for (int64_t slot = part.begin; slot < part.end; ++slot) {
        winners[slot] = later[slot] != no_winner ? later[slot] : winners[slot];
      }
    }
  });
  return winners;
}

// Only the winners are written.
inline void assign_winners(context& c, const addressing& a) {
  const int64_t* const winners = find_winners(c, a);
  const strips all{a, widest_to_move(a.item)};
  const int64_t work = all.widest() * a.item + work_per_index;
  const int64_t block = std::clamp(work_per_lane / work, int64_t{1}, block_size);
  const int64_t blocks = divide_up(a.slots.size, block);
  const int64_t far = a.positions.size;  // the source is what is read at random
  c.split(blocks * all.size(), lesser(block, a.slots.size) * work, [&](range part) {
    for (int64_t tile = part.begin; tile < part.end; ++tile) {
      int64_t slots[block_size];
      int64_t sources[block_size];
      int64_t count = 0;
      const int64_t first = tile % blocks * block;
      for (int64_t slot = first; slot < lesser(first + block, a.slots.size); ++slot) {
        slots[count] = slot;
        sources[count] = winners[slot];
        count += winners[slot] != no_winner ? 1 : 0;
      }
      const strip columns = all[tile / blocks];
      move_rows(in_table(columns, places_of(a.table, a.slots, slots, count, slots)),
                in_dense(columns, {a.dense, 1, sources}), count, columns.width, a.item, far);
    }
  });
}

// Whether most rows would be overwritten, and each costs more to move than to note: because it is
// wide, or because lanes would have to pick it out or fetch it out of order.
inline bool suits_winners(const context& c, const addressing& a) {
  if (c.settings.unique || a.positions.size < greater(2 * a.slots.size, 64)) return false;
  if (a.columns() * a.item >= cache_line) return true;
  if (a.batch_slots < a.slots.size) return false;
  const int64_t lanes = c.lanes_for(a.positions.size, work_per_index);
  if (has_few_slots(a, lanes)) return lanes > 1 || a.columns() > 1;
  if (a.columns() > 2 && a.positions.size >= 8 * a.slots.size) return true;
  return !dealing::can_carry(a, a.item) && lanes > owners::most_that_filter;
}

// Whether each element can be stored as one word, which threads may race to do.
inline bool can_race(const addressing& a) {
  const uint64_t bits = a.address_bits(addressing::in_table);
  return a.columns() == 1 && a.item <= 8 &&
         word_size(bits | static_cast<uint64_t>(a.item)) == a.item;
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
  survey index{c, a};
  feed_in_place(c, a, index, a.item, delivery::any_way,
                [&](const contributions& block, const strip& /*all*/) {
                  int64_t spare[block_size];
                  with_word(a.item, [&](auto word) {
                    store_racing<decltype(word)>(rows_of(a, block, spare), block.source, block.size,
                                                 ahead);
                  });
                });
}

inline void run_assign(context& c, const addressing& a, bool relaxed) {
  // In a small table, threads would keep taking cache lines from each other.
  const bool racing_pays = a.batch_slots * a.item >= near_bytes;
  const bool is_fill = a.positions.rank == 1 && a.positions.stride(0) == 0;  // any winner will do
  if ((relaxed || is_fill) && can_race(a) && c.settings.choose(route::atomic, racing_pays)) {
    return assign_racing(c, a);
  }
  c.settings.choose(route::owned, !suits_winners(c, a)) ? assign_owned(c, a) : assign_winners(c, a);
}

}  // namespace idx::detail::host
