// Chooses a strategy for an indexed reduction, from its fold, its shape and its index.
#pragma once

#include "reduce_atomic.hpp"
#include "reduce_groups.hpp"
#include "reduce_in_cells.hpp"
#include "reduce_in_place.hpp"

namespace idx::detail::host {

enum class strategy : uint8_t { grouped, in_cells, in_table_cells, in_place };

// What a fold allows.
struct freedoms {
  bool cells;
  bool in_place;
  bool in_vectors;   // the loop in place has a vector form
  bool keeps_state;  // an element is its own state, so the loop in place converts nothing
  bool any_order;
  int64_t state_item;
  int64_t source_item;
};

// Up to a few lanes read the source in order. More take it bucket by bucket.
[[IDX_OUT_OF_LINE]] inline bool has_few_lanes(const context& c, const addressing& a) {
  return cell_reduction::lanes_for(c, a) <= owners::most_that_filter || a.outer.size > 1;
}

// The results of wider rows' runs would take more than a reduction's share of scratch, of which
// the buckets take half.
inline int64_t widest_cell_bytes(const context& c, const addressing& a) {
  return has_few_lanes(c, a) ? 1024 : 512;
}

// Whether each lane can own whole rows, and none be left with much more than its share.
inline bool owners_balance(const context& c, const addressing& a) {
  return a.inner.size == 1 || has_few_lanes(c, a) ||
         owners::would_balance(c, a, cell_reduction::lanes_for(c, a));
}

// A loop over the columns one by one, which only short rows or tiny calls can afford.
inline bool suits_plain_loop(const addressing& a) {
  const bool narrow = a.inner.size < 8 && !strips::lie_along_outer(a);
  return narrow || a.positions.size * a.columns() <= 256;
}

// Whether wide rows are best updated as they come. A sort would spare each slot's later visits to
// memory, but costs as much as moving a few lines for each row.
inline bool suits_streaming(const context& c, const addressing& a, survey& index, bool balance) {
  if (a.inner.size < 8 || a.inner.rank > 1 || a.inner.stride(0, addressing::in_table) != a.item)
    return false;
  if (!has_few_lanes(c, a)) {
    return c.settings.unique || (index.ascends() ? index.finds_single_runs() : balance);
  }
  const int64_t row = a.inner.size * a.item;
  const int64_t revisits = a.positions.size - a.slots.size;
  return a.slots.size * row <= cached_bytes ||
         revisits * row <= 3 * cache_line * a.positions.size || index.ascends();
}

// Cells cost a pass over the destination. Wide rows repay it only while they stay in cache, and
// the source is read in order.
inline bool suits_cells(const context& c, const addressing& a, int64_t state_item, bool balance) {
  if (strips::lie_along_outer(a)) return false;
  if (a.inner.size == 1) return a.slots.size <= 8 * a.positions.size;
  const int64_t row = a.inner.size * state_item;
  const int64_t lanes = cell_reduction::lanes_for(c, a);
  if (!balance && !relay::has_few_heads(a.positions.size, a.slots.size, row, lanes)) return false;
  if (a.inner.size < 8) return a.slots.size <= 2 * a.positions.size;
  return state_item == a.item && a.inner.size <= block_size && row <= widest_cell_bytes(c, a) &&
         a.positions.size >= 4 * a.slots.size && a.slots.size * row <= 8 * near_bytes;
}

// Rows that follow each other in the table can be their own cells, for a counter each.
inline bool suits_table_cells(const context& c, const addressing& a) {
  const int64_t row = a.inner.size * a.item;
  return a.inner.size > 1 && a.inner.size <= block_size && row <= widest_cell_bytes(c, a) &&
         a.outer.size == 1 && a.inner.rank == 1 &&
         a.inner.stride(0, addressing::in_table) == a.item && a.slots.rank == 1 &&
         a.slots.stride(0) == row && a.slots.size <= 8 * a.positions.size;
}

// Whether the loop in place beats cells, which cost a counter for each update and a pass over the
// slots. It must first read the whole index, which pays only outside the nearest caches.
inline bool beats_cells(const context& c, const addressing& a, survey& index, freedoms allowed) {
  // In a bucket, a counter costs less than that read, and the pass stays in cache.
  if (a.batch_slots == a.slots.size &&
      owners::localises(a, allowed.source_item, cell_reduction::lanes_for(c, a)) &&
      a.slots.size <= 4 * a.positions.size && !index.ascends())
    return false;
  if (a.positions.size < (a.inner.size == 1 ? 1 : 4) * a.slots.size) return true;
  if (!allowed.keeps_state) return false;
  if (index.ascends()) return index.finds_single_runs();
  const bool is_far = a.batch_slots * a.inner.size * a.item >= near_bytes / 4;
  return a.positions.size <= 16 * a.slots.size && has_few_lanes(c, a) && is_far;
}

inline strategy fastest_owned(context& c, const addressing& a, survey& index, freedoms allowed,
                              bool forced) {
  // Short rows are quicker to update as they come than to fetch in a prepared order.
  if (a.prepared != nullptr && !forced && a.inner.size * a.item >= cache_line)
    return strategy::grouped;
  const bool balance = owners_balance(c, a);
  const bool in_place =
      allowed.in_place && (forced || suits_plain_loop(a) ||
                           (allowed.in_vectors && suits_streaming(c, a, index, balance)));
  if (in_place && (a.batch_positions <= run_length || c.settings.unique)) return strategy::in_place;
  const bool cells = allowed.cells && (forced || suits_cells(c, a, allowed.state_item, balance));
  if (in_place && (!cells || beats_cells(c, a, index, allowed))) {
    if (allowed.any_order || index.finds_single_runs()) return strategy::in_place;
  }
  const bool is_small = a.slots.size * a.inner.size * a.item <= near_bytes;
  if (in_place && allowed.cells && allowed.keeps_state && !(cells && is_small) && balance &&
      suits_table_cells(c, a)) {
    return strategy::in_table_cells;
  }
  return cells ? strategy::in_cells : strategy::grouped;
}

[[IDX_OUT_OF_LINE]] inline strategy choose_strategy(context& c, const addressing& a, survey& index,
                                                    freedoms allowed) {
  const bool forced = c.settings.forced == route::owned;
  const strategy way = forced || c.settings.forced == route::automatic
                           ? fastest_owned(c, a, index, allowed, forced)
                           : strategy::grouped;
  if (c.settings.taken != nullptr) {
    *c.settings.taken = way == strategy::grouped ? route::grouped : route::owned;
  }
  return way;
}

template <class Fold, bool MayReorder>
void run_reduce(context& c, const addressing& a, const Fold& fold,
                std::bool_constant<MayReorder> /*may_reorder*/) {
  if constexpr (MayReorder) {
    // The other strategies need no locked instruction, so this one runs only when it is forced.
    const tally<Fold> rules{fold, true};
    if (can_reduce_atomically(rules, a) && c.settings.choose(route::atomic, false)) {
      return reduce_atomically(c, a, rules);
    }
  }
  const bool in_place = is_lossless<Fold> && fold.include_self && !fold.rule.needs_count();
  constexpr bool any_order = MayReorder || Fold::order_free;
  survey index{c, a};
  const bool in_vectors = updates_in_vectors<Fold> &&
                          a.inner.stride(0, addressing::in_dense) == size_of<typename Fold::source>;
  const strategy way =
      choose_strategy(c, a, index,
                      {cell_folder::accepts<Fold>, in_place, in_vectors, keeps_state<Fold>,
                       any_order, size_of<typename Fold::state>, size_of<typename Fold::source>});
  if constexpr (cell_folder::accepts<Fold>) {
    if (way == strategy::in_cells || way == strategy::in_table_cells) {
      const cell_folder folder = cell_folder::of<any_order>(fold);
      return cell_reduction{c, a, index, folder, any_order, way == strategy::in_table_cells}
          .run<any_order>();
    }
  }
  if constexpr (is_lossless<Fold>) {
    if (way != strategy::grouped) {
      return reduce_in_place(c, a, index, fold);
    }
  }
  reduce_by_groups(c, a, run_folder::of(fold));
}

}  // namespace idx::detail::host
